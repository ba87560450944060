"""Each closed form against leaving the patient out and starting again."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from statsmodels.stats import inter_rater
from statsmodels.stats.proportion import proportion_confint

from nodalstaging.core.stats import roc
from nodalstaging.core.stats.accuracy import proportion
from nodalstaging.core.stats.agreement import cohen_kappa, fleiss_kappa
from nodalstaging.core.stats.estimate import patient_codes
from nodalstaging.core.stats.trends import jackknifed_slope, rank_test

score = st.integers(1, 4)
nodes = st.lists(st.tuples(st.integers(0, 5), st.booleans(), score, score, score), min_size=3, max_size=25)


def columns(rows):
    patients, truth, *scores = np.array(rows).T
    return patient_codes(patients, 0), truth.astype(bool), np.array(scores, dtype=float)


def without_each(codes, statistic):
    return pytest.approx([statistic(codes != patient) for patient in np.unique(codes)], nan_ok=True)


@given(nodes)
def test_auc_without_each_patient(rows):
    codes, truth, (scores, *_) = columns(rows)
    assume(roc.has_both_classes(truth))

    def area(kept):
        if not roc.has_both_classes(truth[kept]):
            return np.nan
        pairs = np.subtract.outer(scores[kept & truth], scores[kept & ~truth])
        return (np.sign(pairs).mean() + 1) / 2

    found = roc.jackknifed_auc(truth, scores, codes)
    assert found.value == pytest.approx(metrics.roc_auc_score(truth, scores))
    assert found.left_out == without_each(codes, area)


@given(nodes, st.sampled_from(["unweighted", "linear", "quadratic"]))
def test_kappas_without_each_patient(rows, weights):
    codes, _, scores = columns(rows)
    for kappa in (
        lambda kept: fleiss_kappa(scores[:, kept], codes[kept]),
        lambda kept: cohen_kappa(scores[0, kept], scores[1, kept], range(1, 5), weights, codes[kept]),
    ):
        if whole := kappa(codes >= 0):
            assert whole.left_out == without_each(codes, lambda kept, of=kappa: getattr(of(kept), "value", np.nan))


@given(nodes, st.sampled_from(["unweighted", "linear", "quadratic"]))
def test_kappas_and_roc_curves_are_the_libraries(rows, weights):
    codes, truth, scores = columns(rows)
    assume(roc.has_both_classes(truth) and len(np.unique(scores[:2])) > 1)
    votes = inter_rater.aggregate_raters(scores.T)[0]
    assert fleiss_kappa(scores, codes).value == pytest.approx(inter_rater.fleiss_kappa(votes))
    weighting = None if weights == "unweighted" else weights
    expected = metrics.cohen_kappa_score(*scores[:2].astype(int), labels=range(1, 5), weights=weighting)
    assert cohen_kappa(*scores[:2], range(1, 5), weights, codes).value == pytest.approx(expected)
    curve = roc.roc_curve(truth, scores[0])
    rate, sensitivity, _ = metrics.roc_curve(truth, scores[0], drop_intermediate=False)
    assert [*curve.false_positive_rate, *curve.sensitivity] == pytest.approx([*rate, *sensitivity])


def test_slope_without_each_patient_skips_what_is_not_rated():
    random = np.random.default_rng(0)
    x, y, codes = random.random(30), random.random(30), np.arange(30) // 3
    x[4] = np.nan
    expected = without_each(codes, lambda kept: stats.linregress(x[kept & (x >= 0)], y[kept & (x >= 0)]).slope)
    assert jackknifed_slope(x, y, codes).left_out == expected


@pytest.mark.parametrize("hits", [0, 7, 20])
def test_independent_cases_get_wilsons_interval(hits):
    share = proportion(np.arange(20) < hits, np.arange(20))
    assert (share.low, share.high) == pytest.approx(proportion_confint(hits, 20, method="wilson"))


def test_copies_of_a_node_do_not_narrow_an_interval():
    random = np.random.default_rng(0)
    truth = np.arange(100) < 30
    scores, copies = random.normal(truth), np.repeat(np.arange(100), 4)
    once, repeated = roc.auc(truth, scores), roc.auc(truth[copies], scores[copies], copies)
    assert repeated.standard_error == pytest.approx(once.standard_error, rel=0.02)
    once, repeated = proportion(truth, np.arange(100)), proportion(truth[copies], copies)
    assert repeated.high - repeated.low == pytest.approx(once.high - once.low, rel=0.02)
    groups, sizes = np.arange(100) % 3, random.normal(0.2 * (np.arange(100) % 3))
    assert rank_test(sizes, groups, np.arange(100)) == stats.kruskal(*(sizes[groups == n] for n in range(3))).pvalue
    assert rank_test(sizes[copies], groups[copies], copies) == pytest.approx(
        rank_test(sizes, groups, np.arange(100)), abs=0.05
    )
