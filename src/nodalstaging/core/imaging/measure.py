"""A node's size, as a radiologist measures it on axial slices."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.imaging.grids import IN_PLANE, in_lps_order, shares_lattice, tight_mask, voxel_volume_mm3
from nodalstaging.core.imaging.listed_contour import empty_contour
from nodalstaging.core.imaging.resample import mask_on_grid
from nodalstaging.core.imaging.volume import Node, Volume

# Slices within this angle of the axial plane are measured as they are; others are resliced.
AXIAL_WITHIN_DEGREES = 5.0
_CHORDS_PER_PIXEL = 4
_SLAB_VOXELS = 2**21  # outlined at a time, so that a whole body takes little memory

# Marching squares. A cell's corners count 1, 2 (top) and 4, 8 (bottom); each piece of outline joins the middles of
# two of its sides, given as (x, y) in half pixels.
_TOP, _LEFT, _RIGHT, _BOTTOM = (1, 0), (0, 1), (2, 1), (1, 2)
_CUTS = {
    (1, 14, 6): (_TOP, _LEFT),
    (2, 13, 9): (_TOP, _RIGHT),
    (4, 11, 9): (_LEFT, _BOTTOM),
    (8, 7, 6): (_RIGHT, _BOTTOM),
    (3, 12): (_LEFT, _RIGHT),
    (5, 10): (_TOP, _BOTTOM),
}
_CUT_ENDS = np.array(list(_CUTS.values()))
_CELL_HAS_CUT = np.array([[cell in cells for cells in _CUTS] for cell in range(16)])


@dataclass(frozen=True)
class NodeSize:
    short_axis_mm: float
    long_axis_mm: float
    volume_ml: float

    def __str__(self) -> str:
        return f"short axis {self.short_axis_mm:.1f} mm, long axis {self.long_axis_mm:.1f} mm, {self.volume_ml:.2f} ml"


def measure_node(node: Node, scan: Volume) -> NodeSize:
    """Measure a node's axes and volume.

    Short axis: the longest chord at right angles to a slice's longest diameter, on the slice where it is greatest.

    Long axis: the longest diameter on any axial slice. Pass the node through `checked_node` first.
    """
    mask = tight_mask(node.mask)
    if not mask.voxels.any():
        raise empty_contour(node.name)
    axial = _on_axial_slices(mask, scan)
    half_pixel_mm = np.linalg.qr(axial.affine[:3, :2]).R.T / 2  # from (x, y) in half pixels to mm in plane
    slabs = np.array_split(axial.voxels, -(-axial.voxels.size // _SLAB_VOXELS))
    axes = np.array([_axes_mm(outline, half_pixel_mm) for slab in slabs if slab.any() for outline in _outlines(slab)])
    short_mm, long_mm = axes.max(axis=0)
    volume_ml = np.count_nonzero(mask.voxels) * voxel_volume_mm3(mask) / 1000
    # Rounding hides the last-digit differences between copies of one geometry.
    return NodeSize(round(float(short_mm), 3), round(float(long_mm), 3), round(float(volume_ml), 6))


def _on_axial_slices(mask: Volume, scan: Volume) -> Volume:
    grid = in_lps_order(scan)
    normal = np.cross(grid.affine[:3, 0], grid.affine[:3, 1])
    if abs(normal[2]) < np.linalg.norm(normal) * np.cos(np.radians(AXIAL_WITHIN_DEGREES)):
        affine = np.diag([*[grid.spacing_mm.min()] * 3, 1.0])
        affine[:3, 3] = grid.affine[:3, 3]
        grid = Volume(grid.voxels, affine)
    if shares_lattice(mask, grid):
        return in_lps_order(mask)
    resliced = mask_on_grid(mask, grid)
    return resliced if resliced.voxels.any() else in_lps_order(mask)  # a contour thinner than a slice can vanish


def _outlines(voxels: NDArray[np.bool_]) -> Iterator[NDArray[np.int64]]:
    """For each island on each slice, its outline as (piece, end, xy) in half pixels. No ruler spans two islands."""
    from scipy import ndimage

    inside = np.pad(voxels, ((0, 0), (1, 1), (1, 1))).view(np.uint8)
    islands, _ = ndimage.label(inside, IN_PLANE)
    cells = inside[:, :-1, :-1] + 2 * inside[:, :-1, 1:] + 4 * inside[:, 1:, :-1] + 8 * inside[:, 1:, 1:]
    k, y, x = np.nonzero((cells > 0) & (cells < 15))
    island = np.maximum.reduce([islands[k, y + down, x + across] for down in (0, 1) for across in (0, 1)])
    cell, cut = np.nonzero(_CELL_HAS_CUT[cells[k, y, x]])
    pieces = 2 * np.stack([x, y], axis=1)[cell, None] + _CUT_ENDS[cut]
    order = np.argsort(island[cell], kind="stable")
    yield from np.split(pieces[order], np.flatnonzero(np.diff(island[cell][order])) + 1)


def _axes_mm(outline: NDArray[np.int64], half_pixel_mm: NDArray[np.float64]) -> tuple[float, float]:
    diameter = _longest_diameter(outline.reshape(-1, 2), half_pixel_mm)
    long_mm = float(np.hypot(*diameter))
    along = diameter / long_mm
    points = outline @ half_pixel_mm
    step_mm = 2 * np.abs(np.diag(half_pixel_mm)).min() / _CHORDS_PER_PIXEL
    position, height = points @ along / step_mm, points @ (-along[1], along[0])
    position = (position - position.min()).round(4)
    return min(_longest_chord(position, height), long_mm), long_mm


def _longest_diameter(points: NDArray[np.int64], half_pixel_mm: NDArray[np.float64]) -> NDArray[np.float64]:
    """Its ends are among the outermost points of each row."""
    x, y = points[np.lexsort(points.T)].T
    new_row = np.diff(y) != 0
    outermost = np.concatenate([[True], new_row]) | np.concatenate([new_row, [True]])
    ends = np.stack([x[outermost], y[outermost]], axis=1) @ half_pixel_mm
    if len(ends) > 200:  # and on the convex hull, which spares a body's outline millions of pairs
        from scipy.spatial import ConvexHull

        ends = ends[np.sort(ConvexHull(ends).vertices)]
    squares = (ends[:, None, 0] - ends[:, 0]) ** 2 + (ends[:, None, 1] - ends[:, 1]) ** 2
    first, second = divmod(int(np.argmax(squares >= squares.max() * (1 - 1e-6))), len(ends))
    return ends[second] - ends[first]


def _longest_chord(position: NDArray[np.float64], height: NDArray[np.float64]) -> float:
    """The greatest spread of heights at which the pieces cross a whole-numbered position."""
    low, high = position.min(axis=1), position.max(axis=1)
    crossings = np.ceil(low)[:, None] + np.arange(int((high - low).max()) + 1)
    piece, nth = np.nonzero((crossings <= high[:, None]) & (high > low)[:, None])
    at = crossings[piece, nth]
    start, end = position[piece].T
    crossed = height[piece, 0] + (height[piece, 1] - height[piece, 0]) * (at - start) / (end - start)
    top, bottom = np.full(int(high.max()) + 1, -np.inf), np.full(int(high.max()) + 1, np.inf)
    np.maximum.at(top, at.astype(int), crossed)
    np.minimum.at(bottom, at.astype(int), crossed)
    return float((top - bottom).max())
