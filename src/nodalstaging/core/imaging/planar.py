"""Masks from contours that are stored one plane at a time."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.imaging.grids import corners_lps, grid_around, tight_mask
from nodalstaging.core.imaging.limits import check_size
from nodalstaging.core.imaging.volume import Volume

_SAME_PLANE_MM = 0.15
_THICKEST_SLICE_MM = 10.0


def plane_grid(steps: NDArray, points_lps: NDArray, stated_step_mm: float | None, scan: Volume) -> NDArray[np.float64]:
    """An affine with the two in-plane `steps`, and a slice through each of the points."""
    normal = np.cross(*steps)
    normal /= np.linalg.norm(normal)
    heights = points_lps @ normal
    gaps = np.diff(np.sort(heights))
    gaps = gaps[gaps > _SAME_PLANE_MM]
    scan_step = max(scan.affine[:3, :3].T, key=lambda step: abs(step @ normal) / np.linalg.norm(step))
    # Planes without a contour are not stored, so the smallest gap shows the step only if there are several.
    step_mm = stated_step_mm or abs(scan_step @ normal)
    origin = points_lps[0]
    if gaps.size and abs(np.quantile(gaps, 0.5, method="lower") - step_mm) < 0.02:
        # Most planes are a step apart. One that strays from the rest is moved to the nearest, and moves no other.
        phases = np.exp(2j * np.pi * heights / step_mm)
        origin = points_lps[np.argmax((phases * phases.sum().conjugate()).real)]
    elif gaps.size and (gaps.min() < step_mm or (gaps.size > 1 and gaps.min() <= _THICKEST_SLICE_MM)):
        step_mm = gaps[gaps < 1.3 * gaps.min()].mean()
    elif gaps.size == 1 and 2.2 * step_mm < gaps[0] <= _THICKEST_SLICE_MM / 2:
        step_mm = gaps[0]
    affine = np.eye(4)
    affine[:3] = np.column_stack([*steps, normal * step_mm, origin])
    # Follow the scan's gantry tilt, or else a tilted stack's own.
    for drift in (scan_step, points_lps[heights.argmax()] - points_lps[heights.argmin()]):
        if abs(drift @ normal) > _SAME_PLANE_MM:
            affine[:3, 2] = drift / (drift @ normal) * step_mm
            in_plane = np.linalg.solve(affine[:3, :3], (points_lps - points_lps[0]).T)[:2]
            if np.abs(in_plane - np.rint(in_plane)).max() < 0.25:
                break
    return affine


def stacked_planes(planes: list[Volume], grid: NDArray[np.float64], scan: Volume) -> Volume:
    """One mask from single slices that have the pixels of `grid`."""
    planes = [plane for plane in planes if plane.voxels.any()]
    lattice = Volume(np.zeros((1, 1, 1), bool), grid)
    if not planes:
        return lattice
    affine, shape = grid_around(lattice, np.concatenate([corners_lps(plane, 0) for plane in planes]))
    check_size(shape, 1, "A contour")
    mask = Volume(np.zeros(np.add(shape, 1), bool), affine)
    used = set()
    for plane in planes:
        i, j, k = np.rint(mask.to_ijk(plane.affine[:3, 3])).astype(int).clip(0)
        _, rows, columns = plane.voxels.shape
        mask.voxels[k, j : j + rows, i : i + columns] |= plane.voxels[0]
        used.add(k)
    # Where a scan's slices were thicker than the grid's, each contour stands for the slices next to it as well.
    reach = (scan.facts.slice_thickness_mm or 0) / mask.spacing_mm[2] + 0.5
    for below, above in pairwise(sorted(used)):
        if above - below <= reach:
            for k in range(below + 1, above):
                mask.voxels[k] = mask.voxels[below if k - below <= above - k else above]
    return tight_mask(mask)
