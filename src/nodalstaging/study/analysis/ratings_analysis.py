"""The multi-reader analysis of a table of ratings, and its summary as plain data."""

import math
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.stats.mrmc import Mrmc, analyse, analyse_by_delong
from nodalstaging.core.stats.ratings import Ratings


@dataclass(frozen=True)
class RatingsAnalysis:
    ratings: Ratings
    positive_from: float | None
    delong: bool
    auc: Mrmc
    sensitivity: Mrmc | None
    specificity: Mrmc | None

    @property
    def method(self) -> str:
        return "DeLong" if self.delong else "jackknife by patient" if self.ratings.clustered else "jackknife by case"

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.ratings.treatments)), 2))

    @property
    def exclusions(self) -> list[str]:
        ratings, lines = self.ratings, []
        for reader, paired in zip(ratings.readers, ratings.paired, strict=True):
            if reader not in self.auc.readers:
                lines.append(
                    f"Reader {reader} rated too few cases of one class, and is left out of the AUC's analysis."
                )
            elif not paired.all():
                lines.append(
                    f"Reader {reader} rated {paired.sum()} of the {len(paired)} cases under every treatment, "
                    "and is compared on those."
                )
        return lines


def analyse_ratings(ratings: Ratings, positive_from: float | None = None, delong: bool = False) -> RatingsAnalysis:
    """Analyse the AUC and, given the lowest positive rating or a scale of two, sensitivity and specificity."""
    if delong and (ratings.clustered or not ratings.paired.all()):
        raise InputError(
            "DeLong's covariances need one case for each patient, and every case rated by every reader under every "
            "treatment. Use the jackknife."
        )
    if (auc := analyse_by_delong(ratings) if delong else analyse(ratings)) is None:
        raise InputError(
            "No reader rated positive and negative cases of two patients each under every treatment. "
            "Check that readers and cases have the same IDs in each treatment."
        )
    levels = ratings.levels
    if positive_from is None and len(levels) == 2:
        positive_from = float(levels[1])
    if positive_from is None:
        return RatingsAnalysis(ratings, None, delong, auc, None, None)
    if not levels[0] < positive_from <= levels[-1]:
        raise InputError(
            f"The ratings run from {levels[0]:g} to {levels[-1]:g}, which a cut at {positive_from:g} does not divide. "
            "Give the lowest rating that counts as positive."
        )
    calls = ratings.calls(positive_from)
    return RatingsAnalysis(
        ratings, positive_from, delong, auc, analyse(calls, "sensitivity"), analyse(calls, "specificity")
    )


def summary(analysis: RatingsAnalysis) -> dict[str, Any]:
    """Give the analysis as plain data."""
    ratings = analysis.ratings
    return {
        "mrmc": mrmc_summary(analysis.auc),
        "sensitivity": analysis.sensitivity and mrmc_summary(analysis.sensitivity),
        "specificity": analysis.specificity and mrmc_summary(analysis.specificity),
        "positive_from": analysis.positive_from,
        "covariance": analysis.method,
        "treatments": ratings.treatments,
        "readers": ratings.readers,
        "cases": len(ratings.truth),
        "positives": int(ratings.truth.sum()),
        "patients": len(np.unique(ratings.patients)),
        "exclusions": analysis.exclusions,
    }


def mrmc_summary(analysis: Mrmc) -> dict[str, Any]:
    """Give one measure as plain data. `difference` is the first treatment minus the second, if there are just two."""
    test, names = analysis.test(), analysis.treatments
    differences = [
        {
            "first": names[first],
            "second": names[second],
            **asdict(analysis.difference(first, second)),
            "readers_fixed": asdict(analysis.fixed_readers_difference(first, second)),
        }
        for first, second in combinations(range(len(names)), 2)
    ]
    only = differences[0] if len(differences) == 1 else {}
    return {
        "f": test and test.f,
        "df": test and _finite(test.df),
        "numerator_df": len(names) - 1,
        "p": test and test.p,
        "difference": only.get("value"),
        "low": only.get("low"),
        "high": only.get("high"),
        "differences": differences,
        "means": {name: asdict(analysis.mean(place)) for place, name in enumerate(names)},
        "by_reader": {
            reader: dict(zip(names, values.tolist(), strict=True))
            for reader, values in zip(analysis.readers, analysis.values.T, strict=True)
        },
        "components": {name: _finite(value) for name, value in asdict(analysis.components()).items()},
    }


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None
