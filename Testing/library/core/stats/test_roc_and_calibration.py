import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

from nodalstaging.core.stats import calibration, roc
from nodalstaging.core.stats.scan_groups import maker_groups, thickness_groups

scored = st.lists(st.tuples(st.booleans(), st.floats(0, 1) | st.sampled_from([0.0, 0.5, 1.0])), min_size=2, max_size=30)


@given(scored, st.sampled_from([0.0, 0.1, 0.2, 0.3, 1.0]))
def test_an_operating_point_is_the_best_that_any_threshold_gives(rows, limit):
    truth, scores = map(np.array, zip(*rows, strict=True))
    assume(roc.has_both_classes(truth))

    def rates(threshold):
        return np.mean(scores[truth] > threshold), np.mean(scores[~truth] > threshold)

    curve, possible = roc.roc_curve(truth, scores), [rates(cut) for cut in (-1, *scores)]
    youden, limited = curve.best_youden(), curve.at_false_positive_rate(limit)
    for point in (youden, limited):
        assert rates(point.threshold) == pytest.approx((point.sensitivity, 1 - point.specificity))
    assert youden.sensitivity + youden.specificity - 1 == pytest.approx(max(hit - false for hit, false in possible))
    assert limited.sensitivity == pytest.approx(max(hit for hit, false in possible if false <= limit))
    assert curve.partial_area(0.3) == pytest.approx(metrics.roc_auc_score(truth, scores, max_fpr=0.3))


def test_no_spread_gives_no_interval_and_no_p_value():
    truth = np.arange(10) < 5
    assert (roc.auc(truth, truth).value, roc.auc(truth, truth).low) == (1, None)
    assert roc.auc_difference(truth, np.arange(10) % 3, np.arange(10) % 3).p is None
    assert roc.auc(np.arange(10) < 1, np.arange(10) % 3).low is None


def test_calibration_measures_by_arithmetic():
    truth, p = [0, 1, 1, 1, 0], [0.1, 0.1, 0.85, 0.85, 1.0]
    assert calibration.expected_calibration_error(truth, p) == pytest.approx((2 * 0.4 + 2 * 0.15 + 1) / 5)
    assert calibration.brier_score(truth, p) == pytest.approx(metrics.brier_score_loss(truth, p))
    test = calibration.hosmer_lemeshow([1] * 4 + [0] * 6 + [1] * 5 + [0] * 5, [0.2] * 10 + [0.6] * 10)
    chi_square = (4 - 2) ** 2 / 1.6 + (5 - 6) ** 2 / 2.4
    assert (test.chi_square, test.df, test.p) == pytest.approx((chi_square, 2, stats.chi2.sf(chi_square, 2)))
    assert calibration.hosmer_lemeshow([0, 1], [0.3, 0.6], fitted_parameters=2) is None


@pytest.mark.parametrize(
    ("bins", "strategy"), [(calibration.reliability_bins, "uniform"), (calibration.quantile_bins, "quantile")]
)
def test_bins_are_scikit_learns(bins, strategy):
    random = np.random.default_rng(0)
    p = random.beta(1, 4, 200)
    truth = random.random(200) < p
    found = bins(truth, p)
    np.testing.assert_allclose(
        (found.observed, found.predicted), calibration_curve(truth, p, n_bins=10, strategy=strategy)
    )


def test_scans_group_despite_spelling_and_rounding():
    makers = maker_groups([None, "SIEMENS", "GE MEDICAL SYSTEMS", "Siemens Healthineers", "SIEMENS", " "])
    assert [(name, members.sum()) for name, members in makers.items()] == [
        ("SIEMENS", 3),
        ("GE MEDICAL SYSTEMS", 1),
        ("Not recorded", 2),
    ]
    groups = thickness_groups([2.4999999, 2.9999999, 5, None])
    assert {name: members.sum() for name, members in groups.items()} == {
        "2.5 to under 3 mm": 1,
        "3 mm or more": 2,
        "Not recorded": 1,
    }
