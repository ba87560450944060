"""Readers' ratings of cases under one or more treatments, as arrays."""

from dataclasses import dataclass, replace

import numpy as np

from nodalstaging.core.stats.reference_standard import ReferenceStandard


@dataclass(frozen=True)
class Ratings:
    treatments: tuple[str, ...]
    readers: tuple[str, ...]
    truth: np.ndarray  # boolean, for each case
    patients: np.ndarray  # a number for each case
    scores: np.ndarray  # treatment x reader x case; higher is more likely positive, NaN is not rated

    @property
    def clustered(self) -> bool:
        return len(np.unique(self.patients)) < len(self.patients)

    @property
    def cases(self) -> ReferenceStandard:
        return ReferenceStandard(self.truth, self.patients)

    @property
    def levels(self) -> np.ndarray:
        return np.unique(self.scores[~np.isnan(self.scores)])

    @property
    def paired(self) -> np.ndarray:
        """Reader x case: rated under every treatment."""
        return ~np.isnan(self.scores).any(axis=0)

    def calls(self, positive_from: float) -> "Ratings":
        return replace(self, scores=as_calls(self.scores, positive_from))

    def only(self, kept: np.ndarray) -> "Ratings":
        """Take the ratings outside a mask over cases, or over readers and cases, as not given."""
        return replace(self, scores=np.where(kept, self.scores, np.nan))

    def of_readers(self, kept: np.ndarray) -> "Ratings":
        readers = tuple(reader for reader, keep in zip(self.readers, kept, strict=True) if keep)
        return replace(self, readers=readers, scores=self.scores[:, kept])

    def of_cases(self, kept: np.ndarray) -> "Ratings":
        return replace(self, truth=self.truth[kept], patients=self.patients[kept], scores=self.scores[:, :, kept])


def as_calls(scores: np.ndarray, positive_from: float) -> np.ndarray:
    """Turn scores into 1 for positive and 0 for negative; what is not rated stays so."""
    return np.where(np.isnan(scores), np.nan, scores >= positive_from)
