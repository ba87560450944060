"""The bundled model. It has never seen a patient, and is for synthetic scans only."""

from pathlib import Path

from nodalstaging.ene.published import HOW_TO_INSTALL
from nodalstaging.ene.synthetic_mark import is_synthetic
from nodalstaging.errors import InputError
from nodalstaging.imaging.volume import Volume

DEMO_MODEL = Path(__file__).with_name("demo_model.onnx")


def demo_model_for(ct: Volume) -> Path:
    """For a user who has chosen no model: a patient's scan gets the steps to install one, never a demo number."""
    if not is_synthetic(ct):
        raise InputError(HOW_TO_INSTALL)
    return DEMO_MODEL
