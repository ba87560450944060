from dataclasses import astuple, replace

import numpy as np
import pytest
from scipy import stats

from nodalstaging.core.stats import roc
from nodalstaging.core.stats.crossover import period_effect
from nodalstaging.core.stats.equal_terms import at_readers_points, on_scale_of
from support.simulated_power import equal_skill_rejections, gaps_on_equal_terms
from support.simulated_ratings import equal_skill_ratings, null_ratings

RUNS = 400


def test_with_equal_skill_five_percent_of_tests_reject():
    uncut, *on_equal_terms = equal_skill_rejections(RUNS)
    lowest, highest = np.array(stats.binom.interval(0.999, RUNS, 0.05)) / RUNS
    assert all(lowest <= rate <= highest for rate in on_equal_terms), on_equal_terms
    assert uncut > 0.14


def test_a_better_model_is_found_better():
    assert all(
        gap.low > 0 for gap in gaps_on_equal_terms(equal_skill_ratings(np.random.default_rng(2), model_gain=1.2))
    )


@pytest.mark.parametrize("seed", range(10))
def test_the_cut_keeps_the_models_order_and_the_readers_counts(seed):
    random = np.random.default_rng(seed)
    model, reader = random.random(40), random.choice([1, 2, 3, 4, np.nan], 40)
    cut, rated = on_scale_of(model, reader), ~np.isnan(reader)
    np.testing.assert_array_equal(cut[rated][np.argsort(model[rated])], np.sort(reader[rated]))
    assert np.isnan(cut[~rated]).all()
    np.testing.assert_array_equal(on_scale_of(reader / 7, reader), reader)


def test_the_matched_sensitivity_lies_on_the_models_curve():
    ratings = equal_skill_ratings(np.random.default_rng(3))
    curve = roc.roc_curve(ratings.truth, ratings.scores[0, 0])
    rates = (ratings.scores[1][:, ~ratings.truth] >= 3).mean(axis=1)
    expected = [curve.at_false_positive_rate(rate).sensitivity for rate in rates]
    assert at_readers_points(ratings, 3, "sensitivity").values[0] == pytest.approx(expected)


def test_a_period_effect_is_told_from_the_treatment():
    random = np.random.default_rng(4)
    ratings = null_ratings(random, patients=300)
    early = (ratings.patients + np.arange(5)[:, None]) % 2 == 0
    second_period = np.array([~early, early])
    # Every positive case is called with chance 0.5, plus 0.1 under the first treatment and 0.2 in the second period.
    chance = 0.5 + np.array([0.1, 0])[:, None, None] + 0.2 * second_period
    true, estimates = np.array([0.2, -0.1, 0.3]), []
    for _ in range(RUNS):
        calls = replace(ratings, scores=(random.random(chance.shape) < chance).astype(float))
        found = period_effect(calls, early, "sensitivity")
        estimates.append([astuple(each)[:3] for each in (found.period, found.gain_when_early, found.gain_when_late)])
    values, lows, highs = np.array(estimates).transpose(2, 0, 1)
    assert values.mean(axis=0) == pytest.approx(true, abs=0.005)
    covered, (fewest, most) = np.sum((lows < true) & (true < highs), axis=0), stats.binom.interval(0.999, RUNS, 0.95)
    assert np.all((fewest <= covered) & (covered <= most)), covered
    assert period_effect(calls, np.ones_like(early), "sensitivity") is None
