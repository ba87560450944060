"""The commands on a planning system's export."""

import csv
import json
import tarfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.core.imaging.volume import Node
from support.dicom import ORGANS, ball_outlines, save, slices_of, structure_set, whole_plan
from support.images import CENTRE, ct_with, ellipsoid, grid

NODE = ellipsoid(grid((1, 1, 2), (96, 96, 120)), (9, 9, 9))
CT = ct_with(NODE)


@pytest.fixture
def export(tmp_path):
    folder = save(slices_of(CT), tmp_path / "export")
    structure_set(whole_plan(CT, {"GTVn": ball_outlines(CT, CENTRE, 9), "GTVn2": []}), folder / "RS.dcm")
    return folder


def rows_of(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_a_whole_plan_is_screened_with_no_option(cli, export, narrow_model, tmp_path):
    outcome = cli("screen", export, export, "--model", narrow_model, "--json")
    write_volume(CT, tmp_path / "ct.nrrd")
    alone = structure_set({"GTVn": ball_outlines(CT, CENTRE, 9)}, tmp_path / "alone")
    (expected,) = cli("screen", tmp_path / "ct.nrrd", alone, "--model", narrow_model, "--json").json["nodes"]
    (node,) = outcome.json["nodes"]
    assert (node["name"], node["p_ene"]) == ("GTVn", pytest.approx(expected["p_ene"], abs=1e-6))
    assert all(name in outcome.err and name in " ".join(outcome.json["notices"]) for name in ("BODY", "GTVn2", *ORGANS))
    assert len(cli("measure", export, export / "RS.dcm", "--json").json["nodes"]) == 36


def test_a_cohort_never_takes_the_body_for_the_largest_node(cli, export, narrow_model, tmp_path):
    write_nodes([Node("N?ud", NODE.mask)], latin := tmp_path / "a.seg.nrrd")
    latin.write_bytes(latin.read_bytes().replace(b"N?ud", b"N\xf6ud"))
    lines = ["id,ct,mask,node", "a,export,export/RS.dcm,", "b,export,export/RS.dcm,GTVn*", "c,export,a.seg.nrrd,"]
    (tmp_path / "list.csv").write_text("\n".join(lines))
    assert cli("cohort", tmp_path / "list.csv", "--model", narrow_model, "--out", tmp_path / "out.csv").code == 0
    patients = rows_of(tmp_path / "out_patients.csv")
    assert [(row["nodes"], row["largest_node"]) for row in patients] == [("1", "GTVn"), ("1", "GTVn"), ("1", "Nöud")]
    assert ["BODY" in row["notes"] for row in patients] == [True, False, False]


def test_one_folder_never_mixes_two_scans_results(cli, export, narrow_model, tmp_path):
    words = ("--model", narrow_model, "--out", tmp_path / "out")
    assert [cli("screen", export, export, *words).code for _ in range(2)] == [0, 0]
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    other = save(slices_of(replace(CT, voxels=CT.voxels + 1)), tmp_path / "other")
    for refused in (cli("screen", other, export, *words), cli("screen", export, export, "--node", "GTVp", *words)):
        assert (refused.code, "already holds results" in refused.err) == (1, True)
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


def test_a_picture_from_the_slices_near_a_node_is_that_from_the_whole_scan(cli, export, narrow_model, tmp_path):
    write_volume(CT, tmp_path / "ct.nrrd")
    for name, scan in (("part", export), ("whole", tmp_path / "ct.nrrd")):
        assert cli("screen", scan, export, "--model", narrow_model, "--out", tmp_path / name).code == 0
    part, whole = (np.array(Image.open(tmp_path / name / "GTVn_gradcam.png"), int) for name in ("part", "whole"))
    assert np.abs(part - whole)[:320].mean() < 0.01


def test_the_shared_faults_come_out_right(cli, narrow_model, shared_data, tmp_path, monkeypatch):
    with tarfile.open(shared_data.parent / "faults" / "images.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")

    def run(case, words):
        monkeypatch.chdir(tmp_path / case)
        return cli(*words, "--json", *(["--model", narrow_model] if words[0] == "screen" else []))

    (clean,) = run("clean", ["screen", "ct.nii.gz", "mask.nii.gz"]).json["nodes"]
    for case, right in json.loads((tmp_path / "expected.json").read_text()).items():
        outcome = run(case, right["arguments"])
        assert outcome.code == int("refused" in right), case
        nodes = [] if outcome.code else outcome.json["nodes"]
        if "volumes_ml" in right:
            assert [node["volume_ml"] for node in nodes] == pytest.approx(right["volumes_ml"], abs=0.06), case
        if "suv_max" in right:
            assert nodes[0]["suv_max"] == pytest.approx(right["suv_max"], rel=0.01), case
        if "like_clean" in right:
            assert nodes[0]["p_ene"] == pytest.approx(clean["p_ene"], abs=1e-6), case
