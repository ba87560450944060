"""Reads ratings that were collected elsewhere: a row for each rating, or a column for each reader."""

import math
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.tables import CASE_HEADINGS, PATIENT_HEADINGS, YES_OR_NO, Row, Table, read_table
from nodalstaging.core.files.text import comparable, plain
from nodalstaging.core.notices import notify
from nodalstaging.core.pages.cells import counted, listed
from nodalstaging.core.stats.ratings import Ratings
from nodalstaging.core.stats.roc import has_both_classes
from nodalstaging.study.analysis.rating_scale import levels_of, on_another_scale

MAX_READERS = 100
MAX_TREATMENTS = 10
MAX_COMBINATIONS = 10_000_000
ONLY_TREATMENT = "readers"  # of a table with no such column
MODEL_NAMES = r"(ai|cad|cnn|dla?|dualnet|model|algorithm)(\d*|score|prob|probability)"
_ALWAYS, _OPTIONAL = ("case", "truth"), ("treatment", "patient")
_NOT_READERS = (
    r"age|sex|site|cent(re|er)|arm|grade|(neck)?level|[tnm]?stage"
    r"|node(id|no)?|id|mean|median|consensus|.*(size|axis).*"
)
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


def read_ratings(
    path: Path,
    by_patient: bool = True,
    missing: Collection[float] = (),
    reader_columns: Sequence[str] = (),
    model: str | None = None,
) -> Ratings:
    """Read and check a table of ratings. The values in `missing` mean that a case was not rated.

    Where each reader has a column, `reader_columns` may name them, and `model` the one that has a scale of its own.
    """
    named = bool(reader_columns)
    table, reader_columns = _ratings_table(path, reader_columns)
    if "patient" not in table:
        notify(f"{path.name} has no column 'patient', so its cases are taken as independent.")
    by_patient = by_patient and any(row.get("patient") for row in table)
    treatments, readers, cases, patients = _Names(), _Names(), _Names(), _Names()
    facts: dict[int, tuple[bool, int, int]] = {}  # a case's truth and patient, and the line that first gave them
    found: dict[tuple[int, int, int], tuple[float, int]] = {}
    problems: list[str] = []
    same = "reader, treatment and case" if "treatment" in table else "reader and case, and there is no treatment"
    for row in table:
        try:
            case = cases.number(row.text("case"))
            patient = patients.number(row.text("patient")) if by_patient else case
            truth = row.choice("truth", YES_OR_NO)
            _refuse_conflict(row, truth, patient, *facts.setdefault(case, (truth, patient, row.line)))
            treatment = treatments.number(row.text("treatment") if "treatment" in table else ONLY_TREATMENT)
            for column in reader_columns or ("rating",):
                cell = (treatment, readers.number(column if reader_columns else row.text("reader")), case)
                rating = math.nan if row.get(column).casefold() in _NOT_RATED else row.number(column)
                if (first_line := found.setdefault(cell, (rating, row.line))[1]) != row.line:
                    raise row.problem("case", f"row {first_line} has the same {same}. Keep one of them.")
        except InputError as refusal:
            problems += refusal.problems
    if problems:
        more = len(problems) - _MOST_PROBLEMS
        raise InputError(*problems[:_MOST_PROBLEMS], *([f"And {counted(more, 'more problem')}."] if more > 0 else []))

    shape = (len(treatments.spellings), len(readers.spellings), len(cases.spellings))
    if shape[0] > MAX_TREATMENTS or shape[1] > MAX_READERS or math.prod(shape) > MAX_COMBINATIONS:
        raise InputError(
            f"{path.name} has {listed(list(map(counted, shape, ('treatment', 'reader', 'case'))))}. The limits are "
            f"{MAX_TREATMENTS} treatments, {MAX_READERS} readers and {MAX_COMBINATIONS:,} combinations of the three. "
            "Check that the columns have the right headings."
        )
    scores = np.full(shape, np.nan)
    scores[tuple(np.array(list(found)).T)] = [rating for rating, _ in found.values()]
    scores[np.isin(scores, list(missing))] = np.nan
    if reader_columns and not named:
        _refuse_other_columns(readers.spellings, scores, model or "")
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


def _ratings_table(path: Path, reader_columns: Sequence[str]) -> tuple[Table, Sequence[str]]:
    """The table, and its readers' columns if it has one for each."""
    if not reader_columns:
        seen = read_table(path, _ALWAYS, ("reader", "rating", *_OPTIONAL), _ALIASES, announce=False)
        if "reader" not in seen and "rating" not in seen:
            reader_columns = _number_columns(seen)
    required = (*_ALWAYS, *reader_columns) if reader_columns else ("reader", *_ALWAYS, "rating")
    return read_table(path, required, _OPTIONAL, _ALIASES, {"patient": ".*mrn.*"}), reader_columns


def _number_columns(table: Table) -> list[str]:
    """The further columns that hold mostly numbers."""

    def holds_numbers(place: int) -> bool:
        given = [cells[place].strip() for _, cells in table.records if place < len(cells)]
        rated = [cell for cell in given if cell.casefold() not in _NOT_RATED]
        return 2 * sum(bool(re.fullmatch(r"[-+\d.,eE]+", cell)) for cell in rated) > len(rated)

    return [
        heading.strip()
        for place, heading in enumerate(table.headings)
        if plain(heading) and place not in table.places.values() and holds_numbers(place)
    ]


def _refuse_other_columns(headings: Sequence[str], scores: np.ndarray, model: str) -> None:
    """Refuse to take a column of ages or sizes for a reader."""
    ranges = [np.ptp(levels) if len(levels := levels_of(scores[:, place])) else 0 for place in range(len(headings))]
    usual = scores[:, np.argsort(ranges)[(len(ranges) - 1) // 2]]
    odd = [
        f"'{heading}'"
        for place, heading in enumerate(headings)
        if re.fullmatch(_NOT_READERS, plain(heading))
        or (
            on_another_scale(scores[:, place], usual)
            and not re.fullmatch(f"{MODEL_NAMES}|{plain(model)}", plain(heading))
        )
    ]
    if odd:
        raise InputError(
            f"The table has a column for each reader, but these do not look like readers: {', '.join(odd)}. "
            "Name the readers' columns with --readers, and a model's with --standalone."
        )
    notify(f"Each of these columns is taken as a reader: {', '.join(headings)}. To choose others, give --readers.")


def _refuse_conflict(row: Row, truth: bool, patient: int, first_truth: bool, first_patient: int, line: int) -> None:
    if patient != first_patient:
        raise row.problem(
            "patient", f"row {line} gives this case another patient. Correct it, or give each case an ID of its own."
        )
    if truth != first_truth:
        raise row.problem("truth", f"row {line} gives this case another truth. Correct one of them.")
