"""A spreadsheet of patients. A bad row keeps its error, and the others are still read."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from nodalstaging.core.errors import InputError, all_or_refuse
from nodalstaging.core.files.tables import CASE_HEADINGS, PATIENT_HEADINGS, Row, Table, read_table
from nodalstaging.core.notices import notify
from nodalstaging.lung.patient import Patient
from nodalstaging.lung.population import DiseaseExtent
from nodalstaging.lung.spellings import READERS, read_m_stage, read_size_cm, read_t_stage

COLUMNS = ("id", *READERS)
# By column: the field of DiseaseExtent, and its reader.
_EXTENT_COLUMNS: dict[str, tuple[str, Callable[[str], object]]] = {
    "tumour_size_cm": ("tumour_size_cm", read_size_cm),
    "tumour_size_mm": ("tumour_size_cm", partial(read_size_cm, unit="mm")),
    "t_stage": ("t_stage", read_t_stage),
    "m_stage": ("m_stage", read_m_stage),
}
_ALIASES = {
    "id": f"{PATIENT_HEADINGS}|{CASE_HEADINGS}|studyid",
    "age": "age(in)?(years|y|yrs)|patientage",
    "histology": "tumou?rhistology|cancertype",
    "location": "tumou?rlocation",
    **{test: f"{test}(stage|nstage|n)|nstage{test}" for test in ("ct", "pet")},
    "ebus": "ebus(stage|nstage|n|result|tbna)",
    "ebus_n23": "ebusn2n3",
    "centre": "center|institution|hospital|cent(re|er)(id|name)",
    **{f"tumour_size_{unit}": f"(tumou?r)?(size|diameter)(in)?{unit}" for unit in ("cm", "mm")},
    "t_stage": "(clinical)?t(stage|category)?",  # never "cT", which reads as CT
    "m_stage": "(clinical|c)?m(stage|category)?",
}
_ZERO_OR_ONE = re.compile(r"[01]([.,]0+)?")
_FEWEST_TO_EXPECT_AN_N2 = 10


@dataclass(frozen=True)
class ListedPatient:
    row: Row
    patient: Patient | None
    error: str = ""
    extent: DiseaseExtent = field(default_factory=DiseaseExtent)
    unread_extent: tuple[str, ...] = ()  # the formulas need none of it, so such a row is still scored


def read_patient_list(path: Path) -> list[ListedPatient]:
    """Read every row, as a patient or as the reason why it is none."""
    table = read_table(path, COLUMNS, ("ebus", "ebus_n23", "centre", *_EXTENT_COLUMNS), _ALIASES)
    for column in ("ct", "pet"):
        if query := zero_or_one_query(table, column):
            if len(table) >= _FEWEST_TO_EXPECT_AN_N2:
                raise InputError(query)
            notify(f"The column '{table.name_of(column)}' holds only 0 and 1, which were read as N0 and N1.")
    return [_listed(row) for row in table]


def zero_or_one_query(table: Table, column: str) -> str:
    """Word the query about a column of N stages that could just as well hold no and yes; empty if it could not."""
    cells = {row.get(column) for row in table} - {""} if column in table else set()
    numbers = [cell for cell in cells if re.fullmatch(r"(?i)[cp]?n? ?[0-3].*", cell)]  # so not "n/a" or "pending"
    if not all(map(_ZERO_OR_ONE.fullmatch, numbers)) or not any(cell.startswith("1") for cell in numbers):
        return ""
    remedy = "If they mean N2|3 no and yes, name the column 'ebus_n23'." if column == "ebus" else ""
    return (
        f"The column '{table.name_of(column)}' holds only 0 and 1, which could mean N0 and N1, or negative and "
        f"positive. Write the N stages with their letter, as N0 to N3. {remedy}"
    ).strip()


def _listed(row: Row) -> ListedPatient:
    try:
        _id, *values = all_or_refuse(lambda column: row.parsed(column, READERS.get(column, str)), COLUMNS)
    except InputError as refusal:
        return ListedPatient(row, None, " ".join(refusal.problems))
    extent: dict = {}
    unread: list[str] = []
    for column, (name, read) in _EXTENT_COLUMNS.items():
        try:
            if row.get(column):
                extent.setdefault(name, row.parsed(column, read))
        except InputError as refusal:
            unread += refusal.problems
    return ListedPatient(row, Patient(*values), "", DiseaseExtent(**extent), tuple(unread))
