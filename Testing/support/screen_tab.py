"""Driving ENEScreen's Screen tab inside Slicer."""

import functools
from dataclasses import replace
from pathlib import Path

import numpy as np
import qt
import slicer

import nodalstaging
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml import segments, views, volumes
from nodalstaging.samples.neck import neck_case
from support import dicom, gui


def open_tab():
    tabs = gui.open_module("ENEScreen").tabs
    tabs.widget.setCurrentIndex(0)
    return tabs.screen


def finish(panel):
    """Wait until nothing is on its way."""

    def idle():
        gui.settle()
        screening = panel.screening
        busy = screening.queue.busy or screening.model.loading or panel.task_bar.running
        busy = busy or panel.opener.bar.running
        return not (busy or panel.contour_editor.stroke.busy)

    gui.wait_until(idle)
    gui.settle(0.01)


def table_text(panel):
    table = panel.table.widget
    return [[table.item(row, column).text() for column in range(table.columnCount)] for row in range(table.rowCount)]


def states(panel):
    gui.settle()
    return [row.state.name for row in panel.screening.rows]


def results(panel):
    """Without the grid check, which arrives whenever the panel is idle."""
    gui.settle()
    return [row.result and replace(row.result, grid_flips=None) for row in panel.screening.rows]


@functools.cache
def neck(seed=3):
    return neck_case(seed, ["ene", "benign"], pixel_mm=0.8, slice_mm=2.5)


def patients_ct(seed=3):
    """A synthetic neck without its mark, which the product takes for a patient's scan."""
    ct = neck(seed).ct
    voxels = ct.voxels.copy()
    voxels[0, 0, 0] = -1000
    return Volume(voxels, ct.affine, ct.facts)


def load_case(ct=None, nodes=None):
    """Put a CT and its contours into the scene, as loading them does."""
    volume_node = volumes.add_volume(slicer.mrmlScene, ct or patients_ct(), "CT")
    segmentation_node = segments.add_segmentation(slicer.mrmlScene, volume_node, "Nodes")
    for node in [each.node for each in neck().nodes] if nodes is None else nodes:
        segments.add_segment(segmentation_node, node)
    views.show_scan(volume_node)
    slicer.util.resetSliceViews()
    gui.settle(0.01)
    return volume_node, segmentation_node


def write_plan(folder, node_names):
    """A DICOM folder whose structure set has the two nodes under these names, the body, targets and 30 organs."""
    ct = patients_ct()

    def ball(centre, radius_mm):
        heights = ct.to_lps([[0, 0, k] for k in range(len(ct.voxels))])[:, 2]
        turn = np.linspace(0, 2 * np.pi, 24, endpoint=False)
        circle = np.column_stack([np.cos(turn), np.sin(turn), 0 * turn])
        cuts = [(z, radius_mm**2 - (z - centre[2]) ** 2) for z in heights]
        return [circle * np.sqrt(square) + [*centre[:2], z] for z, square in cuts if square > 4]

    middle = ct.to_lps(np.array(ct.voxels.shape[::-1]) / 2)
    paired = ["Parotid", "Glnd_Submand", "Eye", "Lens", "OpticNrv", "Cochlea", "BrachialPlex", "Lung", "A_Carotid"]
    others = [f"{organ}_{side}" for organ in paired for side in "LR"]
    others += ["Brain", "Brainstem", "SpinalCord", "Mandible", "Larynx", "Esophagus", "Trachea", "Thyroid", "Lips"]
    others += ["Cavity_Oral", "OpticChiasm", "Pituitary"]
    structures = {"BODY": ball(middle, 60), "GTVp": ball(middle, 8), "PTV_70": ball(middle, 30)}
    structures |= {name: ball(each.centre_lps_mm, 8) for name, each in zip(node_names, neck().nodes, strict=True)}
    structures |= {name: ball(middle, 10) for name in others}
    dicom.save(dicom.slices_of(ct), folder / "CT")
    dicom.structure_set(structures, folder / "RS.dcm")
    return folder, folder / "RS.dcm"


def ticking(*names):
    """An answer to the list of contours."""

    def answer(dialog):
        choices = dialog.findChild(qt.QListWidget)
        for item in map(choices.item, range(choices.count)):
            item.setCheckState(qt.Qt.Checked if item.text() in names else qt.Qt.Unchecked)
        dialog.accept()

    return answer


def write_model(path, statement="write_narrow_model(path)"):
    """A statement over the names in support.dualnet, run outside Slicer, which has no ONNX."""
    code = f"import sys; from support.dualnet import *; path = Path(sys.argv[1]); {statement}"
    done = gui.outside("-c", code, path)
    assert done.returncode == 0, done.stderr
    return path


def choose_model(panel, path):
    panel.model_panel.settings.collapsed = False
    with gui.answering(path):
        gui.click(panel.model_panel.model_button)
    panel.model_panel.settings.collapsed = True
    finish(panel)


def forget_model(panel):
    keeper = panel.screening.model
    keeper.own, keeper.demo_on_synthetic, keeper.changing = None, True, False
    keeper.remember()
    keeper.reload()


def line_across(mask):
    """From edge to edge, left to right through the centre."""
    centre = views.centre_lps(mask)
    _i, j, k = np.rint(mask.to_ijk(centre)).astype(int)
    inside = np.flatnonzero(mask.voxels[k, j])
    return mask.to_lps([inside[0] - 0.5, j, k]), mask.to_lps([inside[-1] + 0.5, j, k])


def paint_at(panel, point_lps):
    """One dab of the Segment Editor's brush on the selected node."""
    panel.contour_editor.start_painting()
    effect = panel.contour_editor.editor.activeEffect()
    effect.setCommonParameter("BrushDiameterIsRelative", 0)
    effect.setCommonParameter("BrushAbsoluteDiameter", 6)
    gui.drag_on_slice(point_lps, point_lps)


def first_try():
    gui.open_module("HALHomer")
    panel = open_tab()
    gui.click(panel.sample_button)
    finish(panel)
    return {
        "package": str(Path(nodalstaging.__file__).parent),
        "icons": {name: not slicer.util.getModule(name).icon.pixmap(32).isNull() for name in ("ENEScreen", "HALHomer")},
        "results": sum(result is not None for result in results(panel)),
    }
