"""Panel tests are ordinary pytest files that run inside the real Slicer, which starts once for each file.

Here, outside it, they are listed from their source and each reports what happened to it in there.
Their fixtures are in support/slicer_pytest.py, and their hands and eyes in support/gui.py.
"""

import ast
import importlib.util
import json
import shutil
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from subprocess import TimeoutExpired

import pytest

from support.slicer_app import output_tail, started_slicer, why_slicer_cannot_run

_PYTEST_MODULES = ("pytest", "_pytest", "pluggy", "iniconfig", "pygments", "py", "colorama")
_PATIENCE_S = 1500  # for one test; the first may have to install the add-on packages


def pytest_pycollect_makemodule(module_path, parent):
    return PanelFile.from_parent(parent, path=module_path)


class PanelFile(pytest.File):
    def collect(self):
        for statement in ast.parse(self.path.read_text(encoding="utf-8")).body:
            if isinstance(statement, ast.FunctionDef) and statement.name.startswith("test_"):
                yield PanelTest.from_parent(self, name=statement.name, line=statement.lineno)

    def setup(self):
        self._stack = ExitStack()
        if why_slicer_cannot_run():
            return
        self.folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        node_ids = [f"{self.path}::{item.name}" for item in self.session.items if item.parent is self]
        lent = _lend_pytest(self.folder / "pytest")
        self.process = self._stack.enter_context(
            started_slicer(self.folder, "support.slicer_pytest:run_tests", {"node_ids": node_ids}, [lent])
        )

    def teardown(self):
        with self._stack, suppress(TimeoutExpired):
            if hasattr(self, "process"):
                self.process.wait(20)

    def reports_of(self, name):
        end = time.monotonic() + _PATIENCE_S
        while True:
            over = self.process.poll() is not None or time.monotonic() > end
            path = self.folder / "reports.jsonl"
            lines = path.read_text(encoding="utf-8").split("\n")[:-1] if path.exists() else []
            reports = [report for report in map(json.loads, lines) if report["test"] in (name, None)]
            if any(report["outcome"] == "ended" or report["test"] is None for report in reports):
                return reports
            if over:
                text = f"Slicer ended or hung before this test did. It printed:\n{output_tail(self.folder)}"
                return [*reports, {"outcome": "failed", "text": text}]
            time.sleep(0.1)


class PanelTest(pytest.Item):
    def __init__(self, *, line, **arguments):
        super().__init__(**arguments)
        self._line = line
        if reason := why_slicer_cannot_run():
            self.add_marker(pytest.mark.skip(reason=reason))

    def runtest(self):
        reports = self.parent.reports_of(self.name)
        print(*dict.fromkeys(report.get("out", "") for report in reports), sep="", end="")
        for outcome, end in (("failed", lambda text: pytest.fail(text, pytrace=False)), ("skipped", pytest.skip)):
            if texts := [report["text"] for report in reports if report["outcome"] == outcome]:
                end("\n\n".join(texts))

    def reportinfo(self):
        return self.path, self._line - 1, self.name


def _lend_pytest(folder):
    """A copy of pytest alone, which is pure Python, so that none of this environment's other packages leaks in."""
    folder.mkdir()
    for spec in filter(None, map(importlib.util.find_spec, _PYTEST_MODULES)):
        if spec.submodule_search_locations:
            shutil.copytree(Path(spec.origin).parent, folder / spec.name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(spec.origin, folder)
    return folder
