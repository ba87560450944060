"""The sheets of a workbook as rows of text."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from nodalstaging.core.errors import InputError


def sheets(path: Path, most_rows: int) -> Iterator[list[list[str]]]:
    """Yield each sheet's first rows as text."""
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            for name in workbook.sheet_names:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                values = sheet.to_python(skip_empty_area=False, nrows=most_rows, preserve_errors=True)
                rows = [[_text(value) for value in row] for row in values]
                for row, column, digits in _zero_padded_cells(path, name, len(rows)):
                    rows[row][column] = rows[row][column].zfill(digits)
                yield rows
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"{path.name} is not a readable workbook ({error}). Save it again as .xlsx or CSV.") from error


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
