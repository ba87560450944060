"""Starts the real 3D Slicer, with settings of its own, to run one function of the tests or the benchmark."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

TESTING = Path(__file__).resolve().parents[1]
CHECKOUT = TESTING.parent
NO_SLICER = "3D Slicer was not found: set SLICER_EXECUTABLE, or put Slicer on PATH"
NO_DISPLAY = "3D Slicer needs a display, or xvfb-run on PATH"
PLAN_VARIABLE = "NODALSTAGING_TEST_PLAN"


def why_slicer_cannot_run():
    if not _executable():
        return NO_SLICER
    return NO_DISPLAY if _needs_virtual_display() and not shutil.which("xvfb-run") else None


def call_in_slicer(function, timeout_s=600, **arguments):
    """Run "module:function" of Testing/ inside Slicer, with the add-on packages, and return its JSON result."""
    with tempfile.TemporaryDirectory() as scratch, started_slicer(Path(scratch), function, arguments) as process:
        process.wait(timeout_s)
        result = Path(scratch, "result.json")
        if not result.exists():
            raise RuntimeError(f"{function} did not finish in Slicer:\n{output_tail(Path(scratch))}")
        return json.loads(result.read_text(encoding="utf-8"))


@contextmanager
def started_slicer(folder, function, arguments, import_path=()):
    plan = {
        "function": function,
        "arguments": arguments,
        "folder": str(folder),
        "path": [str(TESTING), *map(str, import_path)],
        "python": sys.executable,
        "config_home": os.environ.get("XDG_CONFIG_HOME", str(Path.home() / ".config")),
        "cache": str(Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "nodalstaging-tests")),
    }
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYTEST"))}
    environment |= {
        PLAN_VARIABLE: json.dumps(plan, default=str),
        "XDG_CONFIG_HOME": str(folder / "config"),
        "XDG_DATA_HOME": str(folder / "data"),
    }
    command = [
        *(["xvfb-run", "-a", "-s", "-screen 0 1600x1200x24"] if _needs_virtual_display() else []),
        _executable(),
        *["--no-splash", "--disable-settings", "--ignore-slicerrc", "--disable-cli-modules"],
        *["--python-script", str(TESTING / "support" / "slicer_entry.py")],
        *["--additional-module-paths", *module_paths()],
    ]
    with (folder / "output.txt").open("wb") as output:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=environment,
            cwd=folder,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGTERM) if os.name == "posix" else process.kill()
            process.wait()


def module_paths():
    """The checkout's two modules, unless NODALSTAGING_MODULE_PATH names a built tree."""
    built = os.environ.get("NODALSTAGING_MODULE_PATH")
    return [built] if built else [str(CHECKOUT / name) for name in ("ENEScreen", "HALHomer")]


def output_tail(folder):
    return (folder / "output.txt").read_text(encoding="utf-8", errors="replace")[-6000:]


def _executable():
    return os.environ.get("SLICER_EXECUTABLE") or shutil.which("Slicer")


def _needs_virtual_display():
    return sys.platform == "linux" and not os.environ.get("DISPLAY")
