"""Follows docs/screening.md. With NODALSTAGING_SCREENSHOTS set to Resources/Screenshots, it renews the pictures."""

import re

import qt
import slicer

from nodalstaging.core.mrml import segments, views, volumes
from support import gui, screen_tab
from support.screen_tab import finish, results
from support.slicer_app import CHECKOUT


def test_the_sample_is_screened_and_a_node_is_drawn_measured_and_reported():
    panel = screen_tab.open_tab()
    screen_tab.forget_model(panel)
    slicer.util.mainWindow().resize(1400, 900)
    gui.click(panel.sample_button)
    finish(panel)
    assert all(results(panel))
    assert "Metastasis probability >0.99" in panel.card.details.text
    gui.choose(panel.card.level.widget, "IIa")
    gui.manual_picture("enescreen")

    ct, first = volumes.read_volume(panel.screening.volume_node), panel.screening.rows[0].node
    views.show_scan(volumes.add_volume(slicer.mrmlScene, ct, "Synthetic neck, not contoured"))
    views.jump_to(slicer.mrmlScene, views.centre_lps(first.mask), 90)
    gui.settle(0.05)
    start, end = screen_tab.line_across(first.mask)
    gui.press("g")
    gui.drag_on_slice(start, end)
    finish(panel)
    gui.press("j")
    gui.drag_on_slice(start, end)
    gui.press("h")
    assert list(segments.segment_names(panel.screening.segmentation_node).values()) == ["Node 1"]
    assert len(panel.viewer.marks.rulers) == 1
    gui.manual_picture("screen-drawing")
    gui.click(panel.copy_button)
    assert "Node 1: ENE probability" in slicer.app.clipboard().text()


def test_a_plan_is_opened_and_its_contours_are_listed(tmp_path):
    panel = screen_tab.open_tab()
    with gui.answering(screen_tab.write_plan(tmp_path, ["GTVn1", "GTVn2"])[0]):
        gui.click(panel.folder_button)
    finish(panel)

    def look(dialog):
        choices = dialog.findChild(qt.QListWidget)
        items = map(choices.item, range(choices.count))
        assert [item.text() for item in items if item.checkState() == qt.Qt.Checked] == ["GTVn1", "GTVn2"]
        gui.manual_picture("screen-choose-nodes", dialog)
        dialog.reject()

    with gui.answering(look):
        gui.click(panel.nodes_button)


def test_every_control_that_the_page_names_exists():
    panel = screen_tab.open_tab()
    widgets = [*panel.widget.findChildren(qt.QLabel), *panel.widget.findChildren(qt.QAbstractButton)]
    texts = [each.text for each in widgets] + [each.title for each in panel.widget.findChildren(qt.QGroupBox)]
    named = re.findall(r"\*\*(.+?)\*\*", (CHECKOUT / "docs/screening.md").read_text(encoding="utf-8"))
    assert len(named) > 10
    assert [name for name in named if not any(text.startswith(name) for text in texts)] == []


def test_the_modules_help_opens_the_page():
    manual = gui.open_module("ENEScreen").manual
    help_text = slicer.util.mainWindow().findChild(qt.QTextBrowser, "HelpLabel")
    assert 'href="screening.md"' in help_text.html
    help_text.anchorClicked(qt.QUrl("screening.md"))
    assert manual.window.windowTitle == "Screening a node, step by step"
    manual.window.close()
