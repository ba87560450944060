"""What a further mark does to a contour. Voxels away from the mark stay exactly as they were."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from nodalstaging.core.contouring import shapes
from nodalstaging.core.contouring.evidence import Tissue, contour_tissue, surroundings, values_at
from nodalstaging.core.contouring.marks import (
    Brush,
    Edge,
    Line,
    Mark,
    distance_mm,
    gap_mm,
    radius_mm,
    reach_mm,
    span_mm,
)
from nodalstaging.core.contouring.voxels import Block, Flags, tidied, without_new_islands
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import corners_lps, voxel_centres_lps
from nodalstaging.core.imaging.resample import mask_on_grid, padded
from nodalstaging.core.imaging.volume import Volume

_BRUSH_RANGE_MM = (3.0, 8.0)
_BRUSH_SHARE = 0.3  # of the node's radius
PAST = 0.5
STEEP = 1.0


def corrected_voxels(ct: Volume, mask: Volume, marks: Sequence[Mark], neighbours: list[Volume]) -> Volume:
    """Apply the last mark to a contour, on a CT in LPS order."""
    *earlier, mark = marks
    mask, reach = mask_on_grid(mask, ct), reach_mm(mask)
    if gap_mm(mark, mask, reach) > reach:
        raise InputError("A mark lies too far from the node. Put it on the node's edge; typed coordinates are LPS mm.")
    tissue = contour_tissue(ct, mask)
    margin_mm = 3 + 0.5 * radius_mm(mask)
    block = Block.around(ct, np.concatenate([corners_lps(mask), mark.points_lps]), margin_mm, neighbours)
    before = block.flags(mask)
    if isinstance(mark, Brush):
        inside = _brushed(block, before, mask, mark, tissue)
    else:
        inside = _through_mark(block, before, mask, mark, earlier, tissue, neighbours)
    inside = without_new_islands(inside & (block.free | before), before)
    if not inside.any():
        raise InputError("That mark would leave nothing of the contour. Remove the node instead.")
    return block.mask(inside)


def _through_mark(
    block: Block,
    before: Flags,
    mask: Volume,
    mark: Line | Edge,
    earlier: list[Mark],
    tissue: Tissue,
    neighbours: list[Volume],
) -> Flags:
    points, corners = mark.points_lps, corners_lps(block.ct)
    kept = np.concatenate([np.empty((0, 3)), *(each.points_lps for each in earlier if not isinstance(each, Brush))])
    near = surroundings(block.ct, corners.mean(axis=0), float(np.ptp(corners, axis=0).max()) / 2, tissue, neighbours)
    pins = np.concatenate([points, kept])
    if (middle := _start_of_sweep(mask, mark, earlier)) is not None:
        side = np.sign(points[0, 2] - middle[2])
        surface = shapes.swept_to_end(near, mask, middle, points[0] + [0, 0, side * PAST])
        k, j, i = np.ogrid[tuple(map(slice, before.shape))]
        z = block.ct.affine[2]
        changed = side * (z[0] * i + z[1] * j + z[2] * k + z[3] - middle[2]) > block.steps_mm[0] / 2
        inside = np.where(changed, block.within(surface.depth(block.ct), tissue, pins), before)
    else:
        old = shapes.outline_of(mask, _viewpoint(mask, points))
        surface = shapes.corrected(near, old, points, kept)
        was, depth = old.depth(block.ct), surface.depth(block.ct)
        added = block.within(depth, tissue, pins) & (was > 1.02 * depth) & (was > 0.9)
        removed = (depth > 1) & (depth > 1.02 * was) & (was < 1.15)
        inside = (before | added) & ~removed
    touched = ndimage.binary_dilation(inside != before, np.ones((1, 3, 3), bool))
    return np.where(touched, tidied(inside), before)


def _start_of_sweep(mask: Volume, mark: Line | Edge, earlier: list[Mark]) -> NDArray[np.float64] | None:
    """If the mark is the first above or below an axial line, and over the node, the middle of the drawn section."""
    if not (isinstance(mark, Edge) and earlier and isinstance(earlier[0], Line)):
        return None
    ends, point, slice_mm = earlier[0].points_lps, mark.points_lps[0], mask.spacing_mm[2]
    level = ends[:, 2].mean()
    centres = voxel_centres_lps(mask)
    section = centres[np.abs(centres[:, 2] - level) <= 0.51 * slice_mm]
    height_mm = abs(point[2] - level)
    if np.ptp(ends[:, 2]) > 0.3 * span_mm(ends) or not len(section) or height_mm < 1:
        return None
    side = np.sign(point[2] - level)
    if any((side * (each.points_lps[:, 2] - level) > 0.5 * slice_mm).any() for each in earlier[1:]):
        return None
    middle = section.mean(axis=0)
    aside_mm = np.linalg.norm((point - middle)[:2])
    section_mm = np.sqrt(np.square(section - middle).sum(axis=1).mean() * 2)
    return middle if aside_mm < max(STEEP * height_mm, 0.5 * section_mm) else None


def _viewpoint(mask: Volume, points_lps: NDArray[np.float64]) -> NDArray[np.float64]:
    """A point deep in the contour, from which the part nearest to a mark is in sight, even on a bent node."""
    centres = voxel_centres_lps(mask)
    centres = centres[:: len(centres) // 20000 + 1]
    middle, radius = centres.mean(axis=0), radius_mm(mask)
    marked = points_lps.mean(axis=0) if len(points_lps) == 1 else points_lps[0]
    nearest = centres[np.square(centres - marked).sum(axis=1).argmin()]
    for _ in range(4):
        if values_at(padded(mask), np.linspace(middle, nearest, 12)[:9]).min() >= 0.5:
            break
        close = np.linalg.norm(centres - nearest, axis=1) <= max(np.linalg.norm(middle - nearest), 0.7 * radius)
        middle = centres[close].mean(axis=0)
    away = middle - marked
    if (away_mm := float(np.linalg.norm(away))) < 0.5 * radius:  # a mark deep inside: look from further back
        middle = marked + 0.5 * radius * (away / away_mm if away_mm else np.array([0, 0, 1]))
    return centres[np.square(centres - middle).sum(axis=1).argmin()] if distance_mm(mask, middle, 0) else middle


def _brushed(block: Block, before: Flags, mask: Volume, mark: Brush, tissue: Tissue) -> Flags:
    """A ball is drawn along the path. What it adds is joined to the node, and what it cuts off falls away."""
    size_mm, path = float(np.clip(_BRUSH_SHARE * radius_mm(mask), *_BRUSH_RANGE_MM)), mark.points_lps
    touched = block.balls(_evenly(path, size_mm / 3), size_mm)
    if mark.cuts:
        inside = before & ~touched
        return inside & (tidied(inside) | ~ndimage.binary_dilation(touched, iterations=2))
    if not (touched & before).any():
        gaps_mm, nearest = KDTree(centres := voxel_centres_lps(mask)).query(path)
        bridge = np.array([path[gaps_mm.argmin()], centres[nearest[gaps_mm.argmin()]]])
        touched |= block.balls(_evenly(bridge, size_mm / 3), size_mm)
    return before | (touched & tidied(before | (touched & block.not_air_or_bone(tissue))))


def _evenly(path: NDArray[np.float64], step_mm: float) -> NDArray[np.float64]:
    along_mm = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))])
    places = np.linspace(0, along_mm[-1], int(along_mm[-1] / step_mm) + 2)
    return np.column_stack([np.interp(places, along_mm, axis) for axis in path.T])
