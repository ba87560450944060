"""The size of a study under its analysis plan.

SciPy is imported only to compute a power, since every study command uses the wording here.
"""

import bisect
import math
from collections.abc import Iterable
from dataclasses import replace

from nodalstaging.core.errors import InputError
from nodalstaging.core.pages.cells import counted
from nodalstaging.core.stats.planning_variances import PlanningVariances
from nodalstaging.study.analysis_plan import AnalysisPlan, PilotEstimate
from nodalstaging.study.protocol import Comparison, Endpoint

FEWEST_NODES, MOST_NODES = 10, 100_000
PAPER_NODES_PER_PATIENT = 313 / 178


def planned_power(endpoint: Endpoint, plan: AnalysisPlan, readers: int, nodes: int) -> float:
    """Compute the chance that the primary endpoint succeeds.

    Sensitivity and specificity rest on different nodes, so the chance of both is taken as the product.
    """
    from nodalstaging.core.stats.mrmc_power import mrmc_power

    if readers < 2:
        raise InputError("The power of a multi-reader study needs at least 2 readers. Give more readers.")
    return math.prod(
        mrmc_power(
            _variances(endpoint, plan, measure), readers, nodes, plan.effect_of(measure), plan.margin_of(measure)
        )
        for measure in plan.primary_measures(endpoint.measure)
    )


def nodes_needed(endpoint: Endpoint, plan: AnalysisPlan, readers: int) -> int | None:
    """Find the fewest nodes that reach the plan's power. None if no number does, with so few readers."""

    def enough(nodes: int) -> bool:
        return planned_power(endpoint, plan, readers, nodes) >= plan.power.target_power

    # More nodes lower the degrees of freedom, so with few readers the power can peak and then fall.
    low = high = FEWEST_NODES
    while not enough(high):
        if high > MOST_NODES:
            return None
        low, high = high, math.ceil(high * 1.25)
    return low + bisect.bisect_left(range(low, high), True, key=enough)


def nodes_by_readers(
    endpoint: Endpoint, plan: AnalysisPlan, readers: Iterable[int] = range(2, 16)
) -> dict[int, int | None]:
    """Give the nodes needed for each number of readers."""
    return {count: nodes_needed(endpoint, plan, count) for count in readers}


def nodes_per_patient(endpoint: Endpoint, plan: AnalysisPlan) -> float:
    """Give the nodes for each patient that the plan assumes."""
    pilot = pilot_of(endpoint, plan, plan.primary_measures(endpoint.measure)[0])
    return plan.power.nodes_per_patient or (pilot.nodes_per_patient if pilot else PAPER_NODES_PER_PATIENT)


def patients_for(endpoint: Endpoint, plan: AnalysisPlan, nodes: int) -> int:
    """Give the patients that so many nodes come from."""
    return math.ceil(round(nodes / nodes_per_patient(endpoint, plan), 9))


def pilot_of(endpoint: Endpoint, plan: AnalysisPlan, measure: str) -> PilotEstimate | None:
    """Pick the pilot's estimate for one measure of the endpoint. None where the plan has no pilot."""
    return plan.pilot_for(measure, endpoint.comparison is Comparison.MODEL_VS_READERS)


def measure_name(measure: str) -> str:
    """Word a measure for a sentence."""
    return "AUC" if measure == "auc" else str(measure)


def comparison_name(endpoint: Endpoint) -> str:
    """Word an endpoint's comparison for a sentence."""
    aided = endpoint.comparison is Comparison.AIDED_VS_UNAIDED
    return "aided against unaided reading" if aided else "the model against readers"


def goal_text(endpoint: Endpoint, plan: AnalysisPlan) -> str:
    """Word what the study is sized to show, to follow 'power to show'."""

    def goal(measure: str) -> str:
        effect, margin, name = plan.effect_of(measure), plan.margin_of(measure), measure_name(measure)
        if margin is None:
            return f"a {'gain' if effect >= 0 else 'loss'} of {abs(effect):g} in {name}"
        return f"non-inferiority in {name} within {margin:g}, at a true difference of {effect:g}"

    return " and ".join(map(goal, plan.primary_measures(endpoint.measure)))


def sample_size_text(endpoint: Endpoint, plan: AnalysisPlan, readers: int) -> str:
    """Say in a sentence how many nodes these readers need."""
    if readers < 2:
        return "With one reader, no number of nodes gives a result that holds for other readers."
    goal = f"{plan.power.target_power:.0%} power to show {goal_text(endpoint, plan)}"
    if (nodes := nodes_needed(endpoint, plan, readers)) is None:
        return f"With {readers} readers, no number of nodes gives {goal}."
    patients = counted(patients_for(endpoint, plan, nodes), "patient")
    return f"With {readers} readers, {counted(nodes, 'node')} from about {patients} give {goal}."


def _variances(endpoint: Endpoint, plan: AnalysisPlan, measure: str) -> PlanningVariances:
    from nodalstaging.core.stats.mrmc_power import auc_variance_per_case, design_effect

    power = plan.power
    clustering = design_effect(nodes_per_patient(endpoint, plan), power.node_correlation)
    if pilot := pilot_of(endpoint, plan, measure):
        clustering /= design_effect(pilot.nodes_per_patient, power.node_correlation)
        return replace(pilot.variances, cases=pilot.variances.cases * clustering)
    prevalence = 1 / (1 + power.negatives_per_positive)
    error = {
        "auc": auc_variance_per_case(power.expected_auc, prevalence),
        "sensitivity": power.expected_sensitivity * (1 - power.expected_sensitivity) / prevalence,
        "specificity": power.expected_specificity * (1 - power.expected_specificity) / (1 - prevalence),
    }[measure]
    if endpoint.comparison is Comparison.AIDED_VS_UNAIDED:
        between, correlations = power.var_treatment_reader, (power.r1, power.r2, power.r3)
    else:
        # The model is the same beside every reader: all of its error is shared, and only the readers vary.
        between, correlations = (
            (power.var_reader + power.var_treatment_reader) / 2,
            (power.r3, (1 + power.r2) / 2, power.r3),
        )
    cov1, cov2, cov3 = (error * correlation for correlation in correlations)
    return PlanningVariances(between, error, cov1, cov2, cov3, cases=clustering)
