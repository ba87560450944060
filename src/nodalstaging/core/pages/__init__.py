"""The HTML page, its tables and the figures' style."""
