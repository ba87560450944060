"""Scores a spreadsheet of patients into a table of probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import numpy as np

from nodalstaging.files.table_output import write_csv
from nodalstaging.files.writing import refuse_overwriting
from nodalstaging.staging.cohort import COLUMNS, Cohort, read_cohort
from nodalstaging.staging.model import StagingModel
from nodalstaging.staging.model_file import with_added_models
from nodalstaging.staging.negative_ebus import assumed_sensitivities, post_test_probability
from nodalstaging.staging.patient import PET_GROUPS
from nodalstaging.staging.prediction import POST_TEST_COLUMNS, probability_columns

_PLACES = 8
_ERRORS_SHOWN = 5


@dataclass(frozen=True)
class ScoredTable:
    rows: int
    failed: int
    first_errors: tuple[str, ...]
    has_ebus: bool

    def __str__(self) -> str:
        failures = f"; {self.failed:,} failed, with the reason in the column 'error'" if self.failed else ""
        return f"{self.rows - self.failed:,} of {self.rows:,} patients scored{failures}."


def score_table(
    table: Path, out: Path, sensitivity: float | None = None, model_paths: Sequence[Path] = ()
) -> ScoredTable:
    """Write a row for each row of `table`: its probabilities and its inputs as they were read, or its error."""
    inputs = [table, *model_paths]
    refuse_overwriting(out, inputs)
    models = with_added_models(model_paths)
    cohort = read_cohort(table)
    columns = {"id": cohort.ids}
    for name, values in _good_rows(cohort, models, sensitivity).items():
        cells = np.full(len(cohort.ids), None)
        cells[cohort.good] = values
        columns[name] = cells.tolist()
    columns["error"] = [cohort.errors.get(place) for place in range(len(cohort.ids))]
    write_csv(
        out,
        list(columns),
        (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)),
        inputs,
    )
    errors = tuple(cohort.errors.values())
    return ScoredTable(len(cohort.ids), len(errors), errors[:_ERRORS_SHOWN], "ebus" in cohort.table)


def _good_rows(cohort: Cohort, models: Sequence[StagingModel], sensitivity: float | None) -> dict[str, np.ndarray]:
    terms = cohort.terms
    numbers = probability_columns({model.key: model.predict(terms) for model in models})
    p_n23 = numbers["homer_n23"]
    by_group = {group: assumed_sensitivities(group, sensitivity) for group in PET_GROUPS.values()}
    chosen, highest, lowest = cohort.each(lambda kind: by_group[PET_GROUPS[kind.pet]], float).reshape(-1, 3).T

    def at(assumed: np.ndarray) -> np.ndarray:
        return np.where(p_n23 < assumed, post_test_probability(p_n23, assumed), np.nan)

    numbers |= dict(zip(POST_TEST_COLUMNS, (at(chosen), chosen, at(highest), at(lowest)), strict=True))
    numbers["age"] = cohort.ages_years
    return {
        **{name: np.where(np.isnan(values), np.array(None), values.round(_PLACES)) for name, values in numbers.items()},
        **{name: cohort.each(attrgetter(name)) for name in COLUMNS[2:]},
        "note": np.where(p_n23 >= chosen, "No post-test figure: HOMER's N2|3 reaches the sensitivity.", np.array(None)),
    }
