"""What a further mark does to a contour. Voxels away from the mark stay exactly as they were."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from nodalstaging.core.contouring import shapes
from nodalstaging.core.contouring.evidence import Surroundings, Tissue, contour_tissue, surroundings, values_at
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
from nodalstaging.core.contouring.voxels import CtBlock, Flags, tidied, without_new_islands, without_specks
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import corners_lps, tight_mask
from nodalstaging.core.imaging.resample import mask_on_grid, padded
from nodalstaging.core.imaging.volume import Volume

_BRUSH_RANGE_MM = (3.0, 8.0)
_BRUSH_SHARE = 0.3  # of the node's radius
_PAST_CLICK_MM = 0.5  # so that a click on the last slice leaves that slice inside
_ON_SURFACE_MM = 1.0
_PRESSING_RADIUS_MM = 7.0
_CLEAR_OUTLINE = 0.75  # the share of a surface that borders on fat or air


def corrected_voxels(ct: Volume, mask: Volume, marks: Sequence[Mark], neighbours: list[Volume], drawn: bool) -> Volume:
    """Apply the last mark to a contour, on a CT in LPS order. A `drawn` contour began with the first mark."""
    *earlier, mark = marks
    mask, reach = mask_on_grid(mask, ct), reach_mm(mask)
    if gap_mm(mark, mask, reach) > reach:
        raise InputError("A mark lies too far from the node. Put it on the node's edge; typed coordinates are LPS mm.")
    if not mask.voxels.any():
        raise InputError("That contour is smaller than a voxel of the CT. Remove it, and draw the node again.")
    tissue, points = contour_tissue(ct, mask), mark.points_lps
    middle = _start_of_sweep(mask, mark, earlier) if drawn else None
    extent = [corners_lps(mask), points]
    if middle is not None:
        extent.append(corners_lps(mask) + (points - middle) * [1, 1, 0])
    block = CtBlock.around(ct, np.concatenate(extent), _brush_mm(mask) + 1, neighbours)
    before = block.flags(mask)
    if isinstance(mark, Brush):
        inside = _brushed(block, before, mask, mark, tissue)
    else:
        corners = corners_lps(block.ct)
        near = surroundings(block.ct, corners.mean(axis=0), np.ptp(corners, axis=0).max() / 2, tissue, neighbours)
        if middle is None or _already_right(block, before, points, tissue):
            inside = _bent(block, before, near, marks)
        else:
            inside = _swept(block, before, near, marks, middle)
        for point in points:
            inside = _pressed(block, inside, point, tissue)
    touched = ndimage.maximum_filter(inside != before, (1, 3, 3))
    inside = np.where(touched, without_specks(inside if isinstance(mark, Brush) else tidied(inside)), before)
    inside = without_new_islands(inside & (block.free | before), before)
    if not inside.any():
        raise InputError("That mark would leave nothing of the contour. Remove the node instead.")
    return block.mask(inside)


def _swept(
    block: CtBlock, before: Flags, near: Surroundings, marks: Sequence[Mark], middle_lps: NDArray[np.float64]
) -> Flags:
    """Remake the part of the contour between the drawn slice and a click at the node's end."""
    end = marks[-1].points_lps[0]
    side = np.sign(end[2] - middle_lps[2])
    end[2] = middle_lps[2] + side * max(abs(end[2] - middle_lps[2]) + _PAST_CLICK_MM, block.steps_mm[0] / 2)
    surface = shapes.swept_to_end(near, block.mask(before), middle_lps, end)
    beyond = side * (block.heights_mm() - middle_lps[2]) > block.steps_mm[0] / 2
    return np.where(beyond, block.within(surface.depth(block.ct), near.tissue, block.beside(marks)), before)


def _bent(block: CtBlock, before: Flags, near: Surroundings, marks: Sequence[Mark]) -> Flags:
    """Move the nearest part of the surface to the last mark."""
    mask, tissue, points = tight_mask(block.mask(before)), near.tissue, marks[-1].points_lps
    old = shapes.outline_of(mask, _viewpoint(mask, marks[-1]))
    spared = block.beside(marks)
    if (in_fat := block.hu[block.balls(points, _ON_SURFACE_MM)] < tissue.lowest_hu).size and in_fat.mean() > 0.5:
        spared |= block.hu < tissue.lowest_hu  # the reader means to take in fat here
    if distance_mm(mask, middle := points.mean(axis=0), 0) and isinstance(marks[-1], Line):
        outwards = (middle - old.centre) / np.linalg.norm(middle - old.centre)
        points = np.vstack([points, middle + outwards * block.steps_mm.max() / 2])  # the whole line is in the node
    kept = [each.points_lps for each in marks[:-1] if not isinstance(each, Brush)]
    surface = shapes.corrected(near, old, points, np.concatenate([np.empty((0, 3)), *kept]))
    was, depth = old.depth(block.ct), surface.depth(block.ct)
    added = block.within(depth, tissue, spared) & (was > 1.02 * depth) & (was > 0.9)
    removed = (depth > 1) & (depth > 1.02 * was) & (was < 1.15)  # what lies further out is another limb
    return (before | added) & ~removed


