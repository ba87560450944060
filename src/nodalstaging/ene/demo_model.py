"""The bundled model. It has never seen a patient, and is for synthetic scans only."""

from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.synthetic_mark import is_synthetic
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.ene.dualnet.published import HOW_TO_INSTALL

DEMO_MODEL = Path(__file__).with_name("demo_model.onnx")


def demo_model_for(ct: Volume) -> Path:
    """Return the demo model for a synthetic scan. A patient's scan gets the steps to install a real one."""
    if not is_synthetic(ct):
        raise InputError(HOW_TO_INSTALL)
    return DEMO_MODEL
