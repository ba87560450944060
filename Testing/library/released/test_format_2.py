"""Studies, packs and models as release 0.2.0 stored them still open whole. Never remake the zip.

`growing` is in mid-course: it has its own questions, added scans, a redrawn node, an amendment and a replaced reader.
`outside` is a closed crossover on another model's results, scored from 0 to 100, whose contours were reviewed.
"""

import hashlib
import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.study.access import open_with_passphrase
from nodalstaging.study.record import Study
from nodalstaging.study.reviewing import Reviewing
from nodalstaging.study.voxels import load_scan
from support.lung import rows_of
from support.study import opened, write_cases, write_sheet

STUDIES = ["growing", "outside"]


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-2.zip"), tmp_path)
    return tmp_path


def expected(folder, part):
    return json.loads((folder / "expected.json").read_text(encoding="utf-8"))[part]


def with_keys_of(then, now):
    """Today's value without the keys that were added since, at any depth."""
    if isinstance(then, dict):
        return {key: with_keys_of(value, now[key]) for key, value in then.items()}
    if isinstance(then, list):
        return [with_keys_of(old, new) for old, new in zip(then, now, strict=True)]
    return now


def without_the_unblinded_read(table, rows):
    """R2 read a redrawn node unaided after seeing the model's result for it, which 0.2.0 analysed."""
    if table == "deviations.csv":
        rows[5]["change"] = "This reader's scores of 1 node are not analysed, as they were not blind"
        rows[5]["reason"] = (
            "The contour or the scan was changed after the reader had seen the model's result, and read again."
        )
    if table not in ("mrmcaov.csv", "imrmc.csv", "standalone.csv"):
        return rows
    # Nobody else has read that node again, so its row of truth in imrmc.csv goes too.
    readers = {"R2", "truth"}
    return [row for row in rows if not ("CASE-000/big one with ENE" in row.values() and readers & set(row.values()))]


def fingerprint(volume):
    digest = hashlib.sha256(volume.voxels.astype("<i2").tobytes()).hexdigest()
    return {"sha256": digest, "shape": list(volume.voxels.shape), "affine": volume.affine.tolist()}


def finish(pack):
    """Answer whatever is left, and keep what was answered. Returns the number of steps."""
    with opened(pack) as reading:
        steps = reading.steps_left
        while reading.step:
            reading.present()
            for item in reading.items:
                reading.go_to(item)
                reading.score(reading.answer(item).score or 2, stay=True)
                for question in reading.questions(item):
                    if question.required:
                        reading.reply(question.key, question.options[0], stay=True)
            reading.lock()
    return steps


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_keeps_its_protocol_and_status_and_is_intact(cli, stored, name):
    study, protocol, status = stored / name / "study", *(expected(stored / name, key) for key in ("protocol", "status"))
    assert with_keys_of(protocol, asdict(Study(study).protocol)) == protocol
    del status["next_step"], status["endpoint"]  # wording, which is not stored
    assert with_keys_of(status, cli("study", "status", study, "--json").json) == status
    assert cli("study", "verify", study).code == 0


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_exports_every_table_as_it_did(cli, stored, name):
    assert cli("study", "export", stored / name / "study", "--out", stored / "now").code == 0
    tables = sorted((stored / name / "tables").iterdir())
    assert len(tables) == 10
    for table in tables:
        then, now = rows_of(table), rows_of(stored / "now" / table.name)
        if table.name == "looks.csv":  # an export is itself a look
            now = now[: len(then)]
        if name == "growing":
            then = without_the_unblinded_read(table.name, then)
        assert with_keys_of(then, now) == then, table.name


@pytest.mark.parametrize("name", STUDIES)
def test_a_reader_sees_the_same_voxels_contours_and_results(stored, name):
    cases = expected(stored / name, "cases")
    with opened(stored / name / "pack") as reading:
        pack = reading.pack
        assert list(pack.manifest.nodes) == list(cases)
        for code, then in cases.items():
            assert fingerprint(pack.scan(code)) == then["scan"]
            assert fingerprint(load_scan(stored / name / "study", code)) == then["original"]
            assert {node: fingerprint(each.mask) for node, each in pack.contours(code).items()} == then["nodes"]
            for node, old in then["results"].items():
                new = pack.results(code)[node]
                assert (new.p_ene, new.ene_call) == (old["p_ene"], old["ene_call"])
                assert (new.heat_map and new.heat_map.voxels.sum()) == pytest.approx(old["heat_sum"])


@pytest.mark.parametrize("name", STUDIES)
def test_a_half_read_pack_resumes_where_it_was(stored, name):
    with opened(stored / name / "pack") as reading:
        assert expected(stored / name, "pack") == {
            "locked": len(reading.locked),
            "steps_left": reading.steps_left,
            "step": list(reading.step.key),
            "contexts": reading.pack.manifest.contexts,
        }


