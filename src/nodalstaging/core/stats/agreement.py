"""Agreement between readers. statsmodels gives the kappas; it has no interval that respects patients."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from statsmodels.stats import inter_rater

from nodalstaging.core.stats.estimate import Jackknifed, divide, patient_codes, sums_without_each

Weights = Literal["unweighted", "linear", "quadratic"]


def fleiss_kappa(scores: np.ndarray, patients: np.ndarray | None = None) -> Jackknifed | None:
    """Compute Fleiss' kappa of complete reader x case scores. None without two readers and two different scores."""
    readers, levels = len(scores), np.unique(scores)
    if readers < 2 or len(levels) < 2:
        return None
    votes = np.array([(scores == level).sum(axis=0) for level in levels])
    codes = patient_codes(patients, scores.shape[1])
    votes_left = np.array([sums_without_each(of_level, codes) for of_level in votes])
    all_left = votes_left.sum(axis=0)
    observed = divide(sums_without_each((votes * (readers - votes)).sum(axis=0), codes), all_left * (readers - 1))
    by_chance = 1 - divide((votes_left**2).sum(axis=0), all_left**2)
    return Jackknifed(float(inter_rater.fleiss_kappa(votes.T)), 1 - divide(observed, by_chance))


def cohen_kappa(
    first: np.ndarray, second: np.ndarray, levels: Sequence[float], weights: Weights, patients: np.ndarray | None = None
) -> Jackknifed | None:
    """Compute Cohen's kappa over `levels`, the scale's points in rising order. None without two different scores."""
    if len(np.union1d(first, second)) < 2:
        return None
    codes, size = patient_codes(patients, len(first)), len(levels)
    by_patient = np.zeros((codes.max() + 1, size, size))
    np.add.at(by_patient, (codes, np.searchsorted(levels, first), np.searchsorted(levels, second)), 1)
    table = by_patient.sum(axis=0)
    steps = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
    penalty = {"unweighted": np.sign(steps), "linear": steps, "quadratic": steps**2}[weights]
    left = table - by_patient
    observed = (left * penalty).sum(axis=(1, 2)) * left.sum(axis=(1, 2))
    by_chance = ((left.sum(axis=2) @ penalty) * left.sum(axis=1)).sum(axis=1)
    kappa = inter_rater.cohens_kappa(table, weights=penalty, return_results=False)
    return Jackknifed(float(kappa), 1 - divide(observed, by_chance))
