"""The further columns of the case list, such as age or trial arm, as numbers or as groups of scans."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nodalstaging.core.files.text import comparable, plain
from nodalstaging.core.stats.scan_groups import NOT_RECORDED
from nodalstaging.study.results import CaseResult

# More values than this are a measurement if they are numbers. As text they could name a patient, and are not listed.
MOST_GROUPS = 12
_MOST_CODED_NUMBERS = 6
_BLANKS = ("", "na", "n/a", "#n/a", "unknown")


@dataclass(frozen=True)
class CohortColumn:
    name: str
    numbers: np.ndarray | None  # of each scan, if the column is a measurement; NaN where not recorded
    groups: dict[str, np.ndarray]  # masks over scans, which cover each once; a measurement is split at its median


def cohort_column(scans: Sequence[CaseResult], name: str) -> CohortColumn:
    """Read one column of every scan."""
    cells = [{plain(key): cell for key, cell in scan.attributes.items()}.get(plain(name), "") for scan in scans]
    keys = np.array([comparable(cell) for cell in cells], dtype=str)
    recorded, numbers = ~np.isin(keys, _BLANKS), np.array([_number(cell) for cell in cells])
    values, measured = np.unique(keys[recorded]), numbers[~np.isnan(numbers)]
    # An age of '90+' among numbers does not make the column text.
    if len(np.unique(measured)) > _MOST_CODED_NUMBERS and 2 * len(measured) > recorded.sum():
        median = float(np.median(measured))
        groups = {f"up to {median:g}": numbers <= median, f"over {median:g}": numbers > median}
        groups["Not a number"] = recorded & np.isnan(numbers)
    elif len(values) > MOST_GROUPS:
        groups, measured = {f"Recorded, in {len(values)} different wordings": recorded}, measured[:0]
    else:
        groups = {cells[int(np.argmax(keys == value))].strip(): keys == value for value in values}
        measured = measured[:0]
    groups[NOT_RECORDED] = groups.get(NOT_RECORDED, False) | ~recorded
    kept = {group: members for group, members in groups.items() if members.any()}
    return CohortColumn(name, numbers if len(measured) else None, kept)


def _number(cell: str) -> float:
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan
