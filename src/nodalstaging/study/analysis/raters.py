"""The model, short axis and each reader, one at a time, on all nodes."""

from collections.abc import Iterable, Sequence

import numpy as np

from nodalstaging.core.stats.accuracy import Accuracy
from nodalstaging.core.stats.calibration import Reliability, reliability
from nodalstaging.core.stats.equal_terms import on_scale_of
from nodalstaging.core.stats.reference_standard import ReferenceStandard
from nodalstaging.core.stats.roc import FALSE_POSITIVE_LIMITS, RocCurve
from nodalstaging.study.analysis.data import FROZEN, MODEL, SHORT_AXIS, YOUDEN, StudyData, target_heading
from nodalstaging.study.protocol import Condition, Target

PARTIAL_LIMITS = (0.5, 0.4, 0.3, 0.2, 0.1)
ONE_CLASS = "one class only"


def roc_curves(data: StudyData, target: Target, scores: np.ndarray) -> dict[str, RocCurve]:
    """Give each rater's ROC curve, keyed by its legend entry."""
    raters = [(MODEL, data.p_ene), (SHORT_AXIS, data.short_axis_mm), *zip(data.readers, scores, strict=True)]
    return legend_curves(data.cases(target), raters)


def legend_curves(cases: ReferenceStandard, raters: Iterable[tuple[str, np.ndarray]]) -> dict[str, RocCurve]:
    """Key each rater's ROC curve by their name and AUC."""
    curves: dict[str, RocCurve] = {}
    for name, given in raters:
        if curve := cases.curve(given):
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
    """Give each rater's AUC, and the model's paired test against it, on a reader's own scale."""
    cases = data.cases(target)
    untested = [""] * (3 if data.clustered else 2)
    rows: list[list[object]] = [
        [MODEL, "", "Probability", *cases.counts(data.p_ene), cases.auc(data.p_ene) or ONE_CLASS, *untested]
    ]
    raters = [(SHORT_AXIS, "", "Millimetres", data.short_axis_mm)]
    for reader, reading, scores in data.readings():
        raters += [(reader, reading, data.score_name, scores), (reader, reading, "Yes/no call", data.calls(scores))]
    for name, reading, source, scores in raters:
        model = on_scale_of(data.p_ene, scores) if reading else data.p_ene
        counts, gap = cases.counts(scores), cases.auc_difference(model, scores)
        tests = [gap, cases.auc_difference(model, scores, by_patient=False)] if data.clustered else [gap]
        area = cases.auc(scores) or (ONE_CLASS if counts[0] else "no scores")
        rows.append([name, reading, source, *counts, area, gap, *(test and test.p for test in tests)])
    return rows


def partial_area_curves(data: StudyData, target: Target) -> list[tuple[tuple[str, str], RocCurve | None]]:
    """Give the ROC curve of the model, of short axis and of each reading."""
    raters = [(MODEL, "", data.p_ene), (SHORT_AXIS, "", data.short_axis_mm), *data.readings()]
    return [((name, reading), data.cases(target).curve(scores)) for name, reading, scores in raters]


def partial_area_rows(curves: Iterable[tuple[Sequence[object], RocCurve | None]]) -> list[list[object]]:
    """Follow each rater's labels with their partial AUC up to each limit."""
    return [[*start, *(curve and curve.partial_area(limit) for limit in PARTIAL_LIMITS)] for start, curve in curves]


def confusion_cells(found: Accuracy) -> list[list[tuple[int, float | None]]]:
    """Give a confusion matrix, negatives first, with each count's share of its row."""
    rows = ((found.true_negatives, found.false_positives), (found.false_negatives, found.true_positives))
    return [[(count, count / sum(row) if sum(row) else None) for count in row] for row in rows]


def confusion_matrices(data: StudyData, target: Target) -> list[tuple[str, Accuracy]]:
    """Give the accuracy of the model's calls and of each unaided reader's."""
    cases = data.cases(target)
    raters = [("Model, frozen threshold", data.model_calls), ("Model, best Youden†", cases.youden_calls(data.p_ene))]
    raters += zip(data.readers, data.calls(data.scores[Condition.UNAIDED]), strict=True)
    return [(name, cases.accuracy(calls)) for name, calls in raters if not np.isnan(calls).all()]


def model_reliability(data: StudyData) -> dict[str, dict[str, Reliability]]:
    """Measure the model's calibration, by target and then by output. The last output is the one that was frozen."""
    raw = np.array([node.prediction.p_ene_raw for node in data.results.nodes], dtype=float)
    if np.isnan(raw).any():
        outputs = {"As supplied": data.p_ene}
    elif data.results.model.calibrated:
        outputs = {"Raw output": raw, "Calibrated": data.p_ene}
    else:
        outputs = {"Raw output": data.p_ene}
    return {
        target_heading(target): {name: reliability(data.truth[target], p) for name, p in outputs.items()}
        for target in data.targets
    }
