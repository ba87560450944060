"""The colour scale of the fused PET, for the strip above the views."""

import qt
from slicer import vtkMRMLScalarVolumeNode
from slicer.i18n import tr as _

from nodalstaging.core.ui.widgets import plain_label, row
from nodalstaging.lung.node_stage import ABNORMAL_FROM

_RAMP_PX = 140, 14


class SuvScale:
    def __init__(self) -> None:
        self._lowest, self._ramp, self._highest = plain_label(wrap=False), qt.QLabel(), plain_label(wrap=False)
        self.widget = row(plain_label(_("PET (H): SUV"), wrap=False), self._lowest, self._ramp, self._highest)
        self._drawn: tuple | None = None

    def show(self, pet_node: vtkMRMLScalarVolumeNode | None) -> None:
        """Give a PET that is in SUV and on screen, or None."""
        self.widget.setVisible(pet_node is not None)
        if pet_node is None:
            return
        display = pet_node.GetDisplayNode()
        lowest, highest = display.GetWindowLevelMin(), display.GetWindowLevelMax()
        if (drawn := (lowest, highest, display.GetColorNodeID())) == self._drawn or highest <= lowest:
            return
        self._drawn, (width, height) = drawn, _RAMP_PX
        table, picture = display.GetColorNode().GetScalarsToColors(), qt.QPixmap(width, height)
        first, last = table.GetRange()
        painter = qt.QPainter(picture)
        for x in range(width):
            table.GetColor(first + (last - first) * x / (width - 1), rgb := [0.0] * 3)
            painter.fillRect(x, 0, 1, height, qt.QColor.fromRgbF(*rgb))
        limit_px = round(width * (ABNORMAL_FROM["pet"] - lowest) / (highest - lowest))
        painter.fillRect(limit_px, 0, 1, height, qt.QColor("white"))
        painter.setPen(qt.QColor("white"))
        painter.drawText(
            qt.QRect(0, 0, limit_px - 2, height), qt.Qt.AlignRight | qt.Qt.AlignVCenter, f"{ABNORMAL_FROM['pet']:g}"
        )
        painter.end()
        self._ramp.setPixmap(picture)
        self._lowest.setText(f"{lowest:.2g}")
        self._highest.setText(f"{highest:.3g}")
