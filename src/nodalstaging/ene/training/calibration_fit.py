"""Fits a temperature and operating points to labelled ENE logits, and puts them on a model's card."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_expit

from nodalstaging.core.cases.pathology import Pathology
from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.pages.cells import estimate_text
from nodalstaging.core.stats import roc
from nodalstaging.core.stats.accuracy import Accuracy, accuracy_of, proportion
from nodalstaging.core.stats.calibration import Reliability, reliability
from nodalstaging.core.stats.estimate import Estimate, patient_codes
from nodalstaging.ene.dualnet.card import Calibration, ModelCard, OperatingPoint
from nodalstaging.ene.training.labelled import NodeLabel, sample_counts
from nodalstaging.ene.training.splitting import FOLDS, patient_folds

LEAST_PATIENTS_A_CLASS = FOLDS  # so that each fold of the cross-validation can hold both classes
FITTED_POINTS = {  # each one's aim, by its key
    "youden": "best Youden index",
    **{
        f"fpr{100 * most:.0f}": f"false-positive rate of at most {most:.0%}"
        for most in sorted(roc.FALSE_POSITIVE_LIMITS)
    },
}
_OFFSETS_TRIED = {"auto": (False, True), "temperature": (False,), "platt": (True,)}  # the paper fits no offset
_PREVIOUS = "previous"


@dataclass(frozen=True, eq=False)
class CalibrationFit:
    calibration: Calibration | None  # None where the fit does not help
    truths: Sequence[NodeLabel]
    logits: NDArray
    folds: NDArray
    cross_validated: NDArray  # each node's probability from a fit without its patient

    @property
    def is_ene(self) -> NDArray:
        return has_ene(self.truths)

    @property
    def patients(self) -> NDArray:
        return patient_codes([truth.patient for truth in self.truths], len(self.truths))

    @property
    def before(self) -> Reliability:
        return reliability(self.is_ene, expit(self.logits))

    @property
    def after(self) -> Reliability:
        return reliability(self.is_ene, self.cross_validated)

    @property
    def auc(self) -> Estimate:
        return roc.auc(self.is_ene, self.logits, self.patients)

    @property
    def matches_prevalence(self) -> bool:
        """Whether the mean cross-validated probability lies within the interval of the observed share."""
        observed = proportion(self.is_ene, self.patients)
        assert observed is not None
        return (observed.low or 0.0) <= self.after.mean_probability <= (observed.high or 1.0)

    @cached_property
    def operating_points(self) -> dict[str, Accuracy]:
        """Each of FITTED_POINTS, with every node called at a threshold that was chosen without its patient."""
        calls = {key: np.zeros(len(self.logits), bool) for key in FITTED_POINTS}
        for held_out in (self.folds == fold for fold in np.unique(self.folds)):
            others = [truth for truth, out in zip(self.truths, held_out, strict=True) if not out]
            for point in fit_operating_points(self.logits[~held_out], others, ""):
                calls[point.key][held_out] = expit(self.logits[held_out]) > point.raw_threshold
        return {key: accuracy_of(self.is_ene, called, self.patients) for key, called in calls.items()}

    @property
    def findings(self) -> list[str]:
        before, after = self.before, self.after
        lines = [
            f"The ENE AUC on these nodes is {estimate_text(self.auc, '.3f')}.",
            f"Mean probability: {before.mean_probability:.3f} before and {after.mean_probability:.3f} after "
            f"(cross-validated), against {after.observed_share:.3f} observed.",
            f"Expected calibration error: {before.ece:.3f} before, {after.ece:.3f} after (cross-validated).",
        ]
        if self.calibration is None:
            lines.append("The fit did not help on patients that it had not seen, so it is not used.")
        elif not self.matches_prevalence:
            lines.append("The mean probability misses the observed share. A temperature alone cannot mend that.")
        for key, found in self.operating_points.items():
            if found.sensitivity and found.specificity:
                lines.append(
                    f"Operating point {key} ({FITTED_POINTS[key]}), cross-validated: "
                    f"sensitivity {estimate_text(found.sensitivity)}, specificity {estimate_text(found.specificity)}."
                )
        return lines

    def to_json(self) -> dict[str, Any]:
        return {
            "auc": asdict(self.auc),
            "observed": self.after.observed_share,
            "predicted_before": self.before.mean_probability,
            "predicted_after": self.after.mean_probability,
            "ece_before": self.before.ece,
            "ece_after": self.after.ece,
            "operating_points": {key: asdict(found) for key, found in self.operating_points.items()},
        }


def has_ene(truths: Sequence[NodeLabel]) -> NDArray:
    """Mark the nodes with ENE."""
    return np.array([truth.pathology is Pathology.ENE for truth in truths], bool)


def fit_calibration(
    logits: NDArray, truths: Sequence[NodeLabel], sample_name: str, scaling: str = "auto"
) -> CalibrationFit:
    """Fit a temperature. By default an offset is added if that lowers the log loss, cross-validated by patient."""
    _refuse_small_sample(truths)
    is_ene, folds, counts = has_ene(truths), patient_folds(truths, seed=0), sample_counts(truths)
    source = f"fitted on {counts['nodes']} nodes of {sample_name}, {counts[Pathology.ENE]} with ENE"
    problems, fits = Problems(), []
    for platt in _OFFSETS_TRIED[scaling]:
        with problems.noted():
            slope, intercept = _checked_fit(logits, is_ene, platt)
            scaled = np.empty(len(logits))
            for held_out in (folds == fold for fold in np.unique(folds)):
                fold_slope, fold_intercept = _logistic_fit(logits[~held_out], is_ene[~held_out], platt)
                scaled[held_out] = fold_slope * logits[held_out] + fold_intercept
            calibration = Calibration(1 / slope, source, "platt" if platt else "temperature", intercept)
            fits.append((_log_loss(scaled, is_ene), CalibrationFit(calibration, truths, logits, folds, expit(scaled))))
    if not fits:
        raise InputError(problems.sentences[-1])
    loss, best = min(fits, key=lambda fit: fit[0])
    helps = loss < _log_loss(logits, is_ene) and (scaling != "auto" or best.matches_prevalence)
    return best if helps else replace(best, calibration=None)


def fit_operating_points(logits: NDArray, truths: Sequence[NodeLabel], sample_name: str) -> tuple[OperatingPoint, ...]:
    """Find the thresholds of FITTED_POINTS."""
    curve = roc.roc_curve(has_ene(truths), expit(logits))
    points = curve.best_youden(), *map(curve.at_false_positive_rate, sorted(roc.FALSE_POSITIVE_LIMITS))
    return tuple(
        OperatingPoint(key, f"{aim} on {sample_name}", point.threshold)
        for (key, aim), point in zip(FITTED_POINTS.items(), points, strict=True)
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


def _separates(logits: NDArray, is_ene: NDArray, at_any_threshold: bool) -> bool:
    lowest_ene, highest_other = logits[is_ene].min(), logits[~is_ene].max()
    return bool(highest_other <= lowest_ene if at_any_threshold else highest_other <= 0 <= lowest_ene)


def _logistic_fit(logits: NDArray, is_ene: NDArray, with_intercept: bool) -> tuple[float, float]:
    """The slope and intercept of least negative log likelihood."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    targets = is_ene.astype(float)
    if _separates(logits, is_ene, with_intercept):  # the slope would be infinite, so take Platt's softened targets
        targets = np.where(is_ene, 1 - 1 / (is_ene.sum() + 2), 1 / ((~is_ene).sum() + 2))
    # Each node counts as ENE with its target's weight, and as none with the rest.
    with warnings.catch_warnings(action="ignore"):
        fit = LogisticRegression(C=np.inf, fit_intercept=with_intercept, tol=1e-10).fit(
            np.tile(logits, 2)[:, None], np.repeat([True, False], len(logits)), np.r_[targets, 1 - targets]
        )
    return float(fit.coef_[0, 0]), float(fit.intercept_[0])


