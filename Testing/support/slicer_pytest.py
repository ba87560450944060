"""The pytest that runs inside Slicer: its fixtures, and its reports to the pytest outside."""

import contextlib
import faulthandler
import json
import logging
import os
import re
import sys
import traceback
from pathlib import Path

import ctk
import pytest
import qt
import slicer

from nodalstaging.core.ui.packages_folder import FOLDER_VARIABLE, packages_folder
from nodalstaging.core.ui.worker import stop_all_workers
from support import gui
from support.commands import Outcome, shared_data_folder
from support.slicer_app import CHECKOUT

_REPORTS = Path(gui.PLAN["folder"], "reports.jsonl")
_unhandled = []
_complaints = []
_closings = []  # of the scene, until the log has caught up with them
_SLICERS_OWN = (
    "QXcbConnection: XCB error",  # a display with no window manager
    r"Observation \d+ between vtkMRMLMarkups\w+ and vtkSlicerMarkupsLogic",  # when a markup becomes the active one
)


def run_tests(node_ids):
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    faulthandler.enable(sys.__stderr__)
    # Qt and VTK print an exception in a slot or an observer, and carry on.
    sys.excepthook = lambda *error: _unhandled.append("".join(traceback.format_exception(*error)))
    logging.getLogger("nodalstaging").addHandler(_Faults())
    entry = "entryAdded(QDateTime,QString,ctkErrorLogLevel::LogLevel,QString,ctkErrorLogContext,QString)"
    assert slicer.app.errorLogModel().connect(entry, _logged)
    slicer.mrmlScene.AddObserver(slicer.mrmlScene.StartCloseEvent, lambda *_event: _closings.append(True))
    slicer.mrmlScene.AddObserver(slicer.mrmlScene.EndCloseEvent, lambda *_event: qt.QTimer.singleShot(0, _closings.pop))
    options = ["-c", os.devnull, "--rootdir", str(CHECKOUT), "--noconftest", "--import-mode=importlib", "--capture=sys"]
    options += ["-p", "no:cacheprovider", "-p", "no:faulthandler", "--basetemp", str(Path(gui.PLAN["folder"], "tmp"))]
    with contextlib.redirect_stdout(sys.__stdout__), contextlib.redirect_stderr(sys.__stderr__):
        return int(pytest.main([*options, "--tb=short", "-q", *node_ids], plugins=[sys.modules[__name__]]))


class _Faults(logging.Handler):
    def emit(self, record):
        if fault := getattr(record, "fault", None):
            _unhandled.append(f"{fault.summary}\n{fault.trace}")


def _logged(_time, _thread, level, origin, _context, text):
    """What a test prints to standard error is logged too, under other origins."""
    if level < ctk.ctkErrorLogLevel.Warning or origin not in ("VTK", "Qt", "ITK", "Python"):
        return
    is_fault = origin == "Python" and text.startswith("Unexpected ")  # `_Faults` has it
    # Slicer logs this on closing any scene that has two segmentations, also without our modules.
    on_closing = "updateAllSegmentsFromMRML" in text and _closings
    if not (is_fault or on_closing or re.search("|".join(_SLICERS_OWN), text)):
        _complaints.append(text)


def _tell(**report):
    with _REPORTS.open("a", encoding="utf-8") as reports:
        reports.write(json.dumps(report) + "\n")


def pytest_collectreport(report):
    if report.failed:
        _tell(test=None, outcome="failed", text=report.longreprtext)


def pytest_runtest_logreport(report):
    name = report.nodeid.split("::", 1)[1]
    text = report.longrepr[2] if report.skipped and isinstance(report.longrepr, tuple) else report.longreprtext
    _tell(test=name.split("[")[0], outcome=report.outcome, text=text and f"{name}: {text}", out=report.capstdout)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item, nextitem):
    yield
    if nextitem is None or nextitem.originalname != item.originalname:
        _tell(test=item.originalname, outcome="ended", text="")
    return True


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    finally:
        gui.settle()
        if "slicer_may_complain" in item.fixturenames:
            _complaints.clear()
        _fail_on_unhandled()


def _fail_on_unhandled():
    errors, _unhandled[:] = list(_unhandled), []
    complaints, _complaints[:] = list(_complaints), []
    if errors:
        pytest.fail("An exception was raised in a slot:\n" + "\n".join(errors[:3]), pytrace=False)
    if complaints:
        pytest.fail("Slicer's log got a warning or an error:\n" + "\n".join(complaints[:3]), pytrace=False)


@pytest.fixture(autouse=True)
def _clean_application():
    """Each test ends by closing the scene. A dialog that nobody answers fails it, and does not hang it."""
    seen = []

    def close_forgotten_dialog():
        dialog = slicer.app.activeModalWidget()
        if dialog is not None and dialog in seen:
            _unhandled.append(f"Nobody answered the dialog '{dialog.windowTitle}':\n{gui.shown_text(dialog)}")
            dialog.reject()
        seen[:] = [dialog]

    watchdog = qt.QTimer()
    watchdog.timeout.connect(close_forgotten_dialog)
    watchdog.start(20_000)
    yield
    slicer.mrmlScene.Clear()
    gui.settle()
    watchdog.stop()
    _fail_on_unhandled()


@pytest.fixture
def unhandled():
    """The exceptions that slots have raised. A test that expects one takes it out."""
    return _unhandled


@pytest.fixture
def slicer_may_complain():
    """For a test that gives Slicer's own readers a faulty file. Any other fails on a warning in Slicer's log."""


@pytest.fixture
def without_packages(monkeypatch, tmp_path):
    """Slicer as it comes: no ONNX Runtime, Matplotlib or scikit-learn. Gives the folder they would go to."""
    stop_all_workers()
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "add-on packages"))
    yield packages_folder()
    stop_all_workers()


@pytest.fixture(scope="session")
def shared_data():
    return shared_data_folder()


@pytest.fixture(scope="session")
def cli():
    """Run a command outside Slicer."""

    def run(*words):
        done = gui.outside("-m", "nodalstaging", *words)
        return Outcome(done.returncode, done.stdout, done.stderr)

    return run
