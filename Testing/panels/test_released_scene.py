"""Scenes as earlier releases saved them in Slicer, with ENE results and a lung case. Never remake the zips."""

import json
import shutil
from dataclasses import asdict

import pytest
import slicer

from support import gui, lung_panel, screen_tab
from support.slicer_app import TESTING


def open_ene_results(scene, nodes):
    panel = screen_tab.open_tab()
    slicer.util.loadScene(str(scene))
    gui.wait_until(lambda: screen_tab.states(panel) == ["CURRENT"] * 2, 20)
    for row, then in zip(panel.screening.rows, nodes, strict=True):
        now = row.result.to_json()
        assert {key: now[key] for key in then["result"]} == then["result"]
        assert row.stability.summary == then["stability"]
        assert row.result.heat_map.voxels.sum() == pytest.approx(then["heat_sum"], rel=1e-4)


def format_2_scene(folder, name):
    shutil.unpack_archive(TESTING / "library/released/format-2.zip", folder)
    return folder / f"scenes/{name}.mrb", json.loads((folder / f"scenes/{name}.json").read_text(encoding="utf-8"))


def test_format_1_results_stability_and_lung_case_open_whole(tmp_path):
    shutil.unpack_archive(TESTING / "library/released/format-1-scene.zip", tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text(encoding="utf-8"))
    open_ene_results(tmp_path / "scene.mrb", expected["nodes"])

    lung = lung_panel.open_panel()
    lung_panel.idle(lung)
    staging = lung.controller.assessment().staging
    assert (asdict(staging.patient), staging.probabilities["homer"]) == (expected["patient"], expected["homer"])


def test_format_2_results_open_with_their_side_and_level_and_without_the_contour_that_is_no_node(tmp_path):
    open_ene_results(*format_2_scene(tmp_path, "ene"))


def test_a_format_2_lung_case_opens_with_its_marks_its_confirmed_pet_and_its_kept_station(tmp_path):
    scene, expected = format_2_scene(tmp_path, "lung")
    panel = lung_panel.open_panel()
    slicer.util.loadScene(str(scene))
    lung_panel.idle(panel)
    assessment, table = panel.controller.assessment(), panel.nodes.table.widget
    case = json.loads(assessment.case.to_json())
    assert {key: case[key] for key in expected["case"]} == expected["case"]
    assert asdict(assessment.staging.patient) == expected["patient"]
    assert assessment.staging.probabilities["homer"] == expected["homer"]
    shown = [[table.item(row, column).text() for column in range(table.columnCount)] for row in range(table.rowCount)]
    assert shown == expected["nodes"]
