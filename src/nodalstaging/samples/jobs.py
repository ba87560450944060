"""The samples, as jobs for the worker. Slicer imports this file, and must not wait for SciPy."""

from pathlib import Path
from typing import TYPE_CHECKING

from nodalstaging.core.progress import Progress, no_progress

if TYPE_CHECKING:
    from nodalstaging.samples.chest import ChestCase
    from nodalstaging.samples.neck import NeckCase
    from nodalstaging.samples.study import SampleStudy


def sample_neck() -> "NeckCase":
    """Draw a neck with a node of each pathology."""
    from nodalstaging.samples.neck import neck_case

    return neck_case(4, ["ene", "metastatic", "benign"], pixel_mm=0.6, slice_mm=2.0)


def sample_chest() -> "ChestCase":
    """Draw a chest PET/CT."""
    from nodalstaging.samples.chest import chest_case

    return chest_case()


def sample_study(folder: Path, progress: Progress = no_progress) -> "SampleStudy":
    """Write a study that simulated readers have read, with a pack for a newcomer."""
    from nodalstaging.samples.study import write_sample_study

    return write_sample_study(folder, simulate_readers=True, progress=progress)
