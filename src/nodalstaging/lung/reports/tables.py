"""Tables that the lung reports share, and the page of scenario tables."""

from collections.abc import Sequence
from pathlib import Path

from nodalstaging.core.pages.cells import P_VALUE, Column, Columns
from nodalstaging.core.pages.page import Page
from nodalstaging.lung.model_file import with_added_models
from nodalstaging.lung.prediction import SCOPE
from nodalstaging.lung.scenarios import AGES_YEARS, INPUT_HEADINGS, scenario_models, scenario_table, scenario_title
from nodalstaging.lung.validation import Performance

PERFORMANCE_COLUMNS = (
    "Patients",
    Column("Observed", ".1%"),
    Column("Predicted", ".1%"),
    Column("AUC", ".3f"),
    Column("Brier score", ".4f"),
    Column("Hosmer-Lemeshow p", P_VALUE),
)


def performance_cells(result: Performance) -> tuple[object, ...]:
    """Give the cells under PERFORMANCE_COLUMNS."""
    fit = result.hosmer_lemeshow
    return result.patients, result.observed, result.mean_predicted, result.auc, result.brier, fit.p if fit else None


def write_scenarios(out: Path, ages_years: Sequence[float] = AGES_YEARS, model_paths: Sequence[Path] = ()) -> Path:
    """Write the page of scenario tables, and return its path."""
    page = Page("HAL/HOMER scenario tables", SCOPE)
    for model in scenario_models(with_added_models(model_paths)):
        headings, rows = scenario_table(model, ages_years)
        columns: Columns = [*INPUT_HEADINGS, *(Column(heading, ".1%") for heading in headings)]
        page.section(model.label)
        page.table(model.name, f"{scenario_title(model)}.", columns, rows, model.source, grouped=3)
    return page.write(out, model_paths)
