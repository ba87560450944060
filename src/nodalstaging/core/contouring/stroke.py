"""A node's contour from one line across it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from nodalstaging.core.contouring.evidence import Surroundings, surroundings
from nodalstaging.core.contouring.surface import Surface, best_ellipsoid, refined_surface
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import IN_PLANE, box_around, in_lps_order, is_inside, tight_mask
from nodalstaging.core.imaging.resample import mask_on_grid, resample
from nodalstaging.core.imaging.volume import Node, Volume

LINE_RANGE_MM = (2.0, 150.0)
MAX_GROW_MM = 20.0
_LUNG_HU = -300.0
_SHELL = 0.7  # of the way to the surface; beyond it, single voxels of fat or vessel are trimmed off


def contour_from_line(
    ct: Volume, start_lps: ArrayLike, end_lps: ArrayLike, avoid: Iterable[Volume | Node] = (), grow_mm: float = 0.0
) -> Volume:
    """The node that the line crosses from edge to edge, as one tightly cropped piece on the CT's voxels.

    It takes no voxel of the contours in `avoid`. A positive `grow_mm` moves its surface out, a negative one in.
    """
    ends = _checked_line(ct, start_lps, end_lps)
    if not abs(grow_mm) <= MAX_GROW_MM:
        raise InputError(
            f"A contour can be grown or shrunk by at most {MAX_GROW_MM:g} mm. Draw the line again instead."
        )
    neighbours = [tight_mask(other.mask if isinstance(other, Node) else other) for other in avoid]
    ordered = in_lps_order(ct)
    near = surroundings(ordered, ends, neighbours)
    surface = refined_surface(near, best_ellipsoid(near, ends))

    part = ordered.crop(box_around(ordered, surface.bounds_lps(max(grow_mm, 0)), margin_voxels=1))
    free = np.ones(part.voxels.shape, bool)
    for neighbour in neighbours:
        free &= ~resample(mask_on_grid(neighbour, part), part.affine, free.shape, order=0).voxels
    inside = _largest_piece(_voxels_within(surface, part, near) & free)
    if not inside.any():
        raise InputError("No node was found along the line. Drag it across the node, from one edge to the other.")
    if grow_mm:
        inside = _largest_piece(_grown(inside, part.spacing_mm[::-1], grow_mm) & free)
    if not inside.any():
        raise InputError(f"Shrinking by {-grow_mm:g} mm leaves nothing of this contour. Shrink it less.")
    return mask_on_grid(Volume(inside, part.affine), ct)


def _checked_line(ct: Volume, start_lps: ArrayLike, end_lps: ArrayLike) -> NDArray[np.float64]:
    ends = np.array([start_lps, end_lps], float)
    if not np.isfinite(ends).all() or not is_inside(ct, ends.mean(axis=0)):
        raise InputError(
            "The line lies outside the scan. Draw it across a node; typed coordinates are LPS millimetres."
        )
    length_mm = np.linalg.norm(ends[1] - ends[0])
    if not LINE_RANGE_MM[0] <= length_mm <= LINE_RANGE_MM[1]:
        raise InputError(
            f"The line is {length_mm:.1f} mm long, and must be {LINE_RANGE_MM[0]:g} to {LINE_RANGE_MM[1]:g} mm. "
            "Drag it across the node, from one edge to the other."
        )
    return ends[np.lexsort(ends.T)]  # so that the direction of the drag does not matter


def _voxels_within(surface: Surface, part: Volume, near: Surroundings) -> NDArray[np.bool_]:
    depth = surface.depth(part)
    sigma = np.minimum(0.5 / part.spacing_mm[::-1], 1.5)
    hu = ndimage.gaussian_filter(part.voxels.astype(np.float32), sigma, truncate=2)
    tissue, around = near.tissue, hu[(depth > 1) & (depth < 1.3)]
    if around.size and np.median(around) < _LUNG_HU:  # a voxel that is half tumour and half lung is darker than fat
        tissue = replace(tissue, lowest_hu=min(tissue.lowest_hu, (tissue.rim_hu + float(np.median(around))) / 2))
    inside = ndimage.binary_fill_holes((depth < _SHELL) | ((depth < 1) & tissue.could_be(hu)), IN_PLANE)
    # A spur one pixel wide would lengthen a measured axis.
    return inside & ((depth < _SHELL) | (ndimage.uniform_filter(inside.astype(np.float32), (1, 3, 3)) > 0.4))


def _largest_piece(inside: NDArray[np.bool_]) -> NDArray[np.bool_]:
    labels, count = ndimage.label(inside)
    return labels == np.bincount(labels[inside]).argmax() if count > 1 else inside


def _grown(inside: NDArray[np.bool_], spacing_mm: NDArray[np.float64], grow_mm: float) -> NDArray[np.bool_]:
    """Distances run between voxel centres, and the surface lies half a pixel short of the first centre beyond it."""
    reach_mm = abs(grow_mm) + spacing_mm.min() / 2
    if grow_mm > 0:
        return ndimage.distance_transform_edt(~inside, spacing_mm) <= reach_mm
    return ndimage.distance_transform_edt(inside, spacing_mm) > reach_mm
