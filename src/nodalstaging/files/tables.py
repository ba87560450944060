"""The one reader of users' tables: CSV or .xlsx, as spreadsheets save them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TypeVar

from nodalstaging.errors import InputError
from nodalstaging.files.table_output import restore_text

MAX_ROWS = 1_000_000
MAX_FILE_MB = 200
YES_OR_NO = {
    **dict.fromkeys(("1", "yes", "y", "true", "positive", "pos"), True),
    **dict.fromkeys(("0", "no", "n", "false", "negative", "neg"), False),
}
_TITLE_ROWS = 30
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

Choice = TypeVar("Choice")


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """A heading or a keyword, reduced to its lower-case letters and digits."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


@dataclass(frozen=True, slots=True)
class Row:
    """One data row. Its readers raise an `InputError` that names the row and the column."""

    line: int  # as a spreadsheet numbers it
    cells: Sequence[str]
    table: "Table"

    def get(self, column: str) -> str:
        """The cell's text; empty if it is blank or the table lacks the column."""
        place = self.table.places.get(column)
        if place is None or place >= len(self.cells):
            return ""
        return restore_text(self.cells[place].replace("\N{NO-BREAK SPACE}", " ").strip())

    def text(self, column: str) -> str:
        if len(self.cells) > self.table.width and any(cell.strip() for cell in self.cells[self.table.width :]):
            raise InputError(f"Row {self.line} has more cells than headings. Put quotes around text with a separator.")
        if text := self.get(column):
            return text
        raise self.problem(column, "the cell is empty. Fill it in.")

    def number(self, column: str) -> float:
        text = self.text(column).replace("\N{MINUS SIGN}", "-")
        if not self.table.decimal_comma and _THOUSANDS_OR_DECIMAL.fullmatch(text):
            raise self.problem(column, f"the comma in '{text}' could mark thousands or decimals. Write it without.")
        if _NUMBER.fullmatch(text) and math.isfinite(number := float(text.replace(",", "."))):
            return number
        raise self.problem(column, f"'{text}' is not a number. Write it in digits, without a unit.")

    def choice(self, column: str, choices: Mapping[str, Choice]) -> Choice:
        """`choices` is keyed by `plain` spellings."""
        text = self.text(column)
        # A number keeps its sign and point, so that -1 and 1.0 are not taken for 1 and 10.
        key = f"{self.number(column):g}" if _NUMBER.fullmatch(text) else plain(text)
        if key not in choices:
            raise self.problem(column, f"'{text}' is not understood. Write one of: {', '.join(choices)}.")
        return choices[key]

    def path(self, column: str) -> Path:
        """A path relative to the table, with either kind of separator."""
        return self.table.path.parent / self.text(column).strip('"').replace("\\", "/")

    def problem(self, column: str, sentence: str) -> InputError:
        return InputError(f"Row {self.line}, column '{column}': {sentence}")


@dataclass(frozen=True)
class Table:
    path: Path
    places: Mapping[str, int]  # of the asked-for columns that are present
    width: int
    decimal_comma: bool
    records: Sequence[tuple[int, Sequence[str]]]

    def __iter__(self) -> Iterator[Row]:
        return (Row(line, cells, self) for line, cells in self.records)

    def __len__(self) -> int:
        return len(self.records)

    def __contains__(self, column: str) -> bool:
        return column in self.places


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm", ".ods")


def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), aliases: Mapping[str, str] | None = None
) -> Table:
    """Read the table whose heading row has the required columns. `aliases` maps other headings to those names."""
    names = {plain(column): column for column in (*required, *optional)}
    other_names = {plain(alias): column for alias, column in (aliases or {}).items()}
    missing = list(required)
    try:
        if path.stat().st_size > MAX_FILE_MB * 1_000_000:
            raise InputError(f"{path.name} is larger than the limit of {MAX_FILE_MB} MB. Split it into smaller tables.")
        for rows, decimal_comma in _readings(path):
            numbered = enumerate(rows, start=1)
            for headings in _possible_headings(numbered):
                found = _columns(headings, other_names) | _columns(headings, names)
                missing = min(missing, [column for column in required if column not in found], key=len)
                if not missing:
                    return Table(path, _places(found), len(headings), decimal_comma, _records(path, numbered, headings))
    except OSError as error:
        raise InputError(f"{path} could not be read ({error.strerror or error}). Check the path.") from error
    except csv.Error as error:
        raise InputError(f"{path.name} is not a valid CSV file ({error}). Look for a stray quotation mark.") from error
    raise InputError(
        f"{path.name} has no column named {', '.join(map(repr, missing))}. "
        f"Give it a heading row with: {', '.join(required)}."
    )


def _possible_headings(numbered: Iterator[tuple[int, Sequence[str]]]) -> Iterator[Sequence[str]]:
    with suppress(csv.Error):  # quoted cells do not parse at the wrong separator
        yield from (cells for _, cells in islice(numbered, _TITLE_ROWS))


def _columns(headings: Sequence[str], names: Mapping[str, str]) -> dict[str, list[int]]:
    found: dict[str, list[int]] = {}
    for place, heading in enumerate(headings):
        if column := names.get(plain(heading)):
            found.setdefault(column, []).append(place)
    return found


def _places(found: Mapping[str, list[int]]) -> dict[str, int]:
    if repeated := [column for column, places in found.items() if len(places) > 1]:
        raise InputError(*(f"More than one column could be '{column}'. Remove or rename one." for column in repeated))
    return {column: places[0] for column, places in found.items()}


def _records(
    path: Path, numbered: Iterable[tuple[int, Sequence[str]]], headings: Sequence[str]
) -> list[tuple[int, Sequence[str]]]:
    filled = ((line, cells) for line, cells in numbered if cells != headings and "".join(cells).strip())
    records = list(islice(filled, MAX_ROWS + 1))
    if len(records) > MAX_ROWS:
        raise InputError(f"{path.name} has more than the limit of {MAX_ROWS:,} rows. Split it into smaller tables.")
    if not records:
        raise InputError(f"{path.name} has headings but no rows. Add the rows below the headings.")
    return records


def _readings(path: Path) -> Iterator[tuple[Iterable[Sequence[str]], bool]]:
    """Each sheet of a workbook, or a CSV file split at each separator; and whether a comma there marks decimals."""
    if is_workbook(path):
        from nodalstaging.files.workbooks import sheets

        yield from ((rows, False) for rows in sheets(path, MAX_ROWS + _TITLE_ROWS + 1))
        return
    from charset_normalizer import from_path

    decoded = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if decoded is None:
        raise InputError(f"{path.name} is not a text table. Save it as CSV UTF-8 or .xlsx.")
    for separator in ",;\t|":
        lines = io.StringIO(str(decoded), newline="")
        yield csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), separator == ";"
