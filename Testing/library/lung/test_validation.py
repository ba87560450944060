import itertools
import math

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, special, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from nodalstaging.core.errors import InputError
from nodalstaging.lung.centre_effects import fit_centre_effects
from nodalstaging.lung.characteristics import characteristics_tables
from nodalstaging.lung.model import term_values
from nodalstaging.lung.model_file import published_models, read_model
from nodalstaging.lung.outcomes import read_outcomes
from nodalstaging.lung.patient import every_scenario
from nodalstaging.lung.site_model import fit_site_model
from nodalstaging.lung.tumour_size import SizeBand, fisher_exact_p, rates_by_size
from nodalstaging.lung.validation import performance, three_class_brier
from nodalstaging.samples.lung_cohort import synthetic_patients
from support.lung import rows_of, saved

HOMER = published_models()[0]


@pytest.fixture
def outcomes(tmp_path):
    return lambda rows: read_outcomes(saved(tmp_path / "cohort.csv", rows))


def test_the_measures_agree_with_scikit_learn(outcomes):
    cohort = outcomes(synthetic_patients({"A": (800, 0)}))
    predicted = HOMER.predict(cohort.terms)
    for endpoint, truth, p in (
        ("n23", cohort.found == 2, predicted["n23"]),
        ("n123", cohort.found > 0, 1 - predicted["n0"]),
    ):
        result = performance(HOMER, endpoint, cohort)
        assert result.auc.value == pytest.approx(metrics.roc_auc_score(truth, p))
        assert result.brier == pytest.approx(metrics.brier_score_loss(truth, p))
        assert result.hosmer_lemeshow.p > 0.05
    squares = (np.column_stack(list(predicted.values())) - np.eye(3)[cohort.found]) ** 2
    assert three_class_brier(HOMER, cohort) == pytest.approx(squares.sum(axis=1).mean())


def test_a_miscalibrated_site_fails_hosmer_lemeshow(outcomes):
    assert performance(HOMER, "n23", outcomes(synthetic_patients({"A": (800, 1)}))).hosmer_lemeshow.p < 0.001


def test_a_centres_size_decides_what_is_assessed(outcomes):
    centres = outcomes(synthetic_patients({str(size): (size, 0) for size in (49, 50, 99, 100)})).by_centre()
    results = {name: performance(HOMER, "n23", patients) for name, patients in centres.items()}
    assessed = {name: (result.auc is not None, result.brier is not None) for name, result in results.items()}
    assert assessed == {"49": (False, False), "50": (True, False), "99": (True, False), "100": (True, True)}


def test_every_row_that_is_left_out_is_counted(outcomes):
    rows = synthetic_patients({"A": (60, 0)})
    for row, change in zip(
        rows, ({"ebus": ""}, {"ebus": "positive"}, {"age": 3}, {"tumour_size_cm": 35}), strict=False
    ):
        row.update(change)
    cohort = outcomes([*rows, rows[-1] | {"centre": " a"}])
    assert (len(cohort), cohort.without_result, len(cohort.excluded), len(cohort.unread_extent)) == (57, 1, 3, 1)
    assert "already in row 61" in cohort.excluded[-1]


def test_site_intercepts_agree_with_a_logistic_fit_at_slope_one(outcomes):
    cohort = outcomes(synthetic_patients({"A": (1500, 0.7)}))
    fit = fit_site_model(HOMER, cohort, "Ours")
    for endpoint, formula in HOMER.formulas.items():
        offset = formula.logit(cohort.terms)
        reference = sm.GLM(cohort.truth(endpoint), np.ones(1500), sm.families.Binomial(), offset).fit()
        shift = fit.shifts[endpoint]
        assert (shift.value, shift.standard_error) == pytest.approx((reference.params[0], reference.bse[0]), rel=1e-4)
        assert fit.model.formulas[endpoint].logit(cohort.terms) == pytest.approx(offset + shift.value)


def test_intercepts_that_would_make_n1_negative_are_the_best_that_do_not(outcomes):
    cohort = outcomes([row | {"ebus": row["ebus"].replace("N1", "N2")} for row in synthetic_patients({"A": (400, 0)})])
    fit = fit_site_model(HOMER, cohort, "Ours")
    everyone = np.array([term_values(each) for each in every_scenario((18, 120))], float).T
    gaps = HOMER.formulas["n123"].logit(everyone) - HOMER.formulas["n23"].logit(everyone)

    def loss(shifts):
        pairs = zip(HOMER.formulas.items(), shifts, strict=True)
        return sum(metrics.log_loss(cohort.truth(e), special.expit(f.logit(cohort.terms) + a)) for (e, f), a in pairs)

    limit = {"type": "ineq", "fun": lambda shifts: gaps.min() + shifts[0] - shifts[1]}
    best = optimize.minimize(loss, [0, 0], constraints=limit, tol=1e-12).x
    assert fit.constrained
    assert [shift.value for shift in fit.shifts.values()] == pytest.approx(best, abs=1e-4)
    assert fit.model.predict(everyone)["n1"].min() >= 0


