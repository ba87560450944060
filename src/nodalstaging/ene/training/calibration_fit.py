"""Fits a temperature and operating points to labelled ENE logits, and puts them on a model's card."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from nodalstaging.core.cases.pathology import Pathology
from nodalstaging.core.errors import InputError
from nodalstaging.core.stats import roc
from nodalstaging.core.stats.calibration import Reliability, reliability
from nodalstaging.ene.dualnet.card import Calibration, ModelCard, OperatingPoint
from nodalstaging.ene.training.labelled import NodeLabel, sample_counts
from nodalstaging.ene.training.splitting import FOLDS, patient_folds

LEAST_PATIENTS_A_CLASS = FOLDS  # so that each fold of the cross-validation can hold both classes
FITTED_POINTS = ("youden", "fpr10", "fpr20", "fpr30")
_PREVIOUS = "previous"


@dataclass(frozen=True, eq=False)
class CalibrationFit:
    calibration: Calibration
    truths: Sequence[NodeLabel]
    logits: NDArray
    cross_validated: NDArray  # each node's probability from a fit without its patient

    @property
    def is_ene(self) -> NDArray:
        return has_ene(self.truths)

    @property
    def before(self) -> Reliability:
        return reliability(self.is_ene, expit(self.logits))

    @property
    def after(self) -> Reliability:
        return reliability(self.is_ene, self.cross_validated)


def has_ene(truths: Sequence[NodeLabel]) -> NDArray:
    """Mark the nodes with ENE."""
    return np.array([truth.pathology is Pathology.ENE for truth in truths], bool)


def fit_calibration(
    logits: NDArray, truths: Sequence[NodeLabel], sample_name: str, platt: bool = False
) -> CalibrationFit:
    """Fit the scaling, and cross-validate it by patient."""
    is_ene = has_ene(truths)
    _refuse_small_sample(truths)
    lowest_ene, highest_other = logits[is_ene].min(), logits[~is_ene].max()
    if highest_other <= lowest_ene if platt else highest_other <= 0 <= lowest_ene:
        raise InputError(
            "The model separates this sample without one error, so no temperature fits it best: "
            "the sample is too small. Add more nodes, the difficult ones included."
        )
    slope, intercept = _logistic_fit(logits, is_ene, platt)
    if slope <= 0:
        raise InputError(
            "No temperature fits: the model's output does not rise with ENE in this sample. "
            "Check the labels and the contours" + ("." if platt else ", or try Platt scaling.")
        )
    folds, cross_validated = patient_folds(truths, seed=0), np.empty(len(logits))
    for held_out in (folds == fold for fold in np.unique(folds)):
        fold_slope, fold_intercept = _logistic_fit(logits[~held_out], is_ene[~held_out], platt)
        cross_validated[held_out] = expit(fold_slope * logits[held_out] + fold_intercept)
    counts = sample_counts(truths)
    source = f"fitted on {counts['nodes']} nodes of {sample_name}, {counts[Pathology.ENE]} with ENE"
    calibration = Calibration(1 / slope, source, "platt" if platt else "temperature", intercept)
    return CalibrationFit(calibration, truths, logits, cross_validated)


def fit_operating_points(logits: NDArray, truths: Sequence[NodeLabel], sample_name: str) -> tuple[OperatingPoint, ...]:
    """Find the thresholds of FITTED_POINTS."""
    curve = roc.roc_curve(has_ene(truths), expit(logits))
    points = [("best Youden index", curve.best_youden())] + [
        (f"false-positive rate of at most {limit:.0%}", curve.at_false_positive_rate(limit))
        for limit in sorted(roc.FALSE_POSITIVE_LIMITS)
    ]
    return tuple(
        OperatingPoint(key, f"{aim} on {sample_name}", point.threshold)
        for key, (aim, point) in zip(FITTED_POINTS, points, strict=True)
    )


def with_operating_points(card: ModelCard, points: tuple[OperatingPoint, ...]) -> ModelCard:
    """Add points to a card. The one in use stays so, under another key if need be, so that no call changes."""
    in_use = card.chosen_point
    if in_use.key in FITTED_POINTS and in_use not in points:
        in_use = replace(in_use, key=_PREVIOUS)
    by_key = {point.key: point for point in (*card.operating_points, *points, in_use)}
    return replace(card, operating_points=tuple(by_key.values()), operating_point=in_use.key)


def with_calibration(card: ModelCard, fit: CalibrationFit) -> ModelCard:
    """Put a fit, and its sample, on a card."""
    sample = sample_counts(fit.truths) | {"ece_before": fit.before.ece, "ece_after_cross_validated": fit.after.ece}
    return replace(card, calibration=fit.calibration, record=card.record | {"calibration": sample})


def _refuse_small_sample(truths: Sequence[NodeLabel]) -> None:
    with_ene, without = (
        len({each.patient for each in truths if (each.pathology is Pathology.ENE) == kind}) for kind in (True, False)
    )
    if not (with_ene and without):
        kind = "ENE" if with_ene else "no ENE"
        raise InputError(f"The sample has one class: every node has {kind}. Add nodes of the other kind.")
    if min(with_ene, without) < LEAST_PATIENTS_A_CLASS:
        raise InputError(
            f"The sample is too small to fit: it has nodes with ENE from {with_ene} patients and nodes without from "
            f"{without}. Give at least {LEAST_PATIENTS_A_CLASS} patients for each, and many more for a fit to rely on."
        )


def _logistic_fit(logits: NDArray, is_ene: NDArray, with_intercept: bool) -> tuple[float, float]:
    """The slope and intercept of least negative log likelihood."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    with warnings.catch_warnings(action="ignore"):  # one fold can be separable though the whole sample is not
        fit = LogisticRegression(C=np.inf, fit_intercept=with_intercept, tol=1e-10).fit(logits[:, None], is_ene)
    return float(fit.coef_[0, 0]), float(fit.intercept_[0])


def operating_point_rows(card: ModelCard, is_ene: NDArray, logits: NDArray) -> list[list[object]]:
    """Give each operating point with its threshold, sensitivity and specificity on these nodes."""
    rows = []
    for point in card.operating_points:
        calls = expit(logits) > point.raw_threshold
        in_use, threshold = point == card.chosen_point, card.at_operating_point(point.key).threshold
        rows.append([point.key, point.label, in_use, threshold, calls[is_ene].mean(), 1 - calls[~is_ene].mean()])
    return rows
