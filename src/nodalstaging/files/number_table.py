"""CSV output for long tables that are mostly numbers, where going cell by cell would take most of the time."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from nodalstaging.files.table_output import cell_text
from nodalstaging.files.writing import whole_file


def write_number_table(
    path: Path,
    columns: Sequence[str],
    names: Sequence[str],
    numbers: np.ndarray,
    texts: Sequence[tuple[str, ...]],
    entry_of: Sequence[int],
    inputs: Iterable[Path] = (),
) -> None:
    """Each row is a name, then one entry of `numbers` and `texts`, which rows may share. NaN is an empty cell."""
    distinct = list(set(texts))
    ends = dict(zip(distinct, _lines(distinct), strict=True))
    pattern = ",%.8g" * numbers.shape[1] + ","
    entries = [
        (pattern % tuple(row)).replace("nan", "") + ends[text]
        for row, text in zip(numbers.tolist(), texts, strict=True)
    ]
    rows = zip(_lines(zip(names, strict=True)), entry_of, strict=True)
    with whole_file(path, inputs) as draft, draft.open("w", encoding="utf-8-sig", newline="") as out:
        out.writelines(_lines([columns]))
        out.write("".join([name[:-2] + entries[entry] for name, entry in rows]))


def _lines(rows: Iterable[Sequence[str]]) -> list[str]:
    """Each ends in a carriage return and a line feed."""
    lines: list[str] = []
    csv.writer(SimpleNamespace(write=lines.append)).writerows(map(cell_text, row) for row in rows)
    return lines
