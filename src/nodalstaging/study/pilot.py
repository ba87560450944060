"""Variances for planning, from a table of ratings or from the folder of an earlier study."""

from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.stats.mrmc import Mrmc
from nodalstaging.core.stats.planning_variances import PlanningVariances
from nodalstaging.study.analysis.ratings_analysis import analyse_ratings
from nodalstaging.study.analysis.ratings_table import read_ratings
from nodalstaging.study.analysis_plan import PilotEstimate


def read_pilot(path: Path, positive_from: float | None = None) -> tuple[PilotEstimate, ...]:
    """Estimate the variances of each measure that a pilot gives."""
    analysis = analyse_ratings(read_ratings(path), positive_from)
    found = {"auc": analysis.auc, "sensitivity": analysis.sensitivity, "specificity": analysis.specificity}
    cases = len(analysis.ratings.truth)
    return tuple(_estimate(measure, False, each, cases) for measure, each in found.items() if each)


def _estimate(measure: str, standalone: bool, analysis: Mrmc, cases: int) -> PilotEstimate:
    if len(analysis.readers) < 2 or len(analysis.treatments) < 2:
        raise InputError("A pilot needs two readers and two treatments.")
    parts = analysis.components()
    variances = PlanningVariances(
        parts.var_treatment_reader, parts.var_error, parts.cov1, parts.cov2, parts.cov3, cases
    )
    return PilotEstimate(measure, standalone, variances, analysis.cases / analysis.patients, len(analysis.readers))
