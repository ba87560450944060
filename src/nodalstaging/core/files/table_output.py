"""CSV output in which users' text stays text when a spreadsheet opens it."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from nodalstaging.core.files.writing import whole_file

_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def write_csv(
    path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]], inputs: Iterable[Path] = ()
) -> None:
    """Write a table. A missing key or None gives an empty cell, and a string such as '-1' is kept as text."""
    # The byte-order mark is what makes Excel read the file as UTF-8.
    with whole_file(path, inputs) as draft, draft.open("w", encoding="utf-8-sig", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(map(_cell_text, columns))
        writer.writerows(map(_cell_text, map(row.get, columns)) for row in rows)


def restore_text(cell: str) -> str:
    """Undo the guard that `write_csv` puts before text that looks like a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cell_text(value: object) -> str:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    text = "" if value is None else str(value)
    return text.lower() if text in ("True", "False") else text
