"""The half of the lung benchmark that runs inside Slicer."""

import tempfile
import time
from dataclasses import asdict, replace
from pathlib import Path
from unittest import mock

import numpy as np
import slicer

from benchmark.panel_in_slicer import timed
from benchmark.timing import Figure
from nodalstaging.core.contouring.marks import Line
from nodalstaging.core.imaging.resample import resample
from nodalstaging.core.imaging.volume import Node
from nodalstaging.core.mrml import segments
from nodalstaging.lung.scene import case_marks, case_pet
from nodalstaging.lung.scene.case_marks import NODE
from nodalstaging.samples.chest import chest_case
from nodalstaging.samples.scene.chest import open_sample
from support import gui
from support import lung_panel as lung


def real_size_sample():
    """On a CT of 512 x 512 x 300."""
    sample = chest_case()
    affine = np.diag([0.7, 0.7, 0.75, 1.0])
    affine[:3, 3] = -179, -179, -112
    return replace(sample, ct=resample(sample.ct, affine, (300, 512, 512), order=0, fill=-1000))


def measure():
    start = time.perf_counter()
    panel = lung.open_panel()
    figures = [Figure("Opening HALHomer for the first time", time.perf_counter() - start)]
    session, sample, stroke = panel.controller.session, real_size_sample(), panel.marking.editor.stroke
    open_sample(session, sample)
    lung.open_tab(panel, lung.NODES_TAB)
    lung.idle(panel)
    contours, small = session.record.get("contours"), sample.nodes[3].node.mask
    for place in range(36):
        moved = replace(small, affine=small.affine.copy())
        moved.affine[:3, 3] += (place % 3 * 12 + 30, place // 3 % 3 * 14 - 20, place // 9 * 15 - 60)
        key = case_marks.follow_contour(session, segments.add_segment(contours, Node(f"Extra {place}", moved)))
        session.keep(session.case.with_mark_changed(key, station="7", kept_station="7", ct_call=True))
    panel.marking.draw_button.click()
    lung.idle(panel)
    gui.wait_until(lambda: not stroke._worker.busy)

    def add(what, action, finished=lambda: True):
        def done():
            return not (stroke.busy or session.measuring or panel.controller.worker.busy) and finished()

        total, handler, _painting = timed(action, done)
        figures.append(Figure(f"Panel, 40 nodes: {what}", total))
        figures.append(Figure(f"Panel, 40 nodes: longest handler of {what}", handler, at_most=0.05))
        gui.settle(0.05)

    bar, squamous = (
        panel.calculator.results.bars["n23"],
        panel.calculator.inputs.choices["histology"].buttons["squamous"],
    )
    before = bar.probability
    add("a click to new probabilities", squamous.click, lambda: bar.probability != before)
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch("HALHomerLib.calculator.choose_output", return_value=Path(folder, "board.html")),
        mock.patch("HALHomerLib.board_page.open_in_browser") as opened,
    ):
        add("the board's page", panel.calculator.board_button.click, lambda: opened.called)
    case_marks.remove_mark(session, next(iter(session.case.nodes)))
    lung.idle(panel)
    across = np.add(sample.nodes[0].centre_lps_mm, [(-7, 0, 0), (7, 0, 0)])
    add("a stroke to its measurements", lambda: stroke.add_mark(Line(*across), None))
    assert len(session.case.nodes) == 40, panel.controller.messages.text
    add("a ruler to its measurements", lambda: case_marks.add_ruler(session, NODE, (0, 0, 60), (11, 0, 60)))
    add("going to the Tumour step", lambda: panel.tabs.setCurrentIndex(lung.TUMOUR_TAB))
    add("going to the Nodes step", lambda: panel.tabs.setCurrentIndex(lung.NODES_TAB))
    add("measuring everything again", lambda: case_pet.confirm_pet(session))
    slicer.mrmlScene.Clear()
    return [asdict(figure) for figure in figures]
