"""Files as release 0.1.0 stored them still open whole. Never remake the zip: a new format gets a zip of its own."""

import json
import shutil
from pathlib import Path

import pytest

from nodalstaging.core.mrml import segments, volumes
from nodalstaging.ene.scene.saved_results import ATTRIBUTE
from nodalstaging.ene.scene.scan_nodes import NodeState, ScanNodes, ScoringMethod
from nodalstaging.ene.screener import Screener
from nodalstaging.lung.case import LungCase, Mark
from nodalstaging.study.collecting import collect
from nodalstaging.study.export import export_study
from support import mrml
from support.lung import rows_of
from support.study import opened, read_steps


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    return tmp_path


def test_a_study_exports_the_same_answers(stored):
    export_study(stored / "study", stored / "tables")
    then, now = rows_of(stored / "answers.csv"), rows_of(stored / "tables/answers.csv")
    assert [{column: row[column] for column in then[0]} for row in now] == then


def test_a_half_read_pack_resumes_and_is_collected(stored):
    with opened(stored / "pack") as reading:
        assert len(reading.locked) == 3
        assert reading.present().assistance
        read_steps(reading)
    collect(stored / "study", [stored / "pack"])
    export_study(stored / "study", stored / "tables")
    assert len(rows_of(stored / "tables/mrmcaov.csv")) == 6


def test_a_scenes_result_is_still_current_and_the_model_still_gives_it(stored):
    with opened(stored / "pack") as reading:
        shown = reading.present()
    node, scene = next(iter(shown.nodes.values())), mrml.new_scene()
    volume_node = volumes.add_volume(scene, shown.ct, "CT")
    contours = segments.add_segmentation(scene, volume_node, "Nodes")
    results = (stored / "ene_results.json").read_text()
    contours.SetAttribute(ATTRIBUTE, results.replace('"node"', json.dumps(segments.add_segment(contours, node))))

    screener = Screener(stored / "model.onnx")
    (row,) = ScanNodes(volume_node, contours).rows(ScoringMethod(screener.card))
    assert row.state is NodeState.CURRENT
    assert screener.screen(shown.ct, node).p_ene == pytest.approx(row.result.p_ene, abs=1e-4)


def test_a_lung_case_keeps_its_inputs(stored):
    marks = {"n1": Mark("Segment_1", "Node 1", "4R", ct_call=True)}
    assert LungCase.from_json((stored / "lung_case.json").read_text()) == LungCase(
        age_years=70, histology="squamous", own_location="central", own_pet="N1", sensitivity=0.9, marks=marks
    )
