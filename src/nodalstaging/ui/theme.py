"""Colours and style sheets that hold on the light and the dark theme."""

from typing import Any

import slicer

BLUE, RED, AMBER, GREY = "#3d8bd9", "#d9534f", "#d99a1b", "#8c8c8c"
_OURS = "nodalStagingStyled"


def set_style(widget: Any, sheet: str) -> None:
    if sheet != widget.styleSheet:
        widget.setProperty(_OURS, True)
        widget.setStyleSheet(sheet)


def set_bold(widget: Any, bold: bool = True) -> None:
    font = widget.font
    font.setBold(bold)
    widget.setFont(font)


def _restyle(_palette: Any) -> None:
    """A widget with a style sheet keeps the last theme's text colour, which is then black on black."""
    for widget in slicer.app.allWidgets():
        if widget.property(_OURS):
            sheet = widget.styleSheet
            widget.setStyleSheet("")
            widget.setStyleSheet(sheet)


slicer.app.connect("paletteChanged(QPalette)", _restyle)
