"""A spreadsheet of patients, read into arrays. A bad row keeps its error, and the others are still read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from nodalstaging.errors import InputError, all_or_refuse
from nodalstaging.files.tables import Row, Table, read_table
from nodalstaging.staging.model import TERMS, term_values
from nodalstaging.staging.patient import Patient
from nodalstaging.staging.spellings import READERS

COLUMNS = ("id", *READERS)
SIZE_COLUMNS_CM = {"tumour_size_cm": 1.0, "tumour_size_mm": 0.1}
_OTHER_HEADINGS = {
    "id": "patient, patient id, subject, subject id, case, case id, study id",
    "age": "age years, age y, age yrs, patient age",
    "histology": "tumour histology, tumor histology, cancer type",
    "location": "tumour location, tumor location",
    "ct": "CT stage, CT N stage, CT N, N stage CT",
    "pet": "PET stage, PET N stage, PET N, N stage PET",
    "ebus": "EBUS stage, EBUS N stage, EBUS N, EBUS result, EBUS-TBNA",
    "centre": "center, institution, hospital",
    "tumour_size_cm": "tumor size cm, size cm",
    "tumour_size_mm": "tumor size mm, size mm",
}


@dataclass(frozen=True)
class Cohort:
    """`ids` has every row of the table. The other sequences have the rows in `good`."""

    table: Table
    ids: Sequence[str]
    errors: Mapping[int, str]  # by the row's place
    good: np.ndarray  # places
    ages_years: np.ndarray
    kinds: Sequence[Patient]  # each spelling of the other four inputs, read once; their ages mean nothing
    kind_of: np.ndarray

    @property
    def terms(self) -> np.ndarray:
        """A row for each of the model's terms and a column for each good patient."""
        terms = np.array([term_values(kind) for kind in self.kinds], float).reshape(-1, len(TERMS)).T[:, self.kind_of]
        terms[TERMS.index("age_years")] = self.ages_years
        return terms

    def distinct(self) -> tuple["Cohort", np.ndarray]:
        """One patient for each set of inputs, and which of those each good patient is."""
        _, first, same_as = np.unique(self.kind_of + 1j * self.ages_years, return_index=True, return_inverse=True)
        few = replace(self, good=self.good[first], ages_years=self.ages_years[first], kind_of=self.kind_of[first])
        return few, same_as

    def each(self, of_kind: Callable[[Patient], Any], dtype: type = object) -> np.ndarray:
        return np.array([of_kind(kind) for kind in self.kinds], dtype)[self.kind_of]


def read_cohort(path: Path) -> Cohort:
    aliases = {alias: column for column, headings in _OTHER_HEADINGS.items() for alias in headings.split(", ")}
    table = read_table(path, COLUMNS, ("ebus", "centre", *SIZE_COLUMNS_CM), aliases)
    kind_cells = itemgetter(*(table.places[column] for column in COLUMNS[2:]))
    age_place, last_place = table.places["age"], max(table.places[column] for column in COLUMNS)
    ids, good, ages, kind_of = [], [], [], []
    errors: dict[int, str] = {}
    kinds: list[Patient] = []
    known_kinds: dict[tuple[str, ...], int] = {}
    for place, row in enumerate(table):
        ids.append(name := row.get("id"))
        try:
            # Rows mostly repeat four of their cells, and reading those again would take most of the time.
            whole = name and last_place < len(row.cells) <= table.width
            if whole and (kind := known_kinds.get(kind_cells(row.cells))) is not None:
                age = _quick_age(row, row.cells[age_place])
            else:
                patient = _patient(row)
                age, kind = patient.age_years, known_kinds.setdefault(kind_cells(row.cells), len(kinds))
                kinds += [patient] * (kind == len(kinds))
        except InputError as refusal:
            errors[place] = " ".join(dict.fromkeys(refusal.problems))
            continue
        good.append(place)
        ages.append(age)
        kind_of.append(kind)
    return Cohort(table, ids, errors, np.array(good, int), np.array(ages, float), kinds, np.array(kind_of, int))


def read_cell(row: Row, column: str, read: Callable[[str], Any]) -> Any:
    text = row.text(column)
    try:
        return read(text)
    except InputError as refusal:
        raise row.problem(column, str(refusal)) from refusal


def _quick_age(row: Row, cell: str) -> float:
    try:
        return READERS["age"](cell)
    except InputError:
        return read_cell(row, "age", READERS["age"])


def _patient(row: Row) -> Patient:
    _id, *values = all_or_refuse(lambda column: read_cell(row, column, READERS.get(column, str)), COLUMNS)
    return Patient(*values)
