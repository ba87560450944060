import json
from dataclasses import replace

import numpy as np
import pytest
import slicer
from hypothesis import given
from hypothesis import strategies as st

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.mrml import segments, volumes
from nodalstaging.ene.demo_model import DEMO_MODEL
from nodalstaging.ene.jobs import ModelChoice, load_model, screen_node
from nodalstaging.ene.scene.export import report_text, summary
from nodalstaging.ene.scene.saved_results import ATTRIBUTE, FORMAT_VERSION, SavedResult
from nodalstaging.ene.scene.scan_contours import contours_for
from nodalstaging.ene.scene.scan_nodes import NodeState, ScanNodes, ScoringMethod, merged_heat_map
from nodalstaging.ene.screener import Screener
from support import mrml
from support.dualnet import REFERENCE_CASES, reference_case


@pytest.fixture(scope="module")
def model(narrow_model):
    return ModelChoice(narrow_model)


def in_scene(ct, *nodes):
    scene = mrml.new_scene()
    volume_node = volumes.add_volume(scene, ct, "CT")
    contours = segments.add_segmentation(scene, volume_node, "Nodes")
    scan = ScanNodes(volume_node, contours)
    scan.scene = scene  # keeps it alive
    return scan, [segments.add_segment(contours, node) for node in nodes]


def screen(scan, segment_id, model):
    request, digest = scan.request(segment_id, "conv3a")
    result = screen_node(model, request)
    scan.keep(segment_id, SavedResult(result, digest, "conv3a"))
    return result


@pytest.mark.parametrize("name", REFERENCE_CASES)
def test_the_crop_that_is_sent_gives_the_whole_scans_answer(name, model):
    ct, node = reference_case(name)
    scan, (segment_id,) = in_scene(ct, node)
    expected, found = Screener(model.path).screen(ct, node), screen(scan, segment_id, model)
    assert found == expected
    assert np.array_equal(found.heat_map.voxels, expected.heat_map.voxels)
    assert scan.request(segment_id, "conv3a")[0].scan.crop.voxels.size < ct.voxels.size


@given(st.lists(st.sampled_from(["contour", "ct", "move", "screen"]), max_size=6))
def test_a_result_is_current_exactly_when_things_are_as_they_were_screened(model, actions):
    ct, node = reference_case("small")
    scan, (segment_id,) = in_scene(ct, node)
    edited = node.mask.voxels.copy()
    edited[tuple(np.argwhere(edited)[0])] = False
    transform, changed, screened = mrml.shift(scan.volume_node, [0, 0, 0]), set(), None
    for action in actions:
        changed ^= {action} - {"screen"}
        if action == "contour":
            mask = Volume(edited, node.mask.affine) if action in changed else node.mask
            segments.set_segment_mask(scan.segmentation_node, segment_id, mask)
        elif action == "ct":
            volumes.set_volume(scan.volume_node, replace(ct, voxels=ct.voxels + np.int16(action in changed)))
        elif action == "move":
            matrix = transform.GetMatrixTransformToParent()
            matrix.SetElement(0, 3, 0.2 * (action in changed))
            transform.SetMatrixTransformToParent(matrix)
        else:
            screen(scan, segment_id, model)
            screened = set(changed)
        (row,) = scan.rows(ScoringMethod())
        assert row.state is (
            NodeState.UNSCREENED if screened is None else [NodeState.STALE, NodeState.CURRENT][screened == changed]
        )
        assert (row.result is not None) == (row.state is NodeState.CURRENT)


def test_a_result_is_stale_under_another_model_or_layer(model):
    scan, (segment_id,) = in_scene(*reference_case("small"))
    screen(scan, segment_id, model)
    card = load_model(model).card
    methods = [
        ScoringMethod(card),
        ScoringMethod(replace(card, sha256="other")),
        ScoringMethod(card, layer="conv4b"),
        ScoringMethod(None, True),
    ]
    assert [scan.rows(method)[0].state for method in methods] == [NodeState.CURRENT, *[NodeState.STALE] * 3]


def test_the_demo_model_refuses_a_patients_scan():
    scan, (segment_id,) = in_scene(*reference_case("small"))
    with pytest.raises(InputError, match="never seen a patient"):
        screen(scan, segment_id, ModelChoice(DEMO_MODEL))


def test_results_survive_the_scenes_file_and_a_newer_format_is_refused(model):
    scan, (segment_id,) = in_scene(*reference_case("small"))
    result = screen(scan, segment_id, model)
    scan.scene.SetSaveToXMLString(True)
    scan.scene.Commit()
    reopened = mrml.new_scene()
    reopened.RegisterNodeClass(slicer.vtkMRMLSegmentationNode())
    reopened.SetLoadFromXMLString(True)
    reopened.SetSceneXMLString(scan.scene.GetSceneXMLString())
    reopened.Import()
    text = reopened.GetFirstNodeByName("Nodes").GetAttribute(ATTRIBUTE)
    scan.segmentation_node.SetAttribute(ATTRIBUTE, text)
    assert ScanNodes(scan.volume_node, scan.segmentation_node).rows(ScoringMethod())[0].result == result
    scan.segmentation_node.SetAttribute(
        ATTRIBUTE, json.dumps(json.loads(text) | {"format_version": FORMAT_VERSION + 1})
    )
    with pytest.raises(InputError, match="newer"):
        ScanNodes(scan.volume_node, scan.segmentation_node)


def test_the_summary_names_a_contoured_node_that_has_no_result(model):
    ct, node = reference_case("small")
    scan, (first, _second) = in_scene(ct, node, Node("IIb", node.mask))
    with pytest.raises(InputError, match="Screen the nodes first"):
        report_text(scan.rows(ScoringMethod()))
    screen(scan, first, model)
    assert summary(scan.rows(ScoringMethod())).endswith("lack of a current result: IIb.")


def test_contours_from_a_file_are_not_guessed_to_belong_to_one_of_two_scans():
    ct, _node = reference_case("small")
    scene = mrml.new_scene()
    first = volumes.add_volume(scene, ct, "first")
    loaded = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    assert contours_for(first) is loaded
    second = volumes.add_volume(scene, ct, "second")
    drawn = segments.add_segmentation(scene, first, "Nodes")
    assert (contours_for(first), contours_for(second)) == (drawn, None)


def test_heat_maps_merge_in_their_places_as_far_as_they_fit():
    whole = Volume(np.random.default_rng(0).random((9, 30, 30), np.float32), np.diag([1.0, 1, 3, 1]))
    parts = [whole.crop(box) for box in (np.s_[3:6, 10:20, 10:20], np.s_[1:4, 15:22, 4:12], np.s_[8:, 28:, 28:])]
    merged, count = merged_heat_map(parts, most_voxels=1000)
    expected = whole.crop(np.s_[1:6, 10:22, 4:20])
    assert count == 2
    assert np.allclose(merged.affine, expected.affine)
    assert np.all((merged.voxels == expected.voxels) | (merged.voxels == 0))
    assert np.count_nonzero(merged.voxels) == 300 + 168 - 10


def test_the_next_patient_never_inherits_contours_from_a_file_but_gets_their_own():
    scene, ct = mrml.new_scene(), reference_case("small")[0]
    first = volumes.add_volume(scene, ct, "first")
    ScanNodes(first, scene.AddNewNodeByClass("vtkMRMLSegmentationNode"))
    volumes.remove_node(first)
    second = volumes.add_volume(scene, ct, "second")
    assert contours_for(second) is None
    third = volumes.add_volume(scene, ct, "third")
    loaded = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    assert (contours_for(second), contours_for(third)) == (None, loaded)
