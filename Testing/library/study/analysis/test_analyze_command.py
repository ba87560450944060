import re

import numpy as np
import pytest
from scipy import stats

from support.simulated_ratings import null_ratings, rating_rows, write_ratings


@pytest.fixture
def rows():
    made = rating_rows(null_ratings(np.random.default_rng(5), patients=20, readers=3))
    return [row | {"rating": int(np.clip(round(row["rating"] + 2), 1, 4))} for row in made]


@pytest.fixture
def analyze(cli, tmp_path):
    return lambda rows, *words: cli("analyze", write_ratings(tmp_path / "ratings.csv", rows), *words)


def test_van_dyke_gives_the_published_test(cli, shared_data):
    found = cli("analyze", shared_data / "statistics" / "vandyke.csv", "--json").json["mrmc"]
    assert [round(found[key], digits) for key, digits in (("f", 2), ("df", 2), ("p", 4), ("difference", 4))] == [
        4.46,
        15.26,
        0.0517,
        -0.0438,
    ]


def test_patients_count_unless_told_otherwise(analyze, rows):
    by_patient, by_case = analyze(rows, "--json").json, analyze(rows, "--json", "--independent").json
    assert (by_patient["covariance"], by_patient["patients"]) == ("jackknife by patient", 20)
    assert by_case == analyze([row | {"patient": None} for row in rows], "--json").json
    assert by_case["mrmc"]["p"] != by_patient["mrmc"]["p"]
    assert "Use the jackknife" in analyze(rows, "--covariance", "delong").err


def test_row_order_and_letter_case_change_nothing(analyze, rows):
    retyped = [row | {"reader": row["reader"].lower()} if place % 2 else row for place, row in enumerate(rows[::-1])]
    clean, found = (analyze(table, "--json").json["mrmc"] for table in (rows, retyped))
    assert [found[key] for key in ("f", "df", "difference")] == pytest.approx(
        [clean[key] for key in ("f", "df", "difference")]
    )


def test_missing_ratings_are_stated(analyze, rows):
    rows[0]["rating"], rows[1]["rating"] = "NA", None
    outcome, cases = analyze(rows, "--json"), len(rows) // 6
    assert f"R1 rated {cases - 2} of the {cases} cases" in outcome.json["exclusions"][0]
    assert outcome.json["exclusions"][0] in outcome.err


@pytest.mark.parametrize(("treatments", "has_test"), [(1, False), (3, True)])
def test_other_numbers_of_treatments(analyze, tmp_path, treatments, has_test):
    rows = rating_rows(null_ratings(np.random.default_rng(6), 20, 2, treatments))
    found = analyze(rows, "--json", "--out", tmp_path / "out").json["mrmc"]
    assert (found["p"] is not None, found["difference"], len(found["differences"])) == (has_test, None, 3 * has_test)
    assert "too many for a kappa" in (tmp_path / "out" / "report.html").read_text()


def test_the_report_keeps_names_as_text(analyze, rows, tmp_path):
    names = {"R1": "<script>x</script>", "R2": "=1+1", "R3": r"_$\bad{$"}
    renamed = [row | {"reader": names[row["reader"]], "treatment": f"<i>{row['treatment']}"} for row in rows]
    assert analyze(renamed, "--positive-from", 3, "--out", tmp_path / "r.html").code == 0
    page = (tmp_path / "r.html").read_text()
    assert not re.search(r"<script|<i>|\bnan\b", page)
    assert "leaves out one patient at a time" in page
    assert r"_$\bad{$" in next((tmp_path / "r_files").glob("*roc-curves.svg")).read_text()
    assert "\n'=1+1," in next((tmp_path / "r_files").glob("*accuracy*.csv")).read_text()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rating": "high"}, "Row 2, column 'rating'"),
        ({"truth": 2}, "Row 2, column 'truth'"),
        ({"reader": "R2"}, "row 2 has the same reader, treatment and case"),
        ({"patient": "other"}, "row 2 gives this case another patient"),
        ({"patient": None}, "Row 2, column 'patient': the cell is empty"),
    ],
)
def test_a_bad_row_is_named(analyze, rows, change, message):
    outcome = analyze([rows[0] | change, *rows[1:]], "--json")
    assert (outcome.code, outcome.out) == (1, "")
    assert message in outcome.err


def test_tables_that_cannot_be_analysed_are_refused(analyze, rows, tmp_path):
    assert "another truth" in analyze([rows[0] | {"truth": 1 - rows[0]["truth"]}, *rows[1:]]).err
    assert "the same truth" in analyze([row | {"truth": 1} for row in rows]).err
    assert "same IDs" in analyze([row | {"reader": row["reader"] + row["treatment"]} for row in rows]).err
    assert "100 readers" in analyze([row | {"reader": str(place)} for place, row in enumerate(rows)]).err
    assert "does not divide" in analyze(rows, "--positive-from", 5).err
    assert "one of the inputs" in analyze(rows, "--out", tmp_path / "ratings.csv").err


def renamed(rows, **names):
    return [row | {"treatment": names[row["treatment"]]} for row in rows]