def test_every_small_cohort_drawn_from_homer_is_fitted(outcomes):
    fits = [fit_site_model(HOMER, outcomes(synthetic_patients({"A": (100, 0)}, seed)), "Ours") for seed in range(30)]
    assert 0 < sum(fit.constrained for fit in fits) < 15


def test_calibration_measures_agree_with_their_definitions(outcomes):
    cohort = outcomes(synthetic_patients({"A": (900, 0.6)}))
    truth, logits = cohort.truth("n23"), HOMER.formulas["n23"].logit(cohort.terms)
    result, predicted = performance(HOMER, "n23", cohort), special.expit(logits)
    slope = LogisticRegression(C=1e12, tol=1e-10).fit(logits[:, None], truth).coef_[0, 0]
    assert result.slope.value == pytest.approx(slope, abs=1e-4)
    assert result.slope.low < 1 < result.slope.high
    assert 0 < result.intercept.low < 0.6 < result.intercept.high
    exact, ratio = stats.binomtest(int(truth.sum()), 900).proportion_ci(), result.observed_over_expected
    assert (ratio.value, ratio.low, ratio.high) == pytest.approx(np.array([truth.mean(), *exact]) / predicted.mean())
    (_, false_positives), (_, true_positives) = metrics.confusion_matrix(truth, predicted >= 0.2)
    assert result.decision_curve.of_model[19] == pytest.approx((true_positives - false_positives / 4) / 900)


def test_characteristics_count_each_patient_once_in_their_n_stage(outcomes):
    rows = synthetic_patients({"A": (700, 0)})
    two, three = characteristics_tables(outcomes(rows))
    n1 = [row for row in rows if row["ebus"] == "N1"]
    age, _size, location, histology, imaging = three.rows
    assert (three.groups["N1"], two.groups["N0|1"]) == (len(n1), sum(row["ebus"] <= "N1" for row in rows))
    assert age.by_group[1][0] == pytest.approx(np.mean([row["age"] for row in n1]))
    assert location.by_level["Central"][1][0] == sum(row["location"] == "central" for row in n1)
    assert histology.by_level["Adenocarcinoma"][1][0] == sum(row["histology"] == "adenocarcinoma" for row in n1)
    assert sum(counts[1][0] for counts in imaging.by_level.values()) == len(n1)
    assert two.rows[-1].p < 0.001


def test_an_ebus_column_of_0_and_1_is_queried_and_can_be_named_for_n23(cli, tmp_path):
    rows = synthetic_patients({"A": (200, 0)})
    table = saved(tmp_path / "binary.csv", [row | {"ebus": int(row["ebus"] == "N2")} for row in rows])
    validate = "stage", "--table", table, "--out", tmp_path / "out.csv", "--report", tmp_path / "r.html"
    fit = "stage-fit", table, "--out", tmp_path / "site.json"
    for command in (validate, fit):
        outcome = cli(*command)
        assert (outcome.code, "name the column 'ebus_n23'" in outcome.err) == (1, True)
    table.write_bytes(table.read_bytes().replace(b"ebus", b"ebus_n23"))
    assert (cli(*validate).code, cli(*fit).code) == (0, 0)
    overall = rows_of(tmp_path / "r_files" / "table-01-overall.csv")
    staged = performance(HOMER, "n23", read_outcomes(saved(tmp_path / "staged.csv", rows)))
    assert ({row["Endpoint"] for row in overall}, float(overall[0]["AUC"])) == ({"N2|3"}, staged.auc.value)
    assert list(read_model(tmp_path / "site.json").formulas) == ["n23"]


def test_patients_outside_the_population_or_without_a_histology_are_left_out(outcomes):
    first, second, *rest = synthetic_patients({"A": (60, 0)})
    cohort = outcomes([first | {"tumour_size_cm": 9.5}, second | {"histology": "unknown"}, *rest])
    assert (len(cohort), len(cohort.excluded)) == (58, 2)


@pytest.mark.parametrize(
    ("centres", "change", "message"),
    [
        ({"A": (99, 0)}, {}, "at least 100"),
        ({"A": (100, 0), "B": (100, 0)}, {}, "2 centres"),
        ({"A": (200, 0)}, {"ebus": "N0"}, "both kinds"),
    ],
)
def test_a_cohort_that_cannot_give_intercepts_is_refused(outcomes, centres, change, message):
    with pytest.raises(InputError, match=message):
        fit_site_model(HOMER, outcomes([row | change for row in synthetic_patients(centres)]), "Ours")


