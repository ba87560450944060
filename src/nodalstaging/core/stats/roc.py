"""ROC curves, areas under them, and operating points. A case is positive when its score is above the threshold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from nodalstaging.core.stats.estimate import (
    SIGNED_UNIT,
    UNIT,
    Estimate,
    Jackknifed,
    divide,
    patient_codes,
    sums_without_each,
    wald,
)

FALSE_POSITIVE_LIMITS = (0.3, 0.2, 0.1)


@dataclass(frozen=True)
class RocPoint:
    threshold: float
    sensitivity: float
    specificity: float


@dataclass(frozen=True)
class RocCurve:
    """From calling nothing to calling everything. `score > thresholds[i]` gives point i."""

    false_positive_rate: np.ndarray
    sensitivity: np.ndarray
    thresholds: np.ndarray

    def best_youden(self) -> RocPoint:
        """Of equally good points, the most specific."""
        return self._point(np.round(self.sensitivity - self.false_positive_rate, 12))

    def at_false_positive_rate(self, limit: float) -> RocPoint:
        """The most sensitive point whose false-positive rate is at most `limit`."""
        return self._point(np.where(self.false_positive_rate <= limit + 1e-12, self.sensitivity, -1))

    def partial_area(self, highest_rate: float, lowest_rate: float = 0.0, standardised: bool = True) -> float:
        """The area between two false-positive rates; by McClish's standardisation, chance is 0.5 and perfect is 1."""
        rate, sensitivity = self.false_positive_rate, self.sensitivity
        slopes = np.nan_to_num(divide(np.diff(sensitivity), np.diff(rate)))
        ends = np.clip(rate, lowest_rate, highest_rate)
        middles = (ends[:-1] + ends[1:]) / 2
        area = float(np.diff(ends) @ (sensitivity[:-1] + slopes * (middles - rate[:-1])))
        chance, perfect = (highest_rate**2 - lowest_rate**2) / 2, highest_rate - lowest_rate
        return (1 + (area - chance) / (perfect - chance)) / 2 if standardised else area

    def _point(self, merit: np.ndarray) -> RocPoint:
        best = int(np.argmax(merit))
        return RocPoint(
            float(self.thresholds[best]), float(self.sensitivity[best]), 1 - float(self.false_positive_rate[best])
        )


def has_both_classes(truth: ArrayLike) -> bool:
    """Say whether there are positive and negative cases, as everything else in this module needs."""
    return bool(np.any(truth) and not np.all(truth))


def roc_curve(truth: ArrayLike, scores: ArrayLike) -> RocCurve:
    """Compute the empirical ROC curve."""
    rising, _ranks, positives, negatives = _tallied(*_checked(truth, scores))
    rate, sensitivity = (np.r_[0, np.cumsum(counts[::-1])] / counts.sum() for counts in (negatives, positives))
    levels = rising[::-1]
    # Halfway between neighbouring scores, so that rounding in a later run does not flip a call.
    halfway = np.minimum((levels[:-1] + levels[1:]) / 2, np.nextafter(levels[:-1], -np.inf))
    return RocCurve(rate, sensitivity, np.r_[levels[0], halfway, np.nextafter(levels[-1], -np.inf)])


def mean_curve(curves: Sequence[RocCurve]) -> RocCurve:
    """Average sensitivities at each false-positive rate, so that the area is the mean area. It has no thresholds."""
    corners = np.unique(np.concatenate([curve.false_positive_rate for curve in curves]))
    # Just before and just after each corner, since a curve may rise straight up there.
    rates = np.column_stack([corners - 1e-12, corners + 1e-12]).ravel()
    heights = [np.interp(rates, curve.false_positive_rate, curve.sensitivity) for curve in curves]
    return RocCurve(np.repeat(corners, 2), np.mean(heights, axis=0), np.full(len(rates), np.nan))