def _start_of_sweep(mask: Volume, mark: Mark, earlier: list[Mark]) -> NDArray[np.float64] | None:
    """If the mark is the first above or below an axial line, and over the node, the middle of the drawn section."""
    if not (isinstance(mark, Edge) and earlier and isinstance(earlier[0], Line)):
        return None
    ends, point, slice_mm = earlier[0].points_lps, mark.points_lps[0], mask.spacing_mm[2]
    level = ends[:, 2].mean()
    centres = _centres_lps(mask)
    section = centres[np.abs(centres[:, 2] - level) <= 0.51 * slice_mm]
    height_mm = abs(point[2] - level)
    if np.ptp(ends[:, 2]) > 0.3 * span_mm(ends) or not len(section) or height_mm < 0.1:
        return None
    side = np.sign(point[2] - level)
    if any((side * (each.points_lps[:, 2] - level) > 0.5 * slice_mm).any() for each in earlier[1:]):
        return None
    middle = np.append(section[:, :2].mean(axis=0), section[np.abs(section[:, 2] - level).argmin(), 2])
    if side * (point[2] - middle[2]) <= 0:
        return None
    aside_mm = np.linalg.norm((point - middle)[:2])
    section_mm = np.sqrt(np.square(section - middle).sum(axis=1).mean() * 2)
    return middle if aside_mm < max(height_mm, 0.5 * section_mm) else None


def _pressed(block: CtBlock, inside: Flags, point_lps: NDArray[np.float64], tissue: Tissue) -> Flags:
    """Where a fold hid the mark from the viewpoint, press a ball against the surface until it gets there."""
    is_within = distance_mm(block.mask(inside), point_lps, 0) == 0
    if not inside.any() or distance_mm(block.mask(inside != is_within), point_lps, _ON_SURFACE_MM) <= _ON_SURFACE_MM:
        return inside
    across = _centres_lps(block.mask(ndimage.binary_dilation(inside) & ~inside if is_within else inside))
    if not len(across):
        return inside
    offset = across[np.square(across - point_lps).sum(axis=1).argmin()] - point_lps
    away_mm = float(np.linalg.norm(offset))
    size_mm = max(away_mm, _PRESSING_RADIUS_MM)
    ball = block.balls((point_lps + offset * size_mm / away_mm)[None], size_mm)
    return inside & ~ball if is_within else inside | (ball & block.not_air_or_bone(tissue))


def _already_right(block: CtBlock, before: Flags, points_lps: NDArray[np.float64], tissue: Tissue) -> bool:
    """The mark is on the surface, and fat outlines the node so clearly that a sweep could only do worse."""
    at_mark = before[block.balls(points_lps, 2 * _ON_SURFACE_MM)]
    shell = ndimage.binary_dilation(before) & ~before
    return bool(
        at_mark.any() and not at_mark.all() and np.mean(block.hu[shell] < tissue.lowest_hu + 15) > _CLEAR_OUTLINE
    )


def _viewpoint(mask: Volume, mark: Mark) -> NDArray[np.float64]:
    """A point deep in the contour, from which the part nearest to a mark is in sight, even on a bent node."""
    centres = _centres_lps(mask)
    middle, radius = centres.mean(axis=0), radius_mm(mask)
    marked = mark.points_lps.mean(axis=0)
    nearest = centres[np.square(centres - marked).sum(axis=1).argmin()]
    for _ in range(4):
        if values_at(padded(mask), np.linspace(middle, nearest, 12)[:9]).min() >= 0.5:
            break
        close = np.linalg.norm(centres - nearest, axis=1) <= max(np.linalg.norm(middle - nearest), 0.7 * radius)
        middle = centres[close].mean(axis=0)
    away = middle - marked
    away_mm = float(np.linalg.norm(away))
    if isinstance(mark, Edge) and away_mm < 0.5 * radius:  # deep inside: look from further back
        middle = marked + 0.5 * radius * (away / away_mm if away_mm else np.array([0, 0, 1]))
    return centres[np.square(centres - middle).sum(axis=1).argmin()] if distance_mm(mask, middle, 0) else middle


def _brushed(block: CtBlock, before: Flags, mask: Volume, mark: Brush, tissue: Tissue) -> Flags:
    """A ball is drawn along the path. What it adds is joined to the node, and what it cuts off falls away."""
    size_mm, path = _brush_mm(mask), mark.points_lps
    touched = block.balls(_evenly(path, size_mm / 3), size_mm)
    if mark.cuts:
        inside = before & ~touched
        return inside & (tidied(inside) | ~ndimage.binary_dilation(touched, iterations=2))
    if not (touched & before).any():
        gaps_mm, nearest = KDTree(centres := _centres_lps(mask)).query(path)
        bridge = np.array([path[gaps_mm.argmin()], centres[nearest[gaps_mm.argmin()]]])
        touched |= block.balls(_evenly(bridge, size_mm / 3), size_mm)
    return before | (touched & tidied(before | (touched & block.not_air_or_bone(tissue))))


def _brush_mm(mask: Volume) -> float:
    return float(np.clip(_BRUSH_SHARE * radius_mm(mask), *_BRUSH_RANGE_MM))


def _centres_lps(mask: Volume) -> NDArray[np.float64]:
    """The voxels' centres, or an even sample of them if they are very many."""
    places = np.flatnonzero(mask.voxels)
    return mask.to_lps(np.transpose(np.unravel_index(places[:: len(places) // 20000 + 1], mask.voxels.shape)[::-1]))


def _evenly(path: NDArray[np.float64], step_mm: float) -> NDArray[np.float64]:
    along_mm = np.concatenate([[0], np.cumsum(np.linalg.norm(np.diff(path, axis=0), axis=1))])
    places = np.linspace(0, along_mm[-1], int(along_mm[-1] / step_mm) + 2)
    return np.column_stack([np.interp(places, along_mm, axis) for axis in path.T])
