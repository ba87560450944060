"""The five inputs, each with where it came from."""

from collections.abc import Callable, Sequence
from typing import Any

import qt
from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from nodalstaging.core.ui.forms import ButtonChoice, Note, NumberField, form, packed_left
from nodalstaging.core.ui.widgets import MessageLine, button, column, plain_tip, row
from nodalstaging.lung.assessment import Assessment, Input, Origin
from nodalstaging.lung.patient import HISTOLOGIES, STAGES, UNKNOWN_HISTOLOGY
from nodalstaging.lung.spellings import read_age

_CHOICE_WIDTH_PX = 164
_NOT_FROM_NODES = ("age", "histology", "location")


class InputsForm:
    """A `compact` form gives the origins as tool tips."""

    def __init__(self, controller: StagingController, messages: MessageLine, compact: bool = False) -> None:
        self._controller, self._compact = controller, compact
        session, guarded = controller.session, messages.guarded

        def setting(field: str) -> Callable[[Any], None]:
            return guarded(lambda value: session.change(**{field: value}))

        self._age_problem = Note()
        set_age = guarded(lambda years: session.change(age_years=years, age_from_dicom=False))
        self.age = NumberField(read_age, set_age, self._age_problem)
        self.dicom_age_button = button("", guarded(lambda: session.keep(session.case.with_dicom_age())))
        histologies = {
            "adenocarcinoma": _("Adeno"),
            "squamous": _("Squam.") if compact else _("Squamous"),
            "nsclc": _("NOS") if compact else _("NSCLC NOS"),
            "other": _("Other"),
            UNKNOWN_HISTOLOGY: "?" if compact else _("Not yet known"),
        }
        stages = {stage: stage for stage in STAGES}
        setters = {"location": guarded(self._choose_location), "ct": setting("own_ct"), "pet": setting("own_pet")}
        self.choices = {
            "histology": ButtonChoice(histologies, setting("histology")),
            "location": ButtonChoice({"central": _("Central"), "peripheral": _("Peripheral")}, setters["location"]),
            "ct": ButtonChoice(stages, setters["ct"]),
            "pet": ButtonChoice(stages, setters["pet"]),
        }
        for choice, value, tip in (
            ("histology", "nsclc", _("Non-small cell lung cancer, not otherwise specified.")),
            ("histology", "other", _("Another primary lung cancer, but not small-cell.")),
            ("histology", UNKNOWN_HISTOLOGY, _("Not yet known: gives the range over the four histologies.")),
            ("location", "central", _("Centred in the inner third of the hemithorax, or in a segmental airway.")),
        ):
            self.choices[choice].buttons[value].setToolTip(plain_tip(tip))
        self.origins = {name: Note() for name in ("age", *self.choices)}
        self.revert_buttons = {
            name: button(_("Use images"), guarded(lambda set_own=set_own: set_own(None)), _("Withdraw your own call."))
            for name, set_own in setters.items()
        }
        self._fields = {"age": packed_left(self.age.edit, self.dicom_age_button)}
        self._fields |= {name: choice.widget for name, choice in self.choices.items()}
        labels = _("Age"), _("Histology"), _("Location"), _("CT stage"), _("PET stage")
        rows: list[Sequence[str | qt.QWidget]] = list(zip(labels, map(self._line, self._fields), strict=True))
        self._form, self._summary = form(rows), Note()
        self._folded: set[str] = set()
        self.widget = column(self._summary.label, self._form, self._age_problem.label)
        self.widget.layout().setSpacing(2)

    def fold(self, folded: bool) -> None:
        """Put those inputs that are given by now, and that no node can change, into one line."""
        inputs = self._controller.session.assessment().inputs
        self._folded = {name for name in _NOT_FROM_NODES if folded and inputs[name].value is not None}

    def show(self, assessment: Assessment, new_case: bool) -> None:
        case = assessment.case
        self.age.show(case.age_years, new_case)
        self.dicom_age_button.setVisible(case.dicom_age_years not in (None, case.age_years))
        self.dicom_age_button.setText(_("Use {age:g} from DICOM").format(age=case.dicom_age_years or 0))
        self._show_folded(assessment)
        own = {"location": case.own_location, "ct": case.own_ct, "pet": case.own_pet}
        from_images = {"location": assessment.proposal.value, "ct": case.nodes, "pet": case.nodes}
        for name, given in assessment.inputs.items():
            if name in self.choices:
                staged = name in ("ct", "pet") and given.value
                self.choices[name].show(given.value[:2] if staged else given.value)  # N2a and N2b share a button
            waiting = given.value is None and name in own and self._controller.session.measuring
            text = _("Measuring…") if waiting else _origin(given)
            if self._compact:
                self._fields[name].setToolTip(plain_tip(text))
                continue
            urgent = bool(text) and not waiting and (given.value is None or given.origin is Origin.OVERRIDE)
            self.origins[name].say(text, urgent)
            self.origins[name].label.setToolTip(plain_tip(given.detail))
            if name in own:
                self.revert_buttons[name].setVisible(bool(own[name] and from_images[name]))

    def _show_folded(self, assessment: Assessment) -> None:
        # While the images are measured again, a location that rests on them has no value for a moment.
        if not self._controller.session.measuring:
            self._folded = {name for name in self._folded if assessment.inputs[name].value is not None}
        texts = {
            "age": _("Age {age:g}").format(age=assessment.case.age_years or 0),
            "histology": HISTOLOGIES.get(assessment.case.histology or "", _("histology not yet known")),
            "location": assessment.case.own_location or assessment.case.confirmed_location or "",
        }
        given = ", ".join(texts[name] for name in _NOT_FROM_NODES if name in self._folded)
        self._summary.say(given and _("{inputs}. To change these, go to step 2.").format(inputs=given))
        for place, name in enumerate(self._fields):
            for side in (0, 1):
                self._form.layout().itemAtPosition(place, side).widget().setVisible(name not in self._folded)

    def _line(self, name: str) -> qt.QWidget:
        field = self._fields[name]
        if self._compact:
            return field
        if name in self.revert_buttons:
            field.setFixedWidth(_CHOICE_WIDTH_PX)
        origin = column(self.origins[name].label)  # it keeps its room while the note is empty
        return row(field, origin, *filter(None, [self.revert_buttons.get(name)]), stretch=origin)

    def _choose_location(self, location: str | None) -> None:
        self._controller.session.keep(self._controller.assessment().choosing_location(location))


def _origin(given: Input) -> str:
    return {
        Origin.NONE: given.detail,
        Origin.DICOM: _("From DICOM"),
        Origin.NODES: f"{given.value}: {given.detail}",
        Origin.OVERRIDE: _("Your call; {found}").format(found=given.detail.split(":")[0]),
        Origin.CONFIRMED: _("From the images, confirmed by you"),
    }.get(given.origin, "; ".join(filter(None, (_("Your call") if given.detail else _("Given by you"), given.detail))))
