"""The short report's two tables."""

from collections.abc import Iterator

from nodalstaging.core.pages.article import ArticleTable
from nodalstaging.core.pages.cells import P_VALUE, Column, counted, listed
from nodalstaging.study.analysis.cohort import Characteristic, characteristics
from nodalstaging.study.analysis.comparisons import FIRST_TREATMENT
from nodalstaging.study.analysis.contrast import CALL_AUC, MATCHED_SPECIFICITY, SENSITIVITY, SPECIFICITY
from nodalstaging.study.analysis.findings import StudyFindings
from nodalstaging.study.plan_text import TARGETS
from nodalstaging.study.protocol import Comparison
from nodalstaging.study.reports.multireader import WORDING
from nodalstaging.study.reports.readers.comparison import TOO_FEW

# Of the case list's further columns, so that the table stays within a page.
_MOST_DESCRIBED_ROWS = 20


def cohort_table(findings: StudyFindings) -> ArticleTable:
    """Describe the cohort, as a manuscript's Table 1 does."""
    patients, described, technical = characteristics(findings.data)
    shown, left_out = list[list[str]](), []
    for column in described:
        rows = list(_rows(column))
        if len(shown) + len(rows) + 1 > _MOST_DESCRIBED_ROWS:
            left_out.append(column.name)
        else:
            shown += rows
    flow = findings.flow
    note = "Entries count scans, unless they name patients or nodes. IQR is the interquartile range."
    return ArticleTable(
        "characteristics",
        f"The cohort: {counted(flow.patients, 'patient')}, {counted(flow.scans, 'scan')} and "
        f"{counted(flow.nodes, 'node')}.",
        [Column("Characteristic"), Column("Group"), Column("Number (share) or median (IQR)")],
        [*_rows(*patients), *shown, *_rows(*technical)],
        f"{note} The supplement also gives {listed(left_out)}." if left_out else note,
    )


def _rows(*entries: Characteristic) -> Iterator[list[str]]:
    for entry in entries:
        if entry.quartiles:
            median, lower, upper = (f"{round(value or 0, 2 if (value or 0) < 5 else 1):g}" for value in entry.quartiles)
            yield [entry.name, "Median (IQR)", f"{median} ({lower} to {upper})"]
        yield from (
            [entry.name, group, f"{count:,} ({entry.share(group):.1%})"] for group, count in entry.counts.items()
        )


def main_table(findings: StudyFindings) -> ArticleTable:
    """Give each comparison's means and differences for the primary target."""
    target, rows = findings.data.targets[0], list[list[object]]()
    for comparison, by_target in findings.analyses.items():
        title = WORDING[comparison].title
        for measure, contrast in by_target[target].items():
            if measure in (CALL_AUC, MATCHED_SPECIFICITY):
                continue
            frozen = comparison is Comparison.MODEL_VS_READERS and measure in (SENSITIVITY, SPECIFICITY)
            name = f"{measure} at the frozen threshold" if frozen else measure
            if contrast is None:
                rows.append([title, name, 0, 0, None, None, TOO_FEW, None])
                continue
            name += " (primary)" if any(contrast is each for each in findings.primary.values()) else ""
            sizes = len(contrast.analysis.readers), contrast.analysis.cases
            rows.append([title, name, *sizes, *contrast.means[::-1], contrast.gap, contrast.gap.p])
    compared = " or ".join(FIRST_TREATMENT[comparison] for comparison in findings.analyses).capitalize()
    columns = [Column(name) for name in ("Comparison", "Measure", "Readers", "Nodes")]
    columns += [Column("Unaided", ".3f"), Column(compared, ".3f"), Column("Difference", "+.3f"), Column("p", P_VALUE)]
    note = (
        "Means over readers, each on the nodes that they completed, with Obuchowski-Rockette 95% intervals. The model "
        "is scored on each reader's nodes; its own intervals are in the text."
    )
    return ArticleTable("main-results", f"Accuracy for {TARGETS[target]}.", columns, rows, note)
