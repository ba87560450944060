"""The tumour, its side, and the proposal of central or peripheral."""

import qt
import slicer
from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from HALHomerLib.marking import Marking
from nodalstaging.core.mrml.views import jump_to
from nodalstaging.core.ui.forms import ButtonChoice, Note, form
from nodalstaging.core.ui.widgets import button, column, plain_label, row
from nodalstaging.lung.assessment import Assessment, Origin
from nodalstaging.lung.case import LUNG, TUMOUR
from nodalstaging.lung.scene.marks import placed_points_lps


class TumourTab:
    def __init__(self, controller: StagingController, marking: Marking) -> None:
        self._controller, self._marking = controller, marking
        session, guarded = controller.session, controller.messages.guarded
        self._tumour, self._lung = plain_label(), plain_label()
        self.go_button = button(_("Go to"), guarded(self._go_to_tumour))
        self.remove_button = button(_("Remove"), guarded(lambda: marking.remove(TUMOUR)))
        self.side = ButtonChoice(
            {"right": _("Right"), "left": _("Left")}, guarded(lambda side: session.change(own_side=side))
        )
        self._side_note = Note()
        self.hilum_button = button("", guarded(self._place_hilum), _("Where the main bronchus enters the lung."))
        self.lung_button = button("", guarded(self._change_lung))
        self.airway_box = qt.QCheckBox(_("The tumour touches a segmental airway"))
        self.airway_box.connect("clicked(bool)", guarded(lambda ticked: session.change(in_segmental_airway=ticked)))
        self.proposal, self._problem = plain_label(), Note()
        self.confirm_button = button("", guarded(self._confirm))
        rows = [
            (_("Tumour"), row(self._tumour, self.go_button, self.remove_button, stretch=self._tumour)),
            (_("Side"), self.side.widget),
            ("", self._side_note.label),
            (_("Hilum"), self.hilum_button),
            (_("Lung outline"), row(self._lung, self.lung_button, stretch=self._lung)),
        ]
        self.widget = column(form(rows), self.airway_box, self.proposal, self._problem.label, self.confirm_button)

    def show(self, assessment: Assessment, _new_case: bool) -> None:
        case, findings, proposal = assessment.case, assessment.findings, assessment.proposal
        record = self._controller.session.record
        tumour, lung = case.marks.get(TUMOUR), case.marks.get(LUNG)
        self._tumour.setText(tumour.name if tumour else _("Not marked"))
        self.go_button.setEnabled(findings.tumour_lps is not None)
        self.remove_button.setEnabled(tumour is not None)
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
        self.confirm_button.setText(_("Confirm {location}").format(location=proposal.value))

    def _proposal_text(self, assessment: Assessment) -> str:
        proposal = assessment.proposal
        if proposal.value:
            drawn = " " + _("The blue line bounds the inner third.") if assessment.findings.centrality else ""
            return _("Proposed: {location}, as {why}.").format(location=proposal.value, why=proposal.detail) + drawn
        if self._controller.session.measuring:
            return _("Measuring…")
        return "" if assessment.findings.location_notes else _("For a proposal, {step}.").format(step=proposal.detail)

    def _go_to_tumour(self) -> None:
        if centre := self._controller.assessment().findings.tumour_lps:
            jump_to(slicer.mrmlScene, centre)

    def _place_hilum(self) -> None:
        self._marking.disarm()
        markups = slicer.modules.markups.logic()
        markups.SetActiveList(self._controller.session.new_hilum())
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
