"""How well probabilities match what happened."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special


@dataclass(frozen=True)
class Bins:
    """Groups of cases by rising probability; empty groups are left out."""

    count: np.ndarray
    predicted: np.ndarray  # the mean probability
    observed: np.ndarray  # the share of positives


@dataclass(frozen=True)
class HosmerLemeshow:
    chi_square: float
    df: int
    p: float


def reliability_bins(truth: ArrayLike, probabilities: ArrayLike, bins: int = 10) -> Bins:
    """Group into bins of equal width, each including its upper edge."""
    return _binned(truth, probabilities, np.arange(1, bins) / bins)


def quantile_bins(truth: ArrayLike, probabilities: ArrayLike, bins: int = 10) -> Bins:
    """Group into deciles of risk. Equal probabilities stay together, so there may be fewer."""
    return _binned(truth, probabilities, np.quantile(np.asarray(probabilities, float), np.arange(1, bins) / bins))


def expected_calibration_error(truth: ArrayLike, probabilities: ArrayLike, bins: int = 10) -> float:
    """Compute the mean gap between the probability of the positive class and its frequency, as netcal takes it."""
    groups = reliability_bins(truth, probabilities, bins)
    return float(np.average(np.abs(groups.observed - groups.predicted), weights=groups.count))


def brier_score(truth: ArrayLike, probabilities: ArrayLike) -> float:
    """Compute the mean squared error of the probabilities."""
    return float(np.mean((np.asarray(probabilities, float) - np.asarray(truth, bool)) ** 2))


def hosmer_lemeshow(
    truth: ArrayLike, probabilities: ArrayLike, fitted_parameters: int = 0, bins: int = 10
) -> HosmerLemeshow | None:
    """Run the test on deciles of risk; None if no degree of freedom is left or a group's risk is exactly 0 or 1.

    `fitted_parameters` is taken off the degrees of freedom: 0 for a model validated on new patients, and by
    convention 2 for one fitted to these.
    """
    groups = quantile_bins(truth, probabilities, bins)
    variance = groups.predicted * (1 - groups.predicted)
    df = len(groups.count) - fitted_parameters
    if df < 1 or not variance.all():
        return None
    chi_square = float(np.sum(groups.count * (groups.observed - groups.predicted) ** 2 / variance))
    return HosmerLemeshow(chi_square, df, float(special.chdtrc(df, chi_square)))


def _binned(truth: ArrayLike, probabilities: ArrayLike, inner_edges: np.ndarray) -> Bins:
    # scikit-learn's calibration_curve bins the same way, but does not give the counts.
    predicted = np.asarray(probabilities, float)
    _, group, count = np.unique(np.searchsorted(inner_edges, predicted), return_inverse=True, return_counts=True)
    return Bins(count, np.bincount(group, predicted) / count, np.bincount(group, np.asarray(truth, bool)) / count)


@dataclass(frozen=True)
class Reliability:
    mean_probability: float
    observed_share: float
    ece: float
    brier: float
    bins: Bins


def reliability(truth: np.ndarray, probabilities: np.ndarray) -> Reliability:
    """Measure how far probabilities can be taken at face value."""
    errors = expected_calibration_error(truth, probabilities), brier_score(truth, probabilities)
    return Reliability(
        float(probabilities.mean()), float(truth.mean()), *errors, reliability_bins(truth, probabilities)
    )
