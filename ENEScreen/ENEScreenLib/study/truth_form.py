"""The pathology of one node."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from nodalstaging.core.cases.pathology import EXTENT_BOUNDS, LEVELS, MAX_EXTENT_MM, NodeTruth, Pathology
from nodalstaging.core.ui.forms import ComboChoice, form, number_box
from nodalstaging.core.ui.widgets import plain_tip, row


def pathology_names() -> dict[Pathology | None, str]:
    """Word each pathology."""
    return {None: "–", Pathology.BENIGN: _("Benign"), Pathology.METASTATIC: _("Metastatic"), Pathology.ENE: _("ENE")}


class TruthForm:
    def __init__(self, on_edit: Callable[[NodeTruth], object]) -> None:
        self._on_edit = on_edit
        self._truth: NodeTruth | None = None
        self.level = ComboChoice({"": "–", **{level: _(level) for level in LEVELS}})
        self.pathology = ComboChoice(pathology_names())
        self.bound = ComboChoice({bound: bound or "=" for bound in EXTENT_BOUNDS})
        self.extent = number_box(0, 0, MAX_EXTENT_MM)
        self.extent.setSingleStep(0.5)
        self.extent.setSuffix(_(" mm"))
        self.extent.setSpecialValueText(_("Unknown"))
        self.certain = qt.QCheckBox(_("The correlation is certain"))
        tip = _("This contour is surely the node that the pathology report describes. Others stay out of the analysis.")
        self.certain.setToolTip(plain_tip(tip))
        for choice in (self.level, self.pathology, self.bound):
            choice.widget.currentIndexChanged.connect(lambda _index: self._edited())
        self.extent.valueChanged.connect(lambda _value: self._edited())
        self.certain.toggled.connect(lambda _on: self._edited())
        self._extent_row = row(self.bound.widget, self.extent, stretch=self.extent)
        rows = (_("Neck level"), self.level.widget), (_("Pathology"), self.pathology.widget)
        self.widget = form([*rows, (_("Extent of ENE"), self._extent_row), ("", self.certain)])

    def show_truth(self, truth: NodeTruth | None) -> None:
        self._truth, shown = None, truth or NodeTruth()
        self.widget.setEnabled(truth is not None)
        self.level.choose(shown.level)
        self.pathology.choose(shown.pathology)
        self.bound.choose(shown.extent_bound)
        self.extent.setValue(shown.extent_mm or 0)
        self._extent_row.setEnabled(shown.pathology is Pathology.ENE)
        self.certain.setChecked(shown.certain)
        self._truth = truth

    def _edited(self) -> None:
        if self._truth is None:
            return
        has_ene = self.pathology.value is Pathology.ENE
        self._extent_row.setEnabled(has_ene)
        extent_mm = (self.extent.value or None) if has_ene else None
        bound = self.bound.value if extent_mm else ""
        self._truth = NodeTruth(self.level.value, self.pathology.value, extent_mm, self.certain.checked, bound)
        self._on_edit(self._truth)
