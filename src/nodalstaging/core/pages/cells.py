"""How a table's numbers read on a page, and how they go into CSV at full precision."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from nodalstaging.core.stats.estimate import NO_SPREAD, Estimate

MISSING = "n/a"
P_VALUE = "p"


@dataclass(frozen=True)
class Column:
    heading: str
    style: str = ".2f"  # a format such as ".1%" or "+.3f", or P_VALUE; whole numbers and text ignore it


Columns = list[str | Column]  # a bare heading takes the default style


def is_missing(cell: object) -> bool:
    """Say whether a cell holds no value."""
    return cell is None or (isinstance(cell, Real) and not math.isfinite(cell))


def number_text(value: float | None, style: str = ".2f") -> str:
    """Format a number for a page."""
    if value is None or is_missing(value):
        return MISSING
    if style == P_VALUE:
        # One digit more where rounding would otherwise land on the usual level of significance.
        return "<0.001" if value < 0.001 else f"{value:.4f}" if round(value, 3) == 0.05 else f"{value:.3f}"
    text = format(value, style)
    # A small number keeps its sign when it rounds to zero: that tells whether an interval includes zero.
    return text.lstrip("+-") if abs(value) < NO_SPREAD else text.replace("-", "\N{MINUS SIGN}")


def p_text(p: float | None) -> str:
    """Word a p-value for a sentence."""
    return "no p-value" if p is None else f"p = {number_text(p, P_VALUE)}".replace("= <", "< ")


def interval_text(estimate: Estimate, style: str = ".2f") -> str:
    """Word an estimate's interval."""
    if estimate.low is None:
        return "no interval"
    return f"{number_text(estimate.low, style)} to {number_text(estimate.high, style)}"


def estimate_text(estimate: Estimate, style: str = ".2f") -> str:
    """Word an estimate as '0.86 (95% CI 0.82 to 0.90)', with the p-value if there is one."""
    p = "" if estimate.p is None else f"; {p_text(estimate.p)}"
    level = "" if estimate.low is None else "95% CI "
    return f"{number_text(estimate.value, style)} ({level}{interval_text(estimate, style)}{p})"


def cell_text(cell: object, style: str) -> str:
    """Format any cell for a page."""
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, Integral):
        return str(cell)
    if cell is None or isinstance(cell, Real):
        return number_text(None if cell is None else float(cell), style)
    return str(cell)


def csv_table(columns: Sequence[Column], rows: Sequence[Sequence[object]]) -> tuple[list[str], list[dict[str, object]]]:
    """Flatten a table for CSV. A column of estimates becomes three: the value and its two limits."""
    headings: list[str] = []
    records: list[dict[str, object]] = [{} for _ in rows]
    for place, column in enumerate(columns):
        names = [column.heading]
        if any(isinstance(row[place], Estimate) for row in rows):
            names += [f"{column.heading}, lower 95% limit", f"{column.heading}, upper 95% limit"]
        headings += names
        for record, row in zip(records, rows, strict=True):
            cell = row[place]
            values = (cell.value, cell.low, cell.high) if isinstance(cell, Estimate) else (cell,)
            record.update((name, value) for name, value in zip(names, values, strict=False) if not is_missing(value))
    if len(set(headings)) < len(headings):
        raise ValueError(f"A table's headings must differ: {headings}")
    return headings, records


def listed(items: Sequence[str]) -> str:
    """Join words as 'a, b and c'."""
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def counted(count: int, noun: str) -> str:
    """Word a count with its noun in the singular or the plural."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
