"""The period effect of a crossover, in which each reader meets some cases under one treatment first."""

from dataclasses import dataclass

import numpy as np

from nodalstaging.core.stats.estimate import SIGNED_UNIT, Estimate, Jackknifed, patient_codes
from nodalstaging.core.stats.mrmc import Measure, analysable, jackknifed_measure, mean_of_readers
from nodalstaging.core.stats.ratings import Ratings


@dataclass(frozen=True)
class PeriodEffect:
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

    def gains(order: Ratings) -> list[Jackknifed]:
        of_class = np.isin(order.truth, used.truth)
        return [
            jackknifed_measure(measure, order.truth, first, codes, rated & of_class)
            - jackknifed_measure(measure, order.truth, second, codes, rated & of_class)
            for first, second, rated in zip(order.scores[0], order.scores[1], order.paired, strict=True)
        ]

    when_early, when_late = (gains(order.of_readers(kept)) for order in orders)
    # The period adds to the gain in one order what it takes from the gain in the other.
    twice = (late - soon for soon, late in zip(when_early, when_late, strict=True))
    periods = [Jackknifed(each.value / 2, each.left_out / 2) for each in twice]
    estimates = (mean_of_readers(each, SIGNED_UNIT) for each in (when_early, when_late, periods))
    return PeriodEffect(used.readers, len(used.truth), *estimates)
