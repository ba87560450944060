"""The part of the reader-study benchmark that runs inside Slicer."""

import statistics
import time
from collections import defaultdict
from pathlib import Path

import slicer

from nodalstaging.core.mrml.volumes import remove_node
from nodalstaging.study.protocol import Condition
from support import gui
from support.study_gui import reading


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
