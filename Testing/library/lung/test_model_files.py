import json

import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.lung.model_file import PUBLISHED_FOLDER, published_models, read_model, write_model

PATIENT = ["--age", 70, "--histology", "adenocarcinoma", "--location", "central", "--ct", "N0", "--pet", "N1"]


def edited(tmp_path, change, source="homer"):
    content = json.loads((PUBLISHED_FOLDER / f"{source}.json").read_text()) | {"name": "Mine"}
    change(content)
    path = tmp_path / "mine.json"
    path.write_text(json.dumps(content), encoding="utf-8-sig")
    return path


def test_a_user_adds_a_model_without_code_and_homer_still_leads(cli, tmp_path):
    path = edited(tmp_path, lambda model: model["formulas"]["n23"].update(intercept=-1.9441), "r-hal")
    result = cli("stage", *PATIENT, "--model", path, "--json").json
    assert result["mine"] == pytest.approx(result["r_hal"])
    assert next(iter(result)) == "homer"
    assert result["models"]["mine"]["exploratory"]


def test_a_written_model_reads_back_the_same(tmp_path):
    for model in published_models():
        write_model(model, tmp_path / "model.json")
        assert read_model(tmp_path / "model.json") == model


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: model.update(format_version=2), "newer NodalStaging"),
        (lambda model: model.pop("source"), "no 'source'"),
        (lambda model: model["formulas"].pop("n23"), "wrong 'formulas'"),
        (lambda model: model["formulas"]["n23"].pop("central"), "no number for central"),
        (lambda model: model["formulas"]["n23"].update(central="0.4"), "no number for central"),
        (lambda model: model["formulas"]["n23"].update(central=float("nan")), "no number for central"),
        (lambda model: model["formulas"]["n23"].update(smoker=1), "unknown terms"),
        (lambda model: model["formulas"]["n23"].update(age_years=-292), "mistyped"),
        (lambda model: model["formulas"]["n23"].update(intercept=-0.98), "negative N1.*CT N0.1, PET N2.3"),
        (lambda model: model["formulas"]["n23"].update(age_years=-0.0275), "negative N1.*age 120"),
    ],
)
def test_a_faulty_model_is_refused_by_its_fault(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        read_model(edited(tmp_path, change))


@pytest.mark.parametrize("name", ["homer", "r HAL", "patient", "???"])
def test_an_added_model_cannot_take_the_place_of_a_result(cli, tmp_path, name):
    outcome = cli("stage", *PATIENT, "--model", edited(tmp_path, lambda model: model.update(name=name)))
    assert (outcome.code, outcome.out) == (1, "")
    assert "another name" in outcome.err


@pytest.mark.parametrize("content", [b"", b"{", b"[1]", b"\x08\x0a\xff\xfe\x80"])
def test_a_file_that_is_no_model_is_refused(tmp_path, content):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(InputError, match=r"model\.json is not a"):
        read_model(tmp_path / "model.json")


def test_the_scenario_tables_match_single_patients_and_name_r_hal(cli, tmp_path):
    printed = cli("stage-scenarios", "--ages", 70).out
    assert "N0|1 N1 70 adenocarcinoma central 0.3462 0.4080 0.2457" in " ".join(printed.split())
    assert "r-HAL (exploratory), whose numbers differ from the published tables of the 2017 HAL" in printed
    assert printed.count(" 70 ") == 2 * 48
    assert cli("stage-scenarios", "--out", tmp_path / "tables.html").code == 0
    assert len(list((tmp_path / "tables_files").glob("*.csv"))) == 2
