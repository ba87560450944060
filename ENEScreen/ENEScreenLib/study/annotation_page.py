"""Contouring a study's nodes and recording their pathology, one case at a time. Leaving a case saves it."""

from collections.abc import Callable
from functools import partial

import qt
import slicer
from slicer.i18n import tr as _

from ENEScreenLib.study.truth_form import TruthForm, pathology_names
from nodalstaging.core.cases.pathology import NodeTruth, PatientEne
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.strokes import StrokeTarget, next_node_name
from nodalstaging.core.ui.contour_editor import ContourEditor
from nodalstaging.core.ui.forms import ComboChoice, form, grid
from nodalstaging.core.ui.table import RowTable
from nodalstaging.core.ui.widgets import MessageLine, button, column, plain_label, row
from nodalstaging.study.annotation import NodeDraft, annotate_case, drafts_of, set_exclusion
from nodalstaging.study.record import Case, Study
from nodalstaging.study.scene.view import CONTOUR_COLOUR, StudyView
from nodalstaging.study.status import case_gaps
from nodalstaging.study.voxels import load_scan


class AnnotationPage:
    """`author` gives the name of whoever is at the keyboard, and their reason for a change after the freeze."""

    def __init__(
        self, study: Study, view: StudyView, messages: MessageLine, author: Callable[[], tuple[str, str]]
    ) -> None:
        self._study, self._view, self._messages, self._author = study, view, messages, author
        self.case: Case | None = None
        self._ct: Volume | None = None
        self._truths: dict[str, NodeTruth] = {}  # by segment ID
        self._node_ids: dict[str, str] = {}
        self._selected: str | None = None
        guarded = messages.guarded
        self.cases = ComboChoice({code: self._case_text(case) for code, case in study.cases.items()})
        self.cases.widget.connect("activated(int)", guarded(lambda: self._go_to(self.cases.value)))
        self.back_button = button(_("Back"), guarded(partial(self._move, -1)))
        self.next_button = button(_("Save and next"), guarded(partial(self._move, 1)))
        headings = _("Node"), _("Level"), _("Pathology"), _("Extent"), _("Certain")
        self.table = RowTable(headings, (3, 3), guarded(self._row_chosen))
        self.editor = ContourEditor(messages, self._stroke_target, self._select, self._undone, self._select)
        self.truth = TruthForm(self._truth_edited)
        answers = {PatientEne.YES: _("Yes"), PatientEne.NO: _("No"), PatientEne.UNKNOWN: _("Unknown")}
        self.patient_ene = ComboChoice({None: "–", **answers})
        self.add_button = button(_("Paint a node"), guarded(self._add_node))
        self.remove_button = button(_("Remove node"), guarded(self._remove_node))
        self.save_button = button(_("Save"), guarded(self._save_and_say))
        self.revert_button = button(_("Discard changes"), guarded(lambda: self._open(self.cases.value)))
        self.exclude_button = button("", guarded(self._toggle_exclusion))
        self.gaps = plain_label()
        self.work_area = column(
            self.table.widget,
            grid([self.add_button, self.remove_button], 2),
            self.truth.widget,
            form([(_("ENE in the patient, by pathology"), self.patient_ene.widget)]),
            self.editor.widget,
            self.gaps,
        )
        top = row(self.cases.widget, self.back_button, self.next_button, stretch=self.cases.widget)
        self.widget = column(top, self.work_area, grid([self.save_button, self.revert_button, self.exclude_button], 3))

    def start(self) -> None:
        unfinished = [case for case in self._study.included if case_gaps(self._study, case)]
        self._open((unfinished or list(self._study.cases.values()))[0].code)

    def enter(self) -> None:
        self.editor.enter()

    def exit(self) -> None:
        self.editor.exit()

    def cleanup(self) -> None:
        self.editor.cleanup()

    def save(self) -> None:
        """Nothing is recorded if nothing has changed."""
        if self.case is None or not self._view.in_scene:
            return
        if self.editor.stroke.busy:
            raise InputError(_("A contour is still being drawn. Try again once you have seen it."))
        nodes = segments.read_segments(self._view.segmentation_node)
        drafts = [
            NodeDraft(node, self._truths.get(segment_id, NodeTruth()), self._node_ids.get(segment_id, ""))
            for segment_id, node in nodes.items()
        ]
        annotate_case(self._study, self.case.code, drafts, self.patient_ene.value, *self._author(), self._ct)
        by_name = {contour.name: contour.id for contour in self.case.contours}
        self._node_ids = {segment_id: by_name[node.name] for segment_id, node in nodes.items()}
        self._show_case_state(self.case)

    def _save_and_say(self) -> None:
        self.save()
        if self.case and (warnings := [f"{c.name}: {words}" for c in self.case.contours for words in c.warnings]):
            self._messages.show_warning("\n".join([_("Saved."), *warnings]))
        else:
            self._messages.show_note(_("Saved."))

    def _move(self, places: int) -> None:
        codes = list(self._study.cases)
        self._go_to(codes[(codes.index(self.cases.value) + places) % len(codes)])

    def _go_to(self, code: str) -> None:
        if self.case:
            self.cases.choose(self.case.code)  # it stays if the case cannot be saved
        self.save()
        self._open(code)

    def _open(self, code: str) -> None:
        case, view = self._study.cases[code], self._view
        self.case = self._ct = None
        self.cases.choose(code)
        self._show_case_state(case)
        self.editor.show_contours(None, None)
        self.work_area.setEnabled(False)
        view.blank()
        self._ct, drafts = load_scan(self._study.folder, code), drafts_of(case)
        view.show(self._ct, {draft.id: draft.node for draft in drafts})
        self._node_ids = {view.segment_ids[draft.id]: draft.id for draft in drafts}
        self._truths = {view.segment_ids[draft.id]: draft.truth for draft in drafts}
        self.patient_ene.choose(self._study.patients.get(case.patient))
        self.editor.show_contours(view.volume_node, view.segmentation_node)
        self.case = case
        self.work_area.setEnabled(True)
        self._select(next(iter(self._node_ids), None))
        if drafts:
            view.centre_on(drafts[0].node.mask)
        else:
            slicer.util.resetSliceViews()

    def _toggle_exclusion(self) -> None:
        case = self._study.cases[self.cases.value]
        reason = qt.QInputDialog.getText(
            slicer.util.mainWindow(), self.exclude_button.text, _("Reason, for the report")
        )
        if reason:
            set_exclusion(self._study, case.code, not case.exclusion, self._author()[0], reason)
            self._show_case_state(case)

    def _stroke_target(self) -> StrokeTarget:
        nodes = self._view.volume_node, self._view.segmentation_node
        return StrokeTarget(*nodes, empty_segment_id=self._selected, colour=CONTOUR_COLOUR)

    def _add_node(self) -> None:
        contours = self._view.segmentation_node
        self._select(segments.add_segment(contours, next_node_name(contours), CONTOUR_COLOUR))
        self.editor.start_painting()

    def _remove_node(self) -> None:
        self._view.segmentation_node.RemoveSegment(self._selected)
        self._undone(str(self._selected))

    def _undone(self, segment_id: str) -> None:
        names = self._names()
        self._select(segment_id if segment_id in names else next(iter(names), None))

    def _row_chosen(self, segment_id: str) -> None:
        self._select(segment_id)
        self._view.centre_on(segments.read_segment(self._view.segmentation_node, segment_id).mask)

    def _select(self, segment_id: str | None) -> None:
        self._selected = segment_id
        self.editor.select(segment_id)
        self.truth.show_truth(self._truths.get(segment_id, NodeTruth()) if segment_id else None)
        self.remove_button.setEnabled(segment_id is not None)
        self._view.highlight(segment_id)
        self._show_nodes()

    def _truth_edited(self, truth: NodeTruth) -> None:
        self._truths[str(self._selected)] = truth
        self._show_nodes()

    def _names(self) -> dict[str, str]:
        return segments.segment_names(self._view.segmentation_node)

    def _show_nodes(self) -> None:
        rows = {}
        for segment_id, name in self._names().items():
            truth = self._truths.get(segment_id, NodeTruth())
            extent = _("{extent} mm").format(extent=truth.extent_text) if truth.extent_mm else ""
            certain = _("yes") if truth.certain else _("no")
            rows[segment_id] = name, truth.level or "–", pathology_names()[truth.pathology], extent, certain
        self.table.show_rows(rows, self._selected)

    def _show_case_state(self, case: Case) -> None:
        self.cases.widget.setItemText(list(self._study.cases).index(case.code), self._case_text(case))
        self.exclude_button.setText(_("Take back…") if case.exclusion else _("Exclude…"))
        gaps = [_("As saved, {gap}").format(gap=gap) for gap in case_gaps(self._study, case)]
        self.gaps.setText(_("Excluded: {why}").format(why=case.exclusion) if case.exclusion else "\n".join(gaps[:1]))

    def _case_text(self, case: Case) -> str:
        state = _("excluded") if case.exclusion else _("to do") if case_gaps(self._study, case) else _("done")
        return f"{case.id} ({_('practice')}, {state})" if case.practice else f"{case.id} ({state})"
