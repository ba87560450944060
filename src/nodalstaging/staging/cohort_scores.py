"""Scores a spreadsheet of patients into a table of probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nodalstaging.files.number_table import write_number_table
from nodalstaging.files.writing import refuse_overwriting
from nodalstaging.staging.cohort import COLUMNS, Cohort, read_cohort
from nodalstaging.staging.model import StagingModel
from nodalstaging.staging.model_file import with_added_models
from nodalstaging.staging.negative_ebus import assumed_sensitivities, post_test_probability
from nodalstaging.staging.patient import PET_GROUPS
from nodalstaging.staging.prediction import POST_TEST_COLUMNS, probability_columns

_TEXT_COLUMNS = (*COLUMNS[2:], "note", "error")
_NO_POST_TEST = "No post-test figure: HOMER's N2|3 reaches the sensitivity."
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
    distinct, entry_of_good = cohort.distinct()
    scores = _scores(distinct, models, sensitivity)
    no_post_test = (scores["homer_n23"] >= scores["ebus_sensitivity"]).tolist()
    as_read = [cohort.kinds[kind] for kind in distinct.kind_of.tolist()]
    texts = [
        (kind.histology, kind.location, kind.ct, kind.pet, _NO_POST_TEST * withheld, "")
        for kind, withheld in zip(as_read, no_post_test, strict=True)
    ]
    entry_of = np.empty(len(cohort.ids), int)
    entry_of[cohort.good] = entry_of_good
    entry_of[list(cohort.errors)] = len(texts) + np.arange(len(cohort.errors))
    texts += [("", "", "", "", "", error) for error in cohort.errors.values()]
    numbers = np.pad(np.column_stack([*scores.values()]), ((0, len(cohort.errors)), (0, 0)), constant_values=np.nan)
    write_number_table(out, ["id", *scores, *_TEXT_COLUMNS], cohort.ids, numbers, texts, entry_of.tolist(), inputs)
    errors = tuple(cohort.errors.values())
    return ScoredTable(len(cohort.ids), len(errors), errors[:_ERRORS_SHOWN], "ebus" in cohort.table)


def _scores(cohort: Cohort, models: Sequence[StagingModel], sensitivity: float | None) -> dict[str, np.ndarray]:
    terms = cohort.terms
    numbers = probability_columns({model.key: model.predict(terms) for model in models})
    p_n23 = numbers["homer_n23"]
    by_group = {group: assumed_sensitivities(group, sensitivity) for group in PET_GROUPS.values()}
    chosen, highest, lowest = cohort.each(lambda kind: by_group[PET_GROUPS[kind.pet]], float).reshape(-1, 3).T

    def at(assumed: np.ndarray) -> np.ndarray:
        return np.where(p_n23 < assumed, post_test_probability(p_n23, assumed), np.nan)

    numbers |= dict(zip(POST_TEST_COLUMNS, (at(chosen), chosen, at(highest), at(lowest)), strict=True))
    return numbers | {"age": cohort.ages_years}
