"""Tells our synthetic scans from patients' scans by their voxels, so that no file name or attribute can mislead.

The mark is a fixed run of air values down the diagonal from each of the eight corners. It survives any lossless
format, flips and axis permutations. A cropped or resampled copy loses it, and then counts as a patient's scan.
"""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.imaging.volume import Volume

_RUN_HU = np.array([-1013, -981, -1007, -992, -1019, -986, -1002, -977])
_STEPS = np.arange(len(_RUN_HU))
_DIAGONALS = tuple(np.moveaxis(np.array(list(product((_STEPS, -1 - _STEPS), repeat=3))), 1, 0))
_SMALLEST_SIZE = 2 * len(_RUN_HU)


def mark_synthetic(voxels_hu: NDArray) -> None:
    """Put the mark into a scan's voxels."""
    voxels_hu[_DIAGONALS] = _RUN_HU


def is_synthetic(ct: Volume) -> bool:
    """Look for the mark. It reads 64 voxels, whatever the scan's size."""
    return min(ct.voxels.shape) >= _SMALLEST_SIZE and bool((ct.voxels[_DIAGONALS] == _RUN_HU).all())
