"""The IASLC stations as buttons on a sketch of the airways, seen from the front."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import qt
from slicer.i18n import tr as _

from nodalstaging.core.ui.theme import AMBER, BLUE, GREY, RED, set_style
from nodalstaging.core.ui.widgets import plain_tip
from nodalstaging.lung.stations import n_category, station_name

_WIDTH, _HEIGHT = 380, 226
_MIDLINE = _WIDTH // 2
# Distance from the midline and from the top, in pixels. The patient's right is on the viewer's left.
_PAIRED = {
    "1": (34, 12),
    "2": (34, 40),
    "3a": (78, 28),
    "3p": (78, 51),
    "4": (34, 88),
    "8": (24, 176),
    "9": (46, 208),
    "10": (62, 122),
    "11": (102, 138),
    "12": (100, 170),
    "13": (124, 192),
    "14": (148, 214),
}
_PLACES = {
    **{number + side: (sign * x, y) for number, (x, y) in _PAIRED.items() for side, sign in (("R", -1), ("L", 1))},
    "5": (72, 99),
    "6": (94, 76),
    "7": (0, 140),
}
# Width, then the points of one side's branch.
_AIRWAYS = (
    (16, (0, 4), (0, 108)),
    (11, (0, 108), (70, 146)),
    (6, (70, 146), (118, 112), (146, 84)),
    (7, (70, 146), (86, 176)),
    (4, (86, 176), (140, 214)),
    (3, (118, 112), (158, 118)),
)
_LUNG = ((112, 14), (140, 30), (166, 80), (182, 150), (184, 224), (84, 224), (72, 190), (84, 110), (98, 50))
_AORTIC_ARCH = ((-10, 122), (-6, 76), (22, 62), (56, 72), (54, 110), (50, 180))
_COLOURS = {None: GREY, 1: BLUE, 2: AMBER, 3: RED}


class StationDiagram(qt.QWidget):
    def __init__(self, on_choose: Callable[[str], object]) -> None:
        super().__init__()
        self.setFixedSize(_WIDTH, _HEIGHT)
        self._on_choose = on_choose
        self._station: str | None = None
        self._side: str | None = ""
        self.buttons = {station: self._button(station, *place) for station, place in _PLACES.items()}

    def show_station(self, station: str | None, tumour_side: str | None) -> None:
        self._station = station
        for each, pushed in self.buttons.items():
            pushed.setChecked(each == station)
            if tumour_side != self._side:
                category = n_category(each, tumour_side)
                pushed.setProperty("category", str(category))
                pushed.setToolTip(plain_tip(f"{station_name(each)} (N{category})" if category else station_name(each)))
        if tumour_side != self._side:
            self._side = tumour_side
            set_style(self, _style() + f"/* {tumour_side} */")  # only a changed sheet is applied again

    def paintEvent(self, _event: qt.QEvent) -> None:
        painter = qt.QPainter(self)
        painter.setRenderHint(qt.QPainter.Antialiasing)
        for sign in (-1, 1):
            painter.fillPath(_path(_LUNG, sign, closed=True), qt.QBrush(_tint(GREY, 35)))
        painter.strokePath(_path(_AORTIC_ARCH, 1), _pen(_tint(RED, 55), 15))
        for sign in (-1, 1):
            for width, *points in _AIRWAYS:
                painter.strokePath(_path(points, sign), _pen(qt.QColor("#a5adb5"), width))
        painter.setPen(self.palette.color(qt.QPalette.WindowText))
        painter.drawText(qt.QRect(0, 0, _WIDTH, 20), qt.Qt.AlignLeft, _("Right"))
        painter.drawText(qt.QRect(0, 0, _WIDTH, 20), qt.Qt.AlignRight, _("Left"))
        painter.end()

    def _button(self, station: str, x: int, y: int) -> qt.QPushButton:
        def clicked() -> None:
            self.show_station(self._station, self._side)
            self._on_choose(station)

        pushed = qt.QPushButton(station, self)
        pushed.setCheckable(True)
        pushed.setGeometry(_MIDLINE + x - 18, y - 10, 36, 20)
        pushed.clicked.connect(clicked)
        return pushed


def legend() -> str:
    """Word the colours' legend, as rich text."""
    return "&nbsp; ".join(f'<span style="color: {_COLOURS[n]}">●</span> N{n}' for n in (1, 2, 3))


def _style() -> str:
    rules = ["QPushButton { border-radius: 9px; background: palette(base); font-size: 11px; padding: 0; }"]
    for category, colour in _COLOURS.items():
        kind = f'QPushButton[category="{category}"]'
        rules.append(f"{kind} {{ border: 2px solid {colour}; }}")
        rules.append(f"{kind}:checked {{ background: {colour}; color: black; font-weight: bold; }}")
    return "\n".join(rules)


def _path(points: Any, sign: int, closed: bool = False) -> qt.QPainterPath:
    """A smooth line that is drawn toward each point and passes midway between them."""
    corners = [qt.QPointF(_MIDLINE + sign * x, y) for x, y in points]
    if closed:
        start = qt.QPointF((corners[-1].x() + corners[0].x()) / 2, (corners[-1].y() + corners[0].y()) / 2)
        corners = [start, *corners, start]
    path = qt.QPainterPath(corners[0])
    for corner, following in pairwise(corners[1:]):
        midway = qt.QPointF((corner.x() + following.x()) / 2, (corner.y() + following.y()) / 2)
        path.quadTo(corner, following if following is corners[-1] else midway)
    path.lineTo(corners[-1])
    return path


def _tint(colour: str, alpha: int) -> qt.QColor:
    tint = qt.QColor(colour)
    tint.setAlpha(alpha)
    return tint


def _pen(colour: qt.QColor, width: int) -> qt.QPen:
    return qt.QPen(qt.QBrush(colour), width, qt.Qt.SolidLine, qt.Qt.RoundCap, qt.Qt.RoundJoin)
