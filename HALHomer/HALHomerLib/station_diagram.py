"""The IASLC stations as buttons on a sketch of the airways."""

from collections.abc import Callable, Sequence

import qt
from slicer.i18n import tr as _

from nodalstaging.core.ui.theme import AMBER, BLUE, GREY, RED, set_style
from nodalstaging.core.ui.widgets import plain_tip
from nodalstaging.lung import station_map
from nodalstaging.lung.stations import n_category, station_name

_COLOURS = {None: GREY, 1: BLUE, 2: AMBER, 3: RED}


class StationDiagram(qt.QWidget):
    def __init__(self, on_choose: Callable[[str], object]) -> None:
        super().__init__()
        self.setFixedSize(station_map.WIDTH, station_map.HEIGHT)
        self._on_choose = on_choose
        self._station: str | None = None
        self._side: str | None = ""
        self._likely: Sequence[str] = ()
        self._lungs = [_path(lung) for lung in station_map.LUNGS]
        self._aorta = _path(station_map.AORTIC_ARCH[1])
        self._airways = [(width, _path(curve)) for width, curve in station_map.AIRWAYS]
        self.buttons = {station: self._button(station, *at) for station, at in station_map.STATION_CENTRES.items()}

    def show_station(self, station: str | None, tumour_side: str | None, likely: Sequence[str] = ()) -> None:
        """The `likely` stations get a halo."""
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
        if likely != self._likely:
            self._likely = likely
            self.update()

    def paintEvent(self, _event: qt.QEvent) -> None:
        painter = qt.QPainter(self)
        painter.setRenderHint(qt.QPainter.Antialiasing)
        for lung in self._lungs:
            painter.fillPath(lung, qt.QBrush(_tint(GREY, 35)))
        painter.strokePath(self._aorta, _pen(_tint(RED, 55), station_map.AORTIC_ARCH[0]))
        for width, airway in self._airways:
            painter.strokePath(airway, _pen(qt.QColor("#a5adb5"), width))
        for station in self._likely:
            halo = qt.QPainterPath()
            halo.addRoundedRect(qt.QRectF(self.buttons[station].geometry.adjusted(-4, -4, 4, 4)), 12, 12)
            painter.fillPath(halo, qt.QBrush(_tint("#2fbf4f", 200)))
        painter.setPen(self.palette.color(qt.QPalette.WindowText))
        for side, text in ((qt.Qt.AlignLeft, _("Right")), (qt.Qt.AlignRight, _("Left"))):
            painter.drawText(qt.QRect(0, 0, station_map.WIDTH, 20), side, text)
        painter.end()

    def _button(self, station: str, x: float, y: float) -> qt.QPushButton:
        def clicked() -> None:
            self.show_station(self._station, self._side, self._likely)
            self._on_choose(station)

        pushed, (width, height) = qt.QPushButton(station, self), station_map.STATION_SIZE
        pushed.setCheckable(True)
        pushed.setGeometry(round(x) - width // 2, round(y) - height // 2, width, height)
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


def _path(curve: station_map.MapCurve) -> qt.QPainterPath:
    start, pieces = curve
    path = qt.QPainterPath(qt.QPointF(*start))
    for toward, end in pieces:
        path.quadTo(qt.QPointF(*toward), qt.QPointF(*end))
    return path


def _tint(colour: str, alpha: int) -> qt.QColor:
    tint = qt.QColor(colour)
    tint.setAlpha(alpha)
    return tint


def _pen(colour: qt.QColor, width: int) -> qt.QPen:
    return qt.QPen(qt.QBrush(colour), width, qt.Qt.SolidLine, qt.Qt.RoundCap, qt.Qt.RoundJoin)