def auc(truth: ArrayLike, scores: ArrayLike, patients: ArrayLike | None = None) -> Estimate:
    """Estimate the AUC, with DeLong's interval or, where a patient has several cases, a jackknife by patient."""
    if (codes := _shared_patients(patients)) is not None:
        return jackknifed_auc(truth, scores, codes).estimate(UNIT)
    areas, covariance = delong(truth, [scores])
    return wald(float(areas[0]), covariance[0, 0], UNIT)


def auc_difference(
    truth: ArrayLike, first: ArrayLike, second: ArrayLike, patients: ArrayLike | None = None
) -> Estimate:
    """Estimate first minus second on the same cases, by DeLong's paired test or, as `auc` does, by a jackknife."""
    if (codes := _shared_patients(patients)) is not None:
        return (jackknifed_auc(truth, first, codes) - jackknifed_auc(truth, second, codes)).estimate(SIGNED_UNIT)
    areas, covariance = delong(truth, [first, second])
    variance = (covariance[0, 0] - covariance[0, 1]) + (covariance[1, 1] - covariance[0, 1])
    return wald(float(areas[0] - areas[1]), variance, SIGNED_UNIT)


def delong(truth: ArrayLike, markers: Sequence[ArrayLike]) -> tuple[np.ndarray, np.ndarray]:
    """Compute each marker's area, and their covariance matrix (NaN if a class has only one case)."""
    positive = np.asarray(truth, dtype=bool)
    wins = np.array([_pairs_won(*_checked(positive, scores)) for scores in markers])
    of_positives, of_negatives = wins[:, positive] / (~positive).sum(), wins[:, ~positive] / positive.sum()
    areas = of_positives.mean(axis=1)
    if min(of_positives.shape[1], of_negatives.shape[1]) < 2:
        return areas, np.full((len(markers), len(markers)), np.nan)
    return areas, np.atleast_2d(sum(np.cov(shares) / shares.shape[1] for shares in (of_positives, of_negatives)))


def jackknifed_auc(truth: ArrayLike, scores: ArrayLike, codes: np.ndarray) -> Jackknifed:
    """Jackknife the AUC in closed form: leaving a patient out removes the pairs that their cases are in."""
    positive, values = _checked(truth, scores)
    wins = _pairs_won(positive, values)
    total = wins[positive].sum()
    # A pair within one patient is among the wins of both its cases, and is to be removed only once.
    ranks = np.unique(values, return_inverse=True)[1]
    first_rank = codes * len(ranks)
    negatives = np.sort((first_rank + ranks)[~positive])
    within = _count_below(negatives, (first_rank + ranks)[positive]) - np.searchsorted(negatives, first_rank[positive])
    wins[positive] -= within
    pairs = sums_without_each(positive, codes) * sums_without_each(~positive, codes)
    left_out = divide(total - np.bincount(codes, weights=wins), pairs)
    return Jackknifed(float(total / (positive.sum() * (~positive).sum())), left_out)


def _pairs_won(positive: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each case, how many of the other class it is rightly ordered against; a tie counts half."""
    _levels, ranks, positives, negatives = _tallied(positive, scores)
    negatives_below = np.cumsum(negatives) - negatives / 2
    positives_above = positives.sum() - np.cumsum(positives) + positives / 2
    return np.where(positive, negatives_below[ranks], positives_above[ranks])


def _tallied(positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, ...]:
    """The distinct scores in rising order, each case's place among them, and the positives and negatives at each."""
    levels, ranks = np.unique(scores, return_inverse=True)
    return levels, ranks, *(np.bincount(ranks[kind], minlength=len(levels)) for kind in (positive, ~positive))


def _count_below(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / 2


def _shared_patients(patients: ArrayLike | None) -> np.ndarray | None:
    if patients is None:
        return None
    codes = patient_codes(patients, 0)
    return codes if codes.max(initial=-1) + 1 < len(codes) else None


def _checked(truth: ArrayLike, scores: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    positive, values = np.asarray(truth, dtype=bool), np.asarray(scores, dtype=float)
    if not has_both_classes(positive) or not np.isfinite(values).all():
        raise ValueError("ROC analysis needs both classes and a finite score for every case.")
    return positive, values
