"""A lung case in Slicer's scene, without Qt."""
