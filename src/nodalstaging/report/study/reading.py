"""How the reading went: its time, its drift, and what else readers recorded."""

from collections import Counter, defaultdict

import numpy as np

from nodalstaging.report.cells import P_VALUE, Column, Columns
from nodalstaging.report.page import Page
from nodalstaging.report.readers.figures import dot_figure
from nodalstaging.report.readers.sentences import OVERALL
from nodalstaging.report.study.data import TARGETS, StudyData
from nodalstaging.stats.accuracy import proportion
from nodalstaging.stats.mrmc import mean_of_readers
from nodalstaging.stats.trends import jackknifed_slope
from nodalstaging.study.protocol import Condition, Design, Extra
from nodalstaging.study.questions import GRADES, SIGNS, SURVEY

_THIRDS = ("First third", "Middle third", "Last third")
_ANY_SLOPE = (-np.inf, np.inf)


def add_reading(page: Page, data: StudyData) -> None:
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


def quartiles(values: list[float] | np.ndarray) -> list[float | None]:
    """The median, then the lower and upper quartile."""
    return np.percentile(values, [50, 25, 75]).tolist() if len(values) else [None] * 3


def _add_times(page: Page, data: StudyData) -> None:
    results = data.results
    of_nodes, of_scans = defaultdict(list), defaultdict(list)
    for read in results.reads:
        if read.condition is Condition.UNAIDED or read.assistance_shown:
            of_nodes[read.reader, read.condition].append(read.seconds)
    for impression in results.impressions:
        of_scans[impression.reader, impression.condition].append(impression.scan_seconds)
    rows = []
    for reader in data.readers:
        for condition in data.scores:
            nodes, scans = of_nodes[reader, condition], of_scans[reader, condition]
            rows.append(
                [reader, condition.capitalize(), len(nodes), *quartiles(nodes), len(scans), quartiles(scans)[0]]
            )
    seconds = [Column(name, ".1f") for name in ("Median a node", "Lower quartile", "Upper quartile", "Median a scan")]
    note = "Without pauses. Uncertain and unassessable nodes count here, since they were read."
    if results.protocol.design is Design.SEQUENTIAL:
        note += " The aided time is what the second look added to the first."
    columns: Columns = ["Reader", "Reading", "Nodes", *seconds[:3], "Scans", seconds[3]]
    page.table("reading-time", "Reading time in seconds.", columns, rows, note, grouped=1)


def _add_drift(page: Page, data: StudyData) -> None:
    target, calls = data.targets[0], data.calls(data.scores[Condition.UNAIDED])
    rows, thirds, pooled = [], [], []
    for reader, given, order, counts in zip(data.readers, calls, data.unaided_order, data.pooled, strict=True):
        rated = ~np.isnan(given)
        right = given == data.truth[target]
        turns, turn = np.unique(order[rated], return_inverse=True)
        along, third = np.full(len(given), np.nan), np.full(len(given), -1)
        along[rated], third[rated] = turn / max(len(turns) - 1, 1), 3 * turn // max(len(turns), 1)
        thirds.append([proportion(right[third == part], data.patients[third == part]) for part in range(3)])
        slope = jackknifed_slope(along, right, data.patients)
        trend = slope.estimate(_ANY_SLOPE) if slope else None
        rows.append([reader, *thirds[-1], trend, trend and trend.p])
        pooled += [slope] if slope and counts else []
    if len(pooled) > 1:
        mean = mean_of_readers(pooled, _ANY_SLOPE)
        rows.append([OVERALL, "", "", "", mean, mean.p])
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
    extras, target = data.results.protocol.extras, data.targets[0]
    grades = [f"Grade {grade}: {name}" for grade, name in enumerate(GRADES)]
    findings = [sign.title for sign in SIGNS.values()] * (Extra.SIGNS in extras) + grades * (Extra.GRADE in extras)
    if not findings:
        return
    truth = {node.id: node.is_positive(target) for node in data.results.nodes}
    reads: Counter[bool] = Counter()
    seen: Counter[tuple[str, bool]] = Counter()
    for read in data.results.reads:
        if read.condition is Condition.UNAIDED and read.node in truth and read.score is not None:
            reads[truth[read.node]] += 1
            marked = [SIGNS[sign].title for sign in read.signs] + ([] if read.grade is None else [grades[read.grade]])
            seen.update((finding, truth[read.node]) for finding in marked)

    def cells(finding: str, positive: bool) -> tuple[int, float | None]:
        return seen[finding, positive], seen[finding, positive] / reads[positive] if reads[positive] else None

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
        [[finding, *cells(finding, True), *cells(finding, False)] for finding in findings],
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
