"""The packages that Slicer lacks. They live in a folder of their own, which only the worker imports from."""

import sys
from collections.abc import Iterable
from importlib.machinery import PathFinder
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.tables import is_workbook

# Requirements by the name they are imported under.
REQUIREMENTS = {
    "onnxruntime": "onnxruntime>=1.21",
    "onnx": "onnx>=1.17",
    "ml_dtypes": "ml-dtypes!=0.7.0",  # ONNX imports it, and that version takes 0.7 s to load
    "h5py": "h5py>=3.11",
    "matplotlib": "matplotlib>=3.9",
    "python_calamine": "python-calamine>=0.12",
    "openpyxl": "openpyxl>=3.1",
    "deflate": "deflate>=0.9",
    "sklearn": "scikit-learn>=1.5",
    "statsmodels": "statsmodels>=0.14",
}
GPU_REQUIREMENT = "onnxruntime-gpu[cuda,cudnn]>=1.21"
SCREENING = ("onnxruntime", "onnx", "h5py")
REPORTING = ("matplotlib", "sklearn", "statsmodels")


class MissingPackagesError(InputError):
    @classmethod
    def naming(cls, module: str) -> "MissingPackagesError":
        return cls(f"This needs {module}, which Slicer does not include. Install the add-on packages and try again.")


def for_tables(*tables: Path | None) -> tuple[str, ...]:
    """Name the add-on modules that it takes to read these tables."""
    return ("python_calamine", "openpyxl") if any(table and is_workbook(table) for table in tables) else ()


def is_installable(module: str | None) -> bool:
    """Say whether the add-on packages provide a module."""
    return module in REQUIREMENTS


def missing(modules: Iterable[str], folder: Path) -> list[str]:
    """List the modules that neither Slicer nor the folder has. Nothing is imported."""
    sys.path_importer_cache.pop(str(folder), None)
    return [module for module in modules if PathFinder.find_spec(module, [*sys.path, str(folder)]) is None]


def requirements(gpu: bool) -> list[str]:
    """What to install. An ONNX Runtime that another extension put into Slicer is used as it is."""
    wanted = dict(REQUIREMENTS)
    if PathFinder.find_spec("ml_dtypes") is not None:  # a slow start is better than a refused install
        del wanted["ml_dtypes"]
    if PathFinder.find_spec("onnxruntime") is not None:
        del wanted["onnxruntime"]
    elif gpu:
        wanted["onnxruntime"] = GPU_REQUIREMENT
    return list(wanted.values())
