"""A model against readers on equal terms.

The empirical AUC of a few-point scale falls short of that of a continuous score with the same skill, and one threshold
buys sensitivity with specificity. So the model is put on each reader's own scale, or at their own operating point.
Every `Ratings` here has two treatments: the model's scores, repeated for each reader, and then the readers'.
"""

import math
from dataclasses import replace
from typing import Literal

import numpy as np
from scipy import special

from nodalstaging.core.stats.estimate import Jackknifed, jackknifed_ratio, patient_codes
from nodalstaging.core.stats.mrmc import Mrmc, analysable, from_jackknives
from nodalstaging.core.stats.ratings import Ratings

_Z = float(special.ndtri(0.975))


def on_scale_of(model: np.ndarray, reader: np.ndarray) -> np.ndarray:
    """Cut the model's scores into a reader's scale, with as many cases at each point as the reader put there.

    The truth plays no part. Equal scores stay equal, and a case that either did not rate is NaN.
    """
    rated, cut = ~np.isnan(model + reader), np.full(len(reader), np.nan)
    ordered = np.sort(model[rated])
    middle_rank = (np.searchsorted(ordered, model[rated]) + np.searchsorted(ordered, model[rated], "right") - 1) // 2
    cut[rated] = np.sort(reader[rated])[middle_rank]
    return cut


def on_readers_scales(ratings: Ratings) -> Ratings:
    """Put the model on each reader's own scale, so that their AUCs can be compared."""
    scores = ratings.scores.copy()
    for model, reader in zip(*scores, strict=True):
        model[:] = on_scale_of(model, reader)
    return replace(ratings, scores=scores)


def at_readers_points(
    ratings: Ratings, positive_from: float, measure: Literal["sensitivity", "specificity"]
) -> Mrmc | None:
    """Compare sensitivity with the model at each reader's specificity, or specificity at their sensitivity."""
    ratings = analysable(ratings, "auc")
    if not ratings.readers:
        return None
    codes, sign = patient_codes(ratings.patients, 0), 1 if measure == "sensitivity" else -1
    # Specificity is the sensitivity for the negative class, with scores and calls reversed.
    wanted = ratings.truth == (sign > 0)
    pairs = [
        _matched(sign * model, (reader >= positive_from) == (sign > 0), wanted & rated, ~wanted & rated, codes)
        for model, reader, rated in zip(ratings.scores[0], ratings.scores[1], ratings.paired, strict=True)
    ]
    return from_jackknives(ratings, measure, [pair[side] for side in (0, 1) for pair in pairs])


def _matched(
    model: np.ndarray, calls: np.ndarray, positives: np.ndarray, negatives: np.ndarray, codes: np.ndarray
) -> tuple[Jackknifed, Jackknifed]:
    """The model's sensitivity at a reader's false-positive rate, and the reader's own."""
    ordered = np.sort(model[negatives])
    count = len(ordered)
    above, not_below = (count - np.searchsorted(ordered, model, side) for side in ("right", "left"))

    def called(false_positives: float) -> np.ndarray:
        # Cases that tie at the threshold are called in part, which interpolates the ROC curve.
        tied = np.clip((false_positives - above) / np.maximum(not_below - above, 1), 0, 1)
        return np.where(not_below > above, tied, above <= false_positives)

    def share(hits: np.ndarray, among: np.ndarray) -> Jackknifed:
        found = jackknifed_ratio(hits * among, among, codes)
        assert found
        return found

    allowed = int(np.sum(calls & negatives))
    # A jackknife fails for a quantile, so the threshold's part of the error is linearised: the gap that opens between
    # the two false-positive rates, times the ROC curve's slope across the rate's 95% interval.
    reach = max(_Z * math.sqrt(allowed * (1 - allowed / count)), 1)
    low, high = max(allowed - reach, 0), min(allowed + reach, count)
    slope = float(np.mean((called(high) - called(low))[positives])) * count / (high - low)
    sensitivity, gap = share(called(allowed), positives), share(calls, negatives) - share(called(allowed), negatives)
    return Jackknifed(sensitivity.value, sensitivity.left_out + slope * gap.left_out), share(calls, positives)
