import re

import numpy as np
import pytest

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
