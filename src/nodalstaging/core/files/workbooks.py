"""The sheets of a workbook as rows of text."""

import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from pathlib import Path

from python_calamine import CalamineWorkbook

from nodalstaging.core.errors import InputError

MOST_CELLS = 20_000_000
_MOST_UNPACKED_BYTES = 2**30
_MOST_EMPTY_CELLS = 1_000_000  # beyond twenty for each that is filled
_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+)(\d+)["'][^>]*(?<!/)>(?!</)""")
_ODS_ROW_OR_CELL = re.compile(rb"<table:(?:covered-)?table(-row|-cell|)([\s/][^>]*|)>")
_ODS_REPEATS = re.compile(rb"""number-(?:rows|columns)-repeated=["'](\d+)""")


def sheets(path: Path, most_rows: int) -> Iterator[list[list[str]]]:
    """Yield each sheet's first rows as text."""
    try:
        _check_extents(path)
        with CalamineWorkbook.from_path(path) as workbook:
            for name in workbook.sheet_names:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                values = sheet.to_python(skip_empty_area=False, nrows=most_rows, preserve_errors=True)
                rows = [[_text(value) for value in row] for row in values]
                for row, column, digits in _zero_padded_cells(path, name, len(rows)):
                    rows[row][column] = rows[row][column].zfill(digits)
                yield rows
    except (InputError, FileNotFoundError, PermissionError, MemoryError, GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # zip, XML and Rust each fail in their own way, and a Rust panic is no Exception
        raise InputError(f"{path.name} is not a readable workbook ({error}). Save it again as .xlsx or CSV.") from error


def _check_extents(path: Path) -> None:
    """A sheet is read as one full rectangle, so a single cell far from the rest would take all memory."""
    with zipfile.ZipFile(path) as archive:
        parts = [part for part in archive.infolist() if part.filename.lower().endswith(".xml")]
        if sum(part.file_size for part in parts) > _MOST_UNPACKED_BYTES:
            raise InputError(f"{path.name} is too large once unpacked. Split it into smaller tables.")
        for part in parts:
            xml = archive.read(part)
            for rows, columns, filled in _ods_extents(xml) if part.filename == "content.xml" else _xlsx_extents(xml):
                if rows * columns > min(MOST_CELLS, 20 * filled + _MOST_EMPTY_CELLS):
                    raise InputError(
                        f"{path.name} has a sheet that reaches row {rows:,} and column {columns:,}, too far to read. "
                        "Delete any stray cell far from the table, or copy the table into a new workbook."
                    )


def _xlsx_extents(xml: bytes) -> Iterator[tuple[int, int, int]]:
    """The last row and column that hold anything, and the number of cells that do."""
    if cells := _FILLED_CELL.findall(xml):
        letters = max({column.upper() for column, _ in cells}, key=lambda column: (len(column), column))
        columns = reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)
        yield max(map(int, {row for _, row in cells})), columns, len(cells)


def _ods_extents(xml: bytes) -> Iterator[tuple[int, int, int]]:
    """The same for each sheet of OpenDocument, which counts its way to a cell."""
    row = column = rows = columns = filled = 0
    for kind, attributes in _ODS_ROW_OR_CELL.findall(xml):
        repeats = int(stated[1]) if (stated := _ODS_REPEATS.search(attributes)) else 1
        if kind == b"-cell":
            column += repeats
            if b"value" in attributes or b"formula" in attributes:
                rows, columns, filled = row, max(columns, column), filled + 1
        elif kind == b"-row":
            row, column = row + repeats, 0
        else:
            yield rows, columns, filled
            row = rows = columns = filled = 0
    yield rows, columns, filled


def _text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _zero_padded_cells(path: Path, sheet: str, rows: int) -> Iterator[tuple[int, int, int]]:
    """Excel shows the ID 7 as 007 through a number format, which only the ten times slower openpyxl reads."""
    with zipfile.ZipFile(path) as archive:
        if "xl/styles.xml" not in archive.namelist() or b'formatCode="00' not in archive.read("xl/styles.xml"):
            return
    import openpyxl

    with path.open("rb") as file:
        for cells in openpyxl.load_workbook(file, read_only=True, data_only=True)[sheet].iter_rows(max_row=rows):
            for cell in cells:
                if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format):
                    yield cell.row - 1, cell.column - 1, len(cell.number_format)
