"""The slices of a scan that a node's result depends on. No other needs to be decoded."""

import math
from collections.abc import Iterable

import numpy as np

from nodalstaging.core.imaging.grids import box_around, corners_lps
from nodalstaging.core.imaging.volume import Volume

SEEN_MM = 15.0  # around a node: the 7.5 mm that the model sees, on a diagonal, and a step of its grid


def slices_near(grid: Volume, masks: Iterable[Volume], margin_mm: float = SEEN_MM) -> set[int]:
    """List the slices within a margin of the masks, and those that an axial section through one of them crosses."""
    reach = math.ceil(margin_mm * np.linalg.norm(np.linalg.inv(grid.affine)[2, :3]))
    every, slices = range(len(grid.voxels)), set[int]()
    for mask in masks:
        corners = corners_lps(mask)
        slices.update(every[box_around(grid, corners, reach + 1)[0]])
        # The section tells the node's side. In a coronal or sagittal series it crosses every slice.
        section = [(x, y, z) for x, y, _ in corners_lps(grid) for z in (corners[:, 2].min(), corners[:, 2].max())]
        slices.update(every[box_around(grid, section)[0]])
    return slices
