"""The numbers of the short report, computed once for the page and the manuscript."""

from dataclasses import dataclass

import numpy as np

from nodalstaging.core.stats.accuracy import Accuracy
from nodalstaging.core.stats.crossover import PeriodEffect
from nodalstaging.core.stats.estimate import Estimate
from nodalstaging.core.stats.roc import RocCurve, mean_curve
from nodalstaging.study.analysis.assistance import ChangeTotals, change_totals
from nodalstaging.study.analysis.comparisons import (
    Analyses,
    by_measure,
    compare_all,
    period_effects,
    primary_of,
    primary_variants,
)
from nodalstaging.study.analysis.contrast import Contrasts, plan_is_met
from nodalstaging.study.analysis.data import MODEL, StudyData
from nodalstaging.study.analysis.flow import Flow, UnassessableRate, study_flow, unassessable_rates
from nodalstaging.study.planning import planned_power
from nodalstaging.study.protocol import Comparison, Condition


@dataclass(frozen=True)
class ModelAlone:
    auc: Estimate
    short_axis_auc: Estimate
    over_short_axis: Estimate
    calls: Accuracy


@dataclass(frozen=True)
class MeanRoc:
    curve: RocCurve
    auc: float
    point: tuple[float, float]  # the false-positive rate and the sensitivity of the calls


@dataclass(frozen=True)
class StudyFindings:
    data: StudyData
    analyses: Analyses
    primary: Contrasts  # by auc, sensitivity or specificity
    met: bool
    variants: dict[str, Contrasts]
    flow: Flow
    unassessable: dict[Condition, UnassessableRate]
    periods: dict[str, PeriodEffect]
    model: ModelAlone | None  # None if the nodes are of one class
    changes: ChangeTotals | None
    curves: dict[str, MeanRoc]  # by Unaided, Aided and Model
    power: float | None  # of the analysed readers and nodes, under the protocol's assumptions


def study_findings(data: StudyData) -> StudyFindings:
    """Run the analyses of all readers together."""
    protocol, analyses = data.results.protocol, compare_all(data)
    endpoint, plan = protocol.endpoint, protocol.analysis
    primary = primary_of(data, analyses[endpoint.comparison][endpoint.target])
    flow = study_flow(data, {reader for each in primary.values() if each for reader in each.analysis.readers})
    readers, model = len(flow.analysed_readers), _model_alone(data)
    return StudyFindings(
        data,
        analyses,
        primary,
        plan_is_met(primary, plan, endpoint.measure),
        primary_variants(data),
        flow,
        unassessable_rates(data),
        period_effects(data),
        model,
        change_totals(data) if data.aided else None,
        _mean_curves(data, analyses, model),
        planned_power(endpoint, plan, readers, flow.nodes) if readers > 1 else None,
    )


def _model_alone(data: StudyData) -> ModelAlone | None:
    cases = data.cases(data.targets[0])
    model, size = cases.auc(data.p_ene), cases.auc(data.short_axis_mm)
    gap = cases.auc_difference(data.p_ene, data.short_axis_mm)
    return ModelAlone(model, size, gap, cases.accuracy(data.model_calls)) if model and size and gap else None


def _mean_curves(data: StudyData, analyses: Analyses, model: ModelAlone | None) -> dict[str, MeanRoc]:
    """Each mean curve is of the readers and nodes in the main table, so its area is the table's mean AUC."""
    target, curves = data.targets[0], {}
    sides = {"Unaided": (data.results.protocol.endpoint.comparison, 1), "Aided": (Comparison.AIDED_VS_UNAIDED, 0)}
    for name, (comparison, side) in sides.items():
        if comparison not in analyses:
            continue
        auc, sensitivity, specificity = by_measure(analyses[comparison][target], comparison).values()
        if auc and sensitivity and specificity:
            ratings = auc.analysis.ratings
            own = map(ratings.cases.curve, np.where(ratings.paired, ratings.scores[side], np.nan))
            point = 1 - specificity.mean_values[side], sensitivity.mean_values[side]
            curves[name] = MeanRoc(mean_curve([curve for curve in own if curve]), auc.mean_values[side], point)
    if (
        model
        and (curve := data.cases(target).curve(data.p_ene))
        and model.calls.sensitivity
        and model.calls.specificity
    ):
        curves[MODEL] = MeanRoc(
            curve, model.auc.value, (1 - model.calls.specificity.value, model.calls.sensitivity.value)
        )
    return curves
