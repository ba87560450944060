"""Measures of one rater at a time. A score of NaN is a case not rated, and None is a measure that cannot be had."""

from dataclasses import dataclass

import numpy as np

from nodalstaging.core.stats import roc
from nodalstaging.core.stats.accuracy import Accuracy, accuracy_of
from nodalstaging.core.stats.estimate import Estimate


@dataclass(frozen=True)
class ReferenceStandard:
    truth: np.ndarray
    patients: np.ndarray

    def counts(self, scores: np.ndarray) -> tuple[int, int]:
        """The cases rated, and the positive ones among them."""
        rated = ~np.isnan(scores)
        return int(rated.sum()), int(self.truth[rated].sum())

    def auc(self, scores: np.ndarray) -> Estimate | None:
        rated = self._comparable(scores)
        return None if rated is None else roc.auc(self.truth[rated], scores[rated], self.patients[rated])

    def auc_difference(self, first: np.ndarray, second: np.ndarray, by_patient: bool = True) -> Estimate | None:
        if (rated := self._comparable(first + second)) is None:
            return None
        patients = self.patients[rated] if by_patient else None
        return roc.auc_difference(self.truth[rated], first[rated], second[rated], patients)

    def curve(self, scores: np.ndarray) -> roc.RocCurve | None:
        rated = self._comparable(scores)
        return None if rated is None else roc.roc_curve(self.truth[rated], scores[rated])

    def accuracy(self, calls: np.ndarray) -> Accuracy:
        rated = ~np.isnan(calls)
        return accuracy_of(self.truth[rated], calls[rated] == 1, self.patients[rated])

    def youden_calls(self, scores: np.ndarray) -> np.ndarray:
        """The calls at the best Youden point of these same cases; all NaN where there is no such point."""
        if (curve := self.curve(scores)) is None:
            return np.full(len(scores), np.nan)
        return np.where(np.isnan(scores), np.nan, scores > curve.best_youden().threshold)

    def _comparable(self, scores: np.ndarray) -> np.ndarray | None:
        rated = ~np.isnan(scores)
        return rated if roc.has_both_classes(self.truth[rated]) else None
