"""The half of the panel benchmark that runs inside Slicer."""

import importlib
import os
import statistics
import sys
import tempfile
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import slicer
from DICOMLib import DICOMUtils

from benchmark.timing import Figure, median_seconds
from nodalstaging.core.contouring.marks import Edge, Line
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.mrml import segments, volumes
from nodalstaging.core.ui.packages_folder import packages_folder
from nodalstaging.core.worker.calls import call
from nodalstaging.ene.dualnet.inputs import network_inputs
from nodalstaging.ene.preparation import prepare_node
from support import gui, screen_tab

USUAL = "Slicer's segment export and the layer-for-layer export, with no heat map"
DICOM_MODULE = "Slicer's DICOM module for the scan, the node's ready mask, and our Screen button"


def measure(folder, model, cases):
    figures = [Figure("Importing both modules at Slicer's start", import_seconds(), at_most=0.05)]
    start = time.perf_counter()
    panel = screen_tab.open_tab()
    figures.append(Figure("Opening ENEScreen for the first time", time.perf_counter() - start))
    loading = timed(lambda: panel.screening.model.choose(Path(model)), lambda: panel.screening.model.loaded)
    figures.append(Figure("Loading the model, in the worker", loading[0]))
    figures.append(Figure("Longest handler while it loads", loading[1], at_most=0.05))
    usual = usual_way(model)
    for index, case in enumerate(cases):
        load(panel, folder, index, index)
        figures += one_node(panel, case, usual)
    load(panel, folder, 2, "many")
    total, handler, _painting = timed(panel.screen_all_button.click, lambda: done(panel))
    figures.append(
        Figure("Screen all, 20 nodes", total, "s", USUAL, median_seconds(lambda: usual(panel), repeats=1)[0])
    )
    figures.append(Figure("Longest handler, 20 nodes", handler, at_most=0.05))
    load(panel, folder, 2, "hundred")
    _total, handler, _painting = timed(panel.screen_all_button.click, lambda: settled(panel))
    figures += [Figure("Longest handler, 100 nodes", handler, at_most=0.05), *refining_click(panel, folder)]
    figures += [*first_showing(panel, folder), *surfaces(panel, folder), *from_dicom(panel, Path(folder))]
    return [asdict(figure) for figure in (*figures, *worker_memory(panel))]


def import_seconds():
    """As at the start, with none of our code imported yet."""
    ours = ("ENEScreen", "HALHomer", "nodalstaging")
    held = {name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith(ours)}
    start = time.perf_counter()
    for name in ours[:2]:
        importlib.import_module(name)
    seconds = time.perf_counter() - start
    sys.modules.update(held)
    return seconds


def load(panel, folder, scan, nodes):
    slicer.mrmlScene.Clear()
    slicer.util.loadVolume(f"{folder}/{scan}.mha")
    slicer.util.loadSegmentation(f"{folder}/{nodes}.seg.nrrd")
    gui.wait_until(lambda: panel.screening.rows)
    gui.click_cell(panel.table.widget, 0)
    gui.settle(0.3)


def done(panel):
    current = all(row.saved for row in panel.screening.rows)
    return current and not panel.screening.queue.busy and panel.heat_map.overlay.visible


def settled(panel):
    """Also the other grid positions have been tried, or no node can be scored."""
    checked = all(
        row.refusal or (row.saved and row.saved.result.grid_flips is not None) for row in panel.screening.rows
    )
    return checked and panel.screening.queue.idle


def refining_click(panel, folder):
    load(panel, folder, 2, 2)
    mask, stroke, times = panel.screening.rows[0].node.mask, panel.contour_editor.stroke, []
    panel.screening.segmentation_node.GetSegmentation().RemoveAllSegments()
    start, end = screen_tab.line_across(mask)
    stroke.add_mark(Line(start, end), None)
    gui.wait_until(lambda: panel.screening.rows and done(panel))
    for outward_mm in (1.0, 2.5, 4.0):
        before, point = panel.screening.rows[0].saved.digest, end + np.array([outward_mm, 0, 0])

        def renewed(before=before):
            return done(panel) and panel.screening.rows[0].saved.digest != before

        times.append(timed(partial(stroke.add_mark, Edge(point), "Red"), renewed)[0])
    yield Figure("From a refining click to the new overlay", statistics.median(times), at_most=0.3)


def first_showing(panel, folder):
    slicer.mrmlScene.Clear()
    volume_node = slicer.util.loadVolume(f"{folder}/2.mha")
    gui.settle(0.3)
    opening = partial(panel.opener.open_contours, Path(folder, "hundred.seg.nrrd"), volume_node)
    _total, handler, _painting = timed(opening, lambda: panel.screening.queue.done)
    panel.screening.cancel()
    yield Figure("Longest handler, opening a file of 100 nodes", handler, at_most=0.05)


def surfaces(panel, folder):
    def refresh():
        panel.screening.changed()
        panel.screening.update_now()

    load(panel, folder, 2, "many")
    (as_voxels,) = median_seconds(refresh, repeats=9)
    contours = panel.screening.segmentation_node
    contours.CreateClosedSurfaceRepresentation()
    contours.SetSourceRepresentationToClosedSurface()
    contours.RemoveBinaryLabelmapRepresentation()
    gui.settle(0.3)
    (seconds,) = median_seconds(refresh, repeats=9)
    yield Figure("A refresh with 20 unchanged surfaces", seconds, "s", "Stored as voxels", as_voxels, at_most=0.05)


