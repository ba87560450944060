"""Contouring, as jobs for the worker. Slicer imports this file, and must not wait for SciPy."""

import importlib

from numpy.typing import NDArray

from nodalstaging.core.imaging.volume import Volume


def warm_up() -> None:
    """Do the imports while the reader is still aiming."""
    importlib.import_module("nodalstaging.core.contouring.stroke")


def contour(ct: Volume, start_lps: NDArray, end_lps: NDArray, avoid: list[Volume], grow_mm: float) -> Volume:
    """Find the node that a line crosses."""
    from nodalstaging.core.contouring.stroke import contour_from_line

    return contour_from_line(ct, start_lps, end_lps, avoid, grow_mm)
