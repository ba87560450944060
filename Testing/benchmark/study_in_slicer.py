"""The part of the reader-study benchmark that runs inside Slicer."""

import statistics
import time
from collections import defaultdict
from pathlib import Path

import qt
import slicer

from benchmark.panel_in_slicer import timed as longest_turn
from nodalstaging.core.mrml.volumes import remove_node
from nodalstaging.study.protocol import Condition
from support import gui
from support.study_gui import reading


def choose_the_first_read(dialog):
    box = dialog.findChild(qt.QComboBox)
    box.setCurrentIndex(box.count - 1)
    dialog.accept()


def measure(pack, scan):
    seconds = defaultdict(list)

    def timed(name, action):
        start = time.perf_counter()
        with slicer.util.RenderBlocker():
            action()
            seconds[f"{name}_handler"].append(time.perf_counter() - start)
        slicer.util.forceRenderAllViews()
        seconds[name].append(time.perf_counter() - start)
        gui.settle()

    with reading(Path(pack), start=False) as panel:
        page = panel.page
        gui.wait_until(lambda: not panel.pack.prefetching)  # while the briefing is read
        timed("start", page.start_button.click)
        while page.reading.step != panel.pack.manifest.steps[-1]:
            gui.wait_until(lambda: not panel.pack.prefetching)  # a reader takes longer than that over a scan
            for _ in page.reading.items:
                timed("score", page.form.scores[2].click)
            timed("reveal" if page.reading.step.condition is Condition.UNAIDED else "next", page.lock_button.click)

        with gui.answering(choose_the_first_read):
            page.amend_button.click()
        waiting = longest_turn(lambda: None, lambda: not page.awaiting_scan.isActive())[1]
        seconds["amend_handler"].append(waiting)
        page.pause()  # the same layout, for the usual way of changing scans
        shown = []

        def load():
            while shown:
                remove_node(shown.pop())
            shown.extend(
                [slicer.util.loadVolume(scan), slicer.util.loadSegmentation(scan.replace(".nrrd", ".seg.nrrd"))]
            )

        for _ in range(4):
            timed("load", load)
    medians = {name: statistics.median(values) for name, values in seconds.items()}
    return medians | {"slowest_lock_handler": max(seconds["reveal_handler"] + seconds["next_handler"])}
