"""Scans and masks in patient space: reading, measuring, contouring, SUV."""
