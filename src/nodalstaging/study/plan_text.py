"""A protocol's analysis plan in sentences, for the coordinator and for a manuscript's Methods."""

from nodalstaging.core.pages.cells import counted
from nodalstaging.study.analysis_plan import AnalysisPlan, PowerAssumptions
from nodalstaging.study.planning import (
    comparison_name,
    goal_text,
    measure_name,
    nodes_per_patient,
    pilot_of,
    sample_size_text,
)
from nodalstaging.study.protocol import Comparison, Endpoint, Measure, Protocol, Target

_BORROWED = "These error correlations and this variance are those of the AUC in the study of Van Dyke et al. (1993)"
TARGETS = {Target.ANY_ENE: "any ENE", Target.OVER_1_MM: "ENE over 1 mm"}


def plan_text(protocol: Protocol, readers: int | None = None) -> str:
    """Word the analysis plan, a paragraph to a line. If the readers are known, it gives the nodes that they need."""
    endpoint, plan = protocol.endpoint, protocol.analysis
    readers = plan.planned_readers or readers
    size = (
        f"The study is sized for {plan.power.target_power:.0%} power to show {goal_text(endpoint, plan)}."
        if readers is None
        else sample_size_text(endpoint, plan, readers)
    )
    lines = [
        f"Primary endpoint: {endpoint_text(endpoint, plan)}.",
        f"Success: {success_text(endpoint, plan)}.",
        f"Analysed: {population_text(protocol)}. A node that a reader cannot assess is left out for that reader, "
        "and a second analysis counts it as a wrong answer.",
        "Method: Obuchowski-Rockette with Hillis's degrees of freedom, readers and patients random.",
        f"Size: {size} {assumptions_text(endpoint, plan)}",
    ]
    if plan.cohort_columns:
        subgroups = f" Subgroups by: {', '.join(plan.subgroup_columns)}." if plan.subgroup_columns else ""
        lines.append(f"Cohort described by: {', '.join(plan.cohort_columns)}.{subgroups}")
    return "\n".join(lines)


def endpoint_text(endpoint: Endpoint, plan: AnalysisPlan) -> str:
    """Word the primary endpoint, or the two co-primary ones."""
    measures = " and ".join(map(measure_name, plan.primary_measures(endpoint.measure)))
    text = f"{measures} for {TARGETS[endpoint.target]}, {comparison_name(endpoint)}"
    if endpoint.comparison is Comparison.AIDED_VS_UNAIDED:
        return text
    by_auc = endpoint.measure is Measure.AUC and not plan.co_primary
    terms = "on each reader's scale" if by_auc else "at its frozen threshold"
    return f"{text}, with the model {terms}"


def population_text(protocol: Protocol) -> str:
    """Word whose reads are analysed."""
    wording = protocol.analysis.population.wording
    paired = protocol.endpoint.comparison is Comparison.AIDED_VS_UNAIDED
    return wording if paired else wording.replace("pair of reads", "read")


def success_text(endpoint: Endpoint, plan: AnalysisPlan) -> str:
    """Word the rule by which the primary endpoint is met."""
    return ", and ".join(
        f"the 95% interval of the difference in {measure_name(measure)} lies above "
        + ("zero" if (margin := plan.margin_of(measure)) is None else f"\N{MINUS SIGN}{margin:g} (non-inferiority)")
        for measure in plan.primary_measures(endpoint.measure)
    )


def assumptions_text(endpoint: Endpoint, plan: AnalysisPlan) -> str:
    """Word what the power calculation rests on."""
    power, measures = plan.power, plan.primary_measures(endpoint.measure)
    per_patient, pilot = nodes_per_patient(endpoint, plan), pilot_of(endpoint, plan, measures[0])
    nodes = "one node for each patient" if per_patient == 1 else f"{per_patient:.3g} nodes for each patient"
    if per_patient != (pilot.nodes_per_patient if pilot else 1):
        nodes += f" with a correlation of {power.node_correlation:g} between them"
    if pilot:
        source = f"a pilot of {counted(pilot.readers, 'reader')} and" if pilot.readers else "an earlier study of"
        return (
            f"The variances come from {source} {counted(round(pilot.variances.cases), 'case')}, "
            f"and assume its share of positive cases and {nodes}."
        )
    expected = " and ".join(
        f"{'an' if measure == 'auc' else 'a'} {measure_name(measure)} of {getattr(power, f'expected_{measure}'):g}"
        for measure in measures
    )
    return (
        f"This assumes {expected}, a ratio of {power.negatives_per_positive:g} negative nodes to one positive, "
        f"{nodes}, {_variation_text(endpoint, power)}."
    )


def _variation_text(endpoint: Endpoint, power: PowerAssumptions) -> str:
    if endpoint.comparison is Comparison.AIDED_VS_UNAIDED:
        used = ("r1", "r2", "r3", "var_treatment_reader")
        text = (
            f"error correlations r1, r2 and r3 of {power.r1:g}, {power.r2:g} and {power.r3:g}, "
            f"and a treatment-by-reader variance of {power.var_treatment_reader:g}"
        )
    else:
        used = ("r2", "r3", "var_treatment_reader", "var_reader")
        text = (
            f"error correlations of {power.r2:g} between readers and {power.r3:g} with the model, "
            f"and a variance of {power.var_reader + power.var_treatment_reader:g} between readers"
        )
    borrowed = all(getattr(power, name) == getattr(PowerAssumptions, name) for name in used)
    return f"{text}. {_BORROWED}" if borrowed else text
