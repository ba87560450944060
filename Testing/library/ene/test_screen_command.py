import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scipy.special import expit, logit

from nodalstaging import api
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import read_scan, write_volume
from nodalstaging.core.imaging.volume import Node, Volume
from support.dicom import ball_outlines, save, slices_of, structure_set, whole_plan
from support.dualnet import blob_case
from support.images import CENTRE, ct_with, ellipsoid, grid

CONTRACT = {
    "name",
    "p_metastasis",
    "p_ene_raw",
    "p_ene",
    "calibrated",
    "ene_call",
    "short_axis_mm",
    "volume_ml",
    "warnings",
}


@pytest.fixture
def files(tmp_path):
    ct, node = blob_case()
    folder = tmp_path / "Zoë's scans"
    write_volume(ct, folder / "ct.nii.gz")
    write_volume(node.mask, folder / "node.nrrd")
    return folder / "ct.nii.gz", folder / "node.nrrd"


def test_json_follows_the_contract_and_equals_the_api(cli, files, narrow_model):
    answer = cli("screen", *files, "--model", narrow_model, "--json").json
    (node,) = answer["nodes"]
    assert node.keys() >= CONTRACT
    assert (answer["model"], node["calibrated"], node["p_ene"]) == ("narrow", False, node["p_ene_raw"])
    assert answer["device"] in ("cpu", "cuda")
    assert answer["device_reason"]
    assert api.screen(*files, narrow_model)[0].to_json() == node
    assert api.measure(*files)[0][1].short_axis_mm == node["short_axis_mm"]


def test_an_entered_temperature_scales_probability_and_threshold_but_not_the_call(cli, files, narrow_model):
    words = ("screen", *files, "--model", narrow_model, "--json")
    (raw,) = cli(*words).json["nodes"]
    (scaled,) = cli(*words, "--temperature", 2.5, "--temperature-source", "our 2026 audit").json["nodes"]
    assert scaled["p_ene"] == pytest.approx(expit(logit(raw["p_ene_raw"]) / 2.5))
    assert scaled["threshold"] == pytest.approx(expit(logit(0.3) / 2.5))
    assert (scaled["calibrated"], scaled["ene_call"]) == (True, raw["ene_call"])
    assert "our 2026 audit" in scaled["calibration"]
    assert "needs its source" in cli(*words, "--temperature", 2.5).err


def test_awkward_names_become_safe_unique_files(cli, files, narrow_model, tmp_path):
    mask = blob_case()[1].mask
    write_nodes([Node(name, mask) for name in ("../IIa", "iia", "=1+1")], tmp_path / "nodes.seg.nrrd")
    outcome = cli("screen", files[0], tmp_path / "nodes.seg.nrrd", "--model", narrow_model, "--out", tmp_path / "out")
    assert "uncalibrated" in outcome.out
    for stem in ("IIa", "iia_2", "1_1"):
        assert 0 < read_scan(tmp_path / "out" / f"{stem}_gradcam.nrrd").voxels.max() <= 1
        assert Image.open(tmp_path / "out" / f"{stem}_gradcam.png").width == 960
    assert "'=1+1" in (tmp_path / "out" / "nodes.csv").read_text(encoding="utf-8-sig")


def test_every_bad_node_is_named_and_nothing_is_printed_or_written(cli, files, narrow_model, tmp_path):
    good = blob_case()[1].mask
    dot = Volume(np.ones((1, 1, 1), bool), good.affine.copy())
    dot.affine[:3, 3] -= 60
    nodes = [Node("good", good), Node("outside", dot), Node("beyond", dot)]
    write_nodes(nodes, tmp_path / "nodes.seg.nrrd")
    words = ("screen", files[0], tmp_path / "nodes.seg.nrrd", "--model", narrow_model, "--json")
    outcome = cli(*words, "--out", tmp_path / "out")
    assert (outcome.code, outcome.out, len(outcome.err.splitlines())) == (1, "", 2)
    assert not (tmp_path / "out").exists()
    assert [node["name"] for node in cli(*words, "--node", "good").json["nodes"]] == ["good"]


def test_a_patients_scan_without_a_model_gets_the_steps_and_no_number(cli, files):
    outcome = cli("screen", *files)
    assert (outcome.code, outcome.out) == (1, "")
    assert "model import" in outcome.err


def test_stability_is_reported_beside_the_node(cli, files, narrow_model):
    (node,) = cli("screen", *files, "--model", narrow_model, "--stability", "--json").json["nodes"]
    assert node["stability"]["lowest"] <= node["p_ene"] <= node["stability"]["highest"]


def test_screening_turns_telemetry_off_and_imports_no_training_library(files, narrow_model):
    script = (
        "import os, sys; from nodalstaging.cli import main; assert main(sys.argv[1:]) == 0;"
        "assert os.environ['ORT_DISABLE_TELEMETRY'] == '1';"
        "assert not {'torch', 'tensorflow', 'h5py'} & set(sys.modules)"
    )
    environment = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    words = [sys.executable, "-c", script, "screen", *files, "--model", narrow_model]
    errors = subprocess.run(words, env=environment, capture_output=True, check=False).stderr.splitlines()
    assert [line for line in errors if b"DXGI" not in line] == []  # Wine has no graphics adapter to list


def test_the_interface_takes_the_nodes_of_a_whole_plan(narrow_model, tmp_path):
    ct = ct_with(ellipsoid(grid((1, 1, 2), (96, 96, 120)), (9, 9, 9)))
    export = save(slices_of(ct), tmp_path / "export")
    structure_set(whole_plan(ct, {"GTVn": ball_outlines(ct, CENTRE, 9)}), export / "RS.dcm")
    assert [node.name for node in api.screen(export, export, narrow_model)] == ["GTVn"]
    assert [node.name for node in api.screen(export, export, narrow_model, nodes="GTVp")] == ["GTVp"]
    assert [name for name, _ in api.measure(export, export, nodes=["GTVn"])] == ["GTVn"]
