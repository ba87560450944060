"""A node's contour from the reader's marks: a first line across it, and then one improvement for each further mark."""

from collections.abc import Iterable, Sequence

import numpy as np

from nodalstaging.core.contouring import shapes
from nodalstaging.core.contouring.corrections import corrected_voxels
from nodalstaging.core.contouring.evidence import line_tissue, surroundings
from nodalstaging.core.contouring.lobes import lobes_beyond
from nodalstaging.core.contouring.marks import Line, Mark, check_mark, sight_mm
from nodalstaging.core.contouring.voxels import (
    CtBlock,
    grown,
    largest_piece,
    tidied,
    without_new_islands,
    without_specks,
)
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import corners_lps, in_lps_order, tight_mask
from nodalstaging.core.imaging.resample import mask_on_grid
from nodalstaging.core.imaging.volume import Node, Volume

MAX_GROW_MM = 20.0


def contour_from_marks(
    ct: Volume, marks: Sequence[Mark], avoid: Iterable[Volume | Node] = (), grow_mm: float = 0.0
) -> Volume:
    """Contour the node that the marks describe, as one tightly cropped piece on the CT's voxels.

    The first mark is a line across the node. The contour takes no voxel of those in `avoid`. A positive `grow_mm` then
    moves its surface out, and a negative one in.
    """
    if not marks or not isinstance(marks[0], Line):
        raise InputError("A contour starts with a line across the node, from one edge to the other.")
    for mark in marks:
        check_mark(mark, ct)
    neighbours = [tight_mask(other.mask if isinstance(other, Node) else other) for other in avoid]
    mask = _first_contour(ct, marks[0], neighbours)
    for count in range(2, len(marks) + 1):
        mask = refined_contour(ct, mask, marks[:count], neighbours, drawn=True)
    return resized_contour(ct, mask, grow_mm, neighbours)


def refined_contour(ct: Volume, mask: Volume, marks: Sequence[Mark], neighbours: list[Volume], drawn: bool) -> Volume:
    """Change a contour near the last of `marks`, after those that it already has.

    It is `drawn` if the first of them started it, rather than a file or a paint brush.
    """
    return mask_on_grid(corrected_voxels(in_lps_order(ct), mask, marks, neighbours, drawn), ct)


def resized_contour(ct: Volume, mask: Volume, grow_mm: float, neighbours: list[Volume]) -> Volume:
    """Move a contour's surface out by `grow_mm`, or in if that is negative."""
    if not abs(grow_mm) <= MAX_GROW_MM:
        raise InputError(
            f"A contour can be grown or shrunk by at most {MAX_GROW_MM:g} mm. Draw the line again instead."
        )
    if not grow_mm:
        return mask
    block = CtBlock.around(in_lps_order(ct), corners_lps(mask), max(grow_mm, 0), neighbours)
    before = block.flags(mask)
    inside = grown(before, block.steps_mm, grow_mm) & (block.free | before)
    inside = without_new_islands(without_specks(inside), before)
    if not inside.any():
        raise InputError(f"Shrinking by {-grow_mm:g} mm leaves nothing of this contour. Shrink it less.")
    return mask_on_grid(block.mask(inside), ct)


def _first_contour(ct: Volume, line: Line, neighbours: list[Volume]) -> Volume:
    ordered, ends = in_lps_order(ct), line.points_lps
    tissue = line_tissue(ordered, ends, neighbours)
    near = surroundings(ordered, ends.mean(axis=0), sight_mm(line), tissue, neighbours)
    surface = shapes.around_line(near, ends)
    lobes = lobes_beyond(near, surface, ends)
    extent = np.concatenate([surface.points_lps, corners_lps(lobes)]) if lobes else surface.points_lps
    block = CtBlock.around(ordered, extent, 0, neighbours)
    inside = block.within(surface.depth(block.ct), tissue, block.beside([line]))
    if lobes:
        inside |= block.flags(lobes) & tissue.could_be(block.hu)
    on_drawn_slices = np.abs(block.heights_mm() - ends[:, 2].mean()) <= (np.ptp(ends[:, 2]) + block.steps_mm[0]) / 2
    inside &= on_drawn_slices | (block.hu < tissue.vessel_hu)
    inside = largest_piece(without_specks(tidied(inside) & block.free))
    if not inside.any():
        raise InputError("No node was found along the line. Drag it across the node, from one edge to the other.")
    return mask_on_grid(block.mask(inside), ct)
