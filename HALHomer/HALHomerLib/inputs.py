"""The five inputs, each with where it came from."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from HALHomerLib.controls import Choice, Grid, Note, NumberField
from HALHomerLib.desk import Desk
from nodalstaging.staging.assessment import Assessment, Input, Origin
from nodalstaging.staging.patient import STAGES
from nodalstaging.staging.spellings import read_age
from nodalstaging.ui.widgets import MessageLine, button, plain_label, plain_tip, row


class Inputs:
    def __init__(self, desk: Desk, messages: MessageLine) -> None:
        self._desk = desk
        session, guarded = desk.session, messages.guarded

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
            "histology": Choice(histologies, setting("histology")),
            "location": Choice({"central": _("Central"), "peripheral": _("Peripheral")}, setters["location"]),
            "ct": Choice(stages, setters["ct"]),
            "pet": Choice(stages, setters["pet"]),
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
        grid, spare = Grid(), qt.QWidget()
        grid.add(_("Age"), row(self.age.edit, self._age_origin, spare, self.dicom_age_button, stretch=spare))
        grid.add("", self._age_note.label)
        grid.add(_("Histology"), self.choices["histology"].widget)
        for name, label in (("location", _("Location")), ("ct", _("CT stage")), ("pet", _("PET stage"))):
            grid.add(label, self.choices[name].widget)
            grid.add("", self.notes[name].label, self.revert_buttons[name])
        self.widget = grid.widget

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
            waiting = given.value is None and from_images and self._desk.session.measuring
            text = _("Measuring…") if waiting else _note(given, bool(own[name] and from_images))
            note.say(text, urgent=not waiting and (given.value is None or given.origin is Origin.OVERRIDE))
            self.revert_buttons[name].setVisible(bool(own[name] and from_images))

    def _choose_location(self, location: str | None) -> None:
        self._desk.session.keep(self._desk.assessment().choosing_location(location))


def _note(given: Input, own_call: bool) -> str:
    if given.origin is Origin.NODES:
        return f"{given.value}: {given.detail}"
    if given.origin is Origin.CONFIRMED:
        return _("Confirmed: {reason}").format(reason=given.detail)
    return "; ".join(filter(None, (_("Your call") * own_call, given.detail)))
