"""Patient lists, their validation, and the user's own models."""

from collections.abc import Callable, Sequence
from pathlib import Path

from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from nodalstaging.core.ui.dialogs import TABLES, choose_file, choose_output, confirm, open_in_browser
from nodalstaging.core.ui.forms import Note
from nodalstaging.core.ui.job_bar import JobBar
from nodalstaging.core.ui.runtime import require
from nodalstaging.core.ui.widgets import MessageLine, button, column, row
from nodalstaging.core.worker.calls import Call, Result, call
from nodalstaging.core.worker.packages import REPORTING, for_tables
from nodalstaging.lung import jobs
from nodalstaging.lung.assessment import Assessment
from nodalstaging.lung.list_scores import ScoredTable, score_table


class ListsTab:
    def __init__(self, controller: StagingController) -> None:
        self._controller = controller
        self.messages = MessageLine()
        self.job_bar = JobBar(self.messages)
        self.report: Path | None = None
        guarded = self.messages.guarded
        self.score_button = button(
            _("Score a list…"), guarded(self._score), _("A row of probabilities for each patient.")
        )
        self.validate_button = button(_("Validate on EBUS…"), guarded(self._validate), _("AUC and calibration."))
        tip = _("Adjust HOMER's intercepts to your site, and compare the two on later patients.")
        self.fit_button = button(_("Fit our site's intercepts…"), guarded(self._fit), tip)
        self.scenarios_button = button(_("Scenario tables…"), guarded(self._scenarios))
        self.add_button = button(_("Add a model…"), guarded(self._add_model), _("It is shown below HOMER."))
        self.forget_button = button(_("Remove added models"), guarded(lambda: controller.use_models([])))
        self.open_button = button(_("Open the report"), guarded(self._open_report, dismiss=False))
        columns = _(
            "A list is a CSV or .xlsx file with the columns id, age, histology, location, ct and pet. "
            "Add tumour_size_cm, t_stage and m_stage to find patients for whom the models do not hold. "
            "To validate or fit, add ebus (N0 to N3) and, if you have it, centre."
        )
        self.widget = column(
            Note(columns).label,
            row(self.score_button, self.validate_button),
            row(self.fit_button, self.scenarios_button),
            row(self.add_button, self.forget_button),
            self.job_bar,
            self.open_button,  # above the message, which may be long
            self.messages,
        )
        self.open_button.hide()

    def show(self, _assessment: Assessment, _new_case: bool) -> None:
        self.forget_button.setEnabled(bool(self._controller.model_paths))

    def _score(self) -> None:
        if (table := choose_file(_("The patient list"), TABLES)) and (out := _output(table, "scored.csv")):
            job = call(score_table, table, out, model_paths=self._controller.model_paths)
            self._run(job, self._scored, for_tables(table))

    def _scored(self, scored: ScoredTable) -> None:
        say = self.messages.show_warning if scored.failed or scored.outside_population else self.messages.show_note
        say("\n".join([str(scored), *scored.first_errors]))

    def _validate(self) -> None:
        if (table := choose_file(_("Patients with EBUS results"), TABLES)) and (out := _output(table, "report.html")):
            job = call(jobs.validate, table, out, self._controller.model_paths)
            self._run(job, lambda result: self._written(*result), [*REPORTING, *for_tables(table)])

    def _scenarios(self) -> None:
        if out := choose_output(_("Save the tables"), "scenarios.html", "HTML (*.html)"):
            self._run(call(jobs.tabulate_scenarios, out, self._controller.model_paths), self._written)

    def _fit(self) -> None:
        table = choose_file(_("Your site's earlier patients, with EBUS results"), TABLES)
        if not table or not (out := _output(table, "model.json")):
            return
        compare = confirm(_("Do you have a list of later patients, to compare it with HOMER on?"), _("Choose it…"))
        later = choose_file(_("Later patients, with EBUS results"), TABLES) if compare else None
        report = later and _output(later, "report.html")

        def fitted(lines: list[str]) -> None:
            self._offer(report)
            self.messages.show_note(
                "\n".join([*lines, _("Saved {name}; 'Add a model' shows it.").format(name=out.name)])
            )

        modules = [*(REPORTING if report else ()), *for_tables(table, later)]
        self._run(call(jobs.fit_intercepts, table, out, later, report), fitted, modules)

    def _add_model(self) -> None:
        if path := choose_file(_("A staging model"), "JSON (*.json)"):
            self._controller.use_models([*self._controller.model_paths, path])

    def _run(self, job: Call[Result], then: Callable[[Result], object], modules: Sequence[str] = ()) -> None:
        self._offer(None)
        worker = self._controller.worker
        require(modules, self.messages.guarded(lambda: self.job_bar.run(worker, job, then, _("Working"))))

    def _written(self, report: Path, left_out: Sequence[str] = ()) -> None:
        self._offer(report)
        say = self.messages.show_warning if left_out else self.messages.show_note
        say("\n".join([_("Saved {name}.").format(name=report.name), *left_out]))

    def _offer(self, report: Path | None) -> None:
        self.report = report
        self.open_button.setVisible(report is not None)

    def _open_report(self) -> None:
        if self.report:
            open_in_browser(self.report)


def _output(table: Path, ending: str) -> Path | None:
    return choose_output(_("Save as"), str(table.with_name(f"{table.stem}-{ending}")), f"*{Path(ending).suffix}")
