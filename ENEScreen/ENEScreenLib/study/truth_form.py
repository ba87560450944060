"""The pathology of one node."""

from collections.abc import Callable

import qt
from slicer.i18n import tr as _

from ENEScreenLib.study.parts import Choice, form
from nodalstaging.study.results import Pathology
from nodalstaging.study.truth import LEVELS, MAX_EXTENT_MM, NodeTruth
from nodalstaging.ui.widgets import plain_tip


def pathology_names() -> dict[Pathology | None, str]:
    return {None: "–", Pathology.BENIGN: _("Benign"), Pathology.METASTATIC: _("Metastatic"), Pathology.ENE: _("ENE")}


class TruthForm:
    def __init__(self, on_edit: Callable[[NodeTruth], object]) -> None:
        self._on_edit = on_edit
        self._truth: NodeTruth | None = None
        self.level = Choice({"": "–", **{level: _(level) for level in LEVELS}})
        self.pathology = Choice(pathology_names())
        self.extent = qt.QDoubleSpinBox()
        self.extent.setRange(0, MAX_EXTENT_MM)
        self.extent.setSingleStep(0.5)
        self.extent.setSuffix(_(" mm"))
        self.extent.setSpecialValueText(_("Unknown"))
        self.certain = qt.QCheckBox(_("The correlation is certain"))
        tip = _("This contour is surely the node that the pathology report describes. Others stay out of the analysis.")
        self.certain.setToolTip(plain_tip(tip))
        for choice in (self.level, self.pathology):
            choice.widget.currentIndexChanged.connect(lambda _index: self._edited())
        self.extent.valueChanged.connect(lambda _value: self._edited())
        self.certain.toggled.connect(lambda _on: self._edited())
        rows = (_("Neck level"), self.level.widget), (_("Pathology"), self.pathology.widget)
        self.widget = form([*rows, (_("Extent of ENE"), self.extent), ("", self.certain)])

    def show_truth(self, truth: NodeTruth | None) -> None:
        self._truth, shown = None, truth or NodeTruth()
        self.widget.setEnabled(truth is not None)
        self.level.choose(shown.level)
        self.pathology.choose(shown.pathology)
        self.extent.setValue(shown.extent_mm or 0)
        self.extent.setEnabled(shown.pathology is Pathology.ENE)
        self.certain.setChecked(shown.certain)
        self._truth = truth

    def _edited(self) -> None:
        if self._truth is None:
            return
        has_ene = self.pathology.value is Pathology.ENE
        self.extent.setEnabled(has_ene)
        extent_mm = (self.extent.value or None) if has_ene else None
        self._truth = NodeTruth(self.level.value, self.pathology.value, extent_mm, self.certain.checked)
        self._on_edit(self._truth)
