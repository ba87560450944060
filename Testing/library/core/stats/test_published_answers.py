"""Each figure is held to the digits that its source printed."""

import csv
import json
from dataclasses import asdict
from decimal import Decimal

import numpy as np
import pytest

from nodalstaging.core.stats import mrmc, roc
from nodalstaging.core.stats.accuracy import accuracy_of
from nodalstaging.core.stats.agreement import cohen_kappa, fleiss_kappa
from nodalstaging.study.analysis.ratings_table import read_ratings

COMPONENTS = ("var_error", "cov1", "cov2", "cov3")


def printed(expected):
    if isinstance(expected, list):
        return [printed(each) for each in expected]
    # Fifteen digits are the limit of the arithmetic, not of the method.
    return pytest.approx(float(expected), abs=max(0.5 * 10.0 ** Decimal(expected).as_tuple().exponent, 1e-14))


@pytest.fixture
def published(shared_data):
    def read(name):
        folder = shared_data / "statistics"
        with (folder / f"{name}.csv").open() as table:
            rows = list(csv.DictReader(table))
        columns = {column: np.array([row[column] for row in rows]) for column in rows[0]}
        return columns, json.loads((folder / f"{name}.expected.json").read_text(), parse_float=Decimal)

    return read


@pytest.fixture
def van_dyke(shared_data):
    return read_ratings(shared_data / "statistics" / "vandyke.csv")


def assert_same_comparison(analysis, expected, *, per_treatment=True, components=COMPONENTS):
    test, gap = analysis.test(), analysis.difference(0, 1)
    assert [test.f, test.df, test.p] == printed([expected[key] for key in ("F", "ddf", "p")])
    assert [gap.value, gap.standard_error] == printed([expected["diff_1_minus_2"], expected["se"]])
    assert [gap.low, gap.high] == printed(expected["ci95"])
    for treatment, own in zip((0, 1), expected["per_treatment"], strict=True) if per_treatment else ():
        mean = analysis.mean(treatment)
        assert [mean.value, mean.standard_error] == printed([own.get("auc") or own["estimate"], own["se"]])
        assert [mean.low, mean.high] == printed(own["ci95"])
    assert [getattr(analysis.components(), name) for name in components] == printed(
        [expected[name] for name in components]
    )


def test_van_dyke_by_jackknife(published, van_dyke):
    expected, analysis = published("vandyke")[1]["or_dbm"], mrmc.analyse(van_dyke)
    assert analysis.values.T.tolist() == printed(list(expected["auc_by_reader"].values()))
    assert list(asdict(analysis.components()).values()) == printed(list(expected["components"].values()))
    assert_same_comparison(analysis, expected["random_readers_random_cases"], components=())
    fixed, gap = expected["fixed_readers_random_cases"], analysis.fixed_readers_difference(0, 1)
    assert [gap.p, gap.standard_error, gap.low, gap.high] == printed([fixed["p"], fixed["se"], *fixed["ci95"]])


def test_van_dyke_by_delong(published, van_dyke):
    assert_same_comparison(
        mrmc.analyse_by_delong(van_dyke),
        published("vandyke")[1]["mrmcaov"]["empirical_auc_delong"],
        per_treatment=False,
    )


def test_van_dyke_sensitivity(published, van_dyke):
    expected = published("vandyke")[1]["mrmcaov"]["sensitivity_rating_ge_3_jackknife"]
    assert_same_comparison(mrmc.analyse(van_dyke.calls(3), "sensitivity"), expected)


def test_asah_delong(published):
    columns, expected = published("asah")
    truth = columns.pop("outcome") == "Poor"
    markers = {name: values.astype(float) for name, values in columns.items()}
    for name, area in expected["auc"].items():
        assert roc.auc(truth, markers[name]).value == printed(area)
    area = roc.auc(truth, markers["ndka"])
    assert [area.low, area.high] == printed(expected["delong_ci95"]["ndka"])
    for names, covariance in (expected["delong_var"] | expected["delong_cov"]).items():
        assert roc.delong(truth, [markers[name] for name in names.split(",")])[1][0, -1] == printed(covariance)
    for names, test in expected["delong_paired_test"].items():
        gap = roc.auc_difference(truth, *(markers[name] for name in names.split("-")))
        assert [gap.value / gap.standard_error, gap.p] == printed([test["z"], test["p"]])
        assert [gap.low, gap.high] == printed(test["ci95"])


def test_asah_partial_areas(published):
    columns, expected = published("asah")
    truth = columns["outcome"] == "Poor"
    for case in expected["partial_auc"]:
        scores, (low, high) = columns[case["marker"]].astype(float), map(float, case["range"])
        # A range of sensitivity is a range of specificity with the classes swapped.
        curve = roc.roc_curve(truth, scores) if case["focus"] == "specificity" else roc.roc_curve(~truth, -scores)
        assert curve.partial_area(1 - low, 1 - high, case["mcclish_corrected"]) == printed(case["value"])


def test_kappas(published):
    columns, expected = published("fleiss1971")
    del columns["subject"]
    assert fleiss_kappa(np.array(list(columns.values()), float)).value == printed(expected["fleiss_kappa"])
    columns, expected = published("anxiety")
    first, second = (columns[rater].astype(float) for rater in expected["raters"])
    for weights, kappa in expected["cohen_kappa"].items():
        assert cohen_kappa(first, second, np.union1d(first, second), weights).value == printed(kappa)


@pytest.mark.parametrize(
    ("true_positives", "false_positives", "s8", "s15"),
    [
        (33, 33, [0.48, 0.50, 0.85], [0.66, 0.46, 0.86]),
        (45, 54, [0.53, 0.45, 0.88], [0.71, 0.63, 0.78]),
        (68, 137, [0.49, 0.33, 0.97], [0.70, 0.96, 0.43]),
    ],
)
def test_counts_give_the_papers_readers(true_positives, false_positives, s8, s15):
    truth = np.arange(313) < 71
    calls = np.r_[np.arange(71) < true_positives, np.arange(242) < false_positives]
    found = accuracy_of(truth, calls)
    assert [round(measure.value, 2) for measure in (found.f1, found.ppv, found.npv)] == s8
    assert [round(measure.value, 2) for measure in (roc.auc(truth, calls), found.sensitivity, found.specificity)] == s15
