import shutil

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from nodalstaging.core.cases.sameness import scan_fingerprint
from nodalstaging.core.imaging.nodes import read_nodes, write_nodes
from nodalstaging.core.imaging.scans import read_ct
from support.dualnet import write_narrow_model
from support.labelled import write_labelled_scans, write_manifest


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("labelled")


@pytest.fixture(scope="module")
def rows(folder):
    return write_labelled_scans(folder, 4)


@pytest.fixture
def evaluate(cli, folder, narrow_model):
    def run(rows, *options, model=narrow_model):
        manifest = write_manifest(folder / "nodes.csv", rows)
        return cli("model", "evaluate", manifest, "--model", model, "--json", *(options or ("--repeats", 0)))

    return run


def test_the_figures_are_those_of_screening_each_node(cli, evaluate, folder, rows, narrow_model):
    screens = (
        cli("screen", folder / row["ct"], folder / row["mask"], "--model", narrow_model, "--json") for row in rows[::2]
    )
    nodes = [node for outcome in screens for node in outcome.json["nodes"]]
    truth, probabilities = [row["label"] == "ene" for row in rows], [node["p_ene"] for node in nodes]
    result = evaluate(rows).json

    assert result["auc"]["value"] == pytest.approx(roc_auc_score(truth, probabilities))
    assert result["short_axis_auc"]["value"] == pytest.approx(roc_auc_score(truth, [n["short_axis_mm"] for n in nodes]))
    assert result["brier"] == pytest.approx(brier_score_loss(truth, probabilities))
    assert result["sensitivity"] == np.mean([node["ene_call"] for node, ene in zip(nodes, truth, strict=True) if ene])


def test_each_perturbation_is_repeated_ten_times_and_scanners_are_compared(evaluate, rows, tmp_path):
    scanners = [{"maker": "<b>Acme</b>", "slice_thickness_mm": 1.25}] * 2 + [
        {"maker": "", "slice_thickness_mm": ""}
    ] * 2
    result = evaluate([row | scanner for row, scanner in zip(rows, scanners, strict=False)], "--out", tmp_path).json

    assert {kind: len(repeats) for kind, repeats in result["robustness"].items()} == {"contour": 10, "noise": 10}
    assert list(result["by_slice_thickness"]) == ["Under 2.5 mm", "3 mm or more"]
    assert result["by_maker"]["<b>Acme</b>"] == {"nodes": 2, "ene": 0, "auc": None}
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;Acme" in report
    assert "A group with one class has no AUC" in report


def test_patients_who_trained_the_model_are_left_out_and_counted(evaluate, folder, rows, tmp_path):
    model = write_narrow_model(tmp_path / "model.onnx", seen_cases=(scan_fingerprint(read_ct(folder / "ct0.nrrd")),))
    result = evaluate(rows, model=model).json
    assert result["nodes"] == 6
    assert "Nodes left out because their patients trained the model: 2." in result["notes"]
    assert "All of these patients trained" in evaluate(rows[:2], model=model).err


def test_a_label_map_s_nodes_are_named_by_their_values(evaluate, folder, rows):
    write_nodes(read_nodes(folder / "mask1.seg.nrrd", read_ct(folder / "ct1.nrrd")), folder / "labels.nii.gz")
    numbered = [row | {"mask": "labels.nii.gz", "node": number} for number, row in enumerate(rows[2:4], start=1)]
    assert evaluate([*rows[:2], *numbered, *rows[4:]]).json == evaluate(rows).json


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": "positive"}, "Row 3, column 'label'"),
        ({"label": "ENE-"}, "'ENE-' could mean no ENE"),
        ({"label": "ENE (-)"}, "could mean no ENE"),
        ({"label": "1"}, "Row 3, column 'label'"),
        ({"patient": ""}, "Row 3, column 'patient'"),
        ({"patient": "P9"}, "one CT to two patients"),
        ({"ct": "absent.nrrd"}, "does not exist"),
        ({"node": ""}, 'must name one of this case\'s contours: "A", "B"'),
        ({"node": "a"}, "Rows 2 and 3 name the same node"),
        ({"ct": "copy.nrrd"}, "copies of one CT"),
    ],
)
def test_a_faulty_row_is_refused_by_number(evaluate, folder, rows, change, message):
    shutil.copyfile(folder / "ct0.nrrd", folder / "copy.nrrd")
    outcome = evaluate([rows[0], rows[1] | change, *rows[2:]])
    assert (outcome.code, outcome.out) == (1, "")
    assert message in outcome.err


def test_one_class_is_refused(evaluate, rows):
    assert "one class" in evaluate(rows[:2]).err


def test_synthetic_scans_are_not_mixed_with_patients(evaluate, rows, demo):
    sample = {"ct": demo / "neck/case1_ct.nrrd", "mask": demo / "neck/case1_nodes.seg.nrrd", "node": "Node 1"}
    assert "mixes synthetic scans" in evaluate([*rows, rows[0] | sample | {"patient": "S"}]).err
