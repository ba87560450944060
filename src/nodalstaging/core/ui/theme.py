"""Colours and style sheets that hold on the light and the dark theme."""

import qt
import slicer

BLUE, RED, AMBER, GREY = "#3d8bd9", "#d9534f", "#d99a1b", "#8c8c8c"
_OURS = "nodalStagingStyled"


def set_style(widget: qt.QWidget, sheet: str) -> None:
    """Give a widget a style sheet that follows changes of theme."""
    if sheet != widget.styleSheet:
        widget.setProperty(_OURS, True)
        widget.setStyleSheet(sheet)


def set_bold(widget: qt.QWidget, bold: bool = True) -> None:
    """Set the weight of a widget's font."""
    font = widget.font
    font.setBold(bold)
    widget.setFont(font)


def _restyle(_palette: qt.QPalette) -> None:
    """A widget with a style sheet keeps the last theme's text colour, which is then black on black."""
    for widget in slicer.app.allWidgets():
        if widget.property(_OURS):
            sheet = widget.styleSheet
            widget.setStyleSheet("")
            widget.setStyleSheet(sheet)


slicer.app.connect("paletteChanged(QPalette)", _restyle)
