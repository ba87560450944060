"""The scans that a folder or a list holds, before they are added to the study."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from ENEScreenLib.study.open_study import OpenStudy
from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.dialogs import choose_file, choose_folder
from nodalstaging.core.ui.editable_table import EditableCell, EditableTable, Flagged, Picked, Ticked, Typed
from nodalstaging.core.ui.forms import grid, menu_button, packed_left
from nodalstaging.core.ui.widgets import button, column, plain_label
from nodalstaging.core.worker.calls import call
from nodalstaging.study.case_search import find_again
from nodalstaging.study.found_scans import FoundScan, rows_to_add
from nodalstaging.study.growth import add_cases

_ADD, _CASE, _PATIENT, _PRACTICE, _SERIES, _CONTOURS = range(6)


def finders(find: Callable[[Path | None], object]) -> dict[str, Callable[[], object]]:
    """The menu of a button that finds a case's scan."""
    return {
        _("A DICOM folder…"): lambda: find(choose_folder(_("The folder of this scan"))),
        _("An image file…"): lambda: find(choose_file(_("The file of this scan"))),
    }


class FoundPage:
    """`table_page` goes on the desk and `widget` in the panel. `on_done` follows adding or cancelling."""

    def __init__(self, study: OpenStudy, scans: list[FoundScan], on_done: Callable[[], object]) -> None:
        self._study, self.scans, self._on_done = study, scans, on_done
        guarded = study.messages.guarded
        headings = _("Add"), _("Case"), _("Patient"), _("Practice"), _("Series"), _("Contours"), _("Problem")
        self.table = EditableTable(headings, guarded(self._edited))
        self.title = plain_label(bold=True)
        self.find_button = menu_button(_("Find this scan"), {t: guarded(a) for t, a in finders(self._find).items()})
        self.all_button = button(_("Tick all or none"), guarded(self._tick_all))
        self.details = plain_label()
        self.details.setFixedHeight(3 * self.details.fontMetrics().height())
        self.details.setAlignment(qt.Qt.AlignTop)
        self.table.widget.itemSelectionChanged.connect(self._show_problem)
        self.table_page = column(
            self.title,
            self.table.widget,
            self.details,
            packed_left(self.find_button, self.all_button),
            holder=qt.QWidget(),
        )
        self.add_button = button("", guarded(self._add))
        self.cancel_button = button(_("Cancel"), guarded(on_done))
        advice = _(
            "Check each series: the proposal is the thinnest axial soft-tissue series of the neck with contrast. "
            "Click it to choose another.\n\nDouble-click a case or a patient to rename it. Two scans of one person "
            "need the same patient.\n\nA row without a tick is skipped."
        )
        self.widget = column(plain_label(advice), grid([self.add_button, self.cancel_button], 2))
        self._show()

    def _edited(self, key: str, place: int, value: Any) -> None:
        scan = self.scans[int(key)]
        if place == _SERIES:
            scan.choose_series(scan.offered[value])
        elif place == _CONTOURS:
            scan.contours = [None, *scan.offered_contours][value]
        else:
            setattr(scan, {_ADD: "wanted", _CASE: "id", _PATIENT: "patient", _PRACTICE: "practice"}[place], value)
        self._show()

    def _tick_all(self) -> None:
        wanted = not any(scan.wanted for scan in self.scans)
        for scan in self.scans:
            scan.wanted = wanted and not scan.problem
        self._show()

    def _find(self, source: Path | None) -> None:
        if not self.table.selected_keys:
            raise InputError(_("No row is selected. Click the scan's row first."))
        place = int(self.table.selected_keys[0])

        def found(scans: list[FoundScan]) -> None:
            self.scans[place] = scans[0]
            self._show()

        if source:
            self._study.fetch(call(find_again, self.scans[place].described(), source), _("Listing series"), found)

    def _add(self) -> None:
        study = self._study
        study.check_idle()
        rows = rows_to_add(self.scans, [line.id for line in study.home.cases if line.code and not line.excluded])

        def added(count: int) -> str:
            self._on_done()
            unread = sum(not line.code for line in study.home.cases)
            words = _("Scans added: {count}.").format(count=count)
            if unread:
                words += " " + _("Not read: {count}. Fix or skip them at the top of the table.").format(count=unread)
            return words

        if (reason := study.reason_for(_("Add scans"))) is not None:
            job = call(add_cases, study.folder, rows, study.by, reason, keep_unread=True)
            study.change(job, _("Checking scans"), added)

    def _show_problem(self) -> None:
        self.details.setText("".join(_remarks(self.scans[int(key)]) for key in self.table.selected_keys))

    def _show(self) -> None:
        ticked, problems = sum(scan.wanted for scan in self.scans), sum(bool(_remarks(scan)) for scan in self.scans)
        counts = _("Found: {found}. Ticked: {ticked}. With a problem: {problems}.")
        self.title.setText(counts.format(found=len(self.scans), ticked=ticked, problems=problems))
        self.add_button.setText(_("Add the ticked scans ({count})").format(count=ticked))
        self.table.show_rows({str(place): _cells(scan) for place, scan in enumerate(self.scans)})
        self._show_problem()


def _remarks(scan: FoundScan) -> str:
    return f"{scan.problem} {scan.note}".strip()


def _cells(scan: FoundScan) -> list[EditableCell]:
    series: EditableCell = next((row.ct.name for row in scan.rows if row.ct), "")
    if scan.series:
        series = Picked(tuple(each.label for each in scan.offered), scan.offered.index(scan.series))
    contours: EditableCell = ", ".join(dict.fromkeys(row.mask.name for row in scan.rows if row.mask))
    if offered := scan.offered_contours:
        options = (_("None"), *(f"{', '.join(nodes)} ({file.name})" for file, nodes in offered.items()))
        contours = Picked(options, [None, *offered].index(scan.contours))
    return [
        Ticked(scan.wanted) if scan.series or scan.rows else "",
        Typed(scan.id),
        Typed(scan.patient),
        Ticked(scan.practice),
        series,
        contours,
        Flagged(_remarks(scan)),
    ]
