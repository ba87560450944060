"""The half of the lung benchmark that runs inside Slicer."""

import time
from dataclasses import asdict

import numpy as np

from benchmark.panel_in_slicer import timed
from benchmark.timing import Figure
from nodalstaging.lung.scene.session import NODE
from support import lung_panel as lung


def measure():
    start = time.perf_counter()
    panel = lung.open_panel()
    figures = [Figure("Opening HALHomer for the first time", time.perf_counter() - start)]
    lung.load_sample(panel)
    lung.open_tab(panel, lung.NODES_TAB)
    session, bar = panel.controller.session, panel.calculator.results.bars["homer"].bars["n23"]
    handlers = []

    def add(what, action, finished):
        total, handler, _painting = timed(action, finished)
        figures.append(Figure(what, total))
        handlers.append(handler)

    before = bar.probability
    squamous = panel.calculator.inputs.choices["histology"].buttons["squamous"]
    add("Panel: a click to new probabilities", squamous.click, lambda: bar.probability != before)
    centre = panel.controller.assessment().findings.nodes[panel.nodes.selected].centre_lps
    session.remove_mark(panel.nodes.selected)
    panel.marking.draw_button.click()
    lung.idle(panel)
    stroke, ends = panel.marking.editor.stroke, np.add(centre, [(-7, 0, 0), (7, 0, 0)])
    stroke.add_line(*ends)  # it waits for the worker to start
    lung.idle(panel)
    stroke.undo()
    lung.idle(panel)
    add(
        "Panel: a stroke to its measurements",
        lambda: stroke.add_line(*ends),
        lambda: not (stroke.busy or session.measuring),
    )
    for step in range(36):
        session.add_ruler(NODE, *np.add(ends, (0, step, 0)))
    lung.idle(panel)
    add("Panel: measuring 40 nodes again", lambda: session.change(own_side="right"), lambda: not session.measuring)
    figures.append(Figure("Panel: longest handler", max(handlers), at_most=0.05))
    return [asdict(figure) for figure in figures]
