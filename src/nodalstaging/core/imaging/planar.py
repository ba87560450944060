"""Masks from contours that are stored one plane at a time."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import corners_lps, grid_around, tight_mask
from nodalstaging.core.imaging.limits import check_size
from nodalstaging.core.imaging.volume import Volume

_SAME_PLANE_MM = 0.15
_THICKEST_SLICE_MM = 10.0


def plane_grid(steps: NDArray, points_lps: NDArray, stated_step_mm: float | None, scan: Volume) -> NDArray[np.float64]:
    """An affine with the two in-plane `steps`, and a slice through each of the points, starting at the first."""
    normal = np.cross(*steps)
    normal /= np.linalg.norm(normal)
    heights = points_lps @ normal
    gaps = np.diff(np.sort(heights))
    gaps = gaps[gaps > _SAME_PLANE_MM]
    scan_step = max(scan.affine[:3, :3].T, key=lambda step: abs(step @ normal) / np.linalg.norm(step))
    # Planes without a contour are not stored, so the smallest gap shows the step only if there are several.
    step_mm = stated_step_mm or abs(scan_step @ normal)
    if gaps.size and (gaps.min() < step_mm or (gaps.size > 1 and gaps.min() <= _THICKEST_SLICE_MM)):
        step_mm = gaps[gaps < 1.3 * gaps.min()].mean()
    affine = np.eye(4)
    affine[:3] = np.column_stack([*steps, normal * step_mm, points_lps[0]])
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


def filled_polygons(structures: list[list[NDArray[np.float64]]], scan: Volume) -> list[Volume]:
    """A mask for each list of closed polygons in LPS mm, on the scan's pixels. A polygon within another is a hole."""
    polygons = [polygon for structure in structures for polygon in structure]
    areas = [
        np.cross(polygon - polygon[0], np.roll(polygon, 1, axis=0) - polygon[0]).sum(axis=0) for polygon in polygons
    ]
    area = max(areas, key=lambda area: area @ area, default=np.zeros(3))
    if not area.any():
        return [stacked_planes([], scan.affine, scan) for _ in structures]
    normal = area / np.linalg.norm(area)
    if max(np.ptp(polygon @ normal) for polygon in polygons) > 0.5:
        raise InputError("The contours do not lie in parallel planes. Export them again, all on one series of slices.")
    axes = sorted(scan.affine[:3, :3].T, key=lambda step: abs(step @ normal) / np.linalg.norm(step))
    steps = np.array([step - (step @ normal) * normal for step in axes[:2]])

    def plane_origin(polygon: NDArray[np.float64]) -> NDArray[np.float64]:
        return scan.affine[:3, 3] + axes[2] * ((polygon.mean(axis=0) - scan.affine[:3, 3]) @ normal) / (
            axes[2] @ normal
        )

    grid = plane_grid(steps, np.array([plane_origin(polygon) for polygon in polygons]), None, scan)
    lattice = Volume(np.zeros((1, 1, 1), bool), grid)
    masks = []
    for structure in structures:
        by_slice = defaultdict(list)
        for polygon in map(lattice.to_ijk, structure):
            by_slice[round(polygon[:, 2].mean())].append(polygon[:, :2])
        masks.append(stacked_planes([_filled(outlines, k, lattice) for k, outlines in by_slice.items()], grid, scan))
    return masks


def _filled(outlines: list[NDArray[np.float64]], k: int, lattice: Volume) -> Volume:
    """The pixels whose centres have an odd number of edges to their left."""
    start = np.concatenate(outlines)
    end = np.concatenate([np.roll(outline, 1, axis=0) for outline in outlines])
    first = np.floor(start.min(axis=0))
    columns, rows = (np.ceil(start.max(axis=0)) - first + 2).astype(int)
    check_size((1, int(rows), int(columns)), 1, "A contour")
    (x0, y0), (x1, y1) = (start - first).round(4).T, (end - first).round(4).T
    y = np.arange(rows)[:, None]
    row, edge = np.nonzero((y0 <= y) != (y1 <= y))
    x = x0[edge] + (row - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    crossings = np.zeros((1, rows, columns), np.uint8)
    np.bitwise_xor.at(crossings.reshape(-1), row * columns + np.ceil(x).astype(int), 1)
    affine = lattice.affine.copy()
    affine[:3, 3] = lattice.to_lps([*first, k])
    return Volume(np.bitwise_xor.accumulate(crossings, axis=2).view(bool), affine)
