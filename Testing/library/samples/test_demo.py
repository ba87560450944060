import numpy as np
import pytest

from nodalstaging.core.predictions.result import DEMO_NOTICE
from nodalstaging.core.stats.scan_groups import maker_groups
from nodalstaging.ene.demo_model import DEMO_MODEL
from nodalstaging.ene.dualnet.model_file import read_model
from nodalstaging.ene.screener import Screener
from nodalstaging.samples.chest import chest_case
from nodalstaging.samples.cohort import FIRST_TEST_SEED
from nodalstaging.samples.demo import stage_chest
from nodalstaging.samples.neck import neck_case
from support.demo_quality import HIT_MM, heat_map_hits
from support.lung import rows_of


def test_the_report_has_heat_maps_a_lung_case_and_the_notice(demo):
    report = (demo / "report.html").read_text(encoding="utf-8")
    assert report.count("data:image/png") == 7
    assert DEMO_NOTICE in report
    assert "HOMER: N0" in report
    assert ".draft" not in report


def test_the_synthetic_scanners_stay_apart_in_reports(demo):
    makers = [row["maker"] for row in rows_of(demo / "labelled.csv")]
    assert len(maker_groups(makers)) == len(set(makers)) > 1


def test_the_folder_s_files_work_with_the_other_commands(cli, demo, tmp_path):
    screened = cli("screen", demo / "neck/case1_ct.nrrd", demo / "neck/case1_nodes.seg.nrrd", "--json").json
    assert [node["demo_model"] for node in screened["nodes"]] == [True, True]
    assert cli("stage", "--table", demo / "patients.csv", "--out", tmp_path / "staged.csv").code == 0
    assert "Simulated reader 1" in cli("study", "status", demo / "study/coordinator").out


def test_a_folder_in_use_is_left_alone(cli, demo):
    assert "Choose a new folder" in cli("demo", "--out", demo).err


def test_the_chest_is_staged_from_its_images_as_it_was_planted():
    chest = chest_case()
    assessment = stage_chest(chest)
    inputs = {name: given.value for name, given in assessment.inputs.items()}
    assert (inputs["location"], inputs["ct"], inputs["pet"], assessment.side.value) == (
        "peripheral",
        "N2a",
        "N2a",
        "right",
    )
    for each in chest.nodes:
        assert assessment.findings.nodes[each.node.name].short_axis_mm == pytest.approx(each.short_axis_mm, abs=1)


def test_the_demo_model_is_small_calibrated_and_says_what_it_is():
    card = read_model(DEMO_MODEL).card
    assert DEMO_MODEL.stat().st_size <= 5_000_000
    assert card.synthetic
    assert card.calibration is not None


def test_the_demo_model_beats_size_on_unseen_nodes(cli, demo):
    result = cli("model", "evaluate", demo / "labelled.csv", "--model", DEMO_MODEL, "--repeats", 0, "--json").json
    assert result["notes"] == ["The scans are synthetic: these figures say nothing about patients.", DEMO_NOTICE]
    assert result["auc"]["value"] >= max(0.9, result["short_axis_auc"]["value"] + 0.05)


def test_the_heat_map_finds_the_planted_sign_more_often_than_chance():
    cases = (neck_case(FIRST_TEST_SEED + seed, ["ene"] * 4, pixel_mm=0.9, slice_mm=2.5) for seed in range(10))
    distances, chances = np.transpose(list(heat_map_hits(Screener(DEMO_MODEL, "cpu"), cases)))
    assert (distances <= HIT_MM).mean() > 3 * chances.mean()
