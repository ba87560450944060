"""A study's scans in Slicer's scene, without Qt."""
