import json
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodalstaging.core.errors import InputError
from nodalstaging.lung import spellings
from nodalstaging.lung.model_file import PUBLISHED_FOLDER
from nodalstaging.lung.negative_ebus import after_negative_ebus, percent
from nodalstaging.lung.patient import HISTOLOGIES, LOCATIONS, STAGES, Patient
from nodalstaging.lung.prediction import stage_patient

# HOMER's N0, N1 and N2|3, r-HOMER's, and r-HAL's N2|3, in ten-thousandths.
CHECK_TABLE = [
    ((60, "adenocarcinoma", "peripheral", "N0", "N0"), (9335, 148, 517, 9176, 488, 336, 485)),
    ((80, "squamous", "peripheral", "N1", "N0"), (9828, 40, 132, 9566, 261, 173, 188)),
    ((55, "other", "central", "N2", "N0"), (7765, 699, 1535, 8670, 298, 1033, 1026)),
    ((70, "adenocarcinoma", "central", "N0", "N1"), (3462, 4080, 2457, 4094, 4845, 1061, 1579)),
    ((72, "adenocarcinoma", "peripheral", "N3", "N1"), (5005, 4107, 889, 3891, 5579, 530, 1576)),
    ((48, "squamous", "peripheral", "N1", "N3"), (7014, 338, 2648, 5537, 1325, 3138, 4229)),
    ((65, "nsclc", "central", "N2", "N2"), (1865, 375, 7761, 2275, 867, 6858, 6914)),
]
patients = st.builds(
    Patient, st.floats(18, 120), *(st.sampled_from(list(known)) for known in (HISTOLOGIES, LOCATIONS, STAGES, STAGES))
)


def words(age=70, histology="adenocarcinoma", location="central", ct="N0", pet="N1"):
    return ["stage", f"--age={age}", "--histology", histology, "--location", location, "--ct", ct, "--pet", pet]


@pytest.mark.parametrize(("patient", "expected"), CHECK_TABLE)
def test_the_check_table_holds_to_four_places(cli, patient, expected):
    result = cli(*words(*patient), "--json").json
    found = [result[model][outcome] for model in ("homer", "r_homer") for outcome in ("n0", "n1", "n23")]
    assert [round(p * 10_000) for p in (*found, result["r_hal"]["n23"])] == list(expected)


@given(patients)
def test_three_classes_are_positive_and_sum_to_one(patient):
    staging = stage_patient(patient)
    for model in ("homer", "r_homer"):
        assert min(staging.probabilities[model].values()) > 0
        assert sum(staging.probabilities[model].values()) == pytest.approx(1)


def test_the_default_sensitivity_is_for_pet_n23_alone(cli):
    assert cli(*words(65, "nsclc", "central", "N2", "N2"), "--json").json["post_test_n23"] == pytest.approx(0.43, 0.01)
    for pet in ("N0", "N1"):
        result = cli(*words(ct="N2", pet=pet, location="peripheral"), "--json").json
        assert result["post_test_n23"] is None
        assert 0 < result["post_test_n23_lowest"] < result["post_test_n23_highest"] < 1


def test_a_set_sensitivity_gives_any_patient_one_figure(cli):
    result = cli(*words(), "--sensitivity", 0.75, "--json").json
    assert result["post_test_n23"] == pytest.approx(0.2457 * 0.25 / (0.75 - 0.2457 * 0.75), abs=1e-4)


@given(st.floats(0.001, 0.999), st.floats(0.01, 1))
def test_the_post_test_probability_follows_the_appendix_or_is_withheld(p, sensitivity):
    after = after_negative_ebus([p], "N1", sensitivity)
    if p >= sensitivity:
        assert (after.probability, after.headline.split(" (")[0]) == (None, "cannot be estimated")
    else:
        before = p / sensitivity
        odds = before / (1 - before) * (1 - sensitivity)
        assert after.probability == pytest.approx(odds / (1 + odds))


def test_a_range_whose_lowest_sensitivity_is_below_p_has_no_upper_limit():
    after = after_negative_ebus([0.2], "N0")
    assert (after.highest, after.headline) == (None, "2% or more")


def test_pet_n23_gets_the_published_range_beside_its_figure_in_whole_percentages(cli):
    out = cli(*words(65, "adenocarcinoma", "central", "N2", "N2")).out
    p = stage_patient(Patient(65, "adenocarcinoma", "central", "N2", "N2")).probabilities["homer"]["n23"]
    assert p > 0.727
    assert "after a negative EBUS: 40% (range 20% or more)" in out
    assert after_negative_ebus([0.6534], "N2|3").headline == "23% (range 12% to 71%)"


@pytest.mark.parametrize(("name", "drives"), [("HAL", True), ("HAL 2017", True), ("c-HAL", False), ("Halle", False)])
def test_an_added_2017_hal_drives_the_figure_after_a_negative_ebus(cli, tmp_path, name, drives):
    content = json.loads((PUBLISHED_FOLDER / "r-hal.json").read_text()) | {"name": name}
    (tmp_path / "added.json").write_text(json.dumps(content))
    result = cli(*words(65, "nsclc", "central", "N2", "N2"), "--model", tmp_path / "added.json", "--json").json
    p = 0.6914 if drives else 0.7761
    assert result["post_test_n23"] == pytest.approx(p * 0.11 / (0.89 * (1 - p)), abs=1e-3)
    assert result["post_test_model"] == (name if drives else "HOMER")


