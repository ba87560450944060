"""The five inputs, each with where it came from."""

from collections.abc import Callable, Sequence
from typing import Any

import qt
from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from nodalstaging.core.ui.forms import ButtonChoice, Note, NumberField, form
from nodalstaging.core.ui.widgets import MessageLine, button, plain_label, plain_tip, row
from nodalstaging.lung.assessment import Assessment, Input, Origin
from nodalstaging.lung.patient import STAGES
from nodalstaging.lung.spellings import read_age


class InputsForm:
    def __init__(self, controller: StagingController, messages: MessageLine) -> None:
        self._controller = controller
        session, guarded = controller.session, messages.guarded

        def setting(field: str) -> Callable[[Any], None]:
            return guarded(lambda value: session.change(**{field: value}))

        self._age_note = Note()
        set_age = guarded(lambda years: session.change(age_years=years, age_from_dicom=False))
        self.age = NumberField(read_age, set_age, self._age_note)
        self._age_origin = plain_label(wrap=False)
        self.dicom_age_button = button("", guarded(lambda: session.keep(session.case.with_dicom_age())))
        histologies = {
            "adenocarcinoma": _("Adeno"),
            "squamous": _("Squamous"),
            "nsclc": _("NSCLC NOS"),
            "other": _("Other"),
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
            ("location", "central", _("Centred in the inner third of the hemithorax, or in a segmental airway.")),
        ):
            self.choices[choice].buttons[value].setToolTip(plain_tip(tip))
        self.notes = {name: Note() for name in setters}
        self.revert_buttons = {
            name: button(_("Use images"), guarded(lambda set_own=set_own: set_own(None)), _("Withdraw your own call."))
            for name, set_own in setters.items()
        }
        spare = qt.QWidget()
        rows: list[Sequence[str | qt.QWidget]] = [
            (_("Age"), row(self.age.edit, self._age_origin, spare, self.dicom_age_button, stretch=spare)),
            ("", self._age_note.label),
            (_("Histology"), self.choices["histology"].widget),
        ]
        for name, label in (("location", _("Location")), ("ct", _("CT stage")), ("pet", _("PET stage"))):
            rows += [(label, self.choices[name].widget), ("", self.notes[name].label, self.revert_buttons[name])]
        self.widget = form(rows)

    def show(self, assessment: Assessment, new_case: bool) -> None:
        case = assessment.case
        self.age.show(case.age_years, new_case)
        self._age_origin.setText(_("years, from DICOM") if case.age_from_dicom else _("years"))
        self.dicom_age_button.setVisible(case.dicom_age_years not in (None, case.age_years))
        self.dicom_age_button.setText(_("Use {age:g} from DICOM").format(age=case.dicom_age_years or 0))
        self.choices["histology"].show(case.histology)
        own = {"location": case.own_location, "ct": case.own_ct, "pet": case.own_pet}
        for name, note in self.notes.items():
            given = assessment.inputs[name]
            self.choices[name].show(given.value and given.value.rstrip("ab"))  # N2a and N2b share a button
            from_images = assessment.proposal.value if name == "location" else case.nodes
            waiting = given.value is None and from_images and self._controller.session.measuring
            text = _("Measuring…") if waiting else _note(given, bool(own[name] and from_images))
            note.say(text, urgent=not waiting and (given.value is None or given.origin is Origin.OVERRIDE))
            self.revert_buttons[name].setVisible(bool(own[name] and from_images))

    def _choose_location(self, location: str | None) -> None:
        self._controller.session.keep(self._controller.assessment().choosing_location(location))


def _note(given: Input, own_call: bool) -> str:
    if given.origin is Origin.NODES:
        return f"{given.value}: {given.detail}"
    if given.origin is Origin.CONFIRMED:
        return _("Confirmed: {reason}").format(reason=given.detail)
    return "; ".join(filter(None, (_("Your call") if own_call else "", given.detail)))
