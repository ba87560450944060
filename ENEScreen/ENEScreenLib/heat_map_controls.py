"""The overlay of every current result, with its switch and opacity."""

from collections.abc import Sequence

import qt
import slicer
from slicer.i18n import tr as _

from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml.heat_map import HeatMapOverlay
from nodalstaging.core.predictions.result import HEAT_MAP_LEGEND
from nodalstaging.core.ui.widgets import plain_tip, row
from nodalstaging.ene.scene.scan_nodes import NodeRow, merged_heat_map

_OPACITY_PERCENT = 50


class HeatMapControls:
    def __init__(self) -> None:
        self.overlay = HeatMapOverlay(slicer.mrmlScene, _("Heat × P(ENE)"), _OPACITY_PERCENT / 100)
        self._wanted: list[Volume] = []
        self._shown: set[Volume] = set()
        self._offered: set[Volume] = set()  # those shown, and those that did not fit
        self.switch = qt.QCheckBox(_("Heat map (H)"))
        self.switch.setChecked(True)
        self.switch.toggled.connect(lambda _on: self._draw())
        self.opacity = qt.QSlider(qt.Qt.Horizontal)
        self.opacity.setRange(0, 100)
        self.opacity.setValue(_OPACITY_PERCENT)
        self.opacity.valueChanged.connect(lambda percent: self.overlay.set_opacity(percent / 100))
        self.switch.setToolTip(plain_tip(f"{HEAT_MAP_LEGEND}."))
        self.opacity.setToolTip(plain_tip(_("The heat map's opacity")))
        self.widget = row(self.switch, self.opacity, stretch=self.opacity)

    def show_rows(self, rows: Sequence[NodeRow], selected: str | None) -> None:
        ordered = sorted(rows, key=lambda each: each.segment_id != selected)
        self._wanted = [each.saved.result.heat_map for each in ordered if each.saved and each.saved.result.heat_map]
        self._draw()

    def clear(self) -> None:
        self._wanted, self._shown = [], set()
        self.overlay.clear()

    def _draw(self) -> None:
        if not self._wanted or not self.switch.checked:
            self._shown = set()
            self.overlay.hide()
        elif self._offered != set(self._wanted) or self._wanted[0] not in self._shown or not self.overlay.visible:
            merged, count = merged_heat_map(self._wanted)
            self._shown, self._offered = set(self._wanted[:count]), set(self._wanted)
            self.overlay.show(merged)
