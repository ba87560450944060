"""A spreadsheet of patients. A bad row keeps its error, and the others are still read."""

from dataclasses import dataclass
from pathlib import Path

from nodalstaging.core.errors import InputError, all_or_refuse
from nodalstaging.core.files.tables import CASE_HEADINGS, PATIENT_HEADINGS, Row, read_table
from nodalstaging.lung.patient import Patient
from nodalstaging.lung.spellings import READERS

COLUMNS = ("id", *READERS)
SIZE_COLUMNS_CM = {"tumour_size_cm": 1.0, "tumour_size_mm": 0.1}
_ALIASES = {
    "id": f"{PATIENT_HEADINGS}|{CASE_HEADINGS}|studyid",
    "age": "age(in)?(years|y|yrs)|patientage",
    "histology": "tumou?rhistology|cancertype",
    "location": "tumou?rlocation",
    **{test: f"{test}(stage|nstage|n)|nstage{test}" for test in ("ct", "pet")},
    "ebus": "ebus(stage|nstage|n|result|tbna)",
    "centre": "center|institution|hospital|cent(re|er)(id|name)",
    **{f"tumour_size_{unit}": f"(tumou?r)?(size|diameter)(in)?{unit}" for unit in ("cm", "mm")},
}


@dataclass(frozen=True)
class ListedPatient:
    row: Row
    patient: Patient | None
    error: str = ""


def read_patient_list(path: Path) -> list[ListedPatient]:
    """Read every row, as a patient or as the reason why it is none."""
    return [_listed(row) for row in read_table(path, COLUMNS, ("ebus", "centre", *SIZE_COLUMNS_CM), _ALIASES)]


def _listed(row: Row) -> ListedPatient:
    try:
        _id, *values = all_or_refuse(lambda column: row.parsed(column, READERS.get(column, str)), COLUMNS)
        return ListedPatient(row, Patient(*values))
    except InputError as refusal:
        return ListedPatient(row, None, " ".join(refusal.problems))
