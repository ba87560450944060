"""The one reader of users' tables: CSV or .xlsx, as spreadsheets save them."""

import csv
import io
import json
import math
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.files.table_output import restore_text
from nodalstaging.core.files.text import keyword, plain
from nodalstaging.core.notices import notify

MAX_ROWS = 1_000_000
MAX_FILE_MB = 200
YES_OR_NO = {
    **dict.fromkeys(("1", "yes", "y", "true", "positive", "pos"), True),
    **dict.fromkeys(("0", "no", "n", "false", "negative", "neg"), False),
}
# Headings are matched as `plain` gives them.
CASE_HEADINGS = "(case|scan|exam)(id|no|number)|case"
PATIENT_HEADINGS = (
    "(patient|subject|participant)(id|no|nr|num|number|code|identifier)?|(pt|pat|subj)(id|no)"
    "|(patient|hospital)?mrn(no|number)?|(medicalrecord|hospital|nhs)(no|number)"
)
_TITLE_ROWS = 30
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")

Value = TypeVar("Value")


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
        return restore_text(unicodedata.normalize("NFC", self.cells[place]).replace("\N{NO-BREAK SPACE}", " ").strip())

    def text(self, column: str) -> str:
        if len(self.cells) > len(self.table.headings) and any(
            cell.strip() for cell in self.cells[len(self.table.headings) :]
        ):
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

    def choice(self, column: str, choices: Mapping[str, Value]) -> Value:
        """Look the cell up in `choices`, which is keyed by `keyword` spellings."""
        text = self.text(column)
        # A number keeps its sign and point, so that -1 and 1.0 are not taken for 1 and 10.
        key = f"{self.number(column):g}" if _NUMBER.fullmatch(text) else keyword(text)
        if key not in choices:
            raise self.problem(column, f"'{text}' is not understood. Write one of: {', '.join(choices)}.")
        return choices[key]

    def path(self, column: str) -> Path:
        """Read a path relative to the table, with either kind of separator."""
        typed = self.text(column).strip('"').replace("\\", "/")
        # Accents are stored composed or decomposed, and only macOS takes the two for one name.
        paths = [self.table.path.parent / unicodedata.normalize(form, typed) for form in ("NFC", "NFD")]
        return next(filter(os.path.exists, paths), paths[0])

    def parsed(self, column: str, parse: Callable[[str], Value]) -> Value:
        """Read the cell with a parser, whose refusal then names the row and the column."""
        text = self.text(column)
        try:
            return parse(text)
        except InputError as refusal:
            raise self.problem(column, str(refusal)) from refusal

    def problem(self, column: str, sentence: str) -> InputError:
        return InputError(f"Row {self.line}, column '{self.table.name_of(column)}': {sentence}")


@dataclass(frozen=True)
class Table:
    path: Path
    places: Mapping[str, int]  # of the asked-for columns that are present
    headings: Sequence[str]
    decimal_comma: bool
    records: Sequence[tuple[int, Sequence[str]]]

    def __iter__(self) -> Iterator[Row]:
        return (Row(line, cells, self) for line, cells in self.records)

    def __len__(self) -> int:
        return len(self.records)

    def __contains__(self, column: str) -> bool:
        return column in self.places

    def name_of(self, column: str) -> str:
        """The column's name, or the user's own heading where that is another word."""
        heading = self.headings[self.places[column]].strip() if column in self else column
        return column if plain(heading) == plain(column) else heading


def is_workbook(path: Path) -> bool:
    """Tell a spreadsheet's own format from CSV, by its suffix."""
    return path.suffix.lower() in (".xlsx", ".xlsm", ".ods")


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
    lookalikes: Mapping[str, str] | None = None,
    announce: bool = True,
) -> Table:
    """Read the table whose heading row has the required columns, and tell the user which columns it used.

    Both mappings give a pattern of headings for a column. One in `aliases` is taken as that column. One in `lookalikes`
    may or may not mean it, and is refused unless the column is there too.
    """
    missing = list(required)
    try:
        if path.stat().st_size > MAX_FILE_MB * 1_000_000:
            raise InputError(f"{path.name} is larger than the limit of {MAX_FILE_MB} MB. Split it into smaller tables.")
        for rows, decimal_comma in _readings(path):
            numbered = enumerate(rows, start=1)
            for headings in _possible_headings(numbered):
                found = _columns(headings, (*required, *optional), aliases or {})
                missing = min(missing, [column for column in required if column not in found], key=len)
                if not missing:
                    absent = {column: (lookalikes or {}).get(column) for column in optional if column not in found}
                    places = _places(headings, found, absent)
                    records = _records(path, numbered, headings, places)
                    if announce:
                        notify(_columns_used(path, headings, places))
                    return Table(path, places, headings, decimal_comma, records)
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


