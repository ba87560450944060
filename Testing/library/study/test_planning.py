import json
from dataclasses import asdict, replace

import numpy as np
import pytest

from nodalstaging.core.files.records import load_record
from nodalstaging.core.stats import mrmc
from nodalstaging.core.stats.mrmc_power import mrmc_power
from nodalstaging.core.stats.planning_variances import PlanningVariances
from nodalstaging.study.analysis_plan import AnalysisPlan, PowerAssumptions
from nodalstaging.study.pilot import read_pilot
from nodalstaging.study.plan_text import plan_text
from nodalstaging.study.planning import nodes_needed, planned_power
from nodalstaging.study.protocol import Endpoint, Measure, Protocol
from support.simulated_power import SCENARIOS, stated_and_simulated
from support.simulated_ratings import null_ratings, rating_rows, write_ratings


def test_van_dyke_gives_the_power_that_rjafroc_does(cli, shared_data):
    options = "power", "--pilot", shared_data / "statistics" / "vandyke.csv", "--readers", 10, "--effect", 0.0438
    assert round(cli(*options, "--cases", 165, "--json").json["power"], 4) == 0.8054
    needed = cli(*options, "--json").json["cases"]
    assert [cli(*options, "--cases", cases, "--json").json["power"] >= 0.8 for cases in (needed - 1, needed)] == [0, 1]


def test_published_components_stand_in_for_the_pilot(cli):
    van_dyke = 0.0002004, 0.00080229, 0.00034661, 0.00034407, 0.00023903, 114
    found = cli("power", "--variances", *van_dyke, "--readers", 10, "--cases", 165, "--effect", 0.0438, "--json").json
    assert round(found["power"], 4) == 0.8054


def test_simulated_studies_reach_the_stated_power():
    stated, simulated = stated_and_simulated(SCENARIOS["Two nodes for each patient"], runs=1200)
    assert simulated == pytest.approx(stated, abs=0.03)


def test_a_negative_variance_counts_as_zero():
    zero = PlanningVariances(0, 0.0008, 0.0003, 0.0002, 0.0002, 100)
    negative = replace(zero, var_treatment_reader=-0.0004, cov2=0.0001)
    assert mrmc_power(negative, 5, 120, 0.04) == mrmc_power(zero, 5, 120, 0.04)


@pytest.mark.parametrize("seed", range(20))
def test_power_is_a_probability_that_starts_at_the_significance_level(seed):
    random = np.random.default_rng(seed)
    error = 10 ** random.uniform(-6, -2)
    variances = PlanningVariances(random.normal(0, error), error, *random.uniform(-0.2, 1, 3) * error, 100)
    size = variances, int(random.integers(2, 30)), 10 ** random.uniform(1, 5)
    assert mrmc_power(*size, 0) == pytest.approx(0.05)
    assert mrmc_power(*size, -0.05, margin=0.05) == pytest.approx(0.025)
    powers = [mrmc_power(*size, effect) for effect in (0.001, 0.01, 0.1, 0.4)]
    assert np.all(np.diff([0.05, *powers, 1]) > -1e-9)


def test_the_papers_155_nodes_are_too_few_for_a_gain():
    plan = AnalysisPlan(power=PowerAssumptions(effect=0.03))
    assert planned_power(Endpoint(), plan, 4, 155) < 0.4
    assert nodes_needed(Endpoint(), plan, 2) is None


def test_co_primary_endpoints_need_both():
    both = AnalysisPlan(co_primary=True, specificity_margin=0.05, power=PowerAssumptions(effect=0.1))
    sensitivity = planned_power(Endpoint(Measure.SENSITIVITY), AnalysisPlan(power=both.power), 8, 400)
    specificity = planned_power(Endpoint(Measure.SPECIFICITY), AnalysisPlan(margin=0.05), 8, 400)
    assert planned_power(Endpoint(), both, 8, 400) == pytest.approx(sensitivity * specificity)


def test_a_pilot_is_stored_in_the_protocol_and_printed_without_its_name(tmp_path):
    ratings = null_ratings(np.random.default_rng(1))
    pilot = read_pilot(write_ratings(tmp_path / "secret.csv", rating_rows(ratings)), 0.6)
    assert pilot[0].variances.cov1 == pytest.approx(mrmc.analyse(ratings).components().cov1)
    plan = AnalysisPlan(margin=0.05, power=PowerAssumptions(pilot=pilot))
    assert load_record(AnalysisPlan, json.loads(json.dumps(asdict(plan)))) == plan
    text = plan_text(Protocol("Trial", analysis=plan), readers=6)
    assert f"With 6 readers, {nodes_needed(Endpoint(), plan, 6):,} nodes" in text
    assert f"a pilot of 5 readers and {len(ratings.truth)} cases" in text
    assert "secret" not in text + repr(plan)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--readers", 1), "at least 2 readers"),
        (("--readers", 2), "Plan for 4 readers or more"),
        (("--readers", 5, "--effect", 0), "Check the effect and the margin"),
        (("--readers", 5, "--effect", 5), "The expected gain is 5"),
        (("--readers", 5, "--effect", "nan"), "The expected gain is nan"),
        (("--readers", 5, "--cases", 0), "Give at least 4"),
        (("--readers", 5, "--specificity-margin", 0.05), "no primary endpoint"),
    ],
)
def test_an_impossible_plan_is_refused(cli, options, message):
    outcome = cli("power", *options)
    assert (outcome.code, message in outcome.err) == (1, True)
