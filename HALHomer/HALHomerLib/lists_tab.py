"""Patient lists, their validation, and the user's own models."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from HALHomerLib.controls import Note
from HALHomerLib.desk import Desk
from nodalstaging.staging.assessment import Assessment
from nodalstaging.ui.dialogs import TABLES, choose_file, choose_output, confirm, open_in_browser
from nodalstaging.ui.runtime import require
from nodalstaging.ui.widgets import JobBar, MessageLine, button, column, row
from nodalstaging.worker.packages import REPORTING, for_tables


class ListsTab:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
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
        self.forget_button = button(_("Remove added models"), guarded(lambda: desk.use_models([])))
        self.open_button = button(_("Open the report"), guarded(self._open_report, dismiss=False))
        columns = _(
            "A list is a CSV or .xlsx file with the columns id, age, histology, location, ct and pet. "
            "To validate or fit, add ebus (N0 to N3) and, if you have them, centre and tumour_size_cm."
        )
        self.widget = column(
            Note(columns).label,
            row(self.score_button, self.validate_button),
            row(self.fit_button, self.scenarios_button),
            row(self.add_button, self.forget_button),
            self.job_bar,
            self.messages,
            self.open_button,
        )
        self.open_button.hide()

    def show(self, _assessment: Assessment, _new_case: bool) -> None:
        self.forget_button.setEnabled(bool(self._desk.model_paths))

    def _score(self) -> None:
        if (table := choose_file(_("The patient list"), TABLES)) and (out := _output(table, "scored.csv")):
            self._run("staging.cohort_scores:score_table", self._scored, [], table=table, out=out, **self._models())

    def _scored(self, scored: Any) -> None:
        say = self.messages.show_warning if scored.failed else self.messages.show_note
        say("\n".join([str(scored), *scored.first_errors]))

    def _validate(self) -> None:
        if (table := choose_file(_("Patients with EBUS results"), TABLES)) and (out := _output(table, "report.html")):
            function = "report.lung_validation:write_validation_report"
            self._run(function, self._written, REPORTING, table=table, out=out, **self._models())

    def _scenarios(self) -> None:
        if out := choose_output(_("Save the tables"), "scenarios.html", "HTML (*.html)"):
            self._run("report.lung_tables:write_scenarios", self._written, [], out=out, **self._models())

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

        modules = REPORTING if report else ()
        self._run("report.lung_site:fit_site", fitted, modules, table=table, out=out, later=later, report=report)

    def _add_model(self) -> None:
        if path := choose_file(_("A staging model"), "JSON (*.json)"):
            self._desk.use_models([*self._desk.model_paths, path])

    def _models(self) -> dict[str, Any]:
        return {"model_paths": self._desk.model_paths}

    def _run(self, function: str, then: Callable[[Any], object], modules: Sequence[str], **arguments: Any) -> None:
        self._offer(None)
        start = lambda: self.job_bar.run(self._desk.worker, f"nodalstaging.{function}", arguments, then, _("Working"))  # noqa: E731
        require([*modules, *for_tables(arguments.get("table"), arguments.get("later"))], self.messages.guarded(start))

    def _written(self, report: Path) -> None:
        self._offer(report)
        self.messages.show_note(_("Saved {name}.").format(name=report.name))

    def _offer(self, report: Path | None) -> None:
        self.report = report
        self.open_button.setVisible(report is not None)

    def _open_report(self) -> None:
        if self.report:
            open_in_browser(self.report)


def _output(table: Path, ending: str) -> Path | None:
    return choose_output(_("Save as"), str(table.with_name(f"{table.stem}-{ending}")), f"*{Path(ending).suffix}")
