import numpy as np
import pytest
import qt
import slicer

from nodalstaging.core.imaging.grids import corners_lps
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml import views
from nodalstaging.core.mrml.geometry import flipped
from nodalstaging.core.mrml.heat_map import HeatMapOverlay
from nodalstaging.core.ui.viewer import PLANES, Viewer
from support import gui
from support.screen_tab import load_case, neck


@pytest.fixture
def viewer():
    slicer.util.selectModule("Data")
    viewer = Viewer()
    viewer.take_over()
    load_case()
    yield viewer
    viewer.give_back()


def view(name="Red"):
    return slicer.app.layoutManager().sliceWidget(name)


def written(viewer, name="Red"):
    view(name).sliceView().forceRender()
    return viewer.drawings[name].texts


def across_a_node(length_mm=20):
    centre = views.centre_lps(neck().nodes[0].node.mask)
    return centre, centre + np.array([length_mm, 0, 0])


def test_each_view_names_its_sides_and_follows_the_window_and_scroll_keys(viewer):
    sides = {
        name: "".join(written(viewer, name)[edge] for edge in ("left", "right", "top", "bottom")) for name in PLANES
    }
    assert sides == {"Red": "RLAP", "Green": "RLSI", "Yellow": "APSI"}
    gui.press("F8")
    assert written(viewer)["window"] == "W 1500  L -600"
    views.jump_to(slicer.mrmlScene, neck().ct.to_lps([20, 30, 6]))
    gui.press("PageDown")
    assert written(viewer)["slice"] == f"Slice 7/{len(neck().ct.voxels)}"
    assert written(viewer, "Green")["slice"].startswith("Slice 32/")


def test_a_drag_that_starts_on_the_heat_map_windows_the_ct_alone(viewer):
    mask, overlay = neck().nodes[0].node.mask, HeatMapOverlay(slicer.mrmlScene)
    overlay.show(Volume(mask.voxels * 0.2, mask.affine))
    interaction = slicer.app.applicationLogic().GetInteractionNode()
    for mode in (interaction.AdjustWindowLevel, interaction.ViewTransform):
        interaction.SetCurrentInteractionMode(mode)
        viewer.set_window("soft")
        gui.drag_on_slice(*across_a_node())
        assert view().sliceLogic().GetBackgroundLayer().GetVolumeNode().GetDisplayNode().GetWindow() > 360
        assert overlay.volume_node.GetDisplayNode().GetWindow() == 1


def test_a_ruler_takes_one_key_and_one_drag_and_goes_with_the_patient_like_a_slab(viewer):
    gui.press("j")
    gui.drag_on_slice(*across_a_node(20))
    assert float(written(viewer)["ruler 0"].removesuffix(" mm")) == pytest.approx(20, abs=0.5)
    assert written(viewer)["window"] == "W 350  L 40"
    gui.drag_on_slice(*across_a_node(10))
    assert len(viewer.marks.rulers) == 1
    view().mrmlSliceNode().SetSlabReconstructionEnabled(True)
    assert "Slab" in written(viewer)["slice"]
    viewer.new_patient()
    assert "ruler 0" not in written(viewer)
    assert not view().mrmlSliceNode().GetSlabReconstructionEnabled()


def test_space_gives_one_large_view_and_the_whole_scan_holds_every_node(viewer):
    gui.press("Space")
    assert sum(view(name).isVisible() for name in PLANES) == 1
    gui.press("Space")
    gui.settle(0.1)
    masks = [each.node.mask for each in neck().nodes]
    viewer.show_all(masks)
    gui.settle()
    corners = flipped(np.concatenate([corners_lps(mask) for mask in masks]))
    for name in PLANES:
        to_pixels = np.linalg.inv(slicer.util.arrayFromVTKMatrix(view(name).mrmlSliceNode().GetXYToRAS()))
        pixels = corners @ to_pixels[:2, :3].T + to_pixels[:2, 3]
        assert view(name).isVisible()
        assert ((pixels > 0) & (pixels < view(name).mrmlSliceNode().GetDimensions()[:2])).all()


def test_reading_mode_hides_slicers_furniture_and_gives_everything_back(viewer):
    def shown():
        gui.settle()
        window = slicer.util.mainWindow()
        furniture = [*window.findChildren(qt.QToolBar), window.findChild(qt.QWidget, "LogoLabel")]
        return [each.objectName for each in furniture if each.isVisible()], slicer.app.layoutManager().layout

    viewer.give_back()
    before = shown()
    viewer.take_over(reading_mode=True)
    assert before[0]
    assert shown()[0] == []
    assert not slicer.app.layoutManager().threeDWidget(0).isVisible()
    other = Viewer()
    other.take_over()
    other.give_back()
    assert (shown(), viewer.active) == (before, False)


def test_a_scene_saved_under_the_viewer_reopens_with_views_elsewhere(viewer, tmp_path):
    manager = slicer.app.layoutManager()
    slicer.util.saveScene(str(tmp_path / "scene.mrb"))
    slicer.mrmlScene.Clear()
    gui.settle()
    assert (view().isVisible(), manager.threeDWidget(0).isVisible()) == (True, False)
    viewer.give_back()
    slicer.util.loadScene(str(tmp_path / "scene.mrb"))
    gui.settle()
    assert (view().isVisible(), manager.threeDWidget(0).isVisible()) == (True, True)
    viewer.take_over()
    gui.settle()
    assert (view().isVisible(), manager.threeDWidget(0).isVisible()) == (True, False)
