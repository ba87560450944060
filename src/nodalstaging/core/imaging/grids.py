"""Index arithmetic on voxel grids. Nothing here interpolates or copies a whole scan."""

import itertools
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nodalstaging.core.imaging.volume import Volume

Box = tuple[slice, ...]

# How far, in voxels, two grids may differ and still be one. Files round their geometry to about seven digits.
GRID_TOLERANCE = 0.01
IN_PLANE = np.pad(np.ones((1, 3, 3), bool), ((1, 1), (0, 0), (0, 0)))  # a voxel's neighbours on its own slice


def in_lps_order(volume: Volume) -> Volume:
    """A view whose axes (i, j, k) run as nearly as they can to the left, the back and the head."""
    cosines = volume.affine[:3, :3] / volume.spacing_mm
    order = list(
        max(itertools.permutations(range(3)), key=lambda axes: sum(abs(cosines[row, axes[row]]) for row in range(3)))
    )
    voxels = volume.voxels.transpose([2 - axis for axis in order[::-1]])
    affine = volume.affine[:, [*order, 3]]
    for axis in range(3):
        if affine[axis, axis] < 0:
            affine[:3, 3] += affine[:3, axis] * (voxels.shape[2 - axis] - 1)
            affine[:3, axis] *= -1
            voxels = np.flip(voxels, 2 - axis)
    return replace(volume, voxels=voxels, affine=affine)


def occupied_box(voxels: NDArray) -> Box | None:
    """The smallest box that holds every non-zero voxel, or None. It passes over a large array once."""
    box = [slice(0, size) for size in voxels.shape]
    for axis in np.argsort([-abs(stride) for stride in voxels.strides], kind="stable"):
        used = np.flatnonzero(occupied_planes(voxels[tuple(box)], int(axis)))
        if not used.size:
            return None
        box[axis] = slice(int(used[0]), int(used[-1]) + 1)
    return tuple(box)


def occupied_planes(voxels: NDArray, axis: int) -> NDArray[np.bool_]:
    """Mark the planes along an axis that hold a non-zero voxel."""
    others = tuple(other for other in range(voxels.ndim) if other != axis)
    if voxels.dtype.kind in "iu":  # `any` would first convert every voxel, which is several times slower
        return voxels.view(f"u{voxels.itemsize}").max(axis=others, initial=0) > 0
    return np.asarray(voxels.any(axis=others))


def tight_mask(mask: Volume) -> Volume:
    """The non-zero voxels as a boolean copy, cropped to them. An empty mask becomes one false voxel."""
    box = occupied_box(mask.voxels)
    if box is None:
        return Volume(np.zeros((1, 1, 1), bool), mask.affine)
    part = mask.crop(box)
    return Volume(np.ascontiguousarray(part.voxels != 0), part.affine)


def corners_lps(volume: Volume, margin_voxels: float = 0.5) -> NDArray[np.float64]:
    """The eight corners of the volume, by default at the outer faces of its voxels."""
    ends = [(-margin_voxels, size - 1 + margin_voxels) for size in volume.voxels.shape[::-1]]
    return volume.to_lps(list(itertools.product(*ends)))


def grid_around(grid: Volume, points_lps: ArrayLike) -> tuple[NDArray[np.float64], tuple[int, ...]]:
    """The affine and shape of the block of `grid`'s lattice that covers the points, even beyond its extent."""
    ijk = grid.to_ijk(points_lps)
    first = np.floor(ijk.min(axis=0) + 0.5 + GRID_TOLERANCE)
    last = np.maximum(first, np.ceil(ijk.max(axis=0) - 0.5 - GRID_TOLERANCE))
    affine = grid.affine.copy()
    affine[:3, 3] = grid.to_lps(first)
    return affine, tuple(int(size) for size in (last - first + 1)[::-1])


def box_around(volume: Volume, points_lps: ArrayLike, margin_voxels: int = 0) -> Box:
    """The part of the volume that covers the points. It is empty if they lie wholly to one side."""
    ijk = volume.to_ijk(points_lps)
    size = volume.voxels.shape[::-1]
    first = np.clip(np.floor(ijk.min(axis=0)) - margin_voxels, 0, size).astype(int)
    stop = np.clip(np.ceil(ijk.max(axis=0)) + margin_voxels + 1, 0, size).astype(int)
    return tuple(slice(int(a), int(b)) for a, b in zip(first[::-1], stop[::-1], strict=True))


def is_inside(volume: Volume, points_lps: ArrayLike) -> NDArray[np.bool_]:
    """Mark the points that lie within the volume."""
    ijk = volume.to_ijk(points_lps)
    return np.asarray(((ijk >= -0.5) & (ijk < np.array(volume.voxels.shape[::-1]) - 0.5)).all(axis=-1))


def voxel_centres_lps(mask: Volume) -> NDArray[np.float64]:
    """One row for each non-zero voxel, in the order of `mask.voxels.nonzero()`."""
    return mask.to_lps(np.argwhere(mask.voxels)[:, ::-1])


def outermost_centres_lps(mask: Volume) -> NDArray[np.float64]:
    """The first and last voxel of each row of a boolean mask. In any direction, one of these lies furthest out."""
    k, j = np.nonzero(mask.voxels.any(axis=2))
    first = mask.voxels.argmax(axis=2)[k, j]
    last = mask.voxels.shape[2] - 1 - np.array([plane[:, ::-1].argmax(axis=1) for plane in mask.voxels])[k, j]
    return mask.to_lps(np.concatenate([np.column_stack([i, j, k]) for i in (first, last)]))


def voxel_volume_mm3(volume: Volume) -> float:
    """Compute the volume of one voxel."""
    return abs(float(np.linalg.det(volume.affine[:3, :3])))


def shares_lattice(volume: Volume, grid: Volume) -> bool:
    """Whether the voxels of `volume` are voxels of `grid`, in any axis order and extent."""
    steps = np.linalg.solve(grid.affine, volume.affine)[:3]
    whole = np.rint(steps)
    drift = np.abs(steps - whole) @ [*volume.voxels.shape[::-1], 1]
    reorders = (np.abs(whole[:, :3]).sum(axis=0) == 1).all() and (np.abs(whole[:, :3]).sum(axis=1) == 1).all()
    return bool(reorders and drift.max() < GRID_TOLERANCE)
