"""Variances for planning, from a table of ratings or from the folder of an earlier study."""

from collections.abc import Iterator
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.stats.planning_variances import PlanningVariances
from nodalstaging.study.analysis.comparisons import by_measure, compare, comparisons_of
from nodalstaging.study.analysis.contrast import Contrasts
from nodalstaging.study.analysis.data import study_data
from nodalstaging.study.analysis.ratings_analysis import analyse_ratings
from nodalstaging.study.analysis.ratings_table import read_ratings
from nodalstaging.study.analysis_plan import PilotEstimate
from nodalstaging.study.closing import record_look
from nodalstaging.study.outcome import load_results
from nodalstaging.study.protocol import Comparison


def read_pilot(
    path: Path, positive_from: float | None = None, standalone: str | None = None
) -> tuple[PilotEstimate, ...]:
    """Estimate the variances of each measure that a pilot gives. The options are those of a table of ratings."""
    if path.is_dir():
        found = tuple(_of_study(path))
    else:
        analysis = analyse_ratings(read_ratings(path, model=standalone), positive_from, standalone=standalone)
        found = tuple(_estimates(analysis.measures, analysis.standalone, len(analysis.ratings.truth)))
    if not found:
        raise InputError(
            f"{path.name} cannot show how readers vary. A pilot needs at least two readers, who rated positive and "
            "negative cases under two treatments or beside a model."
        )
    return found


def _of_study(folder: Path) -> Iterator[PilotEstimate]:
    data = study_data(load_results(folder))
    record_look(folder, "power calculation")
    for comparison in comparisons_of(data):
        contrasts = by_measure(compare(data, comparison, data.targets[0]), comparison)
        yield from _estimates(contrasts, comparison is Comparison.MODEL_VS_READERS, len(data.patients))


def _estimates(contrasts: Contrasts, standalone: bool, cases: int) -> Iterator[PilotEstimate]:
    for measure, contrast in contrasts.items():
        if contrast and len((analysis := contrast.analysis).readers) > 1 and len(analysis.treatments) > 1:
            parts = analysis.components()
            errors = parts.var_error, parts.cov1, parts.cov2, parts.cov3
            variances = PlanningVariances(parts.var_treatment_reader, *errors, cases)
            nodes_per_patient = analysis.cases / analysis.patients
            yield PilotEstimate(measure, standalone, variances, nodes_per_patient, len(analysis.readers))
