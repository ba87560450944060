"""Tables that the lung reports share, and the page of scenario tables."""

from collections.abc import Sequence
from pathlib import Path

from nodalstaging.report.cells import P_VALUE, Column, Columns
from nodalstaging.report.page import Page
from nodalstaging.staging.model_file import with_added_models
from nodalstaging.staging.prediction import SCOPE
from nodalstaging.staging.scenarios import AGES_YEARS, INPUT_HEADINGS, scenario_models, scenario_table, scenario_title
from nodalstaging.staging.validation import Performance

PERFORMANCE_COLUMNS = (
    "Patients",
    Column("Observed", ".1%"),
    Column("Predicted", ".1%"),
    Column("AUC", ".3f"),
    Column("Brier score", ".4f"),
    Column("Hosmer-Lemeshow p", P_VALUE),
)


def performance_cells(result: Performance) -> tuple[object, ...]:
    fit = result.hosmer_lemeshow
    observed = result.events / result.patients
    return result.patients, observed, result.mean_predicted, result.auc, result.brier, fit.p if fit else None


def write_scenarios(out: Path, ages_years: Sequence[float] = AGES_YEARS, model_paths: Sequence[Path] = ()) -> Path:
    page = Page("HAL/HOMER scenario tables", SCOPE)
    for model in scenario_models(with_added_models(model_paths)):
        headings, rows = scenario_table(model, ages_years)
        columns: Columns = [*INPUT_HEADINGS, *(Column(heading, ".1%") for heading in headings)]
        page.section(model.label)
        page.table(model.name, f"{scenario_title(model)}.", columns, rows, model.source, grouped=3)
    return page.write(out, model_paths)
