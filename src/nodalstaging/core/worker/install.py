"""Installing the add-on packages whole or not at all, and without touching any package of Slicer's."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib import metadata
from itertools import islice
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.writing import rename_patiently, whole_folder
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.core.worker.packages import BUNDLED

_DOWNLOADED = re.compile(r"Progress (\d+) of (\d+)")
_OF_THE_GPU = re.compile("onnxruntime.gpu|nvidia|cuda")
_CONFLICT = re.compile(r"\s+(.+ depends on .+|The user requested .+)")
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
            rename_patiently(folder, old)
        rename_patiently(new, folder)
    except OSError as error:
        raise InputError("The packages are in use. Close every other Slicer window and install again.") from error
    shutil.rmtree(old, ignore_errors=True)


def _lacking(requirements: Sequence[str], source: list[str], progress: Progress) -> list[str]:
    """Exact versions that fit the packages that Slicer bundles. With --target alone, pip would add a second NumPy."""
    progress(0, 0, "Choosing versions")
    with tempfile.TemporaryDirectory() as scratch:
        pins, report = Path(scratch, "pins.txt"), Path(scratch, "report.json")
        bundled = {name: each.version for name in BUNDLED for each in islice(metadata.distributions(name=name), 1)}
        pins.write_text("".join(f"{name}=={version}\n" for name, version in bundled.items()))

        def chosen(*arguments: str) -> dict[str, str]:
            _pip(["--dry-run", "--report", str(report), *source, *arguments], progress)
            listed = json.loads(report.read_text(encoding="utf-8"))["install"]
            return {each["metadata"]["name"].lower(): each["metadata"]["version"] for each in listed}

        versions = chosen("--constraint", str(pins), *requirements)
        # ONNX Runtime looks for CUDA's libraries only beside itself, so those that came with PyTorch do not count.
        if gpu := [each for each in requirements if _OF_THE_GPU.match(each)]:
            versions |= {
                name: version for name, version in chosen("--ignore-installed", *gpu).items() if _OF_THE_GPU.match(name)
            }
    return [f"{name}=={version}" for name, version in versions.items()]


def _pip(arguments: list[str], progress: Progress) -> None:
    options = ["--no-input", "--disable-pip-version-check", "--retries", "1", "--timeout", "30"]
    if int(metadata.version("pip").split(".")[0]) >= 25:
        options += ["--progress-bar", "raw"]
    command = [sys.executable, "-m", "pip", "install", *options, *arguments]
    errors, conflict, activity = [], [], "Choosing versions"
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
                elif demand := _CONFLICT.match(line):
                    conflict.append(demand[1].strip().replace("The user requested (constraint)", "Slicer has"))
                elif line.startswith("ERROR:"):
                    errors.append(line.removeprefix("ERROR:").strip())
                share = _DOWNLOADED.match(line)
                progress(int(share[1]) >> 10 if share else 0, int(share[2]) >> 10 if share else 0, activity)
        except BaseException:
            pip.terminate()
            raise
    if pip.returncode and conflict:
        demands = "; ".join(dict.fromkeys(conflict[:2] + conflict[-2:])).replace("The user requested", "we need")
        raise InputError(
            f"The packages conflict with one of Slicer's own ({demands}). Nothing was changed. "
            "Another extension may have changed that package: install Slicer again, or use a newer one."
        )
    if pip.returncode:
        remedy = (
            "Check that the folder holds every wheel for this Slicer's Python and system."
            if "--no-index" in arguments
            else "Check the internet connection, or install from a folder of wheels."
        )
        cause = errors[-1] if errors else f"pip ended with code {pip.returncode}"
        raise InputError(f"The packages could not be installed ({cause.rstrip('.')}). Nothing was changed. {remedy}")
