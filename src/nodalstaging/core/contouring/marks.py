"""The reader's marks, in LPS mm, and which node each is meant for. Slicer imports this file, so it has no SciPy."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import box_around, corners_lps, voxel_volume_mm3
from nodalstaging.core.imaging.volume import Volume

LINE_RANGE_MM = (2.0, 150.0)
_MOST_VOXELS = 8e6  # in a cube as wide as the marks
_REGION_DIAGONAL_MM = 250.0
_LEAST_REACH_MM = 30.0
_NEAR_SHARE_OF_LINE = 0.2  # the middle of a line across a touching neighbour is further away than this


@dataclass(frozen=True, eq=False)
class Line:
    """A line across the node, from edge to edge."""

    start_lps: ArrayLike
    end_lps: ArrayLike

    @property
    def points_lps(self) -> NDArray[np.float64]:
        ends = np.array([self.start_lps, self.end_lps], float)
        return ends[np.lexsort(ends.T)]  # so that the direction of the drag does not matter


@dataclass(frozen=True, eq=False)
class Edge:
    """A point on the node's surface."""

    point_lps: ArrayLike

    @property
    def points_lps(self) -> NDArray[np.float64]:
        return np.array([self.point_lps], float)


@dataclass(frozen=True, eq=False)
class Brush:
    """A path over what the contour lacks or, if it `cuts`, over what it should not hold."""

    path_lps: ArrayLike
    cuts: bool

    @property
    def points_lps(self) -> NDArray[np.float64]:
        return np.array(self.path_lps, float).reshape(-1, 3)


Mark = Line | Edge | Brush


def span_mm(points_lps: NDArray[np.float64]) -> float:
    """Measure the diagonal of the box around some points."""
    return float(np.linalg.norm(np.ptp(points_lps, axis=0)))


def check_mark(mark: Mark, grid: Volume) -> None:
    """Refuse a mark that cannot be on a node of this scan."""
    points = mark.points_lps
    if not np.isfinite(points).all() or _distance_to_box_mm(grid, points.mean(axis=0)) > _overshoot_mm(mark, grid):
        what = "line" if isinstance(mark, Line) else "mark"
        raise InputError(f"The {what} lies outside the scan. Put it on a node; typed coordinates are LPS millimetres.")
    length_mm = span_mm(points)
    if isinstance(mark, Line) and not LINE_RANGE_MM[0] <= length_mm <= LINE_RANGE_MM[1]:
        raise InputError(
            f"The line is {length_mm:.1f} mm long, and must be {LINE_RANGE_MM[0]:g} to {LINE_RANGE_MM[1]:g} mm. "
            "Drag it across the node, from one edge to the other."
        )
    check_voxel_count(float(np.minimum(length_mm / grid.spacing_mm, grid.voxels.shape[::-1]).prod()), _MOST_VOXELS)


def check_voxel_count(count: float, most: float = 3 * _MOST_VOXELS) -> None:
    """Refuse a contour that would take many seconds and gigabytes."""
    if count > most:
        raise InputError(
            "A contour of this size has too many voxels on so fine a scan. "
            "Mark a smaller node, or use a series with thicker slices."
        )


def _distance_to_box_mm(grid: Volume, point_lps: NDArray[np.float64]) -> float:
    """Measure how far a point lies outside a volume's box."""
    ijk = grid.to_ijk(point_lps)
    beyond = ijk - ijk.clip(-0.5, np.array(grid.voxels.shape[::-1]) - 0.5)
    return float(np.linalg.norm(beyond * grid.spacing_mm))


def may_reach(mask: Volume, point_lps: NDArray[np.float64], limit_mm: float) -> bool:
    """Say whether a contour could lie this near to a point, quickly enough to ask of every node at each mark."""
    middle, size_mm = _ball_around(mask)
    return math.dist(middle, point_lps) <= size_mm + limit_mm


def is_region(mask: Volume) -> bool:
    """Say whether a contour is too large for a node, as a structure set's body or lung is."""
    return 2 * _ball_around(mask)[1] > _REGION_DIAGONAL_MM


@lru_cache(maxsize=512)
def _ball_around(mask: Volume) -> tuple[list[float], float]:
    corners = corners_lps(mask)
    return corners.mean(axis=0).tolist(), span_mm(corners) / 2


def distance_mm(mask: Volume, point_lps: NDArray[np.float64], limit_mm: float) -> float:
    """Measure from a point to the nearest face of a contour's voxels: 0 inside it, and infinite beyond the limit."""
    if _distance_to_box_mm(mask, point_lps) > limit_mm:
        return np.inf
    part = mask.crop(box_around(mask, cube_around(point_lps, limit_mm), margin_voxels=1))
    gaps = np.maximum(np.abs(np.argwhere(part.voxels)[:, ::-1] - part.to_ijk(point_lps)) - 0.5, 0) * part.spacing_mm
    nearest_mm = float(np.sqrt(np.square(gaps).sum(axis=1).min(initial=np.inf)))
    return nearest_mm if nearest_mm <= limit_mm else np.inf


def cube_around(points_lps: ArrayLike, margin_mm: float) -> NDArray[np.float64]:
    """List points whose box, on any grid, holds the given ones with a margin."""
    shifts = margin_mm * (2 * np.indices((2, 2, 2)).reshape(3, -1).T - 1)
    return (np.reshape(points_lps, (-1, 1, 3)) + shifts).reshape(-1, 3)


def reach_mm(mask: Volume) -> float:
    """Say how far from a contour a click may be and still mean it: the contour's own diagonal."""
    return max(_LEAST_REACH_MM, span_mm(corners_lps(mask)))


def sight_mm(line: Line) -> float:
    """Say how far from a first line's middle its node is looked for."""
    return 1.1 * span_mm(line.points_lps) + 16


def radius_mm(mask: Volume) -> float:
    """Compute the radius of a ball with the contour's volume."""
    return float(np.cbrt(np.count_nonzero(mask.voxels) * voxel_volume_mm3(mask) * 3 / (4 * np.pi)))


def gap_mm(mark: Mark, mask: Volume, limit_mm: float) -> float:
    """Measure from a contour to a line's middle, a click, or the nearest part of a brush's path."""
    points = mark.points_lps
    tried = points[:: len(points) // 8 + 1] if isinstance(mark, Brush) else points.mean(axis=0, keepdims=True)
    return min(distance_mm(mask, point, limit_mm) for point in tried)


def node_meant(mark: Mark, masks: Mapping[str, Volume], selected: str | None) -> str | None:
    """Choose the contour that a mark is for. With None, a line starts a new node and another mark means nothing."""
    points = mark.points_lps
    middle = points.mean(axis=0)
    reach, away_mm = 0.0, np.inf
    if selected is not None and selected in masks:
        reach = _NEAR_SHARE_OF_LINE * span_mm(points) if isinstance(mark, Line) else reach_mm(masks[selected])
        away_mm = gap_mm(mark, masks[selected], reach)
    # The edge that two nodes share belongs to the selected one, and so does a brush that strays over a neighbour.
    if away_mm <= {Line: 0.0, Edge: 2.0, Brush: reach}[type(mark)]:
        return selected
    for key, mask in masks.items():
        if may_reach(mask, middle, 0.0) and distance_mm(mask, middle, 0.0) == 0:
            return key
    return selected if away_mm <= reach else None


def _overshoot_mm(mark: Mark, grid: Volume) -> float:
    """A node that the scan cuts off has its edge on the scan's own face, which a click can just miss."""
    return 0.0 if isinstance(mark, Line) else float(grid.spacing_mm.max())
