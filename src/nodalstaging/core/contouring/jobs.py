"""Contouring, as jobs for the worker. Slicer imports this file, and must not wait for SciPy."""

from collections.abc import Sequence

import numpy as np

from nodalstaging.core.contouring.marks import Line, Mark
from nodalstaging.core.imaging.volume import Volume


def warm_up() -> None:
    """Do the imports and fill the caches while the reader is still aiming."""
    start(Volume(np.zeros((8, 8, 8), np.int16), np.eye(4)), Line((1, 4, 4), (6, 4, 4)), [])


def start(ct: Volume, line: Line, avoid: list[Volume]) -> Volume:
    """Find the node that a line crosses."""
    from nodalstaging.core.contouring.stroke import contour_from_marks

    return contour_from_marks(ct, [line], avoid)


def refine(ct: Volume, mask: Volume, marks: Sequence[Mark], avoid: list[Volume], drawn: bool) -> Volume:
    """Change a contour by the last of its marks."""
    from nodalstaging.core.contouring.stroke import refined_contour

    return refined_contour(ct, mask, marks, avoid, drawn)


def resize(ct: Volume, mask: Volume, grow_mm: float, avoid: list[Volume]) -> Volume:
    """Move a contour's surface out or in."""
    from nodalstaging.core.contouring.stroke import resized_contour

    return resized_contour(ct, mask, grow_mm, avoid)