@given(patients)
def test_an_unknown_histology_spans_exactly_the_four_and_gives_no_average(patient):
    unknown = stage_patient(replace(patient, histology="unknown"))
    each = [stage_patient(replace(patient, histology=histology)) for histology in HISTOLOGIES]
    result = unknown.as_json()
    for outcome in ("n0", "n1", "n23"):
        four = [one.probabilities["homer"][outcome] for one in each]
        assert (result["homer_lowest"][outcome], result["homer_highest"][outcome]) == (min(four), max(four))
    assert (result["homer"], result["post_test_n23"]) == (None, None)
    assert result["post_test_n23_lowest"] == min(filter(None, (one.negative_ebus.lowest for one in each)))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        (["--tumour-size-cm=9.5"], "a tumour of 9.5 cm is T4"),
        (["--tumour-size-cm=71 mm", "--t-stage=T2"], "a tumour of 7.1 cm is T4"),
        (["--t-stage=cT4", "--m-stage=M1c2"], "the tumour is T4 and the patient is M1"),
        (["--tumour-size-cm=7", "--t-stage=T3", "--m-stage=MX"], None),
    ],
)
def test_a_patient_outside_the_population_is_named_beside_the_result(cli, options, reason):
    said, lines = cli(*words(), *options, "--json").json["outside_population"], cli(*words(), *options).out.splitlines()
    assert said is None if reason is None else reason in said and "TNM 9th edition" in said and lines[1] == said


def test_a_probability_is_never_rounded_to_certainty():
    assert [percent(p) for p in (0.0002, 0.25, 0.9999)] == ["<0.1%", "25.0%", ">99.9%"]


def test_the_text_leads_with_homer_and_marks_the_refits(cli):
    lines = cli(*words()).out.splitlines()
    assert lines[1] == "HOMER: N0 34.6%, N1 40.8%, N2|3 24.6%"
    assert lines[3] == "r-HAL (exploratory): N2|3 15.8%"


@pytest.mark.parametrize("age", [-5, 0, 7, 121, 700, "nan", "inf", "old", "6M"])
def test_an_impossible_age_gets_no_number(cli, age):
    outcome = cli(*words(age), "--json")
    assert (outcome.code, outcome.out) == (1, "")
    assert outcome.err.startswith("--age")


@pytest.mark.parametrize("sensitivity", [0, 89, "nan"])
def test_an_impossible_sensitivity_is_refused(cli, sensitivity):
    assert "sensitivity" in cli(*words(), "--sensitivity", sensitivity).err


def test_every_wrong_or_missing_input_is_named_at_once(cli):
    problems = cli("stage", "--age", 70, "--histology", "small cell", "--ct", "N4").err.splitlines()
    assert [problem.split()[0] for problem in problems] == ["--histology:", "--location", "--ct:", "--pet"]
    assert "do not hold" in problems[0]


def test_the_library_refuses_a_word_that_it_does_not_know():
    with pytest.raises(InputError, match="not a histology"):
        Patient(70, "Adeno", "central", "N0", "N0")


@pytest.mark.parametrize(
    ("read", "texts", "meaning"),
    [
        (spellings.read_age, ["70", "70.0", "70,0", "070Y", "7.00E+01", "70 years"], 70),
        (
            spellings.read_histology,
            ["Adeno", "ADENOCARCINOMA", "adeno-ca", "Invasive mucinous adenocarcinoma"],
            "adenocarcinoma",
        ),
        (spellings.read_histology, ["SCC", "Squamous cell carcinoma", "SqCC"], "squamous"),
        (spellings.read_histology, ["NSCLC-NOS", "Non-small cell", "NSCLC, unspecified"], "nsclc"),
        (spellings.read_location, ["Central", "inner 1/3"], "central"),
        (spellings.read_ct_stage, ["cN2", "2", "n2", "N 2", "2.0", "2,0", "N2a", "cN2b", "N2a1"], "N2"),
        (spellings.read_ct_stage, ["N0|1", "N0/N1", "0-1"], "N0|1"),
        (spellings.read_pet_stage, ["N2|3", "N2/3", "N2 or N3"], "N2|3"),
        (spellings.read_ebus_stage, ["pN1", "N1", "1", "N1b"], "N1"),
    ],
)
def test_usual_spellings_read_like_the_clean_one(read, texts, meaning):
    assert {read(text) for text in texts} == {meaning}


@pytest.mark.parametrize("text", ["Nx", "-1", "1.5", "23", "N1/2", "N0/3", "pN2", "N2?", "positive", "N0|1", ""])
def test_a_doubtful_pet_stage_is_not_guessed(text):
    with pytest.raises(InputError):
        spellings.read_pet_stage(text)


def test_one_patient_is_staged_without_numpy():
    script = f"import sys; from nodalstaging.cli import main; main({words()}); print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("False\n")
