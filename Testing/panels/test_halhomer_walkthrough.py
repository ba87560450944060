"""The walkthrough of docs/lung-staging.md, which also takes its pictures."""

import re

import numpy as np
import qt
import slicer

from nodalstaging.core.imaging.grids import voxel_centres_lps
from nodalstaging.core.mrml.views import WINDOWS_HU
from nodalstaging.lung.patient import Patient
from nodalstaging.lung.scene import case_marks
from nodalstaging.lung.scene.case_marks import NODE
from nodalstaging.samples.chest import chest_case
from support import gui
from support import lung_panel as lung

# What a screen of 1920 x 1080 leaves to a maximised window on Windows; the tests' display is only 1600 wide.
WINDOW_PX = 1600, 1017
LAPTOP_PX = 1366, 705  # the same for 1366 x 768


def window_hu(panel):
    display = panel.controller.session.record.ct_node.GetDisplayNode()
    return display.GetWindow(), display.GetLevel()


def stage_in_eleven_actions(window_px, picture):
    slicer.util.mainWindow().resize(*window_px)
    panel, sample = lung.open_panel(), chest_case()
    nodes, paratracheal = panel.nodes, sample.nodes[0]

    def drag(centre_lps, length_mm):
        gui.drag_on_slice(*np.add(centre_lps, [(-length_mm / 2, 0, 0), (length_mm / 2, 0, 0)]))

    actions = {
        "sample": lambda: gui.click(panel.scans.sample_button),
        "age": lambda: gui.click(panel.calculator.inputs.dicom_age_button),
        "histology": lambda: gui.click(panel.calculator.inputs.choices["histology"].buttons["unknown"]),
        "tumour": lambda: drag(voxel_centres_lps(sample.tumour.mask).mean(axis=0), 26),
        "hilum button": lambda: gui.click(panel.tumour.hilum_button),
        "hilum": lambda: gui.drag_on_slice(sample.hilum_lps_mm, sample.hilum_lps_mm),
        "confirm": lambda: gui.click(panel.tumour.confirm_button),
        "node": lambda: drag(paratracheal.centre_lps_mm, paratracheal.short_axis_mm),
        "station": lambda: gui.click(nodes.likely_buttons[0]),
        "accept": lambda: gui.click_cell(nodes.hot_spots.table.widget, 0, 1),
        "its station": lambda: gui.click(nodes.likely_buttons[0]),
    }
    pictures = {"hilum": "lung-tumour", "node": "lung-station", "its station": "lung-result"}
    windows = {}
    for name, act in actions.items():
        act()
        lung.idle(panel)
        if name in pictures:
            picture(pictures[name])
        assert not lung.needs_scrolling(panel), name
        windows[name] = window_hu(panel)
    assert (windows["hilum"], windows["node"]) == (WINDOWS_HU["lung"], WINDOWS_HU["soft"])
    assessment = panel.controller.assessment()
    assert (assessment.staging.patient, assessment.cautions) == (Patient(67, "unknown", "peripheral", "N2", "N2"), [])
    assert [mark.station for mark in assessment.case.nodes.values()] == ["4R", "11R"]
    return panel


def test_the_sample_is_staged_in_eleven_actions_on_one_screen_with_nothing_installed(without_packages, tmp_path):
    panel = stage_in_eleven_actions(WINDOW_PX, gui.manual_picture)
    assert panel.suv_scale.widget.isVisible()
    page = lung.save_board_page(panel, tmp_path / "Sample.html")
    assert all(number in page for number in lung.numbers(panel))


def test_on_a_laptop_the_same_actions_need_no_scrolling_and_slicer_gets_its_furniture_back():
    slicer.util.selectModule("Data")
    title = gui.module_panel().titleBarWidget()
    panel = stage_in_eleven_actions(LAPTOP_PX, lambda name: gui.screenshot(f"laptop-{name}"))
    assert "Age 67, histology not yet known, peripheral." in gui.shown_text(panel.widget)
    lung.open_tab(panel, lung.TUMOUR_TAB)
    lung.give(panel, histology="squamous")
    lung.open_tab(panel, lung.NODES_TAB)
    slicer.util.selectModule("Data")
    gui.screenshot("laptop-left")
    assert gui.module_panel().titleBarWidget() == title
    assert slicer.util.findChild(slicer.util.mainWindow(), "DataProbeCollapsibleWidget").isVisible()
    assert slicer.util.findChild(slicer.util.mainWindow(), "ModulePanel").helpAndAcknowledgmentVisible


def test_a_crowded_case_with_a_query_and_cautions_needs_no_scrolling():
    panel = lung.open_panel()
    lung.load_sample(panel)
    session = panel.controller.session
    for key, mark in session.case.nodes.items():
        if mark.station in ("4R", "11R"):
            case_marks.remove_mark(session, key)
    for step in range(12):
        case_marks.add_ruler(session, NODE, (30, step, 20), (36, step, 20))
    panel.controller.go_to((30, 0, 20))
    session.change(own_ct="N2", own_pet="N2", m1=True)
    gui.click(panel.nodes.diagram.buttons["1R"])
    lung.idle(panel)
    assert (len(panel.controller.assessment().cautions), panel.nodes.keep_button.isVisible()) == (2, True)
    for window_px in (WINDOW_PX, LAPTOP_PX):
        slicer.util.mainWindow().resize(*window_px)
        lung.idle(panel)
        gui.screenshot(f"halhomer-crowded-{window_px[1]}")
        assert not lung.needs_scrolling(panel), window_px


def test_on_a_laptop_the_hot_spots_and_a_stations_question_show_without_scrolling():
    slicer.util.mainWindow().resize(*LAPTOP_PX)
    panel = lung.open_panel()
    gui.click(panel.scans.sample_button)
    lung.idle(panel)
    lung.open_tab(panel, lung.NODES_TAB)
    gui.click_cell(panel.nodes.hot_spots.table.widget, 0, 1)
    lung.idle(panel)
    gui.click(panel.nodes.diagram.buttons["2L"])
    lung.idle(panel)
    for part in (panel.nodes.hot_spots.table.widget, panel.nodes.likely_buttons[0], panel.nodes.keep_button):
        assert part.visibleRegion().boundingRect().height() == part.height


def test_the_modules_help_opens_the_walkthrough():
    panel = lung.open_panel()
    help_text = slicer.util.mainWindow().findChild(qt.QTextBrowser, "HelpLabel")
    (target,) = re.findall(r'href="([^"]+\.md)"', help_text.toHtml())
    help_text.anchorClicked(qt.QUrl(target))
    assert "Load sample" in panel.manual.window.toPlainText()
    panel.manual.window.close()
