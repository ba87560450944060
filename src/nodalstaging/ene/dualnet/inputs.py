"""From a CT and a contour to DualNet's two inputs, as the authors' program makes them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import Box, corners_lps, occupied_box
from nodalstaging.core.imaging.resample import resample
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.ene.dualnet.architecture import (
    BACKGROUND,
    BOX_SHAPE,
    DILATION_VOXELS,
    GRID_MM,
    SMALL_SHAPE,
    WINDOW_HU,
)

AIR_HU = -1024
_FINEST_START_MM, _SAME_START_MM = 0.5, 0.05


@dataclass(frozen=True, eq=False)
class Region:
    """A node and its surroundings on the network's grid, indexed (z, y, x) in LPS order."""

    name: str
    hu: NDArray[np.floating]
    contour: NDArray[np.bool_]
    dilated: NDArray[np.bool_]  # all that the network sees
    affine: NDArray[np.float64]

    @property
    def exceeds_box(self) -> bool:
        return bool(self.dilated[_box_window(self.dilated)[0]].sum() < self.dilated.sum())


@dataclass(frozen=True, eq=False)
class NetworkInputs:
    box: NDArray[np.float32]
    small: NDArray[np.float32]
    in_region: Box  # the part of the region that the box shows...
    in_box: Box  # ...and where it lies in the box
    small_source: Box  # the part of the box that was resized into `small`


def other_grid_starts_mm(ct: Volume) -> list[float]:
    """List how much higher the grid would lie if the scan began a few slices higher. On 3 mm slices it is nowhere."""
    slice_mm, grid_mm = float(ct.spacing_mm[np.abs(ct.affine[2, :3] / ct.spacing_mm).argmax()]), GRID_MM[2]
    step_mm = slice_mm * np.ceil(_FINEST_START_MM / slice_mm - 0.01)
    starts = step_mm * np.arange(1, max(3, np.ceil(grid_mm / step_mm - 0.01))) % grid_mm
    return sorted({round(float(start), 3) for start in starts if _SAME_START_MM < start < grid_mm - _SAME_START_MM})


def node_region(ct: Volume, node: Node, margin_mm: float = 0.0, higher_mm: float = 0.0) -> Region:
    """Resample only around the node. The margin leaves room to perturb or rotate the dilated contour.

    `higher_mm` moves the grid up from where the authors put it.
    """
    spacing, shift = np.array(GRID_MM), np.array([0, 0, higher_mm])
    origin = corners_lps(ct, 0).min(axis=0) + shift
    grid_size = np.rint((np.ptp(corners_lps(ct), axis=0) - shift) / spacing + 1e-4).astype(int)
    reach = np.array([DILATION_VOXELS, DILATION_VOXELS, 0]) + np.ceil(margin_mm / spacing).astype(int)
    # Rounded, so that a file's last digits change neither the region's size nor the seeded noise that fills it.
    corners = ((corners_lps(node.mask) - origin) / spacing).round(2)
    first = np.floor(corners.min(axis=0)).astype(int) - reach
    last = np.ceil(corners.max(axis=0)).astype(int) + reach
    affine = np.diag([*spacing, 1.0])
    affine[:3, 3] = origin + first * spacing
    shape = tuple(int(size) for size in (last - first + 1)[::-1])

    on_grid = np.zeros(shape, bool)
    on_grid[tuple(slice(max(0, -a), max(0, n - a)) for a, n in zip(first[::-1], grid_size[::-1], strict=True))] = True
    contour = (resample(node.mask, affine, shape, order=0, fill=0).voxels != 0) & on_grid
    if not contour.any():
        raise InputError(
            f"'{node.name}' is too thin for the model, which samples every {GRID_MM[2]:g} mm. "
            "Contour the node on every slice where it shows."
        )
    # Rounding first keeps 39.9999999 from truncating differently in a flipped copy.
    hu = np.trunc(np.round(resample(ct, affine, shape, order=1, fill=AIR_HU).voxels, 2)).astype(np.float32)
    hu[~on_grid] = AIR_HU
    return Region(node.name, hu, contour, dilate(contour) & on_grid, affine)


def dilate(contour: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Widen the contour within each slice, as the authors do."""
    side = 2 * DILATION_VOXELS + 1
    return ndimage.maximum_filter(contour, size=(1, side, side), mode="constant")


def network_inputs(region: Region) -> NetworkInputs:
    """Cut the network's two inputs from a region."""
    in_region, in_box = _box_window(region.dilated)
    low, high = WINDOW_HU
    image = (np.clip(region.hu[in_region], low, high).astype(np.float32) - low) / (high - low)
    mask = region.dilated[in_region]
    seen = image * mask
    if not np.isfinite(seen).all():
        raise InputError(
            f"The CT has voxels that are not numbers at '{region.name}'. Export it again from the original."
        )
    tight = occupied_box(seen)
    if tight is None:
        raise InputError(f"'{region.name}' covers no soft tissue. Check that the contour belongs to this CT.")
    zoom = np.divide(SMALL_SHAPE, seen[tight].shape)
    small = ndimage.zoom(image[tight], zoom, order=1) * ndimage.zoom(mask[tight], zoom, order=0)
    box = np.full(BOX_SHAPE, BACKGROUND, np.float32)
    box[in_box] = np.minimum(seen + BACKGROUND, 1)
    small_source = tuple(slice(b.start + t.start, b.start + t.stop) for b, t in zip(in_box, tight, strict=True))
    return NetworkInputs(box, np.minimum(small + BACKGROUND, 1), in_region, in_box, small_source)


def _box_window(dilated: NDArray[np.bool_]) -> tuple[Box, Box]:
    in_region, in_box = [], []
    for span, size in zip(occupied_box(dilated) or (), BOX_SHAPE, strict=True):
        box_start = (span.start + span.stop - 1) // 2 - size // 2
        start, stop = max(span.start, box_start), min(span.stop, box_start + size)
        in_region.append(slice(start, stop))
        in_box.append(slice(start - box_start, stop - box_start))
    return tuple(in_region), tuple(in_box)
