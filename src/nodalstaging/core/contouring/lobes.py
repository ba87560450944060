"""The parts of a bent, long or lobulated node that a smooth surface leaves out."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nodalstaging.core.contouring.evidence import Surroundings
from nodalstaging.core.contouring.surface import Surface
from nodalstaging.core.imaging.grids import box_around, occupied_box
from nodalstaging.core.imaging.volume import Volume

_WAIST = 0.85  # of a lobe's own thickness; behind a narrower waist lies a neighbour
_SLIVER = 0.03  # of the node's volume: too little to be a neighbour
_BEHIND_MARK_MM = 4.0


def lobes_beyond(near: Surroundings, surface: Surface, marks_lps: NDArray[np.float64]) -> Volume | None:
    """Find tissue like the node's that adjoins a surface broadly, and ends in fat or air on every other side.

    Muscle runs on out of sight, and the blurred rim of a vessel touches the vessel, so neither is taken. Nor is
    anything that lies behind a mark.
    """
    cube = near.smooth
    solid = near.tissue.could_be(cube.voxels)
    node, contact = np.zeros((2, *solid.shape), bool)
    box = box_around(cube, surface.points_lps, margin_voxels=1)
    node[box] = (surface.depth(cube.crop(box)) < 1) & solid[box]
    contact[box] = ndimage.binary_dilation(node[box])
    # Bright voxels join the pieces that they touch, and so rule them out.
    labels, count = ndimage.label((cube.voxels > near.tissue.lowest_hu) & ~node)
    sizes = np.bincount(labels.ravel())
    wanted = (np.bincount(labels[contact], minlength=count + 1) > 0) & (sizes < 1.5 * np.count_nonzero(node))
    wanted[labels[near.at_limit | ~solid]] = False
    outwards = marks_lps - surface.centre
    behind = marks_lps + _BEHIND_MARK_MM * outwards / np.linalg.norm(outwards, axis=1, keepdims=True).clip(0.1)
    wanted[labels[tuple(np.rint(cube.to_ijk(behind)).astype(int).clip(0, len(labels) - 1).T[::-1])]] = False
    wanted[0] = False
    if not wanted.any():
        return None

    whole = wanted[labels] | node
    box = tuple(slice(max(part.start - 2, 0), part.stop + 2) for part in occupied_box(whole) or ())
    labels, node = labels[box], node[box]
    if (large := np.flatnonzero(wanted & (sizes > _SLIVER * np.count_nonzero(node)))).size:
        thickness = ndimage.distance_transform_edt(whole[box])
        wanted[large] = [_joined_broadly(thickness, node, labels == label) for label in large]
    return Volume(ndimage.binary_dilation(wanted[labels]), cube.crop(box).affine) if wanted.any() else None


def _joined_broadly(thickness: NDArray[np.float64], node: NDArray[np.bool_], lobe: NDArray[np.bool_]) -> bool:
    """Whether a ball nearly as large as the smaller of the two can roll from the heart of one to that of the other."""
    hearts = [int(np.where(part, thickness, 0).argmax()) for part in (node, lobe)]
    passable = ndimage.label(thickness >= _WAIST * thickness.flat[hearts].min())[0]
    return bool(passable.flat[hearts[0]] == passable.flat[hearts[1]])
