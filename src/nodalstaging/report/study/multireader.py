"""All readers together: aided against unaided reading, and the model against readers."""

from dataclasses import dataclass

import numpy as np

from nodalstaging.report.page import Page
from nodalstaging.report.readers import comparison as tables
from nodalstaging.report.readers.figures import before_after_figure
from nodalstaging.report.study.data import TARGETS, StudyData, target_heading
from nodalstaging.stats.mrmc import Mrmc, analyse
from nodalstaging.study.protocol import Comparison, Condition, Measure, Target

MEASURES = {Measure.AUC: "AUC of the score", Measure.SENSITIVITY: "Sensitivity", Measure.SPECIFICITY: "Specificity"}
CALL_AUC = "AUC of the call"


@dataclass(frozen=True)
class Wording:
    title: str
    first: str  # the second treatment is always unaided reading
    first_phrase: str
    second_phrase: str


WORDING = {
    Comparison.AIDED_VS_UNAIDED: Wording("Aided against unaided reading", "aided", "with the model", "without it"),
    Comparison.MODEL_VS_READERS: Wording("The model against readers", "model", "for the model", "for unaided readers"),
}

# For each comparison that the design allows and each target, the analysis of each measure, keyed by its name.
Analyses = dict[Comparison, dict[Target, dict[str, Mrmc | None]]]


def compare(
    data: StudyData, comparison: Comparison, target: Target, readers: np.ndarray | None = None
) -> dict[str, Mrmc | None]:
    unaided, name = data.scores[Condition.UNAIDED], WORDING[comparison].first
    if comparison is Comparison.MODEL_VS_READERS:
        first_scores, first_calls = data.p_ene, data.model_calls
    else:
        first_scores, first_calls = data.scores[Condition.AIDED], data.calls(data.scores[Condition.AIDED])
    scores = data.ratings(target, {name: first_scores, "unaided": unaided}, readers)
    calls = data.ratings(target, {name: first_calls, "unaided": data.calls(unaided)}, readers)
    return {
        MEASURES[Measure.AUC]: analyse(scores),
        CALL_AUC: analyse(calls),
        MEASURES[Measure.SENSITIVITY]: analyse(calls, "sensitivity"),
        MEASURES[Measure.SPECIFICITY]: analyse(calls, "specificity"),
    }


def compare_all(data: StudyData) -> Analyses:
    comparisons = list(Comparison) if data.aided else [Comparison.MODEL_VS_READERS]
    return {one: {target: compare(data, one, target) for target in data.targets} for one in comparisons}


def primary(data: StudyData, analyses: Analyses) -> Mrmc | None:
    endpoint = data.results.protocol.endpoint
    return analyses[endpoint.comparison][endpoint.target][MEASURES[endpoint.measure]]


def add_before_after(page: Page, data: StudyData, analyses: Analyses, target: Target) -> None:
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
    page.section("Multi-reader analysis")
    for comparison, by_target in analyses.items():
        wording = WORDING[comparison]
        headings = ("Target", wording.first, "unaided")
        contrasts = [
            tables.Contrast(target_heading(target), measure, analysis)
            for target, by_measure in by_target.items()
            for measure, analysis in by_measure.items()
        ]
        note = f"Each difference is {wording.first} minus unaided. A case is a node."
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
        ("Target", WORDING[comparison].first, "unaided"),
        [tables.Contrast(target_heading(target), measure, analysis) for measure, analysis in everyone.items()],
    )
