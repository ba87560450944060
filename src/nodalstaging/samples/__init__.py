"""Synthetic cases and the demo model."""