def _columns(headings: Sequence[str], columns: Sequence[str], aliases: Mapping[str, str]) -> dict[str, list[int]]:
    """The places of the headings that could be each column. A column's own name wins over its aliases."""
    found = {}
    for column in columns:
        if places := _matching(headings, plain(column)) or _matching(headings, aliases.get(column)):
            found[column] = places
    return found


def _matching(headings: Sequence[str], pattern: str | None) -> list[int]:
    return [place for place, heading in enumerate(headings) if pattern and re.fullmatch(pattern, plain(heading))]


def _places(
    headings: Sequence[str], found: Mapping[str, list[int]], absent: Mapping[str, str | None]
) -> dict[str, int]:
    problems = Problems()
    for column, places in found.items():
        if len(places) > 1:
            names = " and ".join(repr(headings[place]) for place in places)
            problems.add([f"More than one column could be '{column}': {names}. Name just one of them '{column}'."])
    taken = {place for places in found.values() for place in places}
    for column, pattern in absent.items():
        problems.add(
            f"The column '{headings[place]}' may or may not mean '{column}'. Name it '{column}' if it does and its "
            "values suit that name; otherwise remove it."
            for place in _matching(headings, pattern)
            if place not in taken
        )
    problems.refuse_any()
    return {column: places[0] for column, places in sorted(found.items(), key=lambda item: item[1])}


def _records(
    path: Path, numbered: Iterable[tuple[int, Sequence[str]]], headings: Sequence[str], places: Mapping[str, int]
) -> list[tuple[int, Sequence[str]]]:
    filled = ((line, cells) for line, cells in numbered if cells != headings and "".join(cells).strip())
    records = list(islice(filled, MAX_ROWS + 1))
    if len(records) > MAX_ROWS:
        raise InputError(f"{path.name} has more than the limit of {MAX_ROWS:,} rows. Split it into smaller tables.")
    if not records:
        raise InputError(f"{path.name} has headings but no rows. Add the rows below the headings.")
    for line, cells in records:
        for column, place in places.items():
            if place < len(cells) and "\N{REPLACEMENT CHARACTER}" in cells[place]:
                raise InputError(
                    f"{path.name} is not in the UTF-8 encoding, so row {line}, column '{column}' cannot be read "
                    "safely. Save it as 'CSV UTF-8' or as .xlsx."
                )
    return records


def _columns_used(path: Path, headings: Sequence[str], places: Mapping[str, int]) -> str:
    used = [
        column if plain(headings[place]) == plain(column) else f"'{headings[place].strip()}' as {column}"
        for column, place in places.items()
    ]
    ignored = [
        f"'{name.strip()}'" for place, name in enumerate(headings) if name.strip() and place not in places.values()
    ]
    return f"{path.name}: used the columns {', '.join(used)}; ignored {', '.join(ignored) or 'none'}."


def _readings(path: Path) -> Iterator[tuple[Iterable[Sequence[str]], bool]]:
    """Each sheet of a workbook, or a CSV file split at each separator; and whether a comma there marks decimals."""
    if is_workbook(path):
        from nodalstaging.core.files.workbooks import sheets

        yield from ((rows, False) for rows in sheets(path, MAX_ROWS + _TITLE_ROWS + 1))
        return
    data = path.read_bytes()
    # Nothing tells one code page from another, so what is not Unicode is marked, and is refused where it is used.
    text = data.decode(json.detect_encoding(data), errors="replace")
    for separator in ",;\t|":
        lines = io.StringIO(text, newline="")
        yield csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), separator == ";"
