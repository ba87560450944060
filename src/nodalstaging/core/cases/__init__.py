"""The one list of scans, nodes, patients and pathology."""
