"""Screens a manifest of many scans into one table."""
