"""The pathology of one node and of its patient, by mouse or by keys."""

from collections.abc import Callable
from functools import partial

import qt
from slicer.i18n import tr as _

from nodalstaging.core.cases.pathology import EXTENT_BOUNDS, LEVELS, MAX_EXTENT_MM, NodeTruth, Pathology, PatientEne
from nodalstaging.core.ui.forms import ComboChoice, form, number_box
from nodalstaging.core.ui.widgets import plain_label, plain_tip, row
from nodalstaging.study.labelling import level_after_key


def pathology_names() -> dict[Pathology | None, str]:
    """Word each pathology."""
    return {None: "–", Pathology.BENIGN: _("Benign"), Pathology.METASTATIC: _("Metastatic"), Pathology.ENE: _("ENE")}


class _TypedSign(qt.QObject):
    """Chooses the sign that is typed before an extent. The number's box would drop it, and take >1 for 1."""

    def __init__(self, bound: ComboChoice) -> None:
        super().__init__()
        self._bound, self._typed = bound, ""

    def eventFilter(self, _watched: qt.QObject, event: qt.QEvent) -> bool:
        if event.type() != qt.QEvent.KeyPress or not (sign := event.text()):
            return False
        before, self._typed = self._typed, sign
        if sign not in ("=", *EXTENT_BOUNDS):
            return False
        self._bound.choose({"<": "≤", ">": "≥"}.get(before, "") if sign == "=" else sign)
        return True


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
        self._typed_sign = _TypedSign(self.bound)
        self.extent.installEventFilter(self._typed_sign)
        self.certain = qt.QCheckBox(_("The correlation is certain"))
        tip = _("This contour is surely the node that the pathology report describes. Others stay out of the analysis.")
        self.certain.setToolTip(plain_tip(tip))
        for choice in (self.level, self.pathology, self.bound):
            choice.widget.currentIndexChanged.connect(lambda _index: self._edited())
        self.extent.valueChanged.connect(lambda _value: self._edited())
        self.certain.toggled.connect(lambda _on: self._edited())
        self._extent_row = row(self.bound.widget, self.extent, stretch=self.extent)
        answers = {PatientEne.YES: _("Yes"), PatientEne.NO: _("No"), PatientEne.UNKNOWN: _("Unknown")}
        self.patient_ene = ComboChoice({None: "–", **answers})
        self.patient_ene.widget.setToolTip(plain_tip(_("Whether pathology found ENE in any node, contoured or not.")))
        self.level.widget.setToolTip(plain_tip(_("The same digit again chooses the sublevel: II, IIA, IIB.")))
        for choice in (self.level, self.pathology, self.bound, self.patient_ene):
            choice.widget.setFocusPolicy(qt.Qt.NoFocus)  # where a stray key, such as Home or P, would change the truth
        self._node_fields = self.level.widget, self.pathology.widget, self.certain
        self.widget = form(
            [
                (_("Neck level"), self.level.widget, plain_label("1 – 7", wrap=False)),
                (_("Pathology"), self.pathology.widget, plain_label("B  M  E", wrap=False)),
                (_("Extent of ENE"), self._extent_row, plain_label("X", wrap=False)),
                ("", self.certain),
                (_("ENE in the patient"), self.patient_ene.widget, plain_label("Y  N  U", wrap=False)),
            ]
        )

    def key_actions(self) -> dict[str, Callable[[], None]]:
        return {
            **{str(digit): partial(self._choose_level, digit) for digit in range(1, 8)},
            **{key: partial(_choose, self.pathology, each) for key, each in zip("BME", Pathology, strict=True)},
            **{key: partial(_choose, self.patient_ene, each) for key, each in zip("YNU", PatientEne, strict=True)},
            "X": self._type_extent,
        }

    def show_truth(self, truth: NodeTruth | None) -> None:
        self._truth, shown = None, truth or NodeTruth()
        for field in self._node_fields:
            field.setEnabled(truth is not None)
        self.level.choose(shown.level)
        self.pathology.choose(shown.pathology)
        self.bound.choose(shown.extent_bound)
        self.extent.setValue(shown.extent_mm or 0)
        self._extent_row.setEnabled(shown.pathology is Pathology.ENE)
        self.certain.setChecked(shown.certain)
        self._truth = truth

    def _choose_level(self, digit: int) -> None:
        _choose(self.level, level_after_key(self.level.value, digit))

    def _type_extent(self) -> None:
        self.extent.setFocus()
        self.extent.selectAll()

    def _edited(self) -> None:
        if self._truth is None:
            return
        has_ene = self.pathology.value is Pathology.ENE
        self._extent_row.setEnabled(has_ene)
        extent_mm = (self.extent.value or None) if has_ene else None
        bound = self.bound.value if extent_mm else ""
        self._truth = NodeTruth(self.level.value, self.pathology.value, extent_mm, self.certain.checked, bound)
        self._on_edit(self._truth)


def _choose(choice: ComboChoice, value: object) -> None:
    if choice.widget.isVisible() and choice.widget.isEnabled():
        choice.choose(value)
