"""The commands on images, and what all commands share."""

COMMANDS = {
    "segment": "contour a node from one line across it",
    "measure": "short axis, long axis, volume and SUVmax of nodes",
}
