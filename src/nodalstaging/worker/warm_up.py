"""Imports done while the reader is still aiming."""

import importlib


def contouring() -> None:
    for module in ("scipy.ndimage", "nodalstaging.imaging.stroke"):
        importlib.import_module(module)
