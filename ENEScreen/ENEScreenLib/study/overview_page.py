"""An open study: where it stands, and a button for each step from annotation to the report."""

from collections.abc import Callable, Iterable
from pathlib import Path

import qt
from slicer.i18n import tr as _

from nodalstaging.core.ui import runtime
from nodalstaging.core.ui.dialogs import TABLES, choose_file, choose_folder, choose_output, confirm, open_in_browser
from nodalstaging.core.ui.forms import form, grid
from nodalstaging.core.ui.job_bar import JobBar
from nodalstaging.core.ui.table import RowTable
from nodalstaging.core.ui.widgets import MessageLine, button, column, plain_label
from nodalstaging.core.ui.worker import Worker
from nodalstaging.core.worker.calls import Call, Result, call
from nodalstaging.core.worker.packages import REPORTING, SCREENING, for_tables
from nodalstaging.study.annotation import annotate_from_table
from nodalstaging.study.export import export_contours, export_study
from nodalstaging.study.freezing import freeze_study
from nodalstaging.study.jobs import report_study
from nodalstaging.study.pack import Purpose
from nodalstaging.study.packing import collect, pack_study
from nodalstaging.study.status import StudyStatus, study_status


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

        self._job_bar.run(self._worker, call(study_status, folder), loaded, _("Opening the study"))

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
            {
                r.name: (
                    r.name,
                    _(r.state),
                    str(r.contours_reviewed),
                    f"{r.reads_done} / {r.reads_planned}",
                    r.last_answer_day,
                )
                for r in status.readers
            }
        )
        self.readers.widget.clearSelection()

    def _run(self, job: Call[Result], activity: str, say: Callable[[Result], str], needs: Iterable[str] = ()) -> None:
        folder = self.folder

        def done(result: Result) -> None:
            self.load(folder, lambda: self._messages.show_note(say(result)))

        def start() -> None:
            self._job_bar.run(self._worker, job, done, activity)

        runtime.require(needs, self._messages.guarded(start))

    def _import_table(self) -> None:
        if table := choose_file(_("Table of contours and pathology"), TABLES):
            by, reason = self._author()
            self._run(
                call(annotate_from_table, self.folder, table, by, reason),
                _("Checking annotations"),
                lambda count: _("Cases changed: {count}.").format(count=count),
                for_tables(table),
            )

    def _freeze_with(self) -> None:
        if model := choose_file(_("Model"), "Models (*.onnx)"):
            self._freeze(model)

    def _freeze(self, model: Path | None) -> None:
        question = _("After the freeze, each change to the contours, truth or model is logged as a protocol deviation.")
        if (self.status and self.status.ever_frozen) or confirm(question, _("Freeze")):
            self._run(
                call(freeze_study, self.folder, model, self._author()[1]),
                _("Loading the model"),
                lambda count: _("Frozen. Scans computed: {count}.").format(count=count),
                SCREENING,
            )

    def _pack(self, purpose: Purpose) -> None:
        readers = self.readers.selected_keys
        if out := choose_folder(_("Folder for the readers' packs")):
            self._run(
                call(pack_study, self.folder, out, readers, purpose),
                _("Packing"),
                lambda packs: "\n".join([_("Give each reader their own folder, and no other:"), *map(str, packs)]),
            )

    def _collect(self) -> None:
        if source := choose_folder(_("A reader's pack, or a folder of packs")):
            self._run(call(collect, self.folder, [source]), _("Collecting"), lambda found: "\n".join(map(str, found)))

    def _export(self) -> None:
        if out := choose_output(_("New folder for the tables"), "tables"):
            job = call(export_study, self.folder, out)
            self._run(job, _("Exporting"), lambda notes: "\n".join([_written(out), *notes]))

    def _export_contours(self) -> None:
        if out := choose_output(_("New folder for the contours"), "contours"):
            self._run(call(export_contours, self.folder, out), _("Exporting"), lambda _none: _written(out))

    def _report(self) -> None:
        def show(page: Path) -> str:
            open_in_browser(page)
            return _written(page)

        if out := choose_output(_("Report"), "report.html", "Web pages (*.html)"):
            self._run(call(report_study, self.folder, out), _("Analysing"), show, REPORTING)


def _written(path: Path) -> str:
    return _("Written to {path}").format(path=path)
