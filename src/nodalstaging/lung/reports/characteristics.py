"""The validation report's tables of the patients."""

from collections.abc import Iterator, Sequence

from nodalstaging.core.pages.cells import MISSING, P_VALUE, Column, listed
from nodalstaging.core.pages.page import Page
from nodalstaging.lung.characteristics import Characteristics, Counted, Measured

_NOTE = (
    "p is from analysis of variance for numbers and from the chi-square test for counts. It is left out where the "
    "expected counts are too small for that test."
)


def add_characteristics(page: Page, tables: Sequence[Characteristics]) -> None:
    """Add the patients' characteristics by N stage."""
    page.section("The patients")
    for table in tables:
        page.table(
            f"characteristics-{len(table.groups)}-groups",
            f"Characteristics by the N stage that EBUS-TBNA found: {listed(list(table.groups))}.",
            [
                "Characteristic",
                "Value",
                *(f"{name} (n = {n:,})" for name, n in table.groups.items()),
                Column("p", P_VALUE),
            ],
            [row for each in table.rows for row in _rows(each)],
            _NOTE,
            grouped=1,
        )


def _rows(described: Measured | Counted) -> Iterator[tuple[object, ...]]:
    if isinstance(described, Measured):
        cells = (f"{each[0]:.1f} ({each[1]:.1f})" if each else MISSING for each in described.by_group)
        yield described.name, "Mean (SD)", *cells, described.p
        return
    for place, (level, counts) in enumerate(described.by_level.items()):
        cells = (MISSING if share is None else f"{count:,} ({share:.1%})" for count, share in counts)
        yield described.name, level, *cells, "" if place else described.p
