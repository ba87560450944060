"""A scene as release 0.1.0 saved it in Slicer, with ENE results and a lung case. Never remake the zip."""

import json
import shutil
from dataclasses import asdict

import pytest
import slicer

from support import gui, lung_panel, screen_tab
from support.slicer_app import TESTING


def test_its_results_stability_and_lung_case_open_whole(tmp_path):
    shutil.unpack_archive(TESTING / "library/released/format-1-scene.zip", tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text(encoding="utf-8"))
    panel = screen_tab.open_tab()
    slicer.util.loadScene(str(tmp_path / "scene.mrb"))
    gui.wait_until(lambda: screen_tab.states(panel) == ["CURRENT"] * 2, 20)
    for row, then in zip(panel.screening.rows, expected["nodes"], strict=True):
        now = row.result.to_json()
        assert {key: now[key] for key in then["result"]} == then["result"]
        assert row.stability.summary == then["stability"]
        assert row.result.heat_map.voxels.sum() == pytest.approx(then["heat_sum"], rel=1e-4)

    lung = lung_panel.open_panel()
    lung_panel.idle(lung)
    staging = lung.controller.assessment().staging
    assert (asdict(staging.patient), staging.probabilities["homer"]) == (expected["patient"], expected["homer"])
