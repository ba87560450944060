"""A coordinator's hands in the Study tab, inside the running Slicer."""

import numpy as np
import qt
import slicer

from nodalstaging.core.mrml.views import jump_to
from support import gui
from support.study_gui import finish, tab

PASSPHRASE = "three blind mice"


def fill(yes, *texts):
    """An answer for a dialog: type into its fields, in order, and press a button."""

    def answer(dialog):
        boxes = [box for box in dialog.findChildren(qt.QLineEdit) if box.isVisible() and not box.readOnly]
        for box, text in zip(boxes, texts, strict=False):
            gui.type_text(box, text)
        gui.find_button(dialog, yes).click()
        assert not dialog.isVisible(), gui.shown_text(dialog)

    return answer


def because(reason):
    """An answer for the dialog that asks why: type the reason, and press Enter."""

    def answer(dialog):
        gui.type_text(box := dialog.findChild(qt.QLineEdit), reason)
        gui.press("Return", box)

    return answer


def idle(panel):
    """Wait for the work that has begun, and for any that follows it. Returns the message."""
    gui.settle()
    gui.wait_until(lambda: not (panel.job_bar.running or (panel.page and panel.page.background.busy)), 600)
    gui.settle()
    return panel.messages.text


def act(panel, control, *answers):
    """As `finish`, for a step whose dialogs may open only after some work."""
    with gui.answering(*answers):
        control() if callable(control) else gui.click(control)
        return idle(panel)


def menu_item(holder, text):
    menu = holder.menu() if isinstance(holder, qt.QPushButton) else holder
    (action,) = [action for action in menu.actions() if text in action.text]

    def choose():
        assert holder.isVisible()
        assert holder.isEnabled()
        menu.close()
        action.trigger()

    return choose


def tick(table, row, column):
    box = table.visualRect(table.model().index(row, column))
    gui.click(table.viewport(), qt.QPoint(box.left() + 10, box.center().y()))


def column_of(table, column):
    return [table.item(row, column).text() for row in range(table.rowCount)]


def unlock(folder, name="Coordinator", first_time=False):
    panel = tab("STUDY")
    panel.forget_study()
    finish(panel, panel.open_button, folder)
    gui.type_text(panel.gate.name, name)
    if first_time:
        act(panel, panel.gate.open_button, fill("Set it", PASSPHRASE, PASSPHRASE))
    else:
        gui.type_text(panel.gate.passphrase, PASSPHRASE)
        act(panel, panel.gate.open_button)
    qt.QApplication.setActiveWindow(slicer.util.mainWindow())
    return panel


def stroke_across(editor, node):
    """Drag across the node, and do not wait for its contour."""
    half = np.array([(node.node.mask.voxels.shape[2] - 1) * node.node.mask.spacing_mm[0] / 2, 0, 0])
    if not editor.stroke.draw_button.checked:
        gui.click(editor.stroke.draw_button)
    jump_to(slicer.mrmlScene, node.centre_lps_mm)
    gui.drag_on_slice(node.centre_lps_mm - half, node.centre_lps_mm + half)


def look(name, panel):
    """Check that the page needs no scrolling in the window as it is, and picture it."""
    gui.settle(0.05)
    window = slicer.util.mainWindow()
    assert (window.width, window.height) == (1366, 768), name
    area = panel.widget
    while not area.inherits("QScrollArea"):
        area = area.parentWidget()
    gui.screenshot(name, themes=("light", "dark"))
    assert (area.verticalScrollBar().maximum, area.horizontalScrollBar().maximum) == (0, 0), name
    if page := panel.desk.page:
        assert page.minimumSizeHint.height() <= page.height, name
        assert page.minimumSizeHint.width() <= page.width, name
