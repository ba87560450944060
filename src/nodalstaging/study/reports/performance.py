"""The report's section on the model and each reader."""

from nodalstaging.core.pages.cells import P_VALUE, Column, Columns
from nodalstaging.core.pages.figures import roc_figure
from nodalstaging.core.pages.page import Page
from nodalstaging.core.stats.roc import has_both_classes
from nodalstaging.study.analysis.data import SAME_DATA, StudyData, target_heading, unknown_extent_note
from nodalstaging.study.analysis.raters import (
    auc_rows,
    call_accuracies,
    confusion_matrices,
    partial_area_curves,
    roc_curves,
)
from nodalstaging.study.plan_text import TARGETS
from nodalstaging.study.protocol import Target
from nodalstaging.study.reports.colours import COLOUR_OF, MODEL_COLOUR, SHORT_AXIS_COLOUR
from nodalstaging.study.reports.readers.figures import confusion_figure
from nodalstaging.study.reports.readers.tables import accuracy_tables, partial_area_table

_THRESHOLDS = (
    "A threshold is a probability for the model, millimetres for short axis, and the lowest positive score for a "
    f"reader. FPR is the false-positive rate. {SAME_DATA}"
)


def add_performance(page: Page, data: StudyData) -> None:
    """Add the performance of each rater."""
    page.section("The model and each reader")
    for target in data.targets:
        page.subsection(target_heading(target))
        if note := unknown_extent_note(data, target):
            page.paragraph(note)
        subject = f" for {TARGETS[target]}"
        _add_roc_curves(page, data, target)
        _add_areas(page, data, target)
        accuracy_tables(
            page,
            target,
            subject,
            ["Rater", "Reading", Column("Threshold", ".4g")],
            call_accuracies(data, target),
            _THRESHOLDS,
        )
        if target is data.targets[0]:
            _add_confusion_figure(page, data, target)
        partial_area_table(page, target, subject, ["Rater", "Reading"], partial_area_curves(data, target))


def _add_roc_curves(page: Page, data: StudyData, target: Target) -> None:
    if has_both_classes(data.truth[target]):
        panels = {f"Readers {condition}": roc_curves(data, target, scores) for condition, scores in data.scores.items()}
        caption = f"ROC curves for {TARGETS[target]}, with each AUC. A reader's marks are the cuts of the scale."
        colours = {
            title: [MODEL_COLOUR, SHORT_AXIS_COLOUR, *[COLOUR_OF[condition.capitalize()]] * len(data.readers)]
            for title, condition in zip(panels, data.scores, strict=True)
        }
        page.figure(f"roc-curves-{target}", caption, roc_figure(panels, colours))


def _add_areas(page: Page, data: StudyData, target: Target) -> None:
    by_patient = ["p, by patient"] if data.clustered else []
    columns: Columns = ["Rater", "Reading", "From", "Nodes", "Positive", "AUC", Column("Model minus this", "+.2f")]
    page.table(
        f"auc-{target}",
        f"AUC for {TARGETS[target]}, and the paired test of the model against each rater.",
        [*columns, *(Column(test, P_VALUE) for test in (*by_patient, "p, DeLong"))],
        auc_rows(data, target),
        "Fewer cuts give a lower AUC for the same skill, so each comparison with a reader first cuts the model into "
        "that reader's scale or call, on that reader's nodes. It is therefore not the gap between two rows."
        + (" DeLong's test takes nodes as independent: prefer the test by patient." if data.clustered else ""),
        grouped=2,
    )


def _add_confusion_figure(page: Page, data: StudyData, target: Target) -> None:
    page.figure(
        f"confusion-{target}",
        f"Confusion matrices for {TARGETS[target]}, readers unaided. Percentages are of each row. {SAME_DATA}",
        confusion_figure(confusion_matrices(data, target)),
    )
