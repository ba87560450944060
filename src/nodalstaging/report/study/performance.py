"""The model, short axis and each reader, one at a time, on all nodes."""

import numpy as np

from nodalstaging.report.cells import P_VALUE, Column, Columns
from nodalstaging.report.figures import roc_figure
from nodalstaging.report.page import Page
from nodalstaging.report.readers.figures import confusion_figure
from nodalstaging.report.readers.tables import ONE_CLASS, accuracy_tables, partial_area_table
from nodalstaging.report.study.data import (
    FROZEN,
    MODEL,
    SAME_DATA,
    SHORT_AXIS,
    TARGETS,
    YOUDEN,
    StudyData,
    target_heading,
)
from nodalstaging.stats.accuracy import Accuracy
from nodalstaging.stats.roc import FALSE_POSITIVE_LIMITS, RocCurve, has_both_classes
from nodalstaging.study.protocol import Condition, Target

_THRESHOLDS = (
    "A node is called positive when its probability, or its short axis in millimetres, is above the threshold, "
    f"and when a reader's score reaches it. FPR is the false-positive rate. {SAME_DATA}"
)


def add_performance(page: Page, data: StudyData) -> None:
    page.section("The model and each reader")
    for target in data.targets:
        page.subsection(target_heading(target))
        cases, subject = data.cases(target), f" for {TARGETS[target]}"
        if target is not data.targets[0]:
            add_roc_curves(page, data, target)
        _add_areas(page, data, target)
        accuracy_tables(
            page, target, subject, ["Rater", "Reading", Column("Threshold", ".4g")], _calls(data, target), _THRESHOLDS
        )
        if target is data.targets[0]:
            _add_confusion_figure(page, data, target)
        raters = [(MODEL, "", data.p_ene), (SHORT_AXIS, "", data.short_axis_mm), *data.readings()]
        curves = [((name, reading), cases.curve(scores)) for name, reading, scores in raters]
        partial_area_table(page, target, subject, ["Rater", "Reading"], curves)


def add_roc_curves(page: Page, data: StudyData, target: Target) -> None:
    if has_both_classes(data.truth[target]):
        panels = {f"Readers {condition}": _curves(data, target, scores) for condition, scores in data.scores.items()}
        caption = f"ROC curves for {TARGETS[target]}, with each AUC. A reader's marks are the cuts of the scale."
        page.figure(f"roc-curves-{target}", caption, roc_figure(panels))


def _curves(data: StudyData, target: Target, scores: np.ndarray) -> dict[str, RocCurve]:
    raters = [(MODEL, data.p_ene), (SHORT_AXIS, data.short_axis_mm), *zip(data.readers, scores, strict=True)]
    curves: dict[str, RocCurve] = {}
    for name, given in raters:
        if curve := data.cases(target).curve(given):
            entry = f"{name}: {curve.partial_area(1.0):.2f}"
            # A reader may be called "Model".
            curves[f"{entry} " if entry in curves else entry] = curve
    return curves


def _add_areas(page: Page, data: StudyData, target: Target) -> None:
    cases = data.cases(target)
    by_patient = ["p, by patient"] if data.clustered else []
    untested = [""] * (2 + len(by_patient))
    rows: list[list[object]] = [
        [MODEL, "", "Probability", *cases.counts(data.p_ene), cases.auc(data.p_ene) or ONE_CLASS, *untested]
    ]
    raters = [(SHORT_AXIS, "", "Millimetres", data.short_axis_mm)]
    for reader, reading, scores in data.readings():
        raters += [(reader, reading, "Likert score", scores), (reader, reading, "Yes/no call", data.calls(scores))]
    for name, reading, source, scores in raters:
        counts, gap = cases.counts(scores), cases.auc_difference(data.p_ene, scores)
        tests = [gap, cases.auc_difference(data.p_ene, scores, by_patient=False)] if by_patient else [gap]
        area = cases.auc(scores) or (ONE_CLASS if counts[0] else "no scores")
        rows.append([name, reading, source, *counts, area, gap, *(test and test.p for test in tests)])
    columns: Columns = ["Rater", "Reading", "From", "Nodes", "Positive", "AUC", Column("Model minus this", "+.2f")]
    page.table(
        f"auc-{target}",
        f"AUC for {TARGETS[target]}, and the paired test of the model against each rater.",
        [*columns, *(Column(test, P_VALUE) for test in (*by_patient, "p, DeLong"))],
        rows,
        "Each comparison is on the nodes that the rater scored. Kann et al. give readers' AUCs of the yes/no call, "
        "which has a single cut and so tends to a lower AUC than a score."
        + " DeLong's test takes nodes as independent: prefer the test by patient."
        * data.clustered,
        grouped=2,
    )


def _calls(data: StudyData, target: Target) -> list[tuple[tuple[str, str, float], Accuracy]]:
    cases, results = data.cases(target), data.results
    rows = [((MODEL, FROZEN, results.model.threshold), cases.accuracy(data.model_calls))]
    for name, scores in ((MODEL, data.p_ene), (SHORT_AXIS, data.short_axis_mm)):
        if curve := cases.curve(scores):
            points = {YOUDEN: curve.best_youden()}
            points |= {f"FPR ≤ {limit:.0%}†": curve.at_false_positive_rate(limit) for limit in FALSE_POSITIVE_LIMITS}
            for rule, point in points.items():
                found = cases.accuracy((scores > point.threshold).astype(float))
                rows.append(((name, rule, point.threshold), found))
    cut = results.protocol.scale.positive_from
    return rows + [
        ((name, reading, cut), cases.accuracy(data.calls(scores))) for name, reading, scores in data.readings()
    ]


def _add_confusion_figure(page: Page, data: StudyData, target: Target) -> None:
    cases = data.cases(target)
    raters = [("Model, frozen threshold", data.model_calls), ("Model, best Youden†", cases.youden_calls(data.p_ene))]
    raters += zip(data.readers, data.calls(data.scores[Condition.UNAIDED]), strict=True)
    page.figure(
        f"confusion-{target}",
        f"Confusion matrices for {TARGETS[target]}, readers unaided. Percentages are of each row. {SAME_DATA}",
        confusion_figure([(name, cases.accuracy(calls)) for name, calls in raters if not np.isnan(calls).all()]),
    )
