"""Scores a spreadsheet of patients into a table of probabilities."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.files.writing import refuse_overwriting
from nodalstaging.core.notices import notify
from nodalstaging.core.pages.cells import counted
from nodalstaging.lung.model import StagingModel
from nodalstaging.lung.model_file import with_added_models
from nodalstaging.lung.negative_ebus import ONE_SENSITIVITY_CAUTION
from nodalstaging.lung.patient import every_scenario
from nodalstaging.lung.patient_list import COLUMNS, ListedPatient, read_patient_list, zero_or_one_query
from nodalstaging.lung.prediction import OVER_HISTOLOGIES, stage_patient

_ERRORS_SHOWN = 5


@dataclass(frozen=True)
class ScoredTable:
    rows: int
    failed: int
    first_errors: tuple[str, ...]
    has_ebus: bool
    outside_population: int
    ebus_query: str  # why that column could not be used as it stands

    def __str__(self) -> str:
        failures = f"; {self.failed:,} failed, with the reason in the column 'error'" if self.failed else ""
        scored = f"{self.rows - self.failed:,} of {counted(self.rows, 'patient')} scored{failures}."
        if not self.outside_population:
            return scored
        return f"{scored} Outside the models' population: {self.outside_population:,}, as the column 'note' says."


def score_table(
    table: Path, out: Path, sensitivity: float | None = None, model_paths: Sequence[Path] = ()
) -> ScoredTable:
    """Write a row for each row of `table`: its probabilities and its inputs as they were read, or its error."""
    inputs = [table, *model_paths]
    refuse_overwriting(out, inputs)
    models = with_added_models(model_paths)
    listed = read_patient_list(table)
    columns = listed[0].row.table
    numbers = stage_patient(every_scenario((70,))[0], sensitivity, models).as_row()
    # The columns of ranges are there only where a patient needs them.
    unknown = next((each.patient for each in listed if each.patient and not each.patient.histology_known), None)
    ranges = [name for name in stage_patient(unknown, None, models).as_row() if name not in numbers] if unknown else []
    rows = (_scored(each, sensitivity, models) for each in listed)
    write_csv(out, ["id", *numbers, *COLUMNS[1:], "note", "error", "outside_population", *ranges], rows, inputs)
    if sensitivity is not None and len(listed) > 1:
        notify(ONE_SENSITIVITY_CAUTION)
    ids = Counter(each.row.get("id") for each in listed if each.patient)
    if repeated := [f"'{name}'" for name, rows in ids.items() if rows > 1]:
        notify(f"IDs in more than one row, each of which was scored: {', '.join(repeated[:_ERRORS_SHOWN])}.")
    errors = tuple(each.error for each in listed if each.error)
    has_ebus = "ebus" in columns or "ebus_n23" in columns
    outside = sum(bool(each.extent.outside) for each in listed)
    return ScoredTable(
        len(listed), len(errors), errors[:_ERRORS_SHOWN], has_ebus, outside, zero_or_one_query(columns, "ebus")
    )


def _scored(listed: ListedPatient, sensitivity: float | None, models: Sequence[StagingModel]) -> dict[str, object]:
    if listed.patient is None:
        return {"id": listed.row.get("id"), "error": listed.error}
    staging = stage_patient(listed.patient, sensitivity, models, listed.extent)
    after, outside = staging.negative_ebus, listed.extent.outside
    notes = [outside, *listed.unread_extent]
    if staging.is_range:
        notes.append(OVER_HISTOLOGIES)
    if after.breaks_down:
        notes.append(f"No post-test figure: {after.model_name}'s N2|3 reaches the sensitivity.")
    cells = {column: number and float(f"{number:.8g}") for column, number in staging.as_row().items()}
    return {
        "id": listed.row.get("id"),
        **vars(listed.patient),
        **cells,
        "age": f"{listed.patient.age_years:.8g}",
        "note": " ".join(filter(None, notes)),
        "outside_population": "yes" if outside else "",
    }
