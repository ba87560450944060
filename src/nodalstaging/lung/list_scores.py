"""Scores a spreadsheet of patients into a table of probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.files.writing import refuse_overwriting
from nodalstaging.lung.model import StagingModel
from nodalstaging.lung.model_file import with_added_models
from nodalstaging.lung.patient import every_scenario
from nodalstaging.lung.patient_list import COLUMNS, ListedPatient, read_patient_list
from nodalstaging.lung.prediction import stage_patient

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
    listed = read_patient_list(table)
    numbers = stage_patient(every_scenario((70,))[0], sensitivity, models).as_row()
    rows = (_scored(each, sensitivity, models) for each in listed)
    write_csv(out, ["id", *numbers, *COLUMNS[1:], "note", "error"], rows, inputs)
    errors = tuple(each.error for each in listed if each.error)
    return ScoredTable(len(listed), len(errors), errors[:_ERRORS_SHOWN], "ebus" in listed[0].row.table)


def _scored(listed: ListedPatient, sensitivity: float | None, models: Sequence[StagingModel]) -> dict[str, object]:
    if listed.patient is None:
        return {"id": listed.row.get("id"), "error": listed.error}
    staging = stage_patient(listed.patient, sensitivity, models)
    after = staging.negative_ebus
    note = _NO_POST_TEST if after.sensitivity is not None and after.probability is None else ""
    cells = {column: number and float(f"{number:.8g}") for column, number in staging.as_row().items()}
    return {
        "id": listed.row.get("id"),
        **vars(listed.patient),
        **cells,
        "age": f"{listed.patient.age_years:.8g}",
        "note": note,
    }
