"""An open study: a button for each step in the panel, and its cases, readers, protocol and history on the desk."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import qt
from slicer.i18n import tr as _

from ENEScreenLib.study.cases_page import CasesPage
from ENEScreenLib.study.freeze_steps import FreezeSteps
from ENEScreenLib.study.open_study import OpenStudy
from ENEScreenLib.study.pack_steps import PackSteps
from ENEScreenLib.study.passphrase_page import ask_new_passphrase
from ENEScreenLib.study.readers_page import ReadersPage
from nodalstaging.core.ui.dialogs import (
    TABLES,
    ask_text,
    choose_file,
    choose_folder,
    confirm,
    open_in_browser,
)
from nodalstaging.core.ui.editable_table import EditableTable
from nodalstaging.core.ui.forms import form, grid, menu_button, reading_pane
from nodalstaging.core.ui.widgets import button, column, plain_label
from nodalstaging.core.worker.calls import call
from nodalstaging.core.worker.packages import REPORTING, for_tables
from nodalstaging.study.access import reset_passphrase
from nodalstaging.study.annotation import annotate_from_table
from nodalstaging.study.case_search import find_scans
from nodalstaging.study.case_table import StudyHome
from nodalstaging.study.closing import close_study, reopen_study
from nodalstaging.study.export import export_contours, export_scans, export_study
from nodalstaging.study.found_scans import FoundScan
from nodalstaging.study.jobs import report_study
from nodalstaging.study.pack import Purpose
from nodalstaging.study.repair import verify_study


@dataclass(frozen=True)
class OtherPages:
    """The ways out of the overview."""

    offer: Callable[[list[FoundScan]], object]
    annotate: Callable[[str], object]  # given a case's code, or "" for the first with work left
    decide: Callable[[], object]
    check_scans: Callable[[], object]
    discordant: Callable[[], object]
    open_pack: Callable[[Path], object]


class OverviewPage:
    def __init__(self, study: OpenStudy, pages: OtherPages) -> None:
        self._study, self._pages = study, pages
        self.next_step = plain_label(bold=True)
        self.next_step.setMinimumHeight(2 * self.next_step.fontMetrics().lineSpacing() + 2)  # so that no button moves
        self.widget = column(self.next_step, self._steps())
        self.cases, self.readers = CasesPage(study, pages.annotate, pages.offer), ReadersPage(study)
        self.protocol, self.history = reading_pane(), EditableTable((_("When"), _("Who"), _("What")))
        self.tabs = qt.QTabWidget()
        self.tabs.addTab(self.cases.widget, _("Cases"))
        self.tabs.addTab(self.readers.widget, _("Readers"))
        self.tabs.addTab(self.protocol, _("Protocol"))
        self.tabs.addTab(self.history.widget, _("History"))
        self.tabs.currentChanged.connect(lambda _index: self._show_history())

    def show_study(self, home: StudyHome) -> None:
        status, hidden = home.status, self._study.hide_pathology
        running, has_cases = not status.closed, any(line.code for line in home.cases)
        has_nodes = any(line.nodes for line in home.cases)
        self.next_step.setText(_("Next: {step}").format(step=_(status.next_step)))
        self.annotate_button.setText(_("Contour") if hidden else _("Contour and label"))
        self.decide_button.setText(_("Decide ({count})").format(count=status.open_proposals))
        self.close_button.setText(_("Close the study…") if running else _("Reopen the study…"))
        for controls, enabled in (
            ((self.folder_button, self.list_button), running),
            ((self.annotate_button, self.import_button), running and has_cases),
            ((self.review_button,), has_nodes and not status.ever_frozen),
            ((self.decide_button,), running and status.open_proposals > 0),
            ((self.freeze_button, self.other_model_button), running and has_cases),
            ((self.scans_button, self.preview_button), has_nodes),
            ((self.pack_button,), running and status.frozen),
            ((self.collect_button,), running and has_nodes),
            ((self.close_button,), status.frozen),
            ((self.discordant_button,), status.closed and not hidden),
            ((self.report_button, self.manuscript_button), status.frozen and not hidden),
        ):
            for control in controls:
                control.setEnabled(enabled)
        self.cases.show_study(home)
        self.readers.show_study(home)
        self.protocol.setPlainText(home.protocol)
        self._show_history()

    def _steps(self) -> qt.QWidget:
        study, pages = self._study, self._pages
        freeze, packs = FreezeSteps(study), PackSteps(study, pages.open_pack)

        def step(text: str, action: Callable[[], object], tip: str = "") -> qt.QPushButton:
            return button(text, study.messages.guarded(action), tip)

        def menu(text: str, actions: Mapping[str, Callable[[], object]]) -> qt.QPushButton:
            return menu_button(text, {label: study.messages.guarded(action) for label, action in actions.items()})

        tip = _("A PACS export, or a folder of image files.")
        self.folder_button = step(_("Add a folder…"), lambda: self._find(choose_folder(_("Folder of scans"))), tip)
        tip = _("A spreadsheet with the columns id and ct.")
        self.list_button = step(_("Add a list…"), lambda: self._find(choose_file(_("List of cases"), TABLES)), tip)
        self.annotate_button = step("", lambda: pages.annotate(""))
        self.import_button = step(_("Import a table…"), self._import_table, _("Contours and pathology."))
        tip = _("Optional. Readers check the contours before the freeze.")
        self.review_button = step(_("Pack for review…"), lambda: packs.pack(Purpose.REVIEW), tip)
        self.decide_button = step("", pages.decide, _("Accept or reject the reviewers' corrections."))
        self.freeze_button = step(_("With DualNet…"), freeze.with_dualnet)
        other_models = {
            _("Another model's table of results…"): freeze.with_table,
            _("Save an empty table to fill in…"): freeze.save_form,
            _("Another DualNet file…"): lambda: freeze.with_dualnet(another_file=True),
        }
        self.other_model_button = menu(_("Another model"), other_models)
        self.scans_button = step(_("Check the scans"), pages.check_scans, _("Each scan as readers get it: no face."))
        self.preview_button = step(_("Preview a pack…"), packs.preview)
        tip = _("Packs that are in the folder already are brought up to date, and keep their answers.")
        self.pack_button = step(_("Pack for reading…"), lambda: packs.pack(Purpose.READING), tip)
        sources = {_("From a folder…"): packs.collect_folder, _("From a file that a reader sent…"): packs.collect_file}
        self.collect_button = menu(_("Collect"), sources)
        self.close_button = step("", self._close_or_reopen)
        self.discordant_button = step(_("Discordant nodes"), pages.discordant, _("Once the study is closed."))
        self.report_button = step(_("Report…"), self._report)
        self.manuscript_button = step(_("Manuscript…"), self._manuscript, _("The short report, for Word."))
        self.more_button = menu(
            _("More"),
            {
                _("Export the tables…"): self._export_tables,
                _("Export the contours…"): partial(self._export, export_contours, "contours"),
                _("Export the readers' scans…"): partial(self._export, export_scans, "scans"),
                _("Bring a pack up to date…"): packs.update,
                _("Check the records"): self._verify,
                _("Change the passphrase…"): self._change_passphrase,
            },
        )
        steps = {
            _("1. Scans"): (self.folder_button, self.list_button),
            _("2. Annotate"): (self.annotate_button, self.import_button),
            _("3. Review"): (self.review_button, self.decide_button),
            _("4. Freeze"): (self.freeze_button, self.other_model_button),
            _("5. Check"): (self.scans_button, self.preview_button),
            _("6. Read"): (self.pack_button, self.collect_button),
            _("7. Close"): (self.close_button, self.discordant_button),
            _("8. Write"): (self.report_button, self.manuscript_button, self.more_button),
        }
        return form((title, grid(controls, len(controls))) for title, controls in steps.items())

    def _show_history(self) -> None:
        if self.tabs.currentWidget() is self.history.widget:
            self.history.show_rows(
                {
                    str(place): (f"{datetime.fromisoformat(at).astimezone():%Y-%m-%d %H:%M}", who, what)
                    for place, (at, who, what) in enumerate(self._study.home.history)
                }
            )

    def _find(self, source: Path | None) -> None:
        if source:
            self.tabs.setCurrentWidget(self.cases.widget)
            job = call(find_scans, self._study.folder, source)
            self._study.fetch(job, _("Looking for scans"), self._pages.offer, for_tables(source))

    def _import_table(self) -> None:
        study = self._study
        study.check_idle()
        table = choose_file(_("Table of contours and pathology"), TABLES)
        if table and (reason := study.reason_for(_("Import a table"))) is not None:
            study.change(
                call(annotate_from_table, study.folder, table, study.by, reason),
                _("Checking annotations"),
                lambda count: _("Cases changed: {count}.").format(count=count),
                for_tables(table),
            )

    def _close_or_reopen(self) -> None:
        study, status = self._study, self._study.home.status
        study.check_idle()
        if status.closed:
            question = _("The report lists this as a protocol deviation. Why is the study reopened?")
            if reason := ask_text(_("Reopen the study"), question, _("Reopen")):
                job = call(reopen_study, study.folder, study.by, reason)
                study.change(job, _("Saving"), lambda _none: _("The study is open again."))
            return
        question = _("Closing fixes the data for analysis: no answer is collected after it.")
        if names := [reader.name for reader in status.readers if not (reader.finished or reader.withdrawn)]:
            question += "\n\n" + _("These readers have not finished: {names}.").format(names=", ".join(names))
        if status.missing_surveys:
            missing = _("The closing survey has not come back from: {names}.")
            question += "\n\n" + missing.format(names=", ".join(status.missing_surveys))
        if confirm(question, _("Close the study")):
            study.change(
                call(close_study, study.folder, study.by), _("Saving"), lambda _none: _("The study is closed.")
            )

    def _may_look(self) -> bool:
        self._study.check_idle()
        question = _(
            "The study is not closed. These results are interim, and the final report lists this look at them."
        )
        return self._study.home.status.closed or confirm(question, _("Go on"))

    def _report(self) -> None:
        def show(page: Path) -> str:
            open_in_browser(page)
            return _written(page)

        study = self._study
        if self._may_look() and (out := study.choose_output(_("Report"), "report.html", "Web pages (*.html)")):
            study.change(call(report_study, study.folder, out, study.by), _("Analysing"), show, REPORTING)

    def _manuscript(self) -> None:
        study, word = self._study, "Word documents (*.docx)"
        if self._may_look() and (out := study.choose_output(_("Manuscript"), "manuscript.docx", word)):
            job = call(report_study, study.folder, out.with_name(f"{out.stem} supplement.html"), study.by, out)
            done = _("Written to {path}, with its supplement beside it.").format(path=out)
            study.change(job, _("Analysing"), lambda _page: done, REPORTING)

    def _export_tables(self) -> None:
        if self._may_look() and (out := self._study.choose_output(_("New folder for the tables"), "tables")):
            job = call(export_study, self._study.folder, out)
            self._study.change(job, _("Exporting"), lambda notes: "\n".join([_written(out), *notes]))

    def _export(self, export: Callable[[Path, Path], object], name: str) -> None:
        if out := self._study.choose_output(_("New folder for the export"), name):
            self._study.change(call(export, self._study.folder, out), _("Exporting"), lambda _none: _written(out))

    def _verify(self) -> None:
        def show(damage: list[str]) -> None:
            if damage:
                self._study.messages.show_error("\n".join([*damage, _("Lock takes you to the tab's first page.")]))
            else:
                self._study.messages.show_note(_("Every record of the study is whole."))

        self._study.fetch(call(verify_study, self._study.folder), _("Checking the records"), show)

    def _change_passphrase(self) -> None:
        study = self._study
        study.check_idle()
        if chosen := ask_new_passphrase(replacing=True):
            job = call(reset_passphrase, study.folder, chosen[0], study.by, chosen[1])
            study.change(job, _("Saving"), lambda _none: _("The passphrase is changed."))


def _written(path: Path) -> str:
    return _("Written to {path}").format(path=path)
