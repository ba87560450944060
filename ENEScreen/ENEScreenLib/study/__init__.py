"""The Study tab, for the coordinator, and the Read tab, for readers."""
