"""Screening in Slicer's scene, without Qt."""
