"""A volume on another grid. Only the part that the new grid covers is touched."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.imaging.grids import (
    box_around,
    corners_lps,
    grid_around,
    in_lps_order,
    shares_lattice,
    tight_mask,
)
from nodalstaging.core.imaging.volume import Volume

# Sends a sample that lies midway between two voxels the same way, whatever the rounding of the file's geometry.
_TIE_BREAK = 1e-3


def resample(
    volume: Volume, affine: NDArray[np.float64], shape: Sequence[int], order: int = 1, fill: float = 0
) -> Volume:
    """Sample `volume` on the grid `affine`, `shape` (k, j, i).

    Order 0 takes the nearest voxel and keeps the type; order 1 is linear and gives float32. As in ITK, a volume reaches
    half a voxel past its outer centres, and `fill` lies beyond. The source's axis order never affects the result.
    """
    if order not in (0, 1):
        raise ValueError("order must be 0 or 1")
    result = Volume(np.full(shape, fill, np.float32 if order else volume.voxels.dtype), affine, volume.facts)
    source = in_lps_order(volume)
    source = source.crop(box_around(source, corners_lps(result, 0), margin_voxels=1))
    if source.voxels.size and result.voxels.size:
        steps = np.linalg.solve(source.affine, affine)[2::-1, [2, 1, 0, 3]]  # from new (k, j, i, 1) to old (k, j, i)
        crosstalk = np.abs(steps[:, :3] - np.diag(np.diag(steps))) @ np.array(shape)
        sample = _sample_axis_by_axis if crosstalk.max() < _TIE_BREAK else _sample_obliquely
        sample(source.voxels, steps, order, result.voxels)
    return result


def mask_on_grid(mask: Volume, grid: Volume) -> Volume:
    """The mask on the voxels of `grid`, tightly cropped. It may be empty, or reach past the extent of `grid`."""
    mask = tight_mask(mask)
    affine, shape = grid_around(grid, corners_lps(mask))
    if shares_lattice(mask, grid):
        return resample(mask, affine, shape, order=0)
    share = resample(padded(mask), affine, shape, order=1)
    return tight_mask(Volume(share.voxels >= 0.5 - _TIE_BREAK, affine))


def padded(mask: Volume) -> Volume:
    """With one empty voxel on every side, so that interpolation sees where the mask ends."""
    affine = mask.affine.copy()
    affine[:3, 3] = mask.to_lps([-1, -1, -1])
    return Volume(np.pad(mask.voxels, 1), affine)


def _sample_axis_by_axis(voxels: NDArray, steps: NDArray, order: int, out: NDArray) -> None:
    covered = []
    for axis, size in enumerate(voxels.shape):
        position = steps[axis, axis] * np.arange(out.shape[axis]) + steps[axis, 3]
        nearest = np.floor(position + 0.5 + _TIE_BREAK).astype(int)
        inside = np.flatnonzero((nearest >= 0) & (nearest < size))
        if not inside.size:
            return
        covered.append(slice(inside[0], inside[-1] + 1))
        if order == 0:
            voxels = voxels.take(nearest[inside], axis)
            continue
        position = position[inside].clip(0, size - 1)
        below = position.astype(int)
        weight = (position - below).astype(np.float32).reshape([-1 if other == axis else 1 for other in range(3)])
        lower = voxels.take(below, axis).astype(np.float32, copy=False)
        upper = voxels.take(np.minimum(below + 1, size - 1), axis).astype(np.float32, copy=False)
        voxels = lower + (upper - lower) * weight
    out[tuple(covered)] = voxels


def _sample_obliquely(voxels: NDArray, steps: NDArray, order: int, out: NDArray) -> None:
    from scipy import ndimage

    offset = steps[:, 3] + _TIE_BREAK
    inside = ndimage.affine_transform(
        np.ones(voxels.shape, bool), steps[:, :3], offset, out.shape, order=0, mode="grid-constant"
    )
    values = ndimage.affine_transform(
        voxels, steps[:, :3], steps[:, 3] if order else offset, out.shape, out.dtype, order=order, mode="nearest"
    )
    np.copyto(out, values, where=inside)
