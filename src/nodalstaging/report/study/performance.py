"""The model, short axis and each reader, one at a time, on all nodes."""

import numpy as np

from nodalstaging.report.cells import P_VALUE, Column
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
from nodalstaging.stats.roc import FALSE_POSITIVE_LIMITS
from nodalstaging.study.protocol import Condition, Target


def add_performance(page: Page, data: StudyData) -> None:
    page.section("The model and each reader")
    for target in data.targets:
        page.subsection(target_heading(target))
        cases, subject = data.cases(target), f" for {TARGETS[target]}"
        _add_areas(page, data, target)
        accuracy_tables(page, target, subject, ["Rater", "Reading", "Positive"], _calls(data, target), SAME_DATA)
        if target is data.targets[0]:
            _add_confusion_figure(page, data, target)
        raters = [(MODEL, "", data.p_ene), (SHORT_AXIS, "", data.short_axis_mm), *data.readings()]
        curves = [((name, reading), cases.curve(scores)) for name, reading, scores in raters]
        partial_area_table(page, target, subject, ["Rater", "Reading"], curves)


def _add_areas(page: Page, data: StudyData, target: Target) -> None:
    cases = data.cases(target)
    by_patient = ["p, by patient"] if data.clustered else []
    rows: list[list[object]] = [
        [MODEL, "", "Probability", *cases.counts(data.p_ene), cases.auc(data.p_ene) or ONE_CLASS, "", ""]
        + [""] * len(by_patient)
    ]
    raters = [(SHORT_AXIS, "", "Millimetres", data.short_axis_mm)]
    for reader, reading, scores in data.readings():
        raters += [(reader, reading, "Likert score", scores), (reader, reading, "Yes/no call", data.calls(scores))]
    for name, reading, source, scores in raters:
        counts, gap = cases.counts(scores), cases.auc_difference(data.p_ene, scores)
        tests = [gap, cases.auc_difference(data.p_ene, scores, by_patient=False)] if by_patient else [gap]
        area = cases.auc(scores) or (ONE_CLASS if counts[0] else "no scores")
        rows.append([name, reading, source, *counts, area, gap, *(test and test.p for test in tests)])
    columns = ["Rater", "Reading", "From", "Nodes", "Positive", "AUC", Column("Model minus this", "+.2f")]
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


def _calls(data: StudyData, target: Target) -> list[tuple[tuple[str, str, str], Accuracy]]:
    cases, results = data.cases(target), data.results
    rows = [((MODEL, FROZEN, f"> {results.model.threshold:.4g}"), cases.accuracy(data.model_calls))]
    for name, scores, unit in ((MODEL, data.p_ene, ""), (SHORT_AXIS, data.short_axis_mm, " mm")):
        if curve := cases.curve(scores):
            points = {YOUDEN: curve.best_youden()}
            points |= {f"FPR ≤ {limit:.0%} †": curve.at_false_positive_rate(limit) for limit in FALSE_POSITIVE_LIMITS}
            for rule, point in points.items():
                found = cases.accuracy((scores > point.threshold).astype(float))
                rows.append(((name, rule, f"> {point.threshold:.4g}{unit}"), found))
    cut = f"≥ {results.protocol.scale.positive_from}"
    return rows + [
        ((name, reading, cut), cases.accuracy(data.calls(scores))) for name, reading, scores in data.readings()
    ]


def _add_confusion_figure(page: Page, data: StudyData, target: Target) -> None:
    cases = data.cases(target)
    raters = [("Model, frozen threshold", data.model_calls), ("Model, best Youden †", cases.youden_calls(data.p_ene))]
    raters += zip(data.readers, data.calls(data.scores[Condition.UNAIDED]), strict=True)
    page.figure(
        f"confusion-{target}",
        f"Confusion matrices for {TARGETS[target]}, readers unaided. Percentages are of each row. {SAME_DATA}",
        confusion_figure([(name, cases.accuracy(calls)) for name, calls in raters if not np.isnan(calls).all()]),
    )
