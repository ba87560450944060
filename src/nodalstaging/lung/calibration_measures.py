"""Calibration and clinical usefulness of predicted log odds, in the measures that journals ask for."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from nodalstaging.core.stats.calibration import Bins
from nodalstaging.core.stats.estimate import Estimate, wald
from nodalstaging.core.stats.roc import has_both_classes

THRESHOLDS = np.arange(1, 81) / 100
_UNLIMITED = -math.inf, math.inf
_WIDEST_SHIFT = 60


def calibration_intercept(truth: np.ndarray, logits: np.ndarray) -> Estimate | None:
    """Fit the intercept by maximum likelihood at slope 1, which makes the predicted count equal the observed one."""
    if not has_both_classes(truth):
        return None
    shift = optimize.brentq(lambda a: special.expit(logits + a).sum() - truth.sum(), -_WIDEST_SHIFT, _WIDEST_SHIFT)
    predicted = special.expit(logits + shift)
    return wald(shift, 1 / float(predicted @ (1 - predicted)), _UNLIMITED)


def calibration_slope(truth: np.ndarray, logits: np.ndarray) -> Estimate | None:
    """Fit the slope of a logistic regression on the log odds. There is none where they separate the two results."""
    if not has_both_classes(truth):
        return None
    if logits[truth].min() >= logits[~truth].max() or logits[truth].max() <= logits[~truth].min():
        return None
    from statsmodels.discrete.discrete_model import Logit  # an add-on, which fitting a site's intercepts does without

    fit = Logit(truth.astype(float), np.column_stack([np.ones(len(truth)), logits])).fit(disp=False)
    low, high = fit.conf_int()[1]
    return Estimate(float(fit.params[1]), float(low), float(high), float(fit.bse[1]))


def observed_over_expected(truth: np.ndarray, predicted: np.ndarray) -> Estimate:
    """Divide the observed count by the expected, with the exact binomial interval of the observed count."""
    low, high = _exact_interval(truth.sum(), len(truth))
    expected = float(predicted.mean())
    return Estimate(float(truth.mean()) / expected, float(low) / expected, float(high) / expected)


def observed_shares(bins: Bins) -> list[Estimate]:
    """Give each group's observed share with its exact binomial interval."""
    lows, highs = _exact_interval(np.rint(bins.observed * bins.count), bins.count)
    return [Estimate(*map(float, each)) for each in zip(bins.observed, lows, highs, strict=True)]


@dataclass(frozen=True)
class DecisionCurve:
    """Net benefit at each of THRESHOLDS."""

    of_model: np.ndarray
    of_testing_all: np.ndarray


def decision_curve(truth: np.ndarray, predicted: np.ndarray) -> DecisionCurve:
    """Compute the net benefit: true positives less false ones weighted by the threshold's odds, for each patient."""
    odds, called = THRESHOLDS / (1 - THRESHOLDS), predicted >= THRESHOLDS[:, None]
    of_model = (called & truth).mean(axis=1) - odds * (called & ~truth).mean(axis=1)
    return DecisionCurve(of_model, truth.mean() - odds * (1 - truth.mean()))


def _exact_interval(events: np.ndarray, count: np.ndarray | int) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's."""
    low = np.where(events > 0, special.betaincinv(events, count - events + 1, 0.025), 0.0)
    return low, np.where(events < count, special.betaincinv(events + 1, count - events, 0.975), 1.0)
