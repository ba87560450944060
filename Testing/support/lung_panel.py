"""Driving the HALHomer panel inside Slicer."""

from unittest import mock

import numpy as np
import slicer

from nodalstaging.core.mrml.views import show_scan
from nodalstaging.core.mrml.volumes import add_volume
from support import gui

SCAN_TAB, TUMOUR_TAB, NODES_TAB, LISTS_TAB = range(4)


def open_panel():
    panel = gui.open_module("HALHomer").panel
    open_tab(panel, SCAN_TAB)
    return panel


def open_tab(panel, index):
    gui.click(panel.tabs, panel.tabs.tabRect(index).center())


def idle(panel):
    gui.settle(0.02)
    controller = panel.controller
    gui.wait_until(
        lambda: not (controller.session.measuring or controller.worker.busy or panel.marking.editor.stroke.busy)
    )
    gui.settle(0.02)


def give(panel, age=None, **choices):
    inputs = panel.calculator.inputs
    if age is not None:
        gui.type_text(inputs.age.edit, str(age))
    for name, value in choices.items():
        gui.click(inputs.choices[name].buttons[value])
    gui.settle(0.02)


def chosen(panel):
    choices = panel.calculator.inputs.choices.values()
    return [next((value for value, button in choice.buttons.items() if button.checked), None) for choice in choices]


def numbers(panel):
    gui.settle(0.02)
    return [label.text for label in panel.calculator.results.numbers.values()]


def show_ct(ct, name="CT"):
    ct_node = add_volume(slicer.mrmlScene, ct, name)
    show_scan(ct_node)
    slicer.util.resetSliceViews()
    gui.settle(0.02)
    return ct_node


def drag_across(panel, tool_button, centre_lps, length_mm, along=(1, 0, 0)):
    if not tool_button.checked:
        gui.click(tool_button)
    gui.drag_on_slice(*(np.add(centre_lps, np.multiply(along, length_mm * half)) for half in (-0.5, 0.5)))
    idle(panel)


def place_hilum(panel, point_lps):
    gui.click(panel.tumour.hilum_button)
    gui.drag_on_slice(point_lps, point_lps)
    idle(panel)


def needs_scrolling(panel):
    area = panel.widget
    while not area.inherits("QScrollArea"):
        area = area.parentWidget()
    gui.settle(0.05)
    return area.verticalScrollBar().maximum > 0 or area.horizontalScrollBar().maximum > 0


def save_board_page(panel, path):
    with mock.patch("HALHomerLib.board_page.open_in_browser") as opened, gui.answering(path):
        gui.click(panel.calculator.board_button)
        gui.wait_until(lambda: opened.called or panel.calculator.messages.text)
        idle(panel)
    opened.assert_called_once_with(path)
    return path.read_text(encoding="utf-8")


def load_sample(panel):
    open_tab(panel, SCAN_TAB)
    gui.click(panel.scans.staged_button)
    idle(panel)
