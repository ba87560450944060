"""The report's section on how the reading went."""

from nodalstaging.core.pages.cells import P_VALUE, Column, Columns
from nodalstaging.core.pages.page import Page
from nodalstaging.study.analysis.data import TARGETS, StudyData
from nodalstaging.study.analysis.reading import drift, finding_rows, time_rows
from nodalstaging.study.protocol import Design
from nodalstaging.study.questions import SURVEY
from nodalstaging.study.reports.readers.figures import dot_figure

_THIRDS = ("First third", "Middle third", "Last third")


def add_reading(page: Page, data: StudyData) -> None:
    """Add the reading times, the drift, and what else readers recorded."""
    page.section("The reading")
    _add_times(page, data)
    _add_drift(page, data)
    _add_findings(page, data)
    if answered := [reader for reader in data.results.readers if reader.survey]:
        rows = [
            [question.text, reader.name, reader.survey.get(key, "not answered")]
            for key, question in SURVEY.items()
            for reader in answered
        ]
        page.table("survey", "The closing survey.", ["Question", "Reader", Column("Answer", "g")], rows, grouped=1)
    _add_comments(page, data)


def _add_times(page: Page, data: StudyData) -> None:
    results, rows = data.results, time_rows(data)
    seconds = [Column(name, ".1f") for name in ("Median a node", "Lower quartile", "Upper quartile", "Median a scan")]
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
        dot_figure(data.readers, _THIRDS, {"Accuracy": list(zip(*thirds, strict=True))}, joined=True),
    )


def _add_findings(page: Page, data: StudyData) -> None:
    target, (rows, reads) = data.targets[0], finding_rows(data)
    if not rows:
        return
    page.table(
        "findings",
        f"What readers marked unaided, in nodes with and without {TARGETS[target]}.",
        [
            "Finding",
            "Positive reads",
            Column("Share of positive", ".0%"),
            "Negative reads",
            Column("Share of negative", ".0%"),
        ],
        rows,
        f"Of {reads[True]:,} reads of positive nodes and {reads[False]:,} of negative ones, by all readers.",
    )


def _add_comments(page: Page, data: StudyData) -> None:
    results = data.results
    nodes = {node.id: node for node in (*results.nodes, *results.uncertain_nodes)}
    comments = [
        (read.reader, nodes[read.node].case, nodes[read.node].name, read.condition.capitalize(), read.comment)
        for read in results.reads
        if read.comment
    ]
    comments += [
        (one.reader, one.case, "Whole scan", one.condition.capitalize(), one.comment)
        for one in results.impressions
        if one.comment
    ]
    if comments:
        page.table(
            "comments",
            "Readers' comments.",
            ["Reader", "Scan", "Node", "Reading", "Comment"],
            sorted(comments, key=lambda row: row[:3]),
            grouped=1,
        )
