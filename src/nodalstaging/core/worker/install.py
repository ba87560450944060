"""Installing the add-on packages whole or not at all, and without touching any package of Slicer's."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.writing import whole_folder
from nodalstaging.core.progress import Progress, no_progress

_DOWNLOADED = re.compile(r"Progress (\d+) of (\d+)")
_PACKAGE = re.compile(r"Collecting ([A-Za-z0-9_.-]+)")


def install(
    folder: Path, requirements: Sequence[str], wheels: Path | None = None, progress: Progress = no_progress
) -> None:
    """Make `folder` hold what this Python lacks of the requirements, from the package index or a folder of wheels."""
    source = ["--only-binary", ":all:", *(["--no-index", "--find-links", str(wheels)] if wheels else [])]
    lacking = _lacking(requirements, source, progress)
    new, old = folder.with_name(f"{folder.name}.new"), folder.with_name(f"{folder.name}.old")
    for leftover in (new, old, *folder.parent.glob(f".draft-*-{new.name}")):  # of an install that was killed
        shutil.rmtree(leftover, ignore_errors=True)
    with whole_folder(new) as draft:
        if lacking:
            _pip(["--no-deps", "--no-compile", "--target", str(draft), *source, *lacking], progress)
    try:
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    except OSError as error:
        raise InputError("The packages are in use. Close every other Slicer window and install again.") from error
    shutil.rmtree(old, ignore_errors=True)


def _lacking(requirements: Sequence[str], source: list[str], progress: Progress) -> list[str]:
    """Exact versions that fit the installed packages. With --target alone, pip would add a second NumPy."""
    progress(0, 0, "Choosing versions")
    with tempfile.TemporaryDirectory() as scratch:
        pins, report = Path(scratch, "pins.txt"), Path(scratch, "report.json")
        installed = {each.name: each.version for each in reversed(list(metadata.distributions(path=_slicers_path())))}
        pins.write_text("".join(f"{name}=={version}\n" for name, version in installed.items() if name))
        _pip(["--dry-run", "--report", str(report), "--constraint", str(pins), *source, *requirements], progress)
        chosen = [each["metadata"] for each in json.loads(report.read_text(encoding="utf-8"))["install"]]
    return [f"{each['name']}=={each['version']}" for each in chosen]


def _slicers_path() -> list[str]:
    return [entry for entry in sys.path if Path(entry).name == "site-packages"]


def _pip(arguments: list[str], progress: Progress) -> None:
    options = ["--no-input", "--disable-pip-version-check", "--retries", "1", "--timeout", "30"]
    if int(metadata.version("pip").split(".")[0]) >= 25:
        options += ["--progress-bar", "raw"]
    command = [sys.executable, "-m", "pip", "install", *options, *arguments]
    errors, activity = [], "Choosing versions"
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as pip:
        try:
            for line in pip.stdout or ():
                if package := _PACKAGE.match(line):
                    activity = f"Getting {package[1]}"
                elif line.startswith("Installing collected"):
                    activity = "Unpacking"
                elif line.startswith("ERROR:"):
                    errors.append(line.removeprefix("ERROR:").strip())
                share = _DOWNLOADED.match(line)
                progress(int(share[1]) >> 10 if share else 0, int(share[2]) >> 10 if share else 0, activity)
        except BaseException:
            pip.terminate()
            raise
    if pip.returncode:
        remedy = (
            "Check that the folder holds every wheel for this Slicer's Python and system."
            if "--no-index" in arguments
            else "Check the internet connection, or install from a folder of wheels."
        )
        cause = errors[-1] if errors else f"pip ended with code {pip.returncode}"
        raise InputError(f"The packages could not be installed ({cause.rstrip('.')}). Nothing was changed. {remedy}")
