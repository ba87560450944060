"""The case table, which is the coordinator's home."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from ENEScreenLib.study.found_page import finders
from ENEScreenLib.study.open_study import OpenStudy
from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.dialogs import ask_text
from nodalstaging.core.ui.editable_table import EditableCell, EditableTable, Flagged, Ticked, Typed
from nodalstaging.core.ui.forms import menu_button, packed_left
from nodalstaging.core.ui.widgets import button, column, plain_label
from nodalstaging.core.worker.calls import call
from nodalstaging.study.case_search import find_again, without_contours
from nodalstaging.study.case_table import CaseLine, StudyHome
from nodalstaging.study.found_scans import FoundScan
from nodalstaging.study.growth import set_context, set_patient, set_practice, skip_unread_case
from nodalstaging.study.jobs import exclude_case

_PATIENT, _PRACTICE, _LABELS = 2, 3, 6


class CasesPage:
    """`annotate` gets a case's code, and `offer` the scans that were found for a case that could not be read."""

    def __init__(
        self, study: OpenStudy, annotate: Callable[[str], object], offer: Callable[[list[FoundScan]], object]
    ) -> None:
        self._study, self._annotate, self._offer = study, annotate, offer
        self._lines: dict[str, CaseLine] = {}
        guarded = study.messages.guarded
        headings = _("Case"), _("Code"), _("Patient"), _("Practice"), _("Series"), _("Nodes"), _("Labels"), _("Reads")
        self.table = EditableTable((*headings, _("Problems")), guarded(self._edited), widest_px=165)
        self.table.widget.itemSelectionChanged.connect(self._show_selected)
        self.table.widget.connect("cellDoubleClicked(int,int)", guarded(self._double_clicked, dismiss=False))
        self.counts, self.details = plain_label(bold=True), plain_label()
        self.details.setFixedHeight(4 * self.details.fontMetrics().height())
        self.details.setAlignment(qt.Qt.AlignTop)
        self.open_button = button(_("Open this case"), guarded(lambda: annotate(self._selected().code)))
        tip = _("One line that readers see with the scan.")
        self.context_button = button(_("Clinical context…"), guarded(self._ask_context), tip)
        self.exclude_button = button("", guarded(self._toggle_exclusion))
        self.fix_button = menu_button(_("Fix it"), self._fixes())
        self.skip_button = button(_("Skip it"), guarded(self._skip))
        self._buttons = self.open_button, self.context_button, self.exclude_button, self.fix_button, self.skip_button
        buttons = packed_left(*self._buttons)
        self.widget = column(self.counts, self.table.widget, self.details, buttons, holder=qt.QWidget())

    def show_study(self, home: StudyHome) -> None:
        self._lines = {_key(line): line for line in home.cases}
        self.counts.setText(home.counts)
        self.table.widget.setColumnHidden(_LABELS, self._study.hide_pathology)
        self.table.show_rows({_key(line): _cells(line, home.status.closed) for line in home.cases})
        self._show_selected()

    def _fixes(self) -> dict[str, Callable[[], object]]:
        actions = {
            _("Try again, or with another series"): lambda: self._find(self._selected().unread_rows[0].ct),
            _("Take it without its contours"): self._drop_contours,
            **finders(self._find),
        }
        return {text: self._study.messages.guarded(action) for text, action in actions.items()}

    def _selected(self) -> CaseLine:
        if not self.table.selected_keys:
            raise InputError(_("No row is selected. Click the scan's row first."))
        return self._lines[self.table.selected_keys[0]]

    def _show_selected(self) -> None:
        line = next((self._lines.get(key) for key in self.table.selected_keys), None)
        unread, closed = line is not None and not line.code, self._study.home.status.closed
        for control in self._buttons:
            control.setVisible(unread == (control in (self.fix_button, self.skip_button)))
            control.setEnabled(line is not None and not closed)
        self.context_button.setEnabled(self.context_button.enabled and not self._study.hide_pathology)
        self.exclude_button.setText(_("Take back…") if line and line.excluded else _("Exclude…"))
        if line is None:
            empty = _("The study has no scans yet. Press “Add a folder…” for a PACS export, or “Add a list…”.")
            self.details.setText(_("Click a row to see all of it.") if self._lines else empty)
            return
        context = line.context and _("Context: {line}").format(line=line.context)
        facts = ".   ".join(filter(None, [line.id, line.series, line.labels, context]))
        self.details.setText(f"{facts}\n{line.problem}")

    def _double_clicked(self, _row: int, place: int) -> None:
        if place not in (_PATIENT, _PRACTICE) and self.open_button.isVisible():
            self.open_button.click()

    def _edited(self, key: str, place: int, value: Any) -> None:
        study, line = self._study, self._lines[key]
        self.show_study(study.home)  # the cell changes once the study has
        study.check_idle()
        change = _("Change {case}").format(case=line.id)
        if (reason := study.reason_for(change)) is not None:
            setter = set_patient if place == _PATIENT else set_practice
            study.change(call(setter, study.folder, line.code, value, study.by, reason), change, lambda _none: "")

    def _ask_context(self) -> None:
        study, line = self._study, self._selected()
        study.check_idle()
        question = _("Readers see this line with the scan. It must not name the patient or hint at the pathology.")
        context = ask_text(line.id, question, _("Keep"), line.context, may_be_empty=True)
        if context not in (None, line.context) and (reason := study.reason_for(line.id)) is not None:
            job = call(set_context, study.folder, line.code, str(context), study.by, reason)
            study.change(job, _("Saving"), lambda _none: "")

    def _toggle_exclusion(self) -> None:
        study, line = self._study, self._selected()
        study.check_idle()
        if reason := ask_exclusion(line.id, line.excluded):
            job = call(exclude_case, study.folder, line.code, not line.excluded, study.by, reason)
            study.change(job, _("Saving"), lambda _none: "")

    def _find(self, source: Path | None) -> None:
        if source:
            self._study.fetch(call(find_again, self._selected().unread_rows, source), _("Listing series"), self._offer)

    def _drop_contours(self) -> None:
        rows = without_contours(self._selected().unread_rows)
        if rows[0].ct:
            self._study.fetch(call(find_again, rows, rows[0].ct), _("Listing series"), self._offer)

    def _skip(self) -> None:
        study, line = self._study, self._selected()
        skipped = _("Skipped {case}. You can add it again later.").format(case=line.id)
        study.change(call(skip_unread_case, study.folder, line.id, study.by), _("Saving"), lambda _none: skipped)


def ask_exclusion(case_id: str, excluded_now: bool) -> str | None:
    """Ask why a case is left out or taken back. None if the user cancels."""
    question = _("Why is {case} taken back?") if excluded_now else _("Why is {case} excluded?")
    words = f"{question.format(case=case_id)} {_('The report gives your reason.')}"
    return ask_text(case_id, words, _("Take it back") if excluded_now else _("Exclude it"))


def _key(line: CaseLine) -> str:
    """A scan that could not be read may have the name of the excluded case that it was to replace."""
    return line.code or f"unread {line.id}"


def _cells(line: CaseLine, closed: bool) -> list[EditableCell]:
    if not line.code:
        return [line.id, *[""] * 7, Flagged(line.problem)]
    practice = _("yes") if line.practice else ""
    return [
        line.id,
        line.report_code,
        line.patient if closed else Typed(line.patient),
        practice if closed else Ticked(line.practice),
        line.series,
        str(line.nodes),
        line.labels,
        line.reading,
        Flagged(line.problem) if line.unfinished else line.problem,
    ]
