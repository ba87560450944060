"""The part of the Study tab's benchmark that runs inside Slicer."""

import itertools
from dataclasses import replace
from pathlib import Path

import slicer

from benchmark.timing import median_seconds
from support import gui
from support.study_tab import unlock


def measure(folder):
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
    gui.click(overview.annotate_button)
    keys = panel.page.truth.key_actions()
    seconds |= _timed({"Label a node by a key": keys["2"], "Go to the next node": panel.page.next_node_button.click})
    panel.forget_study()
    gui.click(panel.new_button)
    return seconds | _timed({"Replot the sample size": panel.setup.plan._show_size})


def _timed(actions):
    with slicer.util.RenderBlocker():  # the handler alone, without the painting that follows it
        return dict(zip(actions, median_seconds(*actions.values()), strict=True))