def from_dicom(panel, folder):
    """Slicer alone reads no structure set, so the alternative is given the node's mask for nothing."""

    def has_result():
        return panel.screening.rows and done(panel)

    def ours(series):
        slicer.mrmlScene.Clear()
        panel.opener.warm_up()  # as while the user chooses the folder
        gui.wait_until(lambda: not panel.opener.worker.busy)
        start = time.perf_counter()
        result, handler, _painting = timed(partial(panel.opener.open_folder, folder / series), has_result)
        _rest, later_handler, _painting = timed(lambda: None, lambda: not panel.opener.bar.running)
        return result, time.perf_counter() - start, max(handler, later_handler)

    def by_the_module(series):
        node = panel.screening.rows[0].node
        slicer.mrmlScene.Clear()
        with DICOMUtils.TemporaryDICOMDatabase(tempfile.mkdtemp(dir=folder)) as database:
            start = time.perf_counter()
            DICOMUtils.importDicom(str(folder / series / "CT"), database)
            (node_id,) = DICOMUtils.loadPatientByUID(database.patients()[0])
            loaded = time.perf_counter() - start
            segments.add_segmentation(slicer.mrmlScene, slicer.mrmlScene.GetNodeByID(node_id), "Node", [node])
            gui.wait_until(lambda: panel.screening.rows)
            return loaded + timed(panel.screen_button.click, has_result)[0], loaded

    for series, target in (("plain", 2.5), ("JPEG-LS", 5)):
        runs = [(*ours(series), *by_the_module(series)) for _ in range(3)]
        result, whole, handler, their_result, their_whole = map(statistics.median, zip(*runs, strict=True))
        what = f"{series} DICOM folder of 512 x 512 x 300, with a whole structure set"
        yield Figure(f"To a node's result, {what}", result, "s", DICOM_MODULE, their_result, at_least_times=target)
        yield Figure("... until every slice is shown", whole, "s", "Slicer's DICOM module", their_whole)
        yield Figure("... longest handler", handler, at_most=0.05)


def timed(action, condition, pause_s=0.0005):
    """Seconds until the condition holds, of the longest turn of the event loop, and of then painting the views."""
    with slicer.util.RenderBlocker():
        start = time.perf_counter()
        action()
        longest = time.perf_counter() - start
        while True:
            turn = time.perf_counter()
            slicer.app.processEvents()
            longest = max(longest, time.perf_counter() - turn)
            if condition():
                break
            time.sleep(pause_s)
        end = time.perf_counter()
    slicer.util.forceRenderAllViews()
    return end - start, longest, time.perf_counter() - end


def one_node(panel, case, usual):
    contours, row = panel.screening.segmentation_node, panel.screening.rows[0]
    queue = []
    for repeat in range(7):
        voxels = row.node.mask.voxels.copy()
        voxels[tuple(axis[repeat] for axis in voxels.nonzero())] = False
        segments.set_segment_mask(contours, row.segment_id, Volume(voxels, row.node.mask.affine))
        gui.settle(0.2)
        queue.append(timed(panel.screen_button.click, lambda: done(panel)))
    total, handler, painting = map(statistics.median, zip(*queue, strict=True))
    (baseline,) = median_seconds(lambda: usual(panel), repeats=3)
    yield Figure(f"Click to overlay, {case}", total, "s", USUAL, baseline, 0.25 if "typical" in case else None)
    yield Figure(f"Longest handler, {case}", handler, at_most=0.05)
    if "107" in case:
        yield Figure("... of which outside the network", total - network_seconds(panel), at_most=0.028)
        yield Figure("Then painting three views", painting)


def network_seconds(panel):
    """The network alone on the same node, as often as it was clicked and after the same pauses."""
    from nodalstaging.ene.screener import Screener

    screener, times = Screener(panel.screening.model.choice.path, "cpu"), []
    ct, node = volumes.read_volume(panel.screening.volume_node), panel.screening.rows[0].node
    run = partial(screener.run, network_inputs(prepare_node(ct, node).region), "conv3a")
    run()
    for _ in range(7):
        gui.settle(0.2)
        times += median_seconds(run, repeats=1, warm_up=False)
    return statistics.median(times)


def usual_way(model):
    sys.path.append(str(packages_folder()))
    from nodalstaging.ene.dualnet.engine import runtime

    options = runtime.onnxruntime.SessionOptions()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = runtime.Session(model, options, ["CPUExecutionProvider"])

    def screen(panel):
        volume_node, contours = panel.screening.volume_node, panel.screening.segmentation_node
        ct = volumes.read_volume(volume_node)
        for segment_id in segments.segment_names(contours):
            mask = slicer.util.arrayFromSegmentBinaryLabelmap(contours, segment_id, volume_node)
            inputs = network_inputs(prepare_node(ct, Node("", Volume(mask, ct.affine))).region)
            session.run(None, {"box": inputs.box[None, None], "small": inputs.small[None, None]})

    return screen


def worker_memory(panel):
    if sys.platform == "linux":
        heard = []
        panel.worker.run(call(os.getpid), on_result=heard.append, on_refusal=heard.append)
        status = Path(f"/proc/{gui.wait_until(lambda: heard)[0]}/status").read_text()
        yield Figure(
            "The worker's peak memory", int(status.split("VmHWM:")[1].split()[0]) * 1.024e-3, "MB", at_most=800
        )
