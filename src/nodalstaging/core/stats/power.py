"""Sample sizes for an AUC, from Hanley and McNeil's variance. Needs only the standard library."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

from nodalstaging.core.errors import InputError

MAX_CASES = 10_000_000
_quantile = NormalDist().inv_cdf


@dataclass(frozen=True)
class SampleSize:
    positives: int
    negatives: int

    @property
    def total(self) -> int:
        return self.positives + self.negatives


def hanley_mcneil_variance(auc: float, positives: float, negatives: float) -> float:
    """Approximate an AUC's variance by Hanley and McNeil's formula."""
    two_positives, two_negatives = auc / (2 - auc), 2 * auc**2 / (1 + auc)
    spread = auc * (1 - auc) + (positives - 1) * (two_positives - auc**2) + (negatives - 1) * (two_negatives - auc**2)
    return spread / (positives * negatives)


def size_for_auc_test(
    auc: float = 0.85,
    null_auc: float = 0.70,
    negatives_per_positive: float = 4.0,
    alpha: float = 0.05,
    power: float = 0.80,
) -> SampleSize:
    """Find the independent cases that a two-sided test needs to tell `auc` from `null_auc`. Defaults: Kann et al."""
    _refuse_outside(
        ("null AUC", null_auc, 0, 1),
        ("expected AUC", auc, null_auc, 1),
        ("number of negatives for each positive", negatives_per_positive, 0.001, 1000),
        ("significance level", alpha, 0, 0.5),
        ("power", power, 0, 1),
    )

    def enough(positives: int) -> bool:
        null_error, error = (
            math.sqrt(hanley_mcneil_variance(area, positives, max(positives * negatives_per_positive, 1)))
            for area in (null_auc, auc)
        )
        return -_quantile(alpha / 2) * null_error + _quantile(power) * error <= auc - null_auc

    positives = _smallest(enough, start=2)
    return SampleSize(positives, math.ceil(round(positives * negatives_per_positive, 9)))


def size_for_auc_lower_limit(
    auc: float = 0.73, lower_limit: float = 0.70, prevalence: float = 0.23, confidence: float = 0.95
) -> SampleSize:
    """Find the cases that bring an AUC's one-sided limit up to `lower_limit`. Defaults: Martinez-Zayas et al."""
    _refuse_outside(
        ("lower limit", lower_limit, 0, 1),
        ("expected AUC", auc, lower_limit, 1),
        ("prevalence", prevalence, 0.001, 0.999),
        ("confidence level", confidence, 0.5, 1),
    )

    def split(total: int) -> SampleSize:
        positives = round(total * prevalence)
        return SampleSize(positives, total - positives)

    def enough(total: int) -> bool:
        size = split(total)
        error = math.sqrt(hanley_mcneil_variance(auc, size.positives, size.negatives))
        return _quantile(confidence) * error <= auc - lower_limit

    return split(_smallest(enough, start=math.ceil(2 / min(prevalence, 1 - prevalence))))


def _smallest(enough: Callable[[int], bool], start: int) -> int:
    if not enough(MAX_CASES):
        raise InputError(f"More than {MAX_CASES:,} cases would be needed. Choose AUCs that lie further apart.")
    return start + bisect.bisect_left(range(start, MAX_CASES), True, key=enough)


def _refuse_outside(*ranges: tuple[str, float, float, float]) -> None:
    if problems := [
        f"The {name} is {value:g}. Give a number above {low:g} and below {high:g}."
        for name, value, low, high in ranges
        if not low < value < high
    ]:
        raise InputError(*problems)
