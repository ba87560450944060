"""What yes/no calls got right: the confusion matrix, and the measures made from it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from nodalstaging.core.stats.estimate import NO_SPREAD, UNIT, Estimate, jackknifed_ratio, patient_codes

_Z = float(special.ndtri(0.975))


@dataclass(frozen=True)
class Accuracy:
    """A measure is None where its denominator is zero."""

    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int
    sensitivity: Estimate | None
    specificity: Estimate | None
    accuracy: Estimate | None
    f1: Estimate | None
    ppv: Estimate | None
    npv: Estimate | None


def accuracy_of(truth: np.ndarray, calls: np.ndarray, patients: np.ndarray | None = None) -> Accuracy:
    """Measure the accuracy of boolean calls against a boolean truth."""
    codes, right = patient_codes(patients, len(truth)), truth == calls
    f1 = jackknifed_ratio(2 * (truth & calls), truth.astype(int) + calls, codes)
    return Accuracy(
        int(np.sum(truth & calls)),
        int(np.sum(truth & ~calls)),
        int(np.sum(~truth & calls)),
        int(np.sum(~truth & ~calls)),
        sensitivity=proportion(right[truth], codes[truth]),
        specificity=proportion(right[~truth], codes[~truth]),
        accuracy=proportion(right, codes),
        f1=f1.estimate(UNIT) if f1 else None,
        ppv=proportion(right[calls], codes[calls]),
        npv=proportion(right[~calls], codes[~calls]),
    )


def proportion(hits: np.ndarray, patients: np.ndarray) -> Estimate | None:
    """Estimate a proportion, with Wilson's interval on the effective sample size from a jackknife by patient."""
    codes = patient_codes(patients, len(hits))
    share = jackknifed_ratio(hits, np.ones(len(hits)), codes)
    if share is None:
        return None
    value, effective_size = share.value, float(len(share.left_out))
    # With no spread to go by, as when every case is a hit, each patient counts once.
    if effective_size < len(hits) and share.variance > NO_SPREAD**2:
        effective_size = min(len(hits), value * (1 - value) / share.variance)
    shrinkage = _Z**2 / effective_size
    centre = (value + shrinkage / 2) / (1 + shrinkage)
    half_width = math.sqrt(shrinkage * value * (1 - value) + shrinkage**2 / 4) / (1 + shrinkage)
    return Estimate(value, max(min(centre - half_width, value), 0.0), min(max(centre + half_width, value), 1.0))
