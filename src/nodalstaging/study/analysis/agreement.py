"""Agreement between readers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from nodalstaging.core.stats.agreement import cohen_kappa, fleiss_kappa
from nodalstaging.core.stats.estimate import SIGNED_UNIT, Estimate, Jackknifed
from nodalstaging.core.stats.ratings import Ratings


def fleiss_rows(scales: Mapping[str, Ratings]) -> list[list[object]]:
    """Give each treatment's kappa, and its change from the first treatment's."""
    rows: list[list[object]] = []
    for scale, ratings in scales.items():
        complete = ratings.of_cases(np.logical_and.reduce(ratings.paired))
        kappas = [fleiss_kappa(scores, complete.patients) for scores in complete.scores]
        for place, (treatment, kappa) in enumerate(zip(ratings.treatments, kappas, strict=True)):
            change = (kappa - kappas[0]).estimate((-2, 2)) if kappa and kappas[0] else None
            counts = len(ratings.readers), len(complete.truth)
            rows.append([scale, treatment, *counts, _interval(kappa), change if place else ""])
    return rows


def in_tens(ratings: Ratings) -> Ratings:
    """Group scores from 0 to 100 into ten steps, numbered from 0."""
    return replace(ratings, scores=np.minimum(np.floor(ratings.scores / 10), 9))


def pair_rows(ratings: Ratings, levels: Sequence[float]) -> list[list[object]]:
    """Give each pair of readers' kappa: unweighted, linear and quadratic."""
    rows: list[list[object]] = []
    for treatment, scores in zip(ratings.treatments, ratings.scores, strict=True):
        for (one, first), (other, second) in combinations(zip(ratings.readers, scores, strict=True), 2):
            both = ~np.isnan(first + second)
            kappas = (
                _interval(cohen_kappa(first[both], second[both], levels, weights, ratings.patients[both]))
                for weights in ("unweighted", "linear", "quadratic")
            )
            rows.append([treatment, one, other, int(both.sum()), *kappas])
    return rows


def _interval(kappa: Jackknifed | None) -> Estimate | None:
    return kappa.estimate(SIGNED_UNIT) if kappa else None
