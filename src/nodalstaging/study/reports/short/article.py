"""The order of the short report."""

from functools import partial

from nodalstaging.core.pages.article import ArticleFigure, Caution, Heading, Paragraph, Part, References
from nodalstaging.study.analysis.contrast import (
    MATCHED_SENSITIVITY,
    MATCHED_SPECIFICITY,
    SCALED_AUC,
    SCORE_AUC,
    SENSITIVITY,
    SPECIFICITY,
)
from nodalstaging.study.analysis.findings import StudyFindings
from nodalstaging.study.plan_text import TARGETS
from nodalstaging.study.protocol import Comparison
from nodalstaging.study.reports.short import results
from nodalstaging.study.reports.short.figures import change_figure, flow_figure, mean_roc_figure
from nodalstaging.study.reports.short.methods import REFERENCES, methods
from nodalstaging.study.reports.short.tables import cohort_table, main_table


def short_report(findings: StudyFindings) -> list[Part]:
    """Give the parts of the short report, with the figures and tables last, as journals ask."""
    endpoint = findings.data.results.protocol.endpoint
    pair = "read pair" if endpoint.comparison is Comparison.AIDED_VS_UNAIDED else "unaided read"
    meaning = "one reader's unaided and aided score" if pair == "read pair" else "one reader's score"
    who = f"{results.who_and_what(findings)} {results.other_populations(findings)}".strip()
    paragraphs = {
        "Scans and readers.": who,
        "Aided reading.": results.aided_reading(findings),
        "The model alone.": results.model_alone(findings),
    }
    figures = [*_roc_figure(findings), *_change_figure(findings)]
    pointers = ["Table 2 gives the main results."]
    pointers += [f"Figure {number} shows {subject}." for number, (subject, _) in enumerate(figures, start=2)]
    return [
        *map(Caution, results.cautions(findings)),
        Heading("Main result"),
        *map(Paragraph, results.main_result(findings)),
        Heading("Methods"),
        *methods(findings),
        Heading("Results"),
        *(Paragraph(text, lead) for lead, text in paragraphs.items() if text),
        Paragraph(" ".join(pointers)),
        Heading("References"),
        References(REFERENCES),
        ArticleFigure(
            "flow",
            f"Flow of scans, nodes and reads, after STARD [4]. Each {pair} is {meaning} of one node.",
            partial(flow_figure, findings.flow, TARGETS[endpoint.target].removeprefix("any "), pair),
        ),
        cohort_table(findings),
        main_table(findings),
        *(figure for _, figure in figures),
    ]


def _roc_figure(findings: StudyFindings) -> list[tuple[str, ArticleFigure]]:
    caption = (
        f"ROC curves for {TARGETS[findings.data.targets[0]]}. Readers' sensitivities are averaged at each "
        "false-positive rate, and the model's curve is of its uncut probability. Markers show the yes/no calls."
    )
    figure = ArticleFigure("mean-roc-curves", caption, partial(mean_roc_figure, findings.curves))
    return [("the ROC curves", figure)] if findings.curves else []


def _change_figure(findings: StudyFindings) -> list[tuple[str, ArticleFigure]]:
    protocol = findings.data.results.protocol
    comparison = protocol.endpoint.comparison
    contrasts = findings.analyses[comparison][protocol.endpoint.target]
    if comparison is Comparison.AIDED_VS_UNAIDED:
        subject, measures = "Aided minus unaided", [SCORE_AUC, SENSITIVITY, SPECIFICITY]
    elif "auc" in findings.primary:
        subject, measures = "The model minus the unaided reader", [SCALED_AUC, MATCHED_SENSITIVITY, MATCHED_SPECIFICITY]
    else:
        subject, measures = "The model minus the unaided reader", [SCALED_AUC, SENSITIVITY, SPECIFICITY]
    panels = {measure: contrast for measure in measures if (contrast := contrasts[measure])}
    margins: dict[str, float | None] = dict.fromkeys(panels)
    margins |= {each.measure: protocol.analysis.margin_of(name) for name, each in findings.primary.items() if each}
    caption = f"{subject}, for each reader and their mean, with 95% intervals."
    caption += " A dashed line is the margin of non-inferiority." if any(margins.values()) else ""
    figure = ArticleFigure("reader-changes", caption, partial(change_figure, panels, margins))
    return [("each reader's difference", figure)] if panels else []