def test_a_paused_read_keeps_its_answer_and_its_time(stored):
    with opened(stored / "growing/pack") as reading:
        reading.present()
        answer = reading.answer(reading.items[0])
        assert (answer.score, answer.replies["confidence"]) == (3, 65)
        assert reading.items[0] in reading.stopwatch.seconds()


def test_the_file_that_a_reader_saved_holds_all_that_their_pack_does(cli, stored):
    study = stored / "growing/study"

    def answers(sheet):
        return {step: [lock.answers for lock in sheet.locks_of(*step)] for step in sheet.locks}

    with opened(stored / "growing/pack") as reading:
        in_pack = answers(reading.pack.sheet)
    assert answers(Study(study).answers_of("R1")) != in_pack
    assert cli("study", "collect", study, stored / "growing/R1.answers").code == 0
    assert answers(Study(study).answers_of("R1")) == in_pack


def test_the_passphrase_still_opens_the_study(stored):
    study = open_with_passphrase(stored / "growing/study", "café au lait", "Coordinator")
    assert [opening.by for opening in study.openings] == ["Coordinator", "Annotator", "Coordinator"]
    with pytest.raises(InputError, match="not the study's passphrase"):
        open_with_passphrase(study.folder, "cafe", "Coordinator")


def test_a_study_takes_another_case_and_is_read_to_its_end_and_reported(cli, stored):
    study, pack = stored / "growing/study", stored / "growing/pack"
    more = write_sheet(stored / "more/cases.csv", write_cases(stored / "more", 6)[-1:])
    assert cli("study", "add", study, "--cases", more, "--reason", "Third year").code == 0
    assert cli("study", "freeze", study, "--model", stored / "model.onnx", "--reason", "Third year").code == 0
    assert cli("study", "update", study, pack).code == 0
    assert cli("study", "pack", study, "--out", stored / "packs").code == 0
    for folder in (pack, stored / "packs/R4"):
        with opened(folder) as reading:
            for code, then in expected(stored / "growing", "cases").items():
                assert fingerprint(reading.pack.scan(code)) == then["scan"]
    assert finish(pack) == expected(stored / "growing", "pack")["steps_left"] + 2
    assert [finish(stored / "packs" / reader) for reader in ("R2", "R4")] == [2, 12]
    assert cli("study", "collect", study, pack, stored / "packs/R2", stored / "packs/R4").code == 0
    states = [reader["state"] for reader in cli("study", "status", study, "--json").json["readers"]]
    assert states == ["finished", "finished", "withdrawn", "finished"]
    assert cli("study", "verify", study).code == 0
    assert cli("study", "report", study, "--out", stored / "report.html").code == 0


def test_a_closed_study_is_reported_and_takes_a_late_read_once_it_is_reopened(cli, stored):
    study, pack = stored / "outside/study", stored / "outside/pack"
    assert cli("study", "report", study, "--out", stored / "report.html").code == 0
    assert "Vendor aid" in (stored / "report.html").read_text(encoding="utf-8")
    assert finish(pack) == 1
    assert "is closed" in cli("study", "collect", study, pack).err
    assert cli("study", "close", study, "--undo", "--reason", "A late read").code == 0
    assert cli("study", "collect", study, pack).code == 0
    assert [reader["state"] for reader in cli("study", "status", study, "--json").json["readers"]] == ["finished"] * 2


def test_a_review_keeps_its_verdicts_and_the_coordinators_decision(stored):
    assert list(Study(stored / "outside/study").decisions.values()) == [False]
    with opened(stored / "outside/review-pack", Reviewing) as reviewing:
        assert reviewing.place == 2
        reviewing.back()
        assert reviewing.comment == "Too generous"
        assert reviewing.present()[1].mask.voxels.sum() < reviewing.original.voxels.sum()


def test_a_sites_staging_model_gives_the_same_probabilities(cli, stored):
    patient = "--age=70", "--histology=squamous", "--location=central", "--ct=N1", "--pet=N2"
    staged = cli("stage", *patient, "--model", stored / "models/site.json", "--json").json
    assert staged["c_homer"] == pytest.approx(expected(stored / "models", "staging"), abs=1e-12)


@pytest.mark.parametrize("name", ["trained", "calibrated"])
def test_a_model_keeps_its_card_and_gives_the_same_results(cli, stored, name):
    models = stored / "models"
    then = expected(models, name)
    now = cli(
        "screen", models / "ct.nrrd", models / "nodes.seg.nrrd", "--model", models / f"{name}.onnx", "--json"
    ).json
    assert with_keys_of(then["model_card"], now["model_card"]) == then["model_card"]
    for old, new in zip(then["nodes"], now["nodes"], strict=True):
        for key in ("p_ene", "p_ene_raw", "p_metastasis", "threshold", "short_axis_mm"):
            assert new[key] == pytest.approx(old[key], abs=1e-4)
        assert new["ene_call"] == old["ene_call"]
