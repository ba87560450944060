"""The model panel's jobs for the worker. Slicer imports this file without ONNX Runtime."""

from dataclasses import replace
from pathlib import Path

from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.ene.dualnet.card import Calibration, ModelCard


def calibrate(model_path: Path, manifest: Path, out: Path, scaling: str, progress: Progress = no_progress) -> list[str]:
    """Calibrate a model into a new file, and return the findings."""
    from nodalstaging.ene.reports.calibration import calibrate_with_report

    run, report = calibrate_with_report(model_path, manifest, out, scaling=scaling, progress=progress)
    return [*run.summary, f"The reliability diagrams are in {report}"]


def import_weights(source: Path, out: Path) -> ModelCard:
    """Turn Keras weights into a model file."""
    from nodalstaging.ene.dualnet.keras_import import import_keras

    return import_keras(source, out)


def write_with_temperature(model_path: Path, out: Path, calibration: Calibration) -> None:
    """Copy a model, with a temperature that the user knows."""
    from nodalstaging.ene.dualnet.model_file import copy_model

    copy_model(model_path, lambda card: replace(card, calibration=calibration), out)


def check_devices(progress: Progress = no_progress) -> list[str]:
    """Test the CPU and the graphics card, and return the findings."""
    from nodalstaging.ene.device_check import check_computer

    return check_computer(progress).lines
