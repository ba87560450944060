"""The reports of a reader study and of ratings collected elsewhere."""
