"""An open study: where it stands, and a button for each step from annotation to the report."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from ENEScreenLib.study.parts import RowTable, form, grid
from nodalstaging.study.pack import Purpose
from nodalstaging.study.status import StudyStatus
from nodalstaging.ui import runtime
from nodalstaging.ui.dialogs import TABLES, choose_file, choose_folder, choose_output, confirm, open_in_browser
from nodalstaging.ui.widgets import JobBar, MessageLine, button, column, plain_label
from nodalstaging.ui.worker import Worker
from nodalstaging.worker.packages import REPORTING, SCREENING, for_tables


class OverviewPage:
    """Every step runs in the worker, through the same functions as the commands."""

    def __init__(
        self, worker: Worker, job_bar: JobBar, messages: MessageLine, author: Callable[[], tuple[str, str]]
    ) -> None:
        self._worker, self._job_bar, self._messages, self._author = worker, job_bar, messages, author
        self.folder = Path()
        self.status: StudyStatus | None = None
        guarded = messages.guarded
        self.title, self.summary, self.next_step = plain_label(bold=True), plain_label(), plain_label(bold=True)
        self.annotate_button = button(_("Contour and label…"))
        self.import_button = button(_("Import a table…"), guarded(self._import_table))
        self.review_button = button(_("Pack for review…"), guarded(lambda: self._pack(Purpose.REVIEW)))
        self.decide_button = button("")
        self.freeze_button = button(_("Freeze results"), guarded(lambda: self._freeze(None)))
        self.model_button = button(_("With another file…"), guarded(self._freeze_with), _("If the model has moved."))
        only = _("For every reader, or for the one selected below.")
        self.pack_button = button(_("Pack for reading…"), guarded(lambda: self._pack(Purpose.READING)), only)
        self.collect_button = button(_("Collect…"), guarded(self._collect), _("One pack, or a folder of packs."))
        self.export_button = button(_("Export tables…"), guarded(self._export))
        self.report_button = button(_("Report…"), guarded(self._report))
        self.contours_button = button(_("Export contours…"), guarded(self._export_contours), _("Every version."))
        self.readers = RowTable((_("Reader"), _("State"), _("Reviewed"), _("Reads"), _("Last answer")))
        self.readers.widget.setSelectionMode(qt.QAbstractItemView.MultiSelection)
        steps = [
            (_("1. Annotate"), grid([self.annotate_button, self.import_button], 2)),
            (_("2. Review"), grid([self.review_button, self.decide_button], 2)),
            (_("3. Freeze"), grid([self.freeze_button, self.model_button], 2)),
            (_("4. Read"), grid([self.pack_button, self.collect_button], 2)),
            (_("5. Analyse"), grid([self.report_button, self.export_button, self.contours_button], 2)),
        ]
        self.widget = column(self.title, self.summary, self.next_step, form(steps), self.readers.widget)

    def load(self, folder: Path, then: Callable[[], object] = lambda: None) -> None:
        def loaded(status: StudyStatus) -> None:
            self.folder = folder
            self._show(status)
            then()

        function = "nodalstaging.study.status:study_status"
        self._job_bar.run(self._worker, function, {"folder": folder}, loaded, _("Opening the study"))

    def _show(self, status: StudyStatus) -> None:
        self.status = status
        self.title.setText(status.title)
        endpoint = _("Primary endpoint: {endpoint}.").format(endpoint=status.endpoint)
        self.summary.setText(f"{status.summary}\n{endpoint}")
        self.next_step.setText(_("Next: {step}").format(step=_(status.next_step)))
        self.decide_button.setText(_("Decide ({count})…").format(count=status.open_proposals))
        self.decide_button.setEnabled(status.open_proposals > 0)
        self.review_button.setEnabled(not status.ever_frozen)
        self.freeze_button.setEnabled(not status.frozen)
        for control in (self.pack_button, self.export_button, self.report_button):
            control.setEnabled(status.frozen)
        self.readers.show_rows(
            [
                (r.name, _(r.state), str(r.contours_reviewed), f"{r.reads_done} / {r.reads_planned}", r.last_answer_day)
                for r in status.readers
            ]
        )
        self.readers.widget.clearSelection()

    def _run(self, function: str, activity: str, say: Callable[[Any], str], needs: Any = (), **arguments: Any) -> None:
        folder = self.folder

        def done(result: Any) -> None:
            self.load(folder, lambda: self._messages.show_note(say(result)))

        def start() -> None:
            self._job_bar.run(self._worker, f"nodalstaging.{function}", arguments, done, activity)

        runtime.require(needs, self._messages.guarded(start))

    def _import_table(self) -> None:
        if table := choose_file(_("Table of contours and pathology"), TABLES):
            by, reason = self._author()
            self._run(
                "study.annotation:annotate_from_table",
                _("Checking annotations"),
                lambda count: _("Cases changed: {count}.").format(count=count),
                for_tables(table),
                folder=self.folder,
                table=table,
                by=by,
                reason=reason,
            )

    def _freeze_with(self) -> None:
        if model := choose_file(_("Model"), "Models (*.onnx)"):
            self._freeze(model)

    def _freeze(self, model: Path | None) -> None:
        question = _("After the freeze, each change to the contours, truth or model is logged as a protocol deviation.")
        if (self.status and self.status.ever_frozen) or confirm(question, _("Freeze")):
            self._run(
                "study.freezing:freeze_study",
                _("Loading the model"),
                lambda count: _("Frozen. Scans computed: {count}.").format(count=count),
                SCREENING,
                folder=self.folder,
                model=model,
                reason=self._author()[1],
            )

    def _pack(self, purpose: Purpose) -> None:
        table = self.readers.widget
        readers = [table.item(row, 0).text() for row in range(table.rowCount) if table.item(row, 0).isSelected()]
        if out := choose_folder(_("Folder for the readers' packs")):
            self._run(
                "study.packing:pack_study",
                _("Packing"),
                lambda packs: "\n".join([_("Give each reader their own folder, and no other:"), *map(str, packs)]),
                folder=self.folder,
                out=out,
                readers=readers,
                purpose=purpose,
            )

    def _collect(self) -> None:
        if source := choose_folder(_("A reader's pack, or a folder of packs")):
            say = lambda collected: "\n".join(map(str, collected))  # noqa: E731
            self._run("study.packing:collect", _("Collecting"), say, folder=self.folder, sources=[source])

    def _export(self) -> None:
        if out := choose_output(_("New folder for the tables"), "tables"):
            say = lambda notes: "\n".join([_written(out), *notes])  # noqa: E731
            self._run("study.export:export_study", _("Exporting"), say, folder=self.folder, out=out)

    def _export_contours(self) -> None:
        if out := choose_output(_("New folder for the contours"), "contours"):
            say = lambda _none: _written(out)  # noqa: E731
            self._run("study.export:export_contours", _("Exporting"), say, folder=self.folder, out=out)

    def _report(self) -> None:
        def show(page: Path) -> str:
            open_in_browser(page)
            return _written(page)

        if out := choose_output(_("Report"), "report.html", "Web pages (*.html)"):
            function = "report.study_report:write_study_report"
            self._run(function, _("Analysing"), show, REPORTING, study_folder=self.folder, out=out)


def _written(path: Path) -> str:
    return _("Written to {path}").format(path=path)
