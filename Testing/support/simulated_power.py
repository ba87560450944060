"""How often simulated studies succeed. From Testing, `python -m support.simulated_power` prints every scenario."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from nodalstaging.core.stats import mrmc
from nodalstaging.core.stats.equal_terms import at_readers_points, on_readers_scales
from nodalstaging.core.stats.planning_variances import PlanningVariances
from nodalstaging.study.analysis.contrast import Contrast
from nodalstaging.study.analysis_plan import AnalysisPlan, PilotEstimate, PowerAssumptions
from nodalstaging.study.planning import nodes_needed, planned_power
from nodalstaging.study.protocol import Endpoint, Measure
from support.simulated_ratings import equal_skill_ratings, planned_ratings

# The scores' variance that is due to the node, node by treatment, node by reader, and the rest.
SHARES = (0.4, 0.1, 0.3, 0.2)
AUC, VAR_TREATMENT_READER, NODE_CORRELATION = 0.8, 0.0001, 0.5
PILOT_NODES = 50_000


@dataclass(frozen=True)
class Scenario:
    readers: int
    effect: float
    margin: float | None = None
    nodes_per_patient: int = 1
    measure: Measure = Measure.AUC
    from_pilot: bool = False


SCENARIOS = {
    "Superiority in AUC": Scenario(6, 0.05),
    "Two nodes for each patient": Scenario(5, 0.07, nodes_per_patient=2),
    "Non-inferiority in AUC": Scenario(8, 0.0, margin=0.04),
    "Sensitivity, from a pilot": Scenario(6, 0.07, measure=Measure.SENSITIVITY, from_pilot=True),
    "Three nodes for each patient, from a pilot": Scenario(6, 0.05, nodes_per_patient=3, from_pilot=True),
}


def stated_and_simulated(scenario, runs, seed=1):
    """Size a study for 80% power, then run it many times."""
    random, endpoint = np.random.default_rng(seed), Endpoint(scenario.measure)
    aucs = AUC + scenario.effect / 2, AUC - scenario.effect / 2
    cut = ndtri(AUC) / np.sqrt(2)

    def study(nodes, variance=VAR_TREATMENT_READER):
        nodes += -nodes % scenario.nodes_per_patient
        shape = scenario.readers, nodes, aucs, SHARES, variance, scenario.nodes_per_patient, NODE_CORRELATION
        ratings = planned_ratings(random, *shape)
        return mrmc.analyse(ratings if scenario.measure is Measure.AUC else ratings.calls(cut), scenario.measure)

    effect, between, pilot = scenario.effect, VAR_TREATMENT_READER, ()
    if scenario.measure is Measure.SENSITIVITY:
        effect = -float(np.diff(ndtr(np.sqrt(2) * ndtri(aucs) - cut))[0])
        between *= (effect / scenario.effect) ** 2
    if scenario.from_pilot:
        found = study(PILOT_NODES, 0).components()
        variances = PlanningVariances(between, found.var_error, found.cov1, found.cov2, found.cov3, PILOT_NODES)
        pilot = (PilotEstimate(scenario.measure, False, variances, scenario.nodes_per_patient),)
    node, by_treatment, by_reader, _ = SHARES
    power = PowerAssumptions(
        effect=effect,
        pilot=pilot,
        expected_auc=AUC,
        nodes_per_patient=scenario.nodes_per_patient,
        node_correlation=error_correlation(NODE_CORRELATION),
        r1=error_correlation(node + by_reader),
        r2=error_correlation(node + by_treatment),
        r3=error_correlation(node),
        var_treatment_reader=between,
    )
    plan = AnalysisPlan(margin=scenario.margin, power=power)
    nodes = nodes_needed(endpoint, plan, scenario.readers)
    successes = [Contrast("", study(nodes)).succeeds(scenario.margin) for _ in range(runs)]
    return planned_power(endpoint, plan, scenario.readers, nodes), float(np.mean(successes))


def error_correlation(score_correlation):
    """The correlation of two AUCs is that of a case's two placement values."""
    one, other = np.random.default_rng(0).normal(size=(2, 400_000))
    scores = one, score_correlation * one + np.sqrt(1 - score_correlation**2) * other
    return float(np.corrcoef(ndtr(np.sqrt(2) * ndtri(AUC) + np.array(scores)))[0, 1])


def gaps_on_equal_terms(ratings):
    matched = (at_readers_points(ratings, 3, measure) for measure in ("sensitivity", "specificity"))
    return [each.difference(0, 1) for each in (mrmc.analyse(on_readers_scales(ratings)), *matched)]


def equal_skill_rejections(runs, seed=1):
    """The share of tests that tell a model from readers of the same skill: uncut, then on equal terms."""
    random, p_values = np.random.default_rng(seed), []
    for _ in range(runs):
        ratings = equal_skill_ratings(random)
        p_values.append([mrmc.analyse(ratings).test().p, *(gap.p for gap in gaps_on_equal_terms(ratings))])
    return np.mean(np.array(p_values) < 0.05, axis=0)


if __name__ == "__main__":
    print("Equal skill: uncut AUC, cut AUC, matched sensitivity, matched specificity", equal_skill_rejections(4000))
    for name, each in SCENARIOS.items():
        print("{}: stated {:.3f}, simulated {:.3f}".format(name, *stated_and_simulated(each, runs=4000)), flush=True)
