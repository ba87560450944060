"""The strip above the views: the viewer's tools with their keys, and the heat map's legend, clear of any anatomy."""

from collections.abc import Callable

import numpy as np
import qt

from nodalstaging.core.predictions.heat_colours import COLD_BELOW, heat_colours
from nodalstaging.core.ui.theme import BLUE, set_style
from nodalstaging.core.ui.widgets import plain_label, plain_tip, row

_RAMP_PX = (90, 12)


class ViewerBar:
    def __init__(self) -> None:
        self._title = plain_label(wrap=False)
        self.legend = row(self._title, plain_label("0", wrap=False), _ramp(), plain_label("1", wrap=False))
        self._tools = row()
        self._tools.layout().setSpacing(0)
        self._tools.layout().addStretch(1)
        self._tools.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)  # it must not widen the window
        self.widget = row(self._tools, self.legend, stretch=self._tools)
        self.widget.layout().setContentsMargins(2, 1, 6, 1)
        self.widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self.show_legend("")

    def add_tool(self, key: str, text: str, tip: str, action: Callable[[], object]) -> qt.QToolButton:
        tool = qt.QToolButton()
        tool.setText(f"{text} ({key})")
        tool.setToolTip(plain_tip(tip))
        tool.setAutoRaise(True)
        tool.setFocusPolicy(qt.Qt.NoFocus)
        tool.connect("clicked()", action)
        self._tools.layout().insertWidget(self._tools.layout().count() - 1, tool)
        return tool

    def show_legend(self, title: str) -> None:
        self._title.setText(title)
        self.legend.setVisible(bool(title))


def show_armed(tool: qt.QToolButton, armed: bool) -> None:
    """Colour a tool that is waiting for the mouse."""
    set_style(tool, f"QToolButton {{ background: {BLUE}; color: white; border: none; padding: 3px; }}" if armed else "")


def _ramp() -> qt.QLabel:
    width, height = _RAMP_PX
    picture, heats = qt.QPixmap(width, height), np.linspace(0, 1, width)
    painter = qt.QPainter(picture)
    for x, (heat, colour) in enumerate(zip(heats, heat_colours(heats), strict=True)):
        painter.fillRect(x, 0, 1, height, qt.QColor.fromRgbF(*colour) if heat >= COLD_BELOW else qt.QColor("black"))
    painter.end()
    label = qt.QLabel()
    label.setPixmap(picture)
    return label
