"""A user's hands and eyes inside the running Slicer: real mouse and key events on real widgets."""

import hashlib
import itertools
import json
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import qt
import slicer

from support.slicer_app import PLAN_VARIABLE, TESTING

PLAN = json.loads(os.environ[PLAN_VARIABLE])
PANEL_WIDTH_PX = 450
_CHAINED_TIMERS = 4  # each takes a turn of the event loop, however slow the painting between them


def prepare_application():
    qt.QCoreApplication.setAttribute(qt.Qt.AA_DontUseNativeDialogs)
    window = slicer.util.mainWindow()
    window.setGeometry(0, 0, 1500, 1100)
    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
    slicer.util.setPythonConsoleVisible(False)
    slicer.util.findChild(window, "DataProbeCollapsibleWidget").collapsed = True  # its long lines widen the panel
    set_theme(dark=False)
    set_panel_width()
    qt.QApplication.setActiveWindow(window)
    _provide_packages()


def _provide_packages():
    """Fill a cached folder with the product's own installer, once. Slicer itself stays without them."""
    from nodalstaging.core.ui.packages_folder import FOLDER_VARIABLE, packages_folder
    from nodalstaging.core.worker.install import install
    from nodalstaging.core.worker.packages import requirements

    wanted = requirements()
    key = hashlib.sha256(repr((wanted, slicer.app.slicerHome)).encode()).hexdigest()[:12]
    os.environ[FOLDER_VARIABLE] = str(Path(PLAN["cache"], key))
    folder = packages_folder()
    folder.parent.mkdir(parents=True, exist_ok=True)
    if not folder.is_dir():
        own = folder.with_name(f"{folder.name}-{os.getpid()}")  # another test run may be doing the same
        in_worker(install, timeout_s=1200, folder=own, requirements=wanted)
        if not folder.is_dir():
            own.rename(folder)


def in_worker(function, timeout_s=120, **arguments):
    """The result of one of the package's functions, from a worker of its own."""
    from nodalstaging.core.ui.worker import Worker
    from nodalstaging.core.worker.calls import call

    worker, ends = Worker(), []
    try:
        worker.run(call(function, **arguments), on_result=ends.append, on_refusal=ends.append)
        wait_until(lambda: ends, timeout_s)
    finally:
        worker.stop()
    if isinstance(ends[0], Exception):
        raise ends[0]
    return ends[0]


