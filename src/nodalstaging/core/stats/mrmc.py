"""Obuchowski and Rockette's multi-reader, multi-case analysis, with Hillis's degrees of freedom."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import special

from nodalstaging.core.stats import roc
from nodalstaging.core.stats.estimate import (
    NO_SPREAD,
    SIGNED_UNIT,
    UNIT,
    Estimate,
    Jackknifed,
    jackknife_covariance,
    jackknifed_ratio,
    patient_codes,
    wald,
)
from nodalstaging.core.stats.ratings import Ratings

# Sensitivity and specificity are of calls: ratings of 0 and 1.
Measure = Literal["auc", "sensitivity", "specificity"]


@dataclass(frozen=True)
class Components:
    """Cov1 is between treatments within a reader, Cov2 between readers within a treatment, Cov3 between both."""

    var_reader: float
    var_treatment_reader: float
    cov1: float
    cov2: float
    cov3: float
    var_error: float


@dataclass(frozen=True)
class Test:
    """That all treatments are equal."""

    f: float
    df: float  # infinite when every reader changes by the same amount
    p: float


@dataclass(frozen=True)
class Mrmc:
    """Readers and cases are random. With a single reader, the results hold for that reader alone."""

    ratings: Ratings  # of the readers who rated enough to be analysed, and the cases that the measure rests on
    measure: Measure
    values: np.ndarray  # treatment x reader
    covariance: np.ndarray  # treatment x reader x treatment x reader

    @property
    def treatments(self) -> tuple[str, ...]:
        return self.ratings.treatments

    @property
    def readers(self) -> tuple[str, ...]:
        return self.ratings.readers

    @property
    def cases(self) -> int:
        return len(self.ratings.truth)

    @cached_property
    def patients(self) -> int:
        return len(np.unique(self.ratings.patients))

    @property
    def cases_by_reader(self) -> dict[str, int]:
        return dict(zip(self.readers, self.ratings.paired.sum(axis=1).tolist(), strict=True))

    def mean(self, treatment: int) -> Estimate:
        return _mean_of_readers(self.values[treatment], self.covariance[treatment, :, treatment], self.patients, UNIT)

    def difference(self, first: int, second: int) -> Estimate:
        error, df = self._error_term()
        return wald(self._gap(first, second), 2 * error / len(self.readers), SIGNED_UNIT, df)

    def non_inferiority_p(self, first: int, second: int, margin: float) -> float | None:
        """One-sided, against `first` being worse than `second` by the margin or more. None when nothing varies."""
        if (error := self.difference(first, second).standard_error) is None:
            return None
        return float(special.stdtr(self._error_term()[1], -(self._gap(first, second) + margin) / error))

    def fixed_readers_difference(self, first: int, second: int) -> Estimate:
        """For these readers only, on new cases."""
        parts, readers = self.components(), len(self.readers)
        error = parts.var_error - parts.cov1 + (readers - 1) * max(parts.cov2 - parts.cov3, 0)
        return wald(self._gap(first, second), 2 * error / readers, SIGNED_UNIT)

    def of_reader(self, reader: int, treatment: int) -> Estimate | None:
        """With the interval that any one rater gets, so that a number has the same interval in every table."""
        scores = np.where(self.ratings.paired[reader], self.ratings.scores[treatment, reader], np.nan)
        if self.measure == "auc":
            return self.ratings.cases.auc(scores)
        found = self.ratings.cases.accuracy(scores)
        return found.sensitivity if self.measure == "sensitivity" else found.specificity

    def reader_difference(self, reader: int, first: int, second: int) -> Estimate:
        own, gap = self.covariance[:, reader, :, reader], self.values[first, reader] - self.values[second, reader]
        variance = (own[first, first] - own[first, second]) + (own[second, second] - own[first, second])
        return wald(float(gap), variance, SIGNED_UNIT, self.patients - 1)

    def test(self) -> Test | None:
        """None with one treatment, or when nothing varies."""
        error, df = self._error_term()
        if not error > NO_SPREAD**2:
            return None
        between, f = len(self.treatments) - 1, len(self.readers) * float(self.values.mean(axis=1).var(ddof=1)) / error
        p = special.chdtrc(between, between * f) if math.isinf(df) else special.fdtrc(between, df, f)
        return Test(f, df, float(p))

    def components(self) -> Components:
        """Those that need a second reader or treatment are NaN without one."""
        treatments, readers = self.values.shape
        same_treatment = np.eye(treatments, dtype=bool)[:, None, :, None]
        same_reader = np.eye(readers, dtype=bool)[None, :, None, :]
        error, cov1, cov2, cov3 = (
            _mean(self.covariance[by_treatment & by_reader])
            for by_reader in (same_reader, ~same_reader)
            for by_treatment in (same_treatment, ~same_treatment)
        )
        interaction = self._interaction_square()
        between_readers = treatments * float(self.values.mean(axis=0).var(ddof=1)) if readers > 1 else math.nan
        var_reader = (between_readers - interaction) / treatments - cov1 + cov3
        return Components(var_reader, interaction - error + cov1 + cov2 - cov3, cov1, cov2, cov3, error)

    def _gap(self, first: int, second: int) -> float:
        return float(np.mean(self.values[first] - self.values[second]))

    def _interaction_square(self) -> float:
        within_reader = self.values - self.values.mean(axis=0)
        residuals = within_reader - within_reader.mean(axis=1, keepdims=True)
        return float(np.sum(residuals**2)) / self._interaction_df() if self._interaction_df() else math.nan

    def _interaction_df(self) -> int:
        return (len(self.treatments) - 1) * (len(self.readers) - 1)

    def _error_term(self) -> tuple[float, float]:
        parts = self.components()
        if not self._interaction_df():
            return parts.var_error - parts.cov1, (len(self.treatments) - 1) * (self.patients - 1)
        return _hillis(
            self._interaction_square(), self._interaction_df(), len(self.readers) * (parts.cov2 - parts.cov3)
        )


def analyse(ratings: Ratings, measure: Measure = "auc") -> Mrmc | None:
    """Run the Obuchowski-Rockette analysis, jackknifed by patient, on the cases a reader rated in every treatment.

    A reader without two patients in each class that the measure needs is left out; None if no reader is left.
    """
    ratings = analysable(ratings, measure)
    if not ratings.readers:
        return None
    codes, paired = patient_codes(ratings.patients, 0), ratings.paired
    cells = [
        jackknifed_measure(measure, ratings.truth, scores, codes, rated)
        for treatment in ratings.scores
        for scores, rated in zip(treatment, paired, strict=True)
    ]
    return from_jackknives(ratings, measure, cells)


def from_jackknives(ratings: Ratings, measure: Measure, cells: list[Jackknifed]) -> Mrmc:
    """Assemble an analysis from one statistic for each treatment and, within it, each reader."""
    covariance = jackknife_covariance(np.array([cell.left_out for cell in cells]))
    return _result(ratings, measure, np.array([cell.value for cell in cells]), covariance)


def analyse_by_delong(ratings: Ratings) -> Mrmc | None:
    """Analyse the AUC with DeLong's covariances, which need independent cases and complete ratings."""
    if not analysable(ratings, "auc").readers:
        return None
    return _result(ratings, "auc", *roc.delong(ratings.truth, list(ratings.scores.reshape(-1, len(ratings.truth)))))


