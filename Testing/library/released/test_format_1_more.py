"""Every design, question, event and kind of model file that release 0.1.0 could store. Never remake the zip."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.study.annotation import annotate_case, drafts_of
from nodalstaging.study.closing import record_look
from nodalstaging.study.collecting import collect
from nodalstaging.study.journal import Journal
from nodalstaging.study.outside_results import freeze_with_results
from nodalstaging.study.pack import read_manifest
from nodalstaging.study.packing import update_packs
from nodalstaging.study.record import Study
from nodalstaging.study.repair import verify_study
from nodalstaging.study.reviewing import Reviewing
from nodalstaging.study.status import study_status
from support.lung import rows_of
from support.study import opened, read_pack, read_steps, write_sheet

DESIGNS = ["crossover", "unaided-first"]


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1-more.zip"), tmp_path)
    return tmp_path


def expected(stored, name):
    return json.loads((stored / "models/expected.json").read_text(encoding="utf-8"))[name]


def test_a_sites_staging_model_gives_the_same_probabilities(cli, stored):
    patient = "--age=70", "--histology=squamous", "--location=central", "--ct=N1", "--pet=N2"
    staged = cli("stage", *patient, "--model", stored / "models/site.json", "--json").json
    assert staged["c_homer"] == pytest.approx(expected(stored, "staging"), abs=1e-12)


@pytest.mark.parametrize("name", ["trained", "hpv", "calibrated"])
def test_a_model_keeps_its_card_and_gives_the_same_results(cli, stored, name):
    files = stored / "models/ct.nrrd", stored / "models/nodes.seg.nrrd", "--model", stored / f"models/{name}.onnx"
    then, now = expected(stored, name), cli("screen", *files, "--hpv", "positive", "--json").json
    assert {key: now["model_card"][key] for key in then["model_card"]} == then["model_card"]
    for old, new in zip(then["nodes"], now["nodes"], strict=True):
        for key in ("p_ene", "p_ene_raw", "p_metastasis", "threshold", "short_axis_mm"):
            assert new[key] == pytest.approx(old[key], abs=1e-4)
        assert (new["ene_call"], new["hpv"]) == (old["ene_call"], old["hpv"])


@pytest.mark.parametrize("design", DESIGNS)
def test_a_study_exports_every_table_as_it_did(cli, stored, design):
    assert cli("study", "export", stored / design / "study", "--out", stored / "now").code == 0
    tables = sorted((stored / design / "tables").iterdir())
    assert len(tables) == 7
    for table in tables:
        then, now = rows_of(table), rows_of(stored / "now" / table.name)
        assert [{column: row[column] for column in then[0]} for row in now] == then, table.name


@pytest.mark.parametrize("design", DESIGNS)
def test_a_study_keeps_its_status_and_is_reported(cli, stored, design):
    then = json.loads((stored / design / "status.json").read_text(encoding="utf-8"))
    now = cli("study", "status", stored / design / "study", "--json").json
    counts = "cases", "nodes", "uncertain_nodes", "practice_cases", "excluded_cases", "frozen", "open_proposals"
    assert [now[key] for key in counts] == [then[key] for key in counts]
    for old, new in zip(then["readers"], now["readers"], strict=True):
        assert {key: new[key] for key in old} == old
    assert cli("study", "report", stored / design / "study", "--out", stored / "report.html").code == 0


def test_a_paused_read_keeps_its_answer_and_its_time(stored):
    with opened(stored / "crossover/pack") as reading:
        reading.present()
        answer = reading.answer(reading.items[0])
        assert (answer.score, answer.replies) == (3, {"signs": ("Lobular contour",)})
        assert reading.items[0] in reading.stopwatch.seconds()


def test_a_half_read_pack_of_the_unaided_first_design_is_finished_and_collected(cli, stored):
    study, pack = stored / "unaided-first/study", stored / "unaided-first/pack"
    with opened(pack) as reading:
        assert reading.present().assistance
        read_steps(reading)
    assert cli("study", "collect", study, pack).code == 0
    assert [reader["state"] for reader in cli("study", "status", study, "--json").json["readers"]] == ["finished"] * 2


def test_a_review_pack_resumes_after_its_verdicts(stored):
    with opened(stored / "crossover/review-pack", Reviewing) as reviewing:
        assert reviewing.place == 3
        reviewing.back()
        reviewing.back()
        assert reviewing.comment == "Too generous"
        assert reviewing.present()[1].mask.voxels.sum() < reviewing.original.voxels.sum()


def test_a_corrected_node_is_read_again_in_a_pack_that_was_begun_in_format_1(stored):
    folder, pack = stored / "unaided-first/study", stored / "unaided-first/pack"
    read_pack(pack, score=lambda *_: 2)
    study = Study(folder)
    case = next(case for case in study.included if not case.practice)
    first, *others = drafts_of(case)
    voxels = first.node.mask.voxels.copy()
    voxels[-1] = False
    shorter = replace(first, node=Node(first.node.name, Volume(voxels, first.node.mask.affine)))
    annotate_case(study, case.code, [shorter, *others], None, "Coordinator", "Too long")
    rows = [{"id": each.id, "node": node.name, "p_ene": 0.5} for each in study.included for node in each.contours]
    freeze_with_results(folder, write_sheet(stored / "results.csv", rows), "Aid", 0.5, "The model was lost")

    update_packs(folder, [pack])
    assert {item for *_, item in read_pack(pack, score=lambda *_: 2)} == {first.id}
    collect(folder, [pack])
    assert study_status(folder).readers[study.readers.index(read_manifest(pack).reader)].finished
    assert verify_study(folder) == []


def test_a_journal_gains_its_checksums_when_it_is_first_written_and_keeps_every_event(stored):
    path = stored / "crossover/study/study.sqlite"
    content, events = path.read_bytes(), Journal(path, "study").unseen()
    assert path.read_bytes() == content
    record_look(path.parent, "report")
    assert list(Journal(path, "study").salvage().events.values())[:-1] == events
