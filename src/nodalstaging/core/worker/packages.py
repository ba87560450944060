"""The packages that Slicer lacks. They live in a folder of their own, which only the worker imports from."""

import sys
from collections.abc import Iterable
from importlib import metadata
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
    "docx": "python-docx>=1.1",
    "deflate": "deflate>=0.9",
    "sklearn": "scikit-learn>=1.5",
    "statsmodels": "statsmodels>=0.14",
}
# What Slicer bundles and our two processes must share. Any other package of Slicer's may be newer in the folder.
BUNDLED = ("numpy", "scipy", "simpleitk", "pydicom", "highdicom", "pillow", "pyjpegls", "vtk")
SCREENING = ("onnxruntime", "onnx", "h5py")
REPORTING = ("matplotlib", "sklearn", "statsmodels", "docx")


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
    """List the modules that the folder lacks, and that Slicer lacks too or has too old. Nothing is imported."""
    sys.path_importer_cache.pop(str(folder), None)
    return [module for module in modules if not (PathFinder.find_spec(module, [str(folder)]) or _slicer_has(module))]


def requirements(gpu: str | None = None) -> list[str]:
    """List what to install, with the requirement `gpu` in place of the plain ONNX Runtime if one is given."""
    return list((REQUIREMENTS | {"onnxruntime": gpu or REQUIREMENTS["onnxruntime"]}).values())


def installed_gpu_requirement(folder: Path) -> str | None:
    """Name the GPU release that the folder holds, so that installing again keeps it."""
    found = next(iter(metadata.distributions(name="onnxruntime-gpu", path=[str(folder)])), None)
    return f"onnxruntime-gpu[cuda,cudnn]=={found.version}" if found else None


def _slicer_has(module: str) -> bool:
    if PathFinder.find_spec(module) is None:
        return False
    from packaging.requirements import Requirement

    wanted = Requirement(REQUIREMENTS.get(module, module))
    found = next(iter(metadata.distributions(name=wanted.name)), None)
    return found is None or wanted.specifier.contains(found.version, prereleases=True)
