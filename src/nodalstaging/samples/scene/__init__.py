"""The synthetic cases in Slicer's scene."""
