"""The nodes that a study needs, against its number of readers."""

import math
from collections.abc import Mapping

import qt
from slicer.i18n import tr as _

from nodalstaging.core.ui.theme import AMBER, BLUE, GREY


class PowerPlot(qt.QWidget):
    """A bar for each number of readers, with its count of nodes above it. The study's own number stands out."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(300, 150)
        self.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Expanding)
        self.show_sizes({}, 0)

    def show_sizes(self, nodes: Mapping[int, int | None], readers: int) -> None:
        """`nodes` is by number of readers, and None where no number of nodes is enough."""
        self.nodes, self.readers = nodes, readers
        self.update()

    def paintEvent(self, _event: qt.QEvent) -> None:
        if not self.nodes:
            return
        painter, line = qt.QPainter(self), self.fontMetrics().height()
        ink, centred = self.palette.color(qt.QPalette.WindowText), qt.Qt.AlignCenter
        base, step = self.height - 2 * line - 4, self.width / len(self.nodes)
        tallest = max((count for count in self.nodes.values() if count), default=1)
        painter.setPen(ink)
        painter.drawText(qt.QRect(0, 0, self.width, line), centred, _("Nodes needed"))
        painter.drawText(qt.QRect(0, self.height - line, self.width, line), centred, _("Readers"))
        for place, (readers, count) in enumerate(self.nodes.items()):
            left, width = round(place * step), round(step)
            height = math.ceil((base - 2 * line - 4) * (count or 0) / tallest)
            painter.fillRect(left + 4, base - height, width - 8, height, qt.QColor(self._colour(readers)))
            painter.drawText(qt.QRect(left - 8, base - height - line, width + 16, line), centred, str(count or "–"))
            painter.drawText(qt.QRect(left, base + 3, width, line), centred, str(readers))
        painter.fillRect(0, base, self.width, 1, qt.QColor(GREY))
        painter.end()

    def _colour(self, readers: int) -> str:
        return AMBER if readers == self.readers else BLUE
