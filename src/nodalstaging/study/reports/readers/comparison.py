"""The multi-reader comparison of treatments: its tables."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

from nodalstaging.core.pages.cells import P_VALUE, Column, Columns
from nodalstaging.core.pages.page import Page
from nodalstaging.core.stats.mrmc import Mrmc

TOO_FEW = "too few ratings"


@dataclass(frozen=True)
class Contrast:
    """One treatment minus another."""

    group: str
    measure: str
    analysis: Mrmc | None
    first: int = 0
    second: int = 1


def comparison_table(
    page: Page, name: str, caption: str, headings: tuple[str, str, str], contrasts: Sequence[Contrast], note: str = ""
) -> None:
    """Add the table of contrasts. `headings` name the groups, the first treatment and the second."""
    rows: list[list[object]] = []
    for contrast in contrasts:
        if (analysis := contrast.analysis) is None:
            rows.append([contrast.group, contrast.measure, 0, 0, None, None, TOO_FEW, None, None, None])
            continue
        gap, test = analysis.difference(contrast.first, contrast.second), analysis.test()
        f = (gap.value / gap.standard_error) ** 2 if gap.standard_error else None
        means = analysis.mean(contrast.first), analysis.mean(contrast.second)
        df = test and ("∞" if math.isinf(test.df) else test.df)
        rows.append(
            [contrast.group, contrast.measure, len(analysis.readers), analysis.cases, *means, gap, f, df, gap.p]
        )
    group, first, second = headings
    columns: Columns = [group, "Measure", "Readers", "Cases"]
    columns += [Column(f"Mean, {first}", ".3f"), Column(f"Mean, {second}", ".3f")]
    columns += [Column("Difference", "+.3f"), "F", Column("df", ".1f"), Column("p", P_VALUE)]
    page.table(name, caption, columns, rows, note, grouped=1)


def per_reader_table(
    page: Page, name: str, caption: str, headings: tuple[str, str, str], contrasts: Sequence[Contrast]
) -> None:
    """Add each reader's own contrasts."""
    rows = []
    for contrast in contrasts:
        if (analysis := contrast.analysis) is not None:
            for place, reader in enumerate(analysis.readers):
                gap = analysis.reader_difference(place, contrast.first, contrast.second)
                values = analysis.of_reader(place, contrast.first), analysis.of_reader(place, contrast.second)
                rows.append([contrast.group, contrast.measure, reader, *values, gap, gap.p])
    values_of = [Column(f"Value, {treatment}", ".3f") for treatment in headings[1:]]
    columns: Columns = [headings[0], "Measure", "Reader", *values_of]
    columns += [Column("Difference", "+.3f"), Column("p", P_VALUE)]
    page.table(name, caption, columns, rows, grouped=2)


def components_table(page: Page, name: str, group: str, contrasts: Sequence[Contrast]) -> None:
    """Add the variance components."""
    rows = []
    for contrast in contrasts:
        if contrast.analysis is not None:
            gap = contrast.analysis.fixed_readers_difference(contrast.first, contrast.second)
            rows.append([contrast.group, contrast.measure, *astuple(contrast.analysis.components()), gap, gap.p])
    parts = [Column(part, ".5f") for part in ("Var(R)", "Var(T×R)", "Cov1", "Cov2", "Cov3", "Var(error)")]
    page.table(
        name,
        "Variance components, for planning a later study, and the difference with readers fixed.",
        [group, "Measure", *parts, Column("Difference, readers fixed", "+.3f"), Column("p", P_VALUE)],
        rows,
        "R is reader and T is treatment. A component's estimate can be negative. "
        "With readers fixed, a result holds for these readers only.",
        grouped=1,
    )
