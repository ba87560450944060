"""The model, short axis and each reader, one at a time, on all nodes."""

import numpy as np

from nodalstaging.core.stats.accuracy import Accuracy
from nodalstaging.core.stats.calibration import Reliability, reliability
from nodalstaging.core.stats.roc import FALSE_POSITIVE_LIMITS, RocCurve
from nodalstaging.study.analysis.data import FROZEN, MODEL, SHORT_AXIS, YOUDEN, StudyData, target_heading
from nodalstaging.study.protocol import Condition, Target

PARTIAL_LIMITS = (0.5, 0.4, 0.3, 0.2, 0.1)
ONE_CLASS = "one class only"


def roc_curves(data: StudyData, target: Target, scores: np.ndarray) -> dict[str, RocCurve]:
    """Give each rater's ROC curve, keyed by its legend entry."""
    raters = [(MODEL, data.p_ene), (SHORT_AXIS, data.short_axis_mm), *zip(data.readers, scores, strict=True)]
    curves: dict[str, RocCurve] = {}
    for name, given in raters:
        if curve := data.cases(target).curve(given):
            entry = f"{name}: {curve.partial_area(1.0):.2f}"
            # A reader may be called "Model".
            curves[f"{entry} " if entry in curves else entry] = curve
    return curves


def call_accuracies(data: StudyData, target: Target) -> list[tuple[tuple[str, str, float], Accuracy]]:
    """Give the accuracy of each rater's calls, at each threshold."""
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


def auc_rows(data: StudyData, target: Target) -> list[list[object]]:
    """Give each rater's AUC, and the model's paired test against it."""
    cases = data.cases(target)
    untested = [""] * (3 if data.clustered else 2)
    rows: list[list[object]] = [
        [MODEL, "", "Probability", *cases.counts(data.p_ene), cases.auc(data.p_ene) or ONE_CLASS, *untested]
    ]
    raters = [(SHORT_AXIS, "", "Millimetres", data.short_axis_mm)]
    for reader, reading, scores in data.readings():
        raters += [(reader, reading, "Likert score", scores), (reader, reading, "Yes/no call", data.calls(scores))]
    for name, reading, source, scores in raters:
        counts, gap = cases.counts(scores), cases.auc_difference(data.p_ene, scores)
        tests = [gap, cases.auc_difference(data.p_ene, scores, by_patient=False)] if data.clustered else [gap]
        area = cases.auc(scores) or (ONE_CLASS if counts[0] else "no scores")
        rows.append([name, reading, source, *counts, area, gap, *(test and test.p for test in tests)])
    return rows


def partial_area_curves(data: StudyData, target: Target) -> list[tuple[tuple[str, str], RocCurve | None]]:
    """Give the ROC curve of the model, of short axis and of each reading."""
    raters = [(MODEL, "", data.p_ene), (SHORT_AXIS, "", data.short_axis_mm), *data.readings()]
    return [((name, reading), data.cases(target).curve(scores)) for name, reading, scores in raters]


def confusion_matrices(data: StudyData, target: Target) -> list[tuple[str, Accuracy]]:
    """Give the accuracy of the model's calls and of each unaided reader's."""
    cases = data.cases(target)
    raters = [("Model, frozen threshold", data.model_calls), ("Model, best Youden†", cases.youden_calls(data.p_ene))]
    raters += zip(data.readers, data.calls(data.scores[Condition.UNAIDED]), strict=True)
    return [(name, cases.accuracy(calls)) for name, calls in raters if not np.isnan(calls).all()]


def model_reliability(data: StudyData) -> dict[str, dict[str, Reliability]]:
    """Measure the model's calibration, by target and then by output. The last output is the one that was frozen."""
    outputs = {"Raw output": np.array([node.prediction.p_ene_raw for node in data.results.nodes])}
    if data.results.model.calibrated:
        outputs["Calibrated"] = data.p_ene
    return {
        target_heading(target): {name: reliability(data.truth[target], p) for name, p in outputs.items()}
        for target in data.targets
    }