def outside(*arguments):
    """Run the Python that started the tests, which has every dependency, with Testing/ on its path."""
    environment = slicer.util.startupEnvironment() | {"PYTHONPATH": str(TESTING)}
    command = [PLAN["python"], *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", check=False)


def settle(seconds=0.0):
    """Let the application handle its events."""
    end = time.monotonic() + seconds
    for turn in itertools.count(1):
        slicer.app.processEvents()
        qt.QCoreApplication.sendPostedEvents(None, qt.QEvent.DeferredDelete)
        if time.monotonic() < end:
            time.sleep(0.001)
        elif turn >= _CHAINED_TIMERS:
            return


def wait_until(condition, timeout_s=120):
    end = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < end, f"still waiting after {timeout_s} s"
        settle()
        time.sleep(0.001)
    return value


def open_module(name):
    """The module's Python widget, shown in the module panel."""
    slicer.util.selectModule(name)
    settle()
    return slicer.util.getModuleWidget(name)


def shown_text(root):
    """Every label and button that a user can see under a widget."""
    widgets = [*root.findChildren(qt.QLabel), *root.findChildren(qt.QAbstractButton)]
    return "\n".join(widget.text for widget in widgets if widget.isVisible() and widget.text)


def find_button(root, text):
    (found,) = [each for each in root.findChildren(qt.QAbstractButton) if each.isVisible() and each.text == text]
    return found


def click(widget, position=None):
    """Fails if a user could not have clicked it."""
    settle()
    assert widget.isVisible(), "the widget is hidden"
    assert widget.isEnabled(), "the widget is disabled"
    if position is None:
        tick = isinstance(widget, qt.QCheckBox | qt.QRadioButton)
        position = qt.QPoint(8 if tick else widget.width // 2, widget.height // 2)
    _mouse(widget, qt.QEvent.MouseButtonPress, position, qt.Qt.LeftButton, qt.Qt.LeftButton)
    _mouse(widget, qt.QEvent.MouseButtonRelease, position, qt.Qt.LeftButton, qt.Qt.NoButton)
    settle()


def click_cell(table, row, column=0):
    click(table.viewport(), table.visualRect(table.model().index(row, column)).center())


def press(key, widget=None, modifiers=qt.Qt.NoModifier):
    """A character, or a name such as "Return". It goes to the focus widget, and shortcuts see it first."""
    if slicer.app.activeWindow() is None:
        qt.QApplication.setActiveWindow(slicer.util.mainWindow())
    widget = widget or slicer.app.focusWidget() or slicer.util.mainWindow()
    code, text = (ord(key.upper()), key) if len(key) == 1 else (getattr(qt.Qt, f"Key_{key}"), "")
    for kind in (qt.QEvent.KeyPress, qt.QEvent.KeyRelease):
        slicer.app.sendEvent(widget, qt.QKeyEvent(kind, code, modifiers, text))
    settle()


def type_text(widget, text):
    widget.setFocus()
    widget.selectAll()
    for character in text:
        press(character, widget)


def choose(combo_box, text):
    index = combo_box.findText(text)
    assert combo_box.isEnabled(), "the box is disabled"
    assert index >= 0, [combo_box.itemText(each) for each in range(combo_box.count)]
    combo_box.setCurrentIndex(index)
    combo_box.activated(index)
    settle()


def drag_on_slice(start_lps, end_lps, view="Red"):
    """Bring the view to the first point's slice and drag the left button between the points. Equal points click."""
    slice_widget = slicer.app.layoutManager().sliceWidget(view)
    slice_node, slice_view = slice_widget.mrmlSliceNode(), slice_widget.sliceView()
    points_ras = np.linspace(start_lps, end_lps, 6) * [-1, -1, 1]
    slice_node.JumpSliceByOffsetting(*points_ras[0])
    settle()
    ras_to_xy = np.linalg.inv(slicer.util.arrayFromVTKMatrix(slice_node.GetXYToRAS()))
    target = slice_view.VTKWidget() if hasattr(slice_view, "VTKWidget") else slice_view.findChild(qt.QOpenGLWidget)
    pixels = [ras_to_xy @ [*point, 1] for point in points_ras]
    positions = [qt.QPoint(round(x), target.height - 1 - round(y)) for x, y, *_ in pixels]
    assert all(target.rect.contains(position) for position in positions), "the line leaves the view"
    _mouse(target, qt.QEvent.MouseMove, positions[0], qt.Qt.NoButton, qt.Qt.NoButton)
    _mouse(target, qt.QEvent.MouseButtonPress, positions[0], qt.Qt.LeftButton, qt.Qt.LeftButton)
    for position in positions[1:]:
        _mouse(target, qt.QEvent.MouseMove, position, qt.Qt.NoButton, qt.Qt.LeftButton)
    _mouse(target, qt.QEvent.MouseButtonRelease, positions[-1], qt.Qt.LeftButton, qt.Qt.NoButton)
    settle()


def _mouse(widget, kind, position, button, buttons):
    slicer.app.sendEvent(widget, qt.QMouseEvent(kind, qt.QPointF(position), button, buttons, qt.Qt.NoModifier))


@contextmanager
def answering(*answers):
    """Answer the modal dialogs that the block opens, in order.

    An answer is a Path for a file dialog, a button's text, None to dismiss, or a function that is given the dialog.
    """
    waiting, errors = list(answers), []

    def answer_one():
        dialog = slicer.app.activeModalWidget()
        if dialog is None or not waiting:
            return
        timer.stop()
        answer = waiting.pop(0)
        try:
            if isinstance(answer, Path):
                dialog.findChild(qt.QLineEdit, "fileNameEdit").setText(str(answer))
                dialog.accept()
            elif isinstance(answer, str):
                buttons = dialog.findChildren(qt.QAbstractButton)
                next(each for each in buttons if each.text.replace("&", "") == answer).click()
            else:
                dialog.reject() if answer is None else answer(dialog)
        except BaseException as error:
            errors.append(error)
            dialog.reject()
        timer.start(10)

    timer = qt.QTimer()
    timer.timeout.connect(answer_one)
    timer.start(10)
    try:
        yield
    finally:
        timer.stop()
    if errors:
        raise errors[0]
    assert not waiting, f"no dialog asked for {waiting}"


def set_panel_width(width_px=PANEL_WIDTH_PX):
    window = slicer.util.mainWindow()
    window.resizeDocks([module_panel()], [width_px], qt.Qt.Horizontal)
    settle()


def module_panel():
    return slicer.util.mainWindow().findChild(qt.QDockWidget, "PanelDockWidget")


def set_theme(dark):
    style = qt.QStyleFactory.create("Dark Slicer" if dark else "Light Slicer")
    slicer.app.setStyle(style)
    slicer.app.setPalette(style.standardPalette())
    settle()


def screenshot(name, widget=None, themes=("light",)):
    """Save NAME-THEME.png of the window, or of a widget, if NODALSTAGING_SCREENSHOTS names a folder."""
    if not (folder := os.environ.get("NODALSTAGING_SCREENSHOTS")):
        return
    Path(folder).mkdir(parents=True, exist_ok=True)
    for theme in themes:
        if theme == "dark":
            set_theme(dark=True)
        set_panel_width()
        settle(0.2)
        slicer.util.forceRenderAllViews()
        (widget or slicer.util.mainWindow()).grab().save(str(Path(folder, f"{name}-{theme}.png")))
        if theme == "dark":
            set_theme(dark=False)


def manual_picture(name, widget=None):
    """Save NAME.png for the manual, if NODALSTAGING_SCREENSHOTS names a folder."""
    screenshot(name, widget)
    if folder := os.environ.get("NODALSTAGING_SCREENSHOTS"):
        Path(folder, f"{name}-light.png").replace(Path(folder, f"{name}.png"))
