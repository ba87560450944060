"""The report's section on how the reading went."""

from nodalstaging.core.pages.cells import P_VALUE, Column, Columns
from nodalstaging.core.pages.page import Page
from nodalstaging.study.analysis.data import StudyData
from nodalstaging.study.analysis.reading import drift, time_rows
from nodalstaging.study.plan_text import TARGETS
from nodalstaging.study.protocol import Design
from nodalstaging.study.reports.colours import UNAIDED_COLOUR
from nodalstaging.study.reports.readers.figures import dot_figure

_THIRDS = ("First third", "Middle third", "Last third")


def add_reading(page: Page, data: StudyData) -> None:
    """Add the reading times and the drift."""
    page.section("The reading")
    _add_times(page, data)
    _add_drift(page, data)


def _add_times(page: Page, data: StudyData) -> None:
    results, rows = data.results, time_rows(data)
    seconds = [
        Column(name, ".1f") for name in ("Median per node", "Lower quartile", "Upper quartile", "Median per scan")
    ]
    note = "Without pauses. Uncertain and unassessable nodes count here, since they were read."
    if results.protocol.design is Design.SEQUENTIAL:
        note += " The aided time is what the second look added to the first."
    columns: Columns = ["Reader", "Reading", "Nodes", *seconds[:3], "Scans", seconds[3]]
    page.table("reading-time", "Reading time in seconds.", columns, rows, note, grouped=1)


def _add_drift(page: Page, data: StudyData) -> None:
    target, (rows, thirds) = data.targets[0], drift(data)
    page.table(
        "drift",
        f"Accuracy of the unaided call for {TARGETS[target]}, by reading order.",
        ["Reader", *_THIRDS, Column("Trend, first scan to last", "+.2f"), Column("p", P_VALUE)],
        rows,
        "The trend is a straight line through right and wrong calls. A rise may be learning, and a fall tiredness.",
    )
    page.figure(
        "drift",
        "Accuracy of the unaided call in each third of a reader's own order, with 95% intervals.",
        dot_figure(
            data.readers,
            dict.fromkeys(_THIRDS, UNAIDED_COLOUR),
            {"Accuracy": list(zip(*thirds, strict=True))},
            joined=True,
        ),
    )
