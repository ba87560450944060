"""From the reader's marks to a node's contour."""
