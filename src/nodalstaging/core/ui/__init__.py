"""The Qt pieces that both Slicer modules use."""
