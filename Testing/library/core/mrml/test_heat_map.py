import numpy as np
import pytest
from vtk.util.numpy_support import vtk_to_numpy

from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml.geometry import image_voxels
from nodalstaging.core.mrml.heat_map import HeatMapOverlay
from nodalstaging.core.mrml.views import jump_to
from nodalstaging.core.mrml.volumes import add_volume
from support import mrml

HEAT = Volume(np.linspace(0, 1, 64, dtype=np.float32).reshape(4, 4, 4), np.eye(4))


@pytest.fixture
def scene():
    return mrml.new_scene()


@pytest.fixture
def views(scene):
    return [scene.AddNewNodeByClass("vtkMRMLSliceCompositeNode") for _ in range(3)]


def test_the_overlay_is_in_every_view_and_clear_where_it_is_cold(scene, views):
    overlay = HeatMapOverlay(scene)
    overlay.show(HEAT)
    overlay.set_opacity(0.8)
    assert [(view.GetForegroundVolumeID(), view.GetForegroundOpacity()) for view in views] == [
        (overlay.volume_node.GetID(), 0.8)
    ] * 3
    colours = overlay.volume_node.GetDisplayNode().GetOutputImageDataConnection().GetProducer()
    colours.Update()
    alpha = vtk_to_numpy(colours.GetOutput().GetPointData().GetScalars())[:, 3]
    assert np.array_equal(alpha > 0, image_voxels(overlay.volume_node.GetImageData()).ravel() >= 0.05)


def test_clearing_gives_back_the_users_foreground_and_leaves_no_node(scene, views):
    pet = add_volume(scene, HEAT, "PET")
    views[0].SetForegroundVolumeID(pet.GetID())
    views[0].SetForegroundOpacity(0.3)
    before = scene.GetNumberOfNodes()
    overlay = HeatMapOverlay(scene)
    for _ in range(3):
        overlay.show(HEAT)
    overlay.clear()
    assert (views[0].GetForegroundVolumeID(), views[0].GetForegroundOpacity()) == (pet.GetID(), 0.3)
    assert views[1].GetForegroundVolumeID() is None
    assert scene.GetNumberOfNodes() == before


def test_the_overlay_shows_again_after_the_scene_was_closed(scene):
    overlay = HeatMapOverlay(scene)
    overlay.show(HEAT)
    scene.Clear()
    view = scene.AddNewNodeByClass("vtkMRMLSliceCompositeNode")
    overlay.show(HEAT)
    assert scene.GetNodeByID(view.GetForegroundVolumeID()) is overlay.volume_node


def test_a_jump_centres_the_view_on_a_point_in_lps(scene):
    view = scene.AddNewNodeByClass("vtkMRMLSliceNode")
    jump_to(scene, [10, 20, 30], field_of_view_mm=100)
    assert [view.GetSliceToRAS().GetElement(axis, 3) for axis in range(3)] == [-10, -20, 30]
    assert min(view.GetFieldOfView()[:2]) == pytest.approx(100)


def test_the_heat_maps_scale_cannot_be_changed(scene):
    overlay = HeatMapOverlay(scene)
    overlay.show(Volume(HEAT.voxels / 5, HEAT.affine))
    display = overlay.volume_node.GetDisplayNode()
    for rescale in (lambda: display.SetWindowLevel(0.2, 0.1), display.AutoWindowLevelOn):
        rescale()
        assert (display.GetWindowLevelMin(), display.GetWindowLevelMax()) == (0, 1)
