"""The process that does the panels' heavy work. It imports neither Qt nor VTK."""
