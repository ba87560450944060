"""CSV output in which users' text stays text when a spreadsheet opens it."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from nodalstaging.files.writing import whole_file

_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def write_csv(
    path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]], inputs: Iterable[Path] = ()
) -> None:
    """A missing key or None gives an empty cell. Pass numbers as numbers: a string such as '-1' is kept as text."""
    # The byte-order mark is what makes Excel read the file as UTF-8.
    with whole_file(path, inputs) as draft, draft.open("w", encoding="utf-8-sig", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(map(_cell, columns))
        writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def restore_text(cell: str) -> str:
    """Undo the guard that `write_csv` puts before text that looks like a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return str(value).lower() if isinstance(value, bool) else value
