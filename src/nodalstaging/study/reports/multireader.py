"""The report's section on all readers together."""

from dataclasses import dataclass

import numpy as np

from nodalstaging.core.pages.page import Page
from nodalstaging.study.analysis.comparisons import FIRST_TREATMENT, MEASURES, Analyses, compare
from nodalstaging.study.analysis.data import TARGETS, StudyData, target_heading
from nodalstaging.study.protocol import Comparison, Condition, Target
from nodalstaging.study.reports.readers import comparison as tables
from nodalstaging.study.reports.readers.figures import before_after_figure


@dataclass(frozen=True)
class Wording:
    title: str
    first_phrase: str
    second_phrase: str


WORDING = {
    Comparison.AIDED_VS_UNAIDED: Wording("Aided against unaided reading", "with the model", "without it"),
    Comparison.MODEL_VS_READERS: Wording("The model against readers", "for the model", "for unaided readers"),
}


def add_before_after(page: Page, data: StudyData, analyses: Analyses, target: Target) -> None:
    """Add the figure of each reader with and without the model."""
    comparison = Comparison.AIDED_VS_UNAIDED if data.aided else Comparison.MODEL_VS_READERS
    shown = {name: analyses[comparison][target][name] for name in MEASURES.values()}
    readers = [reader for reader, pooled in zip(data.readers, data.pooled, strict=True) if pooled]
    series = {1: "Unaided", 0: "Aided" if data.aided else "Model, on the same nodes"}
    subject = "before and after assistance" if data.aided else "beside the model at its frozen threshold"
    page.figure(
        f"before-after-{target}",
        f"Each reader {subject}, for {TARGETS[target]}, with 95% intervals.",
        before_after_figure(readers, shown, series),
    )


def add_multireader(page: Page, data: StudyData, analyses: Analyses) -> None:
    """Add the analyses of all readers together."""
    page.section("Multi-reader analysis")
    for comparison, by_target in analyses.items():
        wording = WORDING[comparison]
        headings = ("Target", FIRST_TREATMENT[comparison], "unaided")
        contrasts = [
            tables.Contrast(target_heading(target), measure, analysis)
            for target, by_measure in by_target.items()
            for measure, analysis in by_measure.items()
        ]
        note = f"Each difference is {FIRST_TREATMENT[comparison]} minus unaided. A case is a node."
        if comparison is Comparison.MODEL_VS_READERS:
            note += " The model's calls are at its frozen threshold, and it is scored on each reader's own nodes."
        page.subsection(wording.title)
        tables.comparison_table(
            page, comparison, f"{wording.title}, readers and cases random.", headings, contrasts, note
        )
        if comparison is Comparison.AIDED_VS_UNAIDED:
            caption = "Each reader with and without the model, on the nodes they scored both ways."
            tables.per_reader_table(page, "aided-by-reader", caption, headings, contrasts)
            add_before_after(page, data, analyses, data.targets[1])
        if comparison is data.results.protocol.endpoint.comparison:
            tables.components_table(page, "variance-components", "Target", contrasts)
            _add_unfinished(page, data, comparison)


def _add_unfinished(page: Page, data: StudyData, comparison: Comparison) -> None:
    if np.isnan(data.scores[Condition.UNAIDED][~data.pooled]).all():
        return
    target = data.targets[0]
    everyone = compare(data, comparison, target, np.ones(len(data.readers), dtype=bool))
    tables.comparison_table(
        page,
        "with-unfinished-readers",
        "The same comparison with the unfinished readers too, on the nodes that they have scored.",
        ("Target", FIRST_TREATMENT[comparison], "unaided"),
        [tables.Contrast(target_heading(target), measure, analysis) for measure, analysis in everyone.items()],
    )
