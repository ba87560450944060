"""Contouring a study's nodes and recording their pathology, one case at a time. Leaving a case saves it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import qt
import slicer
from slicer.i18n import tr as _

from ENEScreenLib.study.answer_widgets import SingleClickButton
from ENEScreenLib.study.cases_page import ask_exclusion
from ENEScreenLib.study.open_study import OpenStudy
from ENEScreenLib.study.scan_pages import ScanPage
from ENEScreenLib.study.truth_form import TruthForm, pathology_names
from ENEScreenLib.study.views import StudyViews
from nodalstaging.core.cases.pathology import NodeTruth
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.strokes import StrokeTarget, next_node_name
from nodalstaging.core.ui.contour_editor import ContourEditor
from nodalstaging.core.ui.forms import ComboChoice, Note, grid
from nodalstaging.core.ui.keys import Keys
from nodalstaging.core.ui.table import RowTable
from nodalstaging.core.ui.timers import single_shot
from nodalstaging.core.ui.widgets import button, column, row
from nodalstaging.study.annotation import CaseSnapshot, NodeDraft, annotate_case, set_exclusion, snapshot
from nodalstaging.study.case_table import next_to_annotate, work_left
from nodalstaging.study.labelling import is_edited, neutral_name, side_and_size
from nodalstaging.study.record import Case
from nodalstaging.study.scene.view import CONTOUR_COLOUR


@dataclass(frozen=True)
class _LoadedCase:
    case: Case
    ct: Volume
    as_stored: CaseSnapshot
    sides_and_sizes: dict[str, tuple[str, str]]  # by node ID


class AnnotationPage(ScanPage):
    """With the pathology hidden, the nodes' names are hidden too, since people name nodes after it."""

    def __init__(self, opened: OpenStudy, views: StudyViews, first_code: str) -> None:
        super().__init__(opened, views)
        self._messages, self._hidden = opened.messages, opened.hide_pathology
        self._first_code = first_code or next_to_annotate(self._study, self._hidden)
        self.case: Case | None = None
        self._ct: Volume | None = None
        self._as_opened: CaseSnapshot
        self._truths: dict[str, NodeTruth] = {}  # by segment ID, as are the next two
        self._node_ids: dict[str, str] = {}
        self._measured: dict[str, tuple[str, str]] = {}
        self._selected: str | None = None
        self._typed_ahead: list[Callable[[], object]] = []
        self._contour_came, self._watch = False, single_shot(self._catch_up, 20)
        self._entered, self._enter_key = False, Keys()
        guarded = self._messages.guarded
        self.cases = ComboChoice({code: self._case_text(case) for code, case in self._study.cases.items()})
        self.cases.widget.setFocusPolicy(qt.Qt.NoFocus)  # where a typed letter would jump to another case
        self.cases.widget.connect("activated(int)", guarded(lambda: self._go_to(self.cases.value)))
        self.back_button = button(_("Back"), guarded(partial(self._move, -1)))
        self.next_button = SingleClickButton("", partial(self._once_drawn, guarded(partial(self._move, 1))))
        self._enter_key.add_button("Enter", self.next_button, _("Save and next"))
        headings = (_("Node"), _("Side"), _("Level"), _("Size"), *(() if self._hidden else (_("Pathology"),)))
        self.table = RowTable(headings, (5, 5), guarded(self._row_chosen))
        self.table.widget.setFocusPolicy(qt.Qt.NoFocus)
        self.editor = ContourEditor(self._messages, self._stroke_target, self._contoured, self._undone, self._select)
        self.editor.section.toggled.connect(lambda _open: self._enable_enter_key())
        self.truth = TruthForm(self._truth_edited)
        for key, action in self.truth.key_actions().items():
            self._keys.add(key, partial(self._once_drawn, action))
        self.next_node_button = self._keys.add_button(
            "D", button("", partial(self._once_drawn, guarded(self._next_node))), _("Next node")
        )
        self.add_button = button(_("Paint a node"), guarded(self._add_node))
        self.remove_button = SingleClickButton(_("Remove node"), guarded(self._remove_node))
        self.save_button = button(_("Save"), guarded(lambda: self._save_and_stay(self._say_saved)))
        self.revert_button = button(_("Discard changes"), guarded(lambda: self._open(self.cases.value)))
        self.exclude_button = button("", guarded(self._toggle_exclusion))
        self.gaps = Note()
        self.work_area = column(
            self.table.widget,
            grid([self.next_node_button, self.add_button, self.remove_button], 3),
            self.truth.widget,
            self.editor.widget,
            self.gaps.label,
        )
        self.truth.widget.setVisible(not self._hidden)
        top = row(self.cases.widget, self.back_button, self.next_button, stretch=self.cases.widget)
        self.widget = column(top, self.work_area, grid([self.save_button, self.revert_button, self.exclude_button], 3))

    def start(self) -> None:
        self._open(self._first_code)

    def enter(self) -> None:
        super().enter()
        self.editor.enter()
        self._entered = True
        self._enable_enter_key()

    def exit(self) -> None:
        super().exit()
        self.editor.exit()
        self._entered = False
        self._enable_enter_key()

    def cleanup(self) -> None:
        super().cleanup()
        self._enter_key.remove()
        self._watch.stop()
        self.editor.cleanup()

    def save(self, then: Callable[[], object]) -> None:
        """Only what was edited here is written, so another person's changes stand."""
        if (edits := self._edits()) is None:
            then()
        else:
            self.background.run(edits, lambda _none: then())

    def _edits(self) -> Callable[[], None] | None:
        """The work that records what was edited, if anything was."""
        if self.case is None or not self._view.in_scene:
            return None
        if self.editor.stroke.busy:
            raise InputError(_("A contour is still being drawn. Try again once you have seen it."))
        drafts, patient_ene = self._drafts(), self.truth.patient_ene.value
        if not is_edited(self._as_opened, drafts, patient_ene):
            return None
        if (reason := self._opened.reason_for(_("Change {case}").format(case=self.case.id))) is None:
            raise InputError(_("Nothing was saved. Save again with a reason, or press “Discard changes”."))
        code, by = self.case.code, self._opened.by
        return partial(annotate_case, self._study, code, drafts, patient_ene, by, reason, self._ct, self._as_opened)

    def _save_and_stay(self, then: Callable[[], object]) -> None:
        """Afterwards the case shows as the study has it, which includes what others have changed."""

        def show(loaded: _LoadedCase) -> None:
            with slicer.util.RenderBlocker():
                self._show_case(loaded)
            then()

        if (edits := self._edits()) is None:
            then()
        else:
            load = partial(self._load, self.cases.value)
            self.background.run(edits, lambda _none: self.background.run(load, show))

    def _drafts(self) -> list[NodeDraft]:
        names, drafts = {draft.id: draft.node.name for draft in self._as_opened.drafts}, []
        for segment_id, node in segments.read_segments(self._view.segmentation_node).items():
            node_id = self._node_ids.get(segment_id, "")
            named = replace(node, name=names[node_id]) if self._hidden and node_id else node
            drafts.append(NodeDraft(named, self._truths.get(segment_id, NodeTruth()), node_id))
        return drafts

    def _enable_enter_key(self) -> None:
        """In the Segment Editor, Enter finishes an outline."""
        self._enter_key.set_enabled(self._entered and self.editor.section.collapsed)

    def _once_drawn(self, action: Callable[[], object]) -> None:
        """A key that follows a stroke is for the node of that stroke, not for the one that is still selected."""
        if self._typed_ahead:
            self._typed_ahead.append(action)
        elif self.editor.stroke.busy:
            self._typed_ahead, self._contour_came = [action], False
            self._watch.start()
        else:
            action()

    def _catch_up(self) -> None:
        if self.editor.stroke.busy:
            self._watch.start()
            return
        actions, self._typed_ahead = self._typed_ahead, []
        for action in actions if self._contour_came else ():
            action()

    def _contoured(self, segment_id: str) -> None:
        self._contour_came = True
        self._measure_and_select(segment_id)

    def _say_saved(self) -> None:
        contours = self.case.contours if self.case and not self._hidden else ()
        if warnings := [f"{contour.name}: {words}" for contour in contours for words in contour.warnings]:
            self._messages.show_warning("\n".join([_("Saved."), *warnings]))
        else:
            self._messages.show_note(_("Saved."))

    def _neighbour(self, places: int) -> str:
        """The list has ends, so that keys meant for one more case cannot relabel the first."""
        box = self.cases.widget
        return str(list(self._study.cases)[min(max(box.currentIndex + places, 0), box.count - 1)])

    def _move(self, places: int) -> None:
        if (code := self._neighbour(places)) == self.cases.value:
            self._save_and_stay(partial(self._say_what_is_left, at_end=True))
        else:
            self._go_to(code)

    def _say_what_is_left(self, at_end: bool = False) -> None:
        due = [case.id for case in self._study.included if work_left(self._study, case, self._hidden)]
        if not due:
            self._messages.show_note(_("Every case is done. Press “Return to the study”."))
        elif at_end:
            words = _("The list ends here. Cases still to do: {count}. The first is {case}.")
            self._messages.show_note(words.format(count=len(due), case=due[0]))

    def _go_to(self, code: str) -> None:
        def saved() -> None:
            if self.case:
                self._show_case_state(self.case)
            self._say_what_is_left()
            self._open(code)

        if self.case:
            self.cases.choose(self.case.code)  # it stays if the case cannot be saved
        self.save(saved)

    def _open(self, code: str) -> None:
        self.case = self._ct = self._selected = None
        self.cases.choose(code)
        self._show_case_state(self._study.cases[code])
        self.work_area.setEnabled(False)
        self.editor.show_contours(None, None)
        self._view.blank()
        self.background.run(partial(self._load, code), self._show_opened)

    def _load(self, code: str) -> _LoadedCase:
        self._study.refresh()
        ct, as_stored = self._scans.scan(code), snapshot(self._study, code)
        measured = {draft.id: side_and_size(draft.node, ct) for draft in as_stored.drafts}
        return _LoadedCase(self._study.cases[code], ct, as_stored, measured)

    def _show_opened(self, loaded: _LoadedCase) -> None:
        drafts, viewer = loaded.as_stored.drafts, self._views.viewer
        with slicer.util.RenderBlocker():
            viewer.new_patient()
            self.work_area.setEnabled(True)
            self._show_case(loaded)
            if drafts:
                self._view.centre_on(drafts[0].node.mask)
            else:
                self._view.keep_zoom()
                viewer.show_all(())
            self.editor.stroke.draw_button.setChecked(not drafts)
        self._scans.prefetch(self._neighbour(1))

    def _show_case(self, loaded: _LoadedCase) -> None:
        view, selected = self._view, self._node_ids.get(self._selected or "")
        self._ct, self._as_opened, drafts = loaded.ct, loaded.as_stored, loaded.as_stored.drafts
        self.editor.show_contours(None, None)
        nodes = {
            draft.id: replace(draft.node, name=neutral_name(draft.node.name, place)) if self._hidden else draft.node
            for place, draft in enumerate(drafts, start=1)
        }
        view.show(self._ct, nodes)
        self._node_ids = {view.segment_ids[draft.id]: draft.id for draft in drafts}
        self._truths = {view.segment_ids[draft.id]: draft.truth for draft in drafts}
        self._measured = {view.segment_ids[node_id]: each for node_id, each in loaded.sides_and_sizes.items()}
        self.truth.patient_ene.choose(self._as_opened.patient_ene)
        self.editor.show_contours(view.volume_node, view.segmentation_node)
        self._select(view.segment_ids.get(selected or "") or next(iter(self._node_ids), None))
        self.case = loaded.case
        self._show_case_state(loaded.case)

    def _toggle_exclusion(self) -> None:
        case = self._study.cases[self.cases.value]
        if reason := ask_exclusion(case.id, bool(case.exclusion)):
            record = partial(set_exclusion, self._study, case.code, not case.exclusion, self._opened.by, reason)
            self.background.run(record, lambda _none: self._show_case_state(case))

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

    def _measure_and_select(self, segment_id: str) -> None:
        if self._ct is not None:
            node = segments.read_segment(self._view.segmentation_node, segment_id)
            self._measured[segment_id] = side_and_size(node, self._ct)
        self._select(segment_id)

    def _undone(self, segment_id: str) -> None:
        if segment_id in (names := self._names()):
            self._measure_and_select(segment_id)
        else:
            self._select(next(iter(names), None))

    def _next_node(self) -> None:
        if ids := list(self._names()):
            self._row_chosen(ids[(ids.index(self._selected) + 1) % len(ids)] if self._selected in ids else ids[0])

    def _row_chosen(self, segment_id: str) -> None:
        with slicer.util.RenderBlocker():
            self._measure_and_select(segment_id)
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
        rows: dict[str, tuple[str, ...]] = {}
        for segment_id, name in self._names().items():
            truth, (side, size) = self._truths.get(segment_id, NodeTruth()), self._measured.get(segment_id, ("", ""))
            place = _(side) or "–", truth.level or "–", size or "–"
            if self._hidden:
                rows[segment_id] = name, *place
            else:
                extent = f" {truth.extent_text} mm" if truth.extent_mm else ""
                pathology = pathology_names()[truth.pathology] + extent if truth.certain else _("Uncertain")
                rows[segment_id] = name, *place, pathology
        self.table.show_rows(rows, self._selected)

    def _show_case_state(self, case: Case) -> None:
        self.cases.widget.setItemText(list(self._study.cases).index(case.code), self._case_text(case))
        self.exclude_button.setText(_("Take back…") if case.exclusion else _("Exclude…"))
        gaps = work_left(self._study, case, self._hidden) if case.contours else []
        still_to_do = _("As saved: {gap}").format(gap=gaps[0]) if gaps else ""
        self.gaps.say(_("This case is excluded.") if case.exclusion else still_to_do)

    def _case_text(self, case: Case) -> str:
        state = _("to do") if work_left(self._study, case, self._hidden) else _("done")
        state = _("excluded") if case.exclusion else state
        return f"{case.id} ({_('practice')}, {state})" if case.practice else f"{case.id} ({state})"
