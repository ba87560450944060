"""The period effect of a crossover, in which each reader meets some cases under one treatment first."""

from dataclasses import dataclass

import numpy as np

from nodalstaging.core.stats.estimate import SIGNED_UNIT, Estimate, Jackknifed, patient_codes
from nodalstaging.core.stats.mrmc import Measure, analysable, jackknifed_measure
from nodalstaging.core.stats.ratings import Ratings


@dataclass(frozen=True)
class PeriodEffect:
    """For these readers, on new cases. Readers with opposite orders are not exchangeable, as random readers must be."""

    readers: tuple[str, ...]
    cases: int
    gain_when_early: Estimate  # first treatment minus second, on the cases that met the first in the first period
    gain_when_late: Estimate
    period: Estimate  # the second period minus the first, whatever the treatment


def period_effect(ratings: Ratings, early: np.ndarray, measure: Measure = "auc") -> PeriodEffect | None:
    """Estimate the period effect. `early` is reader x case: read under the first treatment in the first period.

    None if no reader rated enough cases in both orders.
    """
    orders = [ratings.only(early), ratings.only(~early)]
    enough = set.intersection(*(set(analysable(order, measure).readers) for order in orders))
    if not enough:
        return None
    kept = np.array([reader in enough for reader in ratings.readers])
    used = analysable(ratings.of_readers(kept), measure)
    codes = patient_codes(ratings.patients, 0)

    def mean_gain(order: Ratings) -> Jackknifed:
        of_class = np.isin(order.truth, used.truth)
        gains = [
            jackknifed_measure(measure, order.truth, first, codes, rated & of_class)
            - jackknifed_measure(measure, order.truth, second, codes, rated & of_class)
            for first, second, rated in zip(order.scores[0], order.scores[1], order.paired, strict=True)
        ]
        left_out = np.mean([gain.left_out for gain in gains], axis=0)
        return Jackknifed(float(np.mean([gain.value for gain in gains])), left_out)

    when_early, when_late = (mean_gain(order.of_readers(kept)) for order in orders)
    # The period adds to the gain in one order what it takes from the gain in the other.
    twice = when_late - when_early
    period = Jackknifed(twice.value / 2, twice.left_out / 2)
    estimates = (each.estimate(SIGNED_UNIT) for each in (when_early, when_late, period))
    return PeriodEffect(used.readers, len(used.truth), *estimates)
