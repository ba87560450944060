"""A number with its 95% interval, and the jackknife that leaves out one patient at a time.

What the data cannot give is None, never NaN.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

UNIT = (0.0, 1.0)
SIGNED_UNIT = (-1.0, 1.0)
# Spread below this is rounding error, and would give an interval of no width and a p of zero.
NO_SPREAD = 1e-10


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None = None
    high: float | None = None
    standard_error: float | None = None
    p: float | None = None  # two-sided, against zero; only for a difference


def wald(value: float, variance: float, limits: tuple[float, float], df: float = math.inf) -> Estimate:
    """Give a symmetric interval, cut at `limits`. A quantity that may be negative is also tested against zero."""
    from scipy import special  # slow to load, and most users of `Estimate` only print one

    if not variance > NO_SPREAD**2 or not df > 0:
        return Estimate(value)
    error = math.sqrt(variance)
    half_width = float(special.stdtrit(df, 0.975)) * error
    p = 2 * float(special.stdtr(df, -abs(value) / error)) if limits[0] < 0 else None
    return Estimate(value, max(value - half_width, limits[0]), min(value + half_width, limits[1]), error, p)


def patient_codes(patients: ArrayLike | None, count: int) -> np.ndarray:
    """Number the patients from 0 without gaps. With none given, each of `count` cases stands alone."""
    return np.arange(count) if patients is None else np.unique(np.asarray(patients), return_inverse=True)[1]


@dataclass(frozen=True)
class Jackknifed:
    """A statistic, and what it becomes without each patient in turn (NaN where it is then undefined)."""

    value: float
    left_out: np.ndarray

    def __sub__(self, other: "Jackknifed") -> "Jackknifed":
        return Jackknifed(self.value - other.value, self.left_out - other.left_out)

    @property
    def variance(self) -> float:
        return float(np.var(self.left_out)) * (len(self.left_out) - 1)

    def estimate(self, limits: tuple[float, float]) -> Estimate:
        return wald(self.value, self.variance, limits, df=len(self.left_out) - 1)


def jackknife_covariance(left_out: np.ndarray) -> np.ndarray:
    """Estimate the covariance between the statistics in the rows; patients are the columns."""
    return np.cov(left_out, bias=True) * (left_out.shape[1] - 1)


def sums_without_each(values: ArrayLike, codes: np.ndarray) -> np.ndarray:
    """Sum the values, leaving out each patient in turn."""
    sums = np.bincount(codes, weights=np.asarray(values, dtype=float))
    return sums.sum() - sums


def divide(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Divide, with NaN where the denominator is zero."""
    return np.divide(above, below, out=np.full(np.shape(above), np.nan), where=below != 0)


def jackknifed_ratio(above: np.ndarray, below: np.ndarray, codes: np.ndarray) -> Jackknifed | None:
    """Jackknife the ratio of two sums over cases."""
    if not below.any():
        return None
    left_out = divide(sums_without_each(above, codes), sums_without_each(below, codes))
    return Jackknifed(float(above.sum() / below.sum()), left_out)
