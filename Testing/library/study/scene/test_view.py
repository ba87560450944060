import pytest

from nodalstaging.core.mrml.segments import read_segment
from nodalstaging.core.mrml.views import nodes_of_class
from nodalstaging.core.mrml.volumes import add_volume, read_volume
from nodalstaging.study.scene.view import CONTOUR_COLOUR, StudyView, holds_work
from nodalstaging.study.voxels import same_mask
from support import mrml
from support.study import ball, tiny_scan


@pytest.fixture
def scene():
    scene = mrml.new_scene()
    scene.AddNewNodeByClass("vtkMRMLSliceCompositeNode")
    return scene


def show(view, seed):
    scan = tiny_scan(seed)
    nodes = {key: ball(scan, (x, 0, 0), 5 + seed % 3) for key, x in (("a", -3), ("b", 3))}
    view.show(scan, nodes)
    view.show_heat(nodes["a"].mask)
    return scan, nodes


def test_each_scan_replaces_the_last_in_the_same_nodes(scene):
    view, counts = StudyView(scene), set()
    for seed in range(6):
        scan, nodes = show(view, seed)
        counts.add(scene.GetNumberOfNodes())
        assert (read_volume(view.volume_node).voxels == scan.voxels).all()
        for key, node in nodes.items():
            assert same_mask(node.mask, read_segment(view.segmentation_node, view.segment_ids[key]).mask)
    segmentation = view.segmentation_node.GetSegmentation()
    assert [segmentation.GetSegment(each).GetColor() for each in segmentation.GetSegmentIDs()] == [CONTOUR_COLOUR] * 2
    assert len(counts) == 1


def test_nothing_of_a_study_is_listed_saved_or_left_behind(scene):
    view, before = StudyView(scene), nodes_of_class(scene, "vtkMRMLNode")
    show(view, 0)
    added = [node for node in nodes_of_class(scene, "vtkMRMLNode") if node not in before and not node.GetSingletonTag()]
    assert added
    assert not [node.GetID() for node in added if node.GetSaveWithScene() or not node.GetHideFromEditors()]
    view.close()
    assert not any(map(scene.IsNodePresent, added))


def test_the_next_scan_never_arrives_under_the_last_heat_map(scene):
    view = StudyView(scene)
    scan, nodes = show(view, 0)
    view.show(scan, nodes)
    assert nodes_of_class(scene, "vtkMRMLVolumeNode") == [view.volume_node]


def test_a_scene_holds_work_once_it_has_a_users_data(scene):
    assert not holds_work(scene)
    add_volume(scene, tiny_scan(0), "A patient")
    assert holds_work(scene)
