"""Agreement between readers. statsmodels has both kappas, but no interval that respects patients."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from nodalstaging.core.stats.estimate import Jackknifed, divide, patient_codes

Weights = Literal["unweighted", "linear", "quadratic"]


def fleiss_kappa(scores: np.ndarray, patients: np.ndarray | None = None) -> Jackknifed | None:
    """Compute Fleiss' kappa of complete reader x case scores. None without two readers and two different scores."""
    readers, levels = len(scores), np.unique(scores)
    if readers < 2 or len(levels) < 2:
        return None
    votes = np.array([(scores == level).sum(axis=0) for level in levels])
    codes = patient_codes(patients, scores.shape[1])
    disagreeing = (votes * (readers - votes)).sum(axis=0)  # the ordered pairs of readers that differ on each case
    sums = _whole_then_without_each(np.column_stack([np.bincount(codes, each) for each in (disagreeing, *votes)]))
    all_votes = sums[:, 1:].sum(axis=1)
    observed = divide(sums[:, 0], all_votes * (readers - 1))
    by_chance = 1 - divide((sums[:, 1:] ** 2).sum(axis=1), all_votes**2)
    return _kappa(observed, by_chance)


def cohen_kappa(
    first: np.ndarray, second: np.ndarray, levels: Sequence[float], weights: Weights, patients: np.ndarray | None = None
) -> Jackknifed | None:
    """Compute Cohen's kappa over `levels`, the scale's points in rising order. None without two different scores."""
    if len(np.union1d(first, second)) < 2:
        return None
    codes, size = patient_codes(patients, len(first)), len(levels)
    by_patient = np.zeros((codes.max() + 1, size, size))
    np.add.at(by_patient, (codes, np.searchsorted(levels, first), np.searchsorted(levels, second)), 1)
    steps = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
    penalty = {"unweighted": np.sign(steps), "linear": steps, "quadratic": steps**2}[weights]
    tables = _whole_then_without_each(by_patient)
    observed = (tables * penalty).sum(axis=(1, 2)) * tables.sum(axis=(1, 2))
    by_chance = ((tables.sum(axis=2) @ penalty) * tables.sum(axis=1)).sum(axis=1)
    return _kappa(observed, by_chance)


def _whole_then_without_each(by_patient: np.ndarray) -> np.ndarray:
    """Patients run along the first axis. The result has their sum there, then the sum without each in turn."""
    whole = by_patient.sum(axis=0, keepdims=True)
    return np.concatenate([whole, whole - by_patient])


def _kappa(observed_disagreement: np.ndarray, by_chance: np.ndarray) -> Jackknifed:
    kappas = 1 - divide(observed_disagreement, by_chance)
    return Jackknifed(float(kappas[0]), kappas[1:])