def operating_point_rows(card: ModelCard, is_ene: NDArray, logits: NDArray) -> list[list[object]]:
    """Give each operating point with its threshold, sensitivity and specificity on these nodes."""
    rows = []
    for point in card.operating_points:
        calls = expit(logits) > point.raw_threshold
        in_use, threshold = point == card.chosen_point, card.at_operating_point(point.key).threshold
        rows.append([point.key, point.label, in_use, threshold, calls[is_ene].mean(), 1 - calls[~is_ene].mean()])
    return rows


def _checked_fit(logits: NDArray, is_ene: NDArray, platt: bool) -> tuple[float, float]:
    if _separates(logits, is_ene, at_any_threshold=False):
        raise InputError(
            "The model separates this sample without one error, so no temperature fits it best: "
            "the sample is too small. Add more nodes, the difficult ones included."
        )
    slope, intercept = _logistic_fit(logits, is_ene, platt)
    if slope <= 0:
        raise InputError(
            "No temperature fits: the model's output does not rise with ENE in this sample. "
            "Check the labels and the contours" + ("." if platt else ", or allow an offset.")
        )
    return slope, intercept


def _log_loss(logits: NDArray, is_ene: NDArray) -> float:
    return float(-log_expit(np.where(is_ene, logits, -logits)).mean())
