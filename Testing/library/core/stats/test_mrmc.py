from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from nodalstaging.core.stats import mrmc, roc
from support.simulated_ratings import null_ratings

RUNS = 1000


def test_with_clustered_nodes_and_no_effect_five_percent_of_tests_reject():
    random, p_values = np.random.default_rng(2023), []
    for _ in range(RUNS):
        ratings = null_ratings(random)
        as_independent = replace(ratings, patients=np.arange(len(ratings.truth)))
        calls = ratings.calls(0.6)
        p_values.append(
            [
                mrmc.analyse(ratings).test().p,
                mrmc.analyse(calls, "sensitivity").test().p,
                mrmc.analyse(calls, "specificity").test().p,
                roc.auc_difference(ratings.truth, *ratings.scores[:, 0], ratings.patients).p,
                mrmc.analyse(as_independent).test().p,
            ]
        )
    *by_patient, ignoring_patients = np.mean(np.array(p_values) < 0.05, axis=0)
    lowest, highest = np.array(stats.binom.interval(0.999, RUNS, 0.05)) / RUNS
    assert all(lowest <= rate <= highest for rate in by_patient), by_patient
    assert ignoring_patients > 0.12


def test_missing_ratings_match_leaving_each_patient_out_by_brute_force():
    ratings = null_ratings(np.random.default_rng(1), patients=15, readers=3)
    ratings.scores[0, 1, ratings.patients >= 12] = ratings.scores[1, 2, 3] = np.nan

    def areas(kept):
        return [
            roc.auc(ratings.truth[kept & rated], scores[kept & rated]).value
            for treatment in ratings.scores
            for scores, rated in zip(treatment, ratings.paired, strict=True)
        ]

    left_out = np.array([areas(ratings.patients != patient) for patient in range(15)])
    analysis = mrmc.analyse(ratings)
    assert analysis.values.ravel() == pytest.approx(areas(True))
    np.testing.assert_allclose(analysis.covariance.reshape(6, 6), np.cov(left_out.T) * 14**2 / 15)


def test_one_reader_gets_the_paired_test_by_patient():
    ratings = null_ratings(np.random.default_rng(2), readers=1)
    paired = roc.auc_difference(ratings.truth, *ratings.scores[:, 0], ratings.patients)
    assert mrmc.analyse(ratings).test().p == pytest.approx(paired.p)


def test_a_reader_who_saw_one_class_is_left_out():
    ratings = null_ratings(np.random.default_rng(3), readers=3)
    ratings.scores[:, 1, ratings.truth] = np.nan
    assert mrmc.analyse(ratings).readers == ("R1", "R3")
    assert mrmc.analyse(ratings.calls(0.6), "specificity").readers == ("R1", "R2", "R3")


def test_identical_treatments_have_no_test():
    ratings = null_ratings(np.random.default_rng(4))
    ratings.scores[1] = ratings.scores[0]
    analysis = mrmc.analyse(ratings)
    assert (analysis.test(), analysis.difference(0, 1).value, analysis.difference(0, 1).p) == (None, 0, None)