def test_the_reference_sets_the_direction(analyze, rows):
    a_minus_b = analyze(rows, "--json").json["mrmc"]
    named = analyze(rows, "--json", "--reference", "a").json["mrmc"]
    assert (named["difference"], named["low"]) == pytest.approx((-a_minus_b["difference"], -a_minus_b["high"]))
    assert "Choose one of: A, B" in analyze(rows, "--reference", "C").err

    baseline_first = renamed(rows, A="baseline", B="with AI")
    found = analyze(baseline_first, "--json").json
    assert (found["reference"], found["gain"]["auc"]["value"]) == ("baseline", pytest.approx(named["difference"]))
    assert found["mrmc"]["difference"] == a_minus_b["difference"]
    assert f"a difference of {named['difference']:+.3f}".replace("-", "−") in analyze(baseline_first).out


def test_non_inferiority_is_one_sided_from_the_margin(cli, shared_data, analyze, rows):
    van_dyke = shared_data / "statistics" / "vandyke.csv"
    # The published difference is 0.0438, with a standard error of 0.02075 on 15.26 degrees of freedom.
    for reference, gain in (("1", 0.0438), ("2", -0.0438)):
        found = cli("analyze", van_dyke, "--reference", reference, "--margin", 0.05, "--json").json["non_inferiority"]
        assert found["p"] == pytest.approx(stats.t.sf((gain + 0.05) / 0.02075, 15.26), rel=0.002)
        assert found["shown"] is (gain > 0)
    assert "Give --reference" in analyze(rows, "--margin", 0.05).err
    assert "The margin is 5" in analyze(rows, "--margin", 5, "--reference", "A").err


def test_co_primary_endpoints_must_both_succeed(analyze, rows):
    options = "--reference", "A", "--positive-from", 3, "--co-primary", "--margin", 0.49, "--json"
    assert analyze(rows, *options).json["co_primary_met"] is True
    found = analyze(rows, *options, "--specificity-margin", 0.001).json
    assert (found["non_inferiority"]["sensitivity"]["shown"], found["co_primary_met"]) == (True, False)


def test_a_column_for_each_reader_reads_like_a_row_for_each_rating(analyze, rows):
    wide = {}
    for row in rows:
        about = {key: row[key] for key in ("case", "treatment", "truth", "patient")}
        wide.setdefault((row["case"], row["treatment"]), about | {"note": "seen"})[row["reader"]] = row["rating"]
    wide = list(wide.values())
    assert analyze(wide, "--json").json == analyze(rows, "--json").json
    with_age = [row | {"years": 50 + int(row["case"]) % 20, "T stage": 1 + int(row["case"]) % 4} for row in wide]
    assert "do not look like readers: 'years', 'T stage'" in analyze(with_age).err
    assert analyze(with_age, "--readers", "R1", "R2", "R3", "--json").json == analyze(rows, "--json").json


def test_a_standalone_model_in_a_table_without_treatments(analyze, rows, tmp_path):
    readers = [{key: row[key] for key in row if key != "treatment"} for row in rows if row["treatment"] == "A"]
    assert analyze(readers, "--json").json["mrmc"]["p"] is None
    # The model ranks as R1 does, and breaks each of R1's ties rightly, which must earn it nothing against R1.
    model = [
        row | {"reader": "Net", "rating": (row["rating"] + 0.5 * row["truth"] + int(row["case"]) / 1000) / 5}
        for row in readers
        if row["reader"] == "R1"
    ]
    options = "--standalone", "net", "--positive-from", 3, "--margin", 0.1, "--json", "--out", tmp_path / "out"
    found = analyze(readers + model, *options).json
    own = found["mrmc"]["by_reader"]["R1"]
    assert (found["readers"], own["Net"]) == (["R1", "R2", "R3"], own["readers"])
    assert found["standalone"]["auc"]["value"] > own["readers"] + 0.02
    assert found["scale"] == {"lowest": 1, "highest": 4, "values": 4}
    assert "If it is a model, give --standalone" in analyze(readers + model).err


@pytest.mark.parametrize("code", [99, 9, -1, -99])
def test_a_code_for_missing_is_queried(analyze, rows, code):
    coded, blank = ([rows[0] | {"rating": rating}, *rows[1:]] for rating in (code, None))
    assert f"1 rating of {code}. If that means 'not rated', give --missing {code}." in analyze(coded).err
    assert analyze(coded, "--missing", code, "--json").json == analyze(blank, "--json").json
    assert analyze(coded, "--scale", -100, 100).code == 0
    assert "1 rating outside it" in analyze(coded, "--scale", 1, 4).err


def test_99_is_a_rating_on_a_scale_to_100(analyze, rows):
    scaled = [row | {"rating": 20 * row["rating"] + place % 20} for place, row in enumerate(rows)]
    assert analyze([scaled[0] | {"rating": 99}, *scaled[1:]]).code == 0
    assert "--missing 999" in analyze([scaled[0] | {"rating": 999}, *scaled[1:]]).err


def test_a_mistyped_treatment_is_listed_with_its_count(analyze, rows):
    found = analyze([rows[0] | {"treatment": "A."}, *rows[1:]]).err
    assert f"'A' ({len(rows) // 2 - 1} ratings), 'A.' (1 rating), 'B' ({len(rows) // 2} ratings)" in found
