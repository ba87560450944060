"""The Study and Read tabs, inside the running Slicer."""

from contextlib import contextmanager

import qt
import slicer

from support import gui


def tab(name):
    from ENEScreenLib import tabs as module_tabs

    tabs, index = gui.open_module("ENEScreen").tabs, getattr(module_tabs, name)
    tabs.widget.setCurrentIndex(index)
    gui.settle()
    return tabs.panel(index)


def prepare(folder, statements):
    """Run statements where the model can run, with `folder`, `model` and the study helpers at hand."""
    start = (
        "import sys; from pathlib import Path; from support.study import *; from nodalstaging.study.protocol import *\n"
        "from nodalstaging.study.questions import *\n"
        "from support.dualnet import write_narrow_model\n"
        "folder = Path(sys.argv[1]); model = write_narrow_model(folder / 'model.onnx')\n"
    )
    done = gui.outside("-c", start + statements, folder)
    assert done.returncode == 0, done.stderr


@contextmanager
def reading(pack, *answers, start=True):
    """The Read tab, with the pack opened through its button, and past its briefing."""
    panel = tab("READ")
    with gui.answering(pack, *answers):
        gui.click(panel.open_button)
    assert panel.pack, panel.messages.text
    qt.QApplication.setActiveWindow(slicer.util.mainWindow())
    try:
        gui.settle()
        if start and hasattr(panel.page, "start_button"):
            press("Return")
        yield panel
    finally:
        panel.close()


def press(*keys):
    for key in keys:
        gui.press(key)
        scan_shown()


def scan_shown():
    """Wait, as a reader would, for a scan that is still loading."""
    from ENEScreenLib.tabs import READ

    tabs = slicer.util.getModuleWidget("ENEScreen").tabs
    if tabs.widget.currentIndex == READ and (timer := getattr(tabs.panel(READ).page, "awaiting_scan", None)):
        gui.wait_until(lambda: not timer.isActive())
        gui.settle()


def finish(panel, control, *answers):
    """Click, answer the dialogs, and wait for the work that follows. Returns the message."""
    with gui.answering(*answers):
        gui.click(control)
    gui.wait_until(lambda: not panel.job_bar.running, 600)
    gui.settle()  # a new page appears a turn later, and takes no key until then
    return panel.messages.text
