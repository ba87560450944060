"""The part of the Study tab's benchmark that runs inside Slicer."""

import itertools
import statistics
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import slicer

from benchmark.panel_in_slicer import timed
from benchmark.timing import median_seconds
from nodalstaging.core.mrml.segments import read_segments, set_segment_mask
from support import gui
from support.study_tab import act, unlock


def measure(many, large):
    return {"many": _with_many_cases(many), "large": _with_large_scans(large)}


def _with_large_scans(folder):
    """The longest turn of the event loop in each step of annotating."""
    panel, longest = unlock(Path(folder), first_time=True), defaultdict(list)

    def step(what, action):
        turn = timed(action, lambda: not (panel.job_bar.running or (panel.page and panel.page.background.busy)))[1]
        longest[f"Longest handler of {what}"].append(turn)
        gui.settle(1)  # in which the next scan is read ahead

    def shrink_a_contour():
        contours = panel.views.view.segmentation_node
        segment_id, node = next(iter(read_segments(contours).items()))
        voxels = node.mask.voxels.copy()
        voxels.flat[voxels.argmax()] = False
        set_segment_mask(contours, segment_id, replace(node.mask, voxels=voxels))
        gui.settle(0.2)

    for _ in range(3):
        step("entering the annotation page", panel.overview.annotate_button.click)
        page = panel.page
        page.truth.key_actions()["2"]()
        step("saving a label and opening the next case", page.next_button.click)
        shrink_a_contour()
        step("saving a contour", page.save_button.click)
        step("opening a case that was not read ahead", page.back_button.click)
        step("returning to the study", panel.done_button.click)
    panel.forget_study()
    return {what: statistics.median(turns) for what, turns in longest.items()}


def _with_many_cases(folder):
    panel = unlock(Path(folder), first_time=True)
    overview, home, turns = panel.overview, panel.study.home, itertools.count()

    def fill():
        overview.show_study(replace(home, cases=()))
        overview.show_study(home)

    seconds = _timed(
        {
            "Fill the case table": fill,
            "Refresh the case table": lambda: overview.show_study(home),
            "Select a case": lambda: overview.cases.table.widget.selectRow(next(turns)),
        }
    )
    act(panel, overview.annotate_button)
    keys = panel.page.truth.key_actions()
    seconds |= _timed({"Label a node by a key": keys["2"], "Go to the next node": panel.page.next_node_button.click})
    panel.forget_study()
    gui.click(panel.new_button)
    return seconds | _timed({"Replot the sample size": panel.setup.plan._show_size})


def _timed(actions):
    with slicer.util.RenderBlocker():  # the handler alone, without the painting that follows it
        return dict(zip(actions, median_seconds(*actions.values()), strict=True))
