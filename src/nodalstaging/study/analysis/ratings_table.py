"""Reads ratings that were collected elsewhere: a row for each reader, treatment and case."""

import math
import re
from pathlib import Path

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.tables import CASE_HEADINGS, PATIENT_HEADINGS, YES_OR_NO, Row, read_table
from nodalstaging.core.files.text import comparable
from nodalstaging.core.notices import notify
from nodalstaging.core.stats.ratings import Ratings
from nodalstaging.core.stats.roc import has_both_classes

MAX_READERS = 100
MAX_TREATMENTS = 10
MAX_COMBINATIONS = 10_000_000
_MOST_PROBLEMS = 20
_NOT_RATED = ("", "na", "n/a", "#n/a", "nan")
_ALIASES = {
    "reader": "(reader|rater|observer)(id|name)?",
    "treatment": "(treatment|modality|condition)(id)?",
    "case": CASE_HEADINGS,
    "rating": "score",
    "patient": f"{PATIENT_HEADINGS}|cluster(id)?",
}


class _Names:
    """Numbers names as they appear. Letter case does not tell two apart."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self.spellings: list[str] = []

    def number(self, name: str) -> int:
        number = self._numbers.setdefault(comparable(name), len(self._numbers))
        if number == len(self.spellings):
            self.spellings.append(name)
        return number

    def order(self) -> list[int]:
        """As people sort, with 2 before 10, so that the order of the rows never matters."""
        keys = [(re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name) for name in self._numbers]
        return sorted(range(len(keys)), key=keys.__getitem__)


def read_ratings(path: Path, by_patient: bool = True) -> Ratings:
    """Read and check a table of ratings."""
    table = read_table(
        path, ("reader", "treatment", "case", "truth", "rating"), ("patient",), _ALIASES, {"patient": ".*mrn.*"}
    )
    if "patient" not in table:
        notify(f"{path.name} has no column 'patient', so its cases are taken as independent.")
    by_patient = by_patient and any(row.get("patient") for row in table)
    treatments, readers, cases, patients = _Names(), _Names(), _Names(), _Names()
    facts: dict[int, tuple[bool, int, int]] = {}  # a case's truth and patient, and the line that first gave them
    found: dict[tuple[int, int, int], tuple[float, int]] = {}
    problems: list[str] = []
    for row in table:
        try:
            case = cases.number(row.text("case"))
            patient = patients.number(row.text("patient")) if by_patient else case
            truth = row.choice("truth", YES_OR_NO)
            _refuse_conflict(row, truth, patient, *facts.setdefault(case, (truth, patient, row.line)))
            cell = (treatments.number(row.text("treatment")), readers.number(row.text("reader")), case)
            rating = math.nan if row.get("rating").casefold() in _NOT_RATED else row.number("rating")
            if (first_line := found.setdefault(cell, (rating, row.line))[1]) != row.line:
                raise row.problem(
                    "case", f"row {first_line} has the same reader, treatment and case. Keep one of them."
                )
        except InputError as refusal:
            problems += refusal.problems
    if problems:
        more = len(problems) - _MOST_PROBLEMS
        raise InputError(*problems[:_MOST_PROBLEMS], *([f"{more} more rows have problems."] if more > 0 else []))

    shape = (len(treatments.spellings), len(readers.spellings), len(cases.spellings))
    if shape[0] > MAX_TREATMENTS or shape[1] > MAX_READERS or math.prod(shape) > MAX_COMBINATIONS:
        raise InputError(
            f"{path.name} has {shape[0]} treatments, {shape[1]} readers and {shape[2]} cases. The limits are "
            f"{MAX_TREATMENTS} treatments, {MAX_READERS} readers and {MAX_COMBINATIONS:,} combinations of the three. "
            "Check that the columns have the right headings."
        )
    scores = np.full(shape, np.nan)
    scores[tuple(np.array(list(found)).T)] = [rating for rating, _ in found.values()]
    truths, patient_numbers, _ = np.array([facts[case] for case in range(shape[2])]).T
    if not has_both_classes(truths):
        raise InputError(f"Every case in {path.name} has the same truth. ROC analysis needs cases with 1 and with 0.")
    return Ratings(
        tuple(treatments.spellings[number] for number in treatments.order()),
        tuple(readers.spellings[number] for number in readers.order()),
        truths.astype(bool),
        patient_numbers,
        scores[np.ix_(treatments.order(), readers.order())],
    )


def _refuse_conflict(row: Row, truth: bool, patient: int, first_truth: bool, first_patient: int, line: int) -> None:
    if patient != first_patient:
        raise row.problem(
            "patient", f"row {line} gives this case another patient. Correct it, or give each case an ID of its own."
        )
    if truth != first_truth:
        raise row.problem("truth", f"row {line} gives this case another truth. Correct one of them.")
