"""Splits labelled nodes into folds that keep each patient whole."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.cases.pathology import Pathology
from nodalstaging.core.errors import InputError
from nodalstaging.ene.training.labelled import NodeLabel

FOLDS = 5  # one of them is the paper's 20% for tuning


def patient_folds(truths: Sequence[NodeLabel], seed: int) -> NDArray[np.int_]:
    """Each node's fold. The folds have about the same size and mix of labels, and the most even ones come first."""
    from scipy.stats import rankdata  # both are slow to import
    from sklearn.model_selection import StratifiedGroupKFold

    names, patients = np.unique([truth.patient for truth in truths], return_inverse=True)
    labels = np.array([list(Pathology).index(truth.pathology) for truth in truths])
    if min(len(names), np.bincount(labels).max()) < FOLDS:
        raise InputError(
            f"{len(truths)} nodes from {len(names)} patients are too few to split. "
            f"Give at least {FOLDS} patients, and at least {FOLDS} nodes of one label."
        )
    # Before scikit-learn 1.8 its own shuffling lost the stratification, so the patients are renumbered instead.
    groups = np.random.default_rng(seed).permutation(len(names))[patients]
    folds = np.empty(len(truths), int)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # a rare label misses some folds
        for fold, (_, held_out) in enumerate(StratifiedGroupKFold(FOLDS).split(labels, labels, groups)):
            folds[held_out] = fold
    counts = np.array([np.bincount(labels[folds == fold], minlength=len(Pathology)) for fold in range(FOLDS)])
    uneven = np.abs(counts - counts.mean(axis=0)).max(axis=1) // 2  # patients come whole: under two nodes off is even
    return rankdata(uneven, method="ordinal").astype(int)[folds] - 1
