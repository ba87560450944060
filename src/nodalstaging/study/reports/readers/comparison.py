"""The multi-reader comparison of treatments: its tables. Each takes its contrasts keyed by a group of rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple

from nodalstaging.core.pages.cells import P_VALUE, Column, Columns
from nodalstaging.core.pages.page import Page
from nodalstaging.study.analysis.contrast import Contrast, Contrasts

TOO_FEW = "too few ratings"
Groups = Mapping[str, Contrasts]


def comparison_table(
    page: Page,
    name: str,
    caption: str,
    headings: tuple[str, str, str],
    groups: Groups,
    readers: Sequence[str],
    note: str = "",
) -> None:
    """Add the table of contrasts. `headings` name the groups, the first treatment and the second."""
    rows: list[list[object]] = []
    absent = []
    for group, contrasts in groups.items():
        for measure, contrast in contrasts.items():
            if contrast is None:
                rows.append([group, measure, 0, 0, None, None, TOO_FEW, None, None, None])
                absent.append("all")
                continue
            analysis, gap, test = contrast.analysis, contrast.gap, contrast.analysis.test()
            df = test and ("∞" if math.isinf(test.df) else test.df)
            sizes = len(analysis.readers), analysis.cases
            rows.append([group, measure, *sizes, *contrast.means, gap, contrast.f, df, gap.p])
            absent.append(", ".join(reader for reader in readers if reader not in analysis.readers))
    group, first, second = headings
    columns: Columns = [group, "Measure", "Readers", "Cases"]
    columns += [Column(f"Mean, {first}", ".3f"), Column(f"Mean, {second}", ".3f")]
    columns += [Column("Difference", "+.3f"), "F", Column("df", ".1f"), Column("p", P_VALUE)]
    if any(absent):
        columns.append("Without")
        rows = [[*row, names] for row, names in zip(rows, absent, strict=True)]
    page.table(name, caption, columns, rows, f"{note} The readers are {', '.join(readers)}.".strip(), grouped=1)


def per_reader_table(page: Page, name: str, caption: str, headings: tuple[str, str, str], groups: Groups) -> None:
    """Add each reader's own contrasts."""
    rows = []
    for group, measure, contrast in _estimated(groups):
        analysis, cases = contrast.analysis, contrast.analysis.cases_by_reader
        for place, (reader, gap) in enumerate(contrast.reader_gaps.items()):
            values = analysis.of_reader(place, contrast.first), analysis.of_reader(place, contrast.second)
            rows.append([group, measure, reader, cases[reader], *values, gap, gap.p])
    values_of = [Column(f"Value, {treatment}", ".3f") for treatment in headings[1:]]
    columns: Columns = [headings[0], "Measure", "Reader", "Cases", *values_of]
    columns += [Column("Difference", "+.3f"), Column("p", P_VALUE)]
    page.table(name, caption, columns, rows, grouped=2)


def components_table(page: Page, name: str, heading: str, groups: Groups) -> None:
    """Add the variance components."""
    rows = []
    for group, measure, contrast in _estimated(groups):
        gap = contrast.analysis.fixed_readers_difference(contrast.first, contrast.second)
        rows.append([group, measure, *astuple(contrast.analysis.components()), gap, gap.p])
    parts = [Column(part, ".5f") for part in ("Var(R)", "Var(T×R)", "Cov1", "Cov2", "Cov3", "Var(error)")]
    page.table(
        name,
        "Variance components, for planning a later study, and the difference with readers fixed.",
        [heading, "Measure", *parts, Column("Difference, readers fixed", "+.3f"), Column("p", P_VALUE)],
        rows,
        "R is reader and T is treatment. A component's estimate can be negative. "
        "With readers fixed, a result holds for these readers only.",
        grouped=1,
    )


def _estimated(groups: Groups) -> list[tuple[str, str, Contrast]]:
    return [(group, measure, each) for group, of in groups.items() for measure, each in of.items() if each]
