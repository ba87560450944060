"""The patients of a cohort whose EBUS result is known, with every exclusion."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.tables import YES_OR_NO, Row
from nodalstaging.core.files.text import comparable, plain
from nodalstaging.lung.model import ENDPOINTS, term_values
from nodalstaging.lung.patient import PET_GROUPS
from nodalstaging.lung.patient_list import read_patient_list, zero_or_one_query
from nodalstaging.lung.spellings import read_ebus_stage

CLASSES = ("N0", "N1", "N2|3")
NO_CENTRE = "(not given)"


@dataclass(frozen=True)
class Outcomes:
    ids: np.ndarray
    terms: np.ndarray  # a column for each patient
    found: np.ndarray  # by EBUS, as a place in CLASSES
    centres: np.ndarray
    tumour_sizes_cm: np.ndarray  # NaN where not given
    n0_on_imaging: np.ndarray  # on both CT and PET
    without_result: int = 0
    excluded: Sequence[str] = ()
    unread_extent: Sequence[str] = ()  # of patients who are included
    endpoints: Sequence[str] = tuple(ENDPOINTS)  # only N2|3, where the table says no more than that

    def __len__(self) -> int:
        return len(self.found)

    @property
    def left_out(self) -> int:
        return self.without_result + len(self.excluded)

    def truth(self, endpoint: str) -> np.ndarray:
        return self.found >= {"n123": 1, "n23": 2}[endpoint]

    def where(self, kept: np.ndarray) -> "Outcomes":
        by_patient = ("ids", "terms", "found", "centres", "tumour_sizes_cm", "n0_on_imaging")
        return replace(self, **{name: getattr(self, name)[..., kept] for name in by_patient})

    def by_centre(self) -> dict[str, "Outcomes"]:
        """Largest first. Patients without a centre belong to none."""
        names, codes, counts = np.unique(self.centres, return_inverse=True, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        return {str(names[code]): self.where(codes == code) for code in order if names[code] != NO_CENTRE}

    def patients(self) -> set[tuple]:
        """An ID alone is not enough to know a patient again: two tables may both count from 1."""
        return set(zip(self.ids.tolist(), map(tuple, self.terms.T.tolist()), strict=True))

    @property
    def fingerprint(self) -> str:
        """Equal for the same patients in any order. It is made without their IDs."""
        values = np.vstack([self.terms, self.found])
        return hashlib.sha256(values[:, np.lexsort(values)].astype("<f8").tobytes()).hexdigest()[:16]


def read_outcomes(path: Path, centre: str | None = None) -> Outcomes:
    """Read the patients who have an EBUS result; with `centre`, only that centre's."""
    listed = read_patient_list(path)
    table = listed[0].row.table
    column = "ebus" if "ebus" in table else "ebus_n23"
    if query := zero_or_one_query(table, "ebus"):
        raise InputError(query)
    if column not in table:
        raise InputError(f"{path.name} has no column 'ebus'. Add the N stage that EBUS-TBNA found for each patient.")
    if centre is not None:
        listed = [each for each in listed if plain(each.row.get("centre")) == plain(centre)]
    excluded, unread_extent = [each.error for each in listed if each.error], list[str]()
    ids, kept, found, centres, sizes = [], [], [], [], []
    without_result = 0
    spellings: dict[str, str] = {}
    first_lines: dict[tuple[str, str], int] = {}
    for each, row, patient in ((each, each.row, each.patient) for each in listed if each.patient):
        if not row.get(column):
            without_result += 1
            continue
        name = spellings.setdefault(plain(row.get("centre")), row.get("centre")) if row.get("centre") else NO_CENTRE
        try:
            stage = _found(row, column)
            if each.extent.outside:
                raise InputError(f"Row {row.line}: {each.extent.outside}")
            if not patient.histology_known:
                raise row.problem("histology", "it is not known, so there is no one probability to assess.")
            if (first := first_lines.setdefault((name, comparable(row.get("id"))), row.line)) != row.line:
                raise row.problem("id", f"this patient is already in row {first}. Keep one row for each patient.")
        except InputError as refusal:
            excluded += refusal.problems
            continue
        ids.append(comparable(row.get("id")))
        kept.append(patient)
        found.append(stage)
        centres.append(name)
        sizes.append(each.extent.tumour_size_cm or math.nan)
        unread_extent += each.unread_extent
    if not kept and centre is not None:
        raise InputError(f"{path.name} has no patient with an EBUS result at '{centre}'. Check the centre's name.")
    if not kept:
        raise InputError(f"{path.name} has no usable row with an EBUS result. Write N0 to N3 in 'ebus'.", *excluded[:3])
    return Outcomes(
        np.array(ids, object),
        np.array([term_values(patient) for patient in kept], float).T,
        np.array(found),
        np.array(centres),
        np.array(sizes),
        np.array([patient.ct in ("N0", "N0|1") and patient.pet == "N0" for patient in kept]),
        without_result,
        excluded,
        unread_extent,
        tuple(ENDPOINTS) if column == "ebus" else ("n23",),
    )


def _found(row: Row, column: str) -> int:
    if column == "ebus":
        return CLASSES.index(PET_GROUPS[row.parsed(column, read_ebus_stage)])
    return CLASSES.index("N2|3") if row.choice(column, YES_OR_NO) else 0
