"""The tumour: its size and side, and the proposal of central or peripheral."""

from collections.abc import Callable

import qt
import slicer
from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from HALHomerLib.marking import Marking
from nodalstaging.core.ui.forms import ButtonChoice, Note, NumberField, form
from nodalstaging.core.ui.widgets import button, column, plain_label, plain_tip, row
from nodalstaging.lung.assessment import Assessment, Origin
from nodalstaging.lung.case import LUNG, TUMOUR
from nodalstaging.lung.population import TNM_EDITION
from nodalstaging.lung.scene import case_marks
from nodalstaging.lung.scene.marks import placed_points_lps
from nodalstaging.lung.spellings import read_size_cm


class TumourTab:
    def __init__(self, controller: StagingController, marking: Marking, on_confirm: Callable[[], object]) -> None:
        self._controller, self._marking, self._on_confirm = controller, marking, on_confirm
        session, guarded = controller.session, controller.messages.guarded

        def tick_box(text: str, field: str, tip: str = "") -> qt.QCheckBox:
            box = qt.QCheckBox(text)
            box.setToolTip(plain_tip(tip))
            box.connect("clicked(bool)", guarded(lambda ticked: session.change(**{field: ticked})))
            return box

        self._tumour, self._lung = plain_label(), plain_label()
        self.go_button = button(_("Go to"), guarded(self._go_to_tumour))
        self.remove_button = button(_("Remove"), guarded(lambda: marking.remove(TUMOUR)))
        size_problem, self._size_origin, self._side_note = Note(), plain_label(), Note()
        self.size = NumberField(read_size_cm, guarded(lambda cm: session.change(own_size_cm=cm)), size_problem)
        self.t4_box = tick_box(_("T4"), "t4", _("By invasion or by a nodule in another lobe, whatever its size."))
        self.m1_box = tick_box(_("M1"), "m1", _("There are distant metastases."))
        self.side = ButtonChoice(
            {"right": _("Right"), "left": _("Left")}, guarded(lambda side: session.change(own_side=side))
        )
        self.hilum_button = button("", guarded(self._place_hilum), _("Where the main bronchus enters the lung."))
        self.lung_button = button("", guarded(self._change_lung))
        self.airway_box = tick_box(_("The tumour touches a segmental airway"), "in_segmental_airway")
        self.proposal, self._problem = plain_label(), Note()
        self.confirm_button = button("", guarded(self._confirm))
        edition = plain_label(f"({TNM_EDITION})")
        rows = [
            (_("Tumour"), row(self._tumour, self.go_button, self.remove_button, stretch=self._tumour)),
            (_("Size"), row(self.size.edit, self._size_origin, stretch=self._size_origin)),
            ("", size_problem.label),
            (_("Extent"), row(self.t4_box, self.m1_box, edition, stretch=edition)),
            (_("Side"), self.side.widget),
            ("", self._side_note.label),
            (_("Hilum"), self.hilum_button),
            (_("Lung outline"), row(self._lung, self.lung_button, stretch=self._lung)),
        ]
        self.widget = column(form(rows), self.airway_box, self.proposal, self._problem.label, self.confirm_button)

    def show(self, assessment: Assessment, new_case: bool) -> None:
        case, findings, proposal = assessment.case, assessment.findings, assessment.proposal
        record = self._controller.session.record
        tumour, lung = case.marks.get(TUMOUR), case.marks.get(LUNG)
        self._tumour.setText(tumour.name if tumour else _("Not marked"))
        self.go_button.setEnabled(findings.tumour.centre_lps is not None)
        self.remove_button.setEnabled(tumour is not None)
        self._show_extent(assessment, new_case)
        self.side.show(assessment.side.value)
        self._side_note.say(assessment.side.detail if assessment.side.origin is Origin.OVERRIDE else "", urgent=True)
        placed = len(placed_points_lps(record.get("hilum")))
        self.hilum_button.setText(_("Place it again") if placed else _("Place it with one click"))
        self._lung.setText(lung.name if lung else _("Found from the CT"))
        self.lung_button.setText(_("Use the CT") if lung else _("Use a segment…"))
        for each in (self.hilum_button, self.lung_button):
            each.setEnabled(record.ct_node is not None)
        self.airway_box.setChecked(case.in_segmental_airway)
        self._problem.say(" ".join(findings.location_notes), urgent=True)
        self.proposal.setText(self._proposal_text(assessment))
        self.confirm_button.setVisible(proposal.value not in (None, assessment.inputs["location"].value))
        self.confirm_button.setText(_("Confirm {location}, and go on to the nodes").format(location=proposal.value))

    def _show_extent(self, assessment: Assessment, new_case: bool) -> None:
        size = assessment.size
        measured = size.origin is Origin.MEASURED
        self.size.show(assessment.case.own_size_cm, new_case)
        self.size.edit.setPlaceholderText(f"{size.value:g}" if measured else "")
        if measured:
            self._size_origin.setText(
                _("cm. The images give {size} at its greatest.").format(size=assessment.size_text)
            )
        else:
            self._size_origin.setText("; ".join(filter(None, (_("cm at its greatest"), size.detail))))
        self.t4_box.setChecked(assessment.case.t4)
        self.m1_box.setChecked(assessment.case.m1)

    def _proposal_text(self, assessment: Assessment) -> str:
        proposal = assessment.proposal
        if proposal.value:
            drawn = " " + _("The blue line bounds the inner third.") if assessment.findings.centrality else ""
            return _("Proposed: {location}, as {why}.").format(location=proposal.value, why=proposal.detail) + drawn
        if self._controller.session.measuring:
            return _("Measuring…")
        return "" if assessment.findings.location_notes else _("For a proposal, {step}.").format(step=proposal.detail)

    def _go_to_tumour(self) -> None:
        if centre := self._controller.assessment().findings.tumour.centre_lps:
            self._controller.go_to(centre)

    def _place_hilum(self) -> None:
        self._marking.disarm()
        assessment = self._controller.assessment()
        if near := assessment.findings.near_hilum_lps(assessment.side.value):
            self._controller.go_to(near)
        markups = slicer.modules.markups.logic()
        markups.SetActiveList(case_marks.new_hilum(self._controller.session))
        markups.StartPlaceMode(False)

    def _change_lung(self) -> None:
        if LUNG in self._controller.session.case.marks:
            self._marking.remove(LUNG)
        else:
            self._marking.offer_existing(LUNG, self.lung_button)

    def _confirm(self) -> None:
        assessment = self._controller.assessment()
        if assessment.proposal.value:
            self._controller.session.keep(assessment.choosing_location(assessment.proposal.value))
            self._on_confirm()