def test_a_site_model_is_compared_on_later_patients_and_never_on_its_own(cli, tmp_path):
    earlier = saved(tmp_path / "earlier.csv", synthetic_patients({"A": (900, 1), "B": (50, 0)}, seed=1))
    later = saved(tmp_path / "later.csv", synthetic_patients({"A": (400, 1)}, seed=2))
    fit = ["stage-fit", earlier, "--centre", "a", "--out", tmp_path / "site.json", "--later"]
    assert "repeats 900 of the patients" in cli(*fit, earlier).err
    outcome = cli(*fit, later, "--report", tmp_path / "later.html")
    assert "HOMER stays the default" in outcome.out
    assert read_model(tmp_path / "site.json").exploratory
    overall = rows_of(tmp_path / "later_files" / "table-01-overall.csv")
    briers = {row["Model"]: float(row["Brier score"]) for row in overall if row["Endpoint"] == "N2|3"}
    assert briers["c-HOMER (exploratory)"] < briers["HOMER"]


def test_a_fit_for_one_centre_counts_only_that_centres_rows_as_left_out(cli, tmp_path):
    rows = synthetic_patients({"A": (120, 0), "B": (30, 0)})
    table = saved(
        tmp_path / "both.csv", [rows[0] | {"ebus": ""}, *rows[1:120], *(row | {"ebus": ""} for row in rows[120:])]
    )
    printed = cli("stage-fit", table, "--centre", "A", "--out", tmp_path / "site.json").out
    assert "fitted to 119 patients" in printed
    assert "Rows left out: 1 with no EBUS result" in printed


def test_the_random_intercept_model_recovers_planted_centre_effects(outcomes):
    shifts = np.linspace(-1, 1, 9)
    fit = fit_centre_effects(outcomes(synthetic_patients({str(n): (600, a) for n, a in enumerate(shifts)})), "n23")
    assert fit.spread.low < shifts.std(ddof=1) < fit.spread.high
    assert list(fit.by_centre.values()) == pytest.approx(shifts, abs=0.3)
    assert fit.coefficients["ct_n23_pet_n23"] == pytest.approx(3.7486, abs=0.3)
    assert fit.coefficients["age_years"] == pytest.approx(-0.0292, abs=0.01)


def test_like_centres_give_a_small_spread(outcomes):
    assert fit_centre_effects(outcomes(synthetic_patients(dict.fromkeys("ABCDEF", (400, 0)))), "n23").spread.value < 0.2


def test_tumour_sizes_count_only_patients_who_are_n0_on_both_scans(outcomes):
    template = synthetic_patients({"A": (1, 0)})[0] | {"ct": "N0", "pet": "N0", "ebus": "N2"}
    changes = [{"tumour_size_cm": size} for size in (3, 3.1, 5, "")] + [{"pet": "N1"}, {"ct": "N2"}]
    changes.append({"tumour_size_cm": 1, "ebus": "N1"})
    bands = rates_by_size(outcomes([template | change | {"id": n} for n, change in enumerate(changes)]))
    assert [(band.patients, band.n23) for band in bands] == [(2, 1), (2, 2), (0, 0)]
    assert bands[2].rate is None


def test_fishers_test_agrees_with_scipy_and_with_counting():
    def p(sizes, counts):
        return fisher_exact_p([SizeBand("", *cells, None) for cells in zip(sizes, counts, strict=True)])

    assert p((30, 0, 12), (3, 0, 5)) == pytest.approx(stats.fisher_exact([[3, 27], [5, 7]]).pvalue)
    assert p((30, 12, 0), (3, 5, 0)) == pytest.approx(stats.fisher_exact([[3, 27], [5, 7]]).pvalue)
    sizes, counts = (20, 9, 6), (1, 3, 3)
    ways = {
        each: math.prod(map(math.comb, sizes, each)) for each in itertools.product(range(8), repeat=3) if sum(each) == 7
    }
    assert p(sizes, counts) == pytest.approx(sum(n for n in ways.values() if n <= ways[counts]) / math.comb(35, 7))
    assert p(sizes, (0, 0, 0)) is None


def test_the_report_has_every_analysis_and_keeps_names_as_text(cli, tmp_path):
    rows = synthetic_patients({"<b>St A</b>": (200, 0), "=B": (120, 0.5), "C": (60, 0), "D": (10, 0)})
    table = saved(tmp_path / "cohort.csv", [row | {"ebus": "N0"} if row["centre"] == "C" else row for row in rows])
    assert cli("stage", "--table", table, "--out", tmp_path / "out.csv", "--report", tmp_path / "r.html").code == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    for words in (
        "Hosmer-Lemeshow p",
        "D (10)",
        "Median odds ratio",
        "N2|3 on EBUS by tumour size",
        "1,250 patients",
        "&lt;b&gt;St A",
    ):
        assert words in page
    for words in ("found: N0|1 and N2|3.", "found: N0, N1 and N2|3.", "Observed / expected", "Net benefit"):
        assert words in page
    assert "<b>St A" not in page
    assert ">nan" not in page.lower()


def test_a_report_on_too_few_patients_is_refused(cli, tmp_path):
    table = saved(tmp_path / "cohort.csv", synthetic_patients({"A": (49, 0)}))
    assert (
        "at least 50"
        in cli("stage", "--table", table, "--out", tmp_path / "o.csv", "--report", tmp_path / "r.html").err
    )