def mean_of_readers(statistics: list[Jackknifed], limits: tuple[float, float]) -> Estimate:
    """Estimate the mean of one statistic for each reader, all jackknifed over the same patients."""
    left_out = np.array([statistic.left_out for statistic in statistics])
    values = np.array([statistic.value for statistic in statistics])
    return _mean_of_readers(values, np.atleast_2d(jackknife_covariance(left_out)), left_out.shape[1], limits)


def _mean_of_readers(
    values: np.ndarray, covariance: np.ndarray, patients: int, limits: tuple[float, float]
) -> Estimate:
    readers = len(values)
    if readers == 1:
        return wald(float(values[0]), covariance[0, 0], limits, patients - 1)
    cov2 = _mean(covariance[~np.eye(readers, dtype=bool)])
    error, df = _hillis(float(values.var(ddof=1)), readers - 1, readers * cov2)
    return wald(float(values.mean()), error / readers, limits, df)


def _hillis(mean_square: float, df: int, from_cases: float) -> tuple[float, float]:
    error = mean_square + max(from_cases, 0)
    return error, df * (error / mean_square) ** 2 if mean_square > NO_SPREAD**2 else math.inf


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if values.size else math.nan


def analysable(ratings: Ratings, measure: Measure) -> Ratings:
    """Keep the readers with two patients in each class that the measure needs, and the cases that they rated."""
    classes = {"auc": (True, False), "sensitivity": (True,), "specificity": (False,)}[measure]
    enough = [
        all(len(np.unique(ratings.patients[rated & (ratings.truth == kind)])) >= 2 for kind in classes)
        for rated in ratings.paired
    ]
    ratings = ratings.of_readers(np.array(enough, dtype=bool))
    return ratings.of_cases(ratings.paired.any(axis=0) & np.isin(ratings.truth, classes))


def jackknifed_measure(
    measure: Measure, truth: np.ndarray, scores: np.ndarray, codes: np.ndarray, rated: np.ndarray
) -> Jackknifed:
    """Jackknife one reader's measure on the `rated` cases, over all the patients in `codes`."""
    if measure != "auc":
        share = jackknifed_ratio((scores == truth) & rated, rated, codes)
        assert share
        return share
    area = roc.jackknifed_auc(truth[rated], scores[rated], codes[rated])
    # Leaving out a patient whom this reader did not rate changes nothing.
    unrated = codes.max() + 1 - len(area.left_out)
    return Jackknifed(area.value, np.pad(area.left_out, (0, unrated), constant_values=area.value))


def _result(ratings: Ratings, measure: Measure, values: np.ndarray, covariance: np.ndarray) -> Mrmc:
    shape = ratings.scores.shape[:2]
    return Mrmc(ratings, measure, values.reshape(shape), covariance.reshape(shape * 2))
