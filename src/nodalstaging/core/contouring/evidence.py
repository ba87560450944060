"""What the CT around the marks says about where the node ends."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nodalstaging.core.contouring.marks import span_mm
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import box_around
from nodalstaging.core.imaging.resample import padded, resample
from nodalstaging.core.imaging.volume import Volume

_CELLS = 64  # a side of the working cube, whatever the node's size, so that the time is constant
_AIR_HU, _FAT_HU = -800.0, -90.0
_DULLEST_RIM_HU, _BRIGHTEST_RIM_HU = 75.0, 120.0
_VESSEL_HU, _VESSEL_MARGIN_HU = 140.0, 15.0
_SMOOTHING_MM = 0.7
_FAINT_EDGE_HU_PER_MM = 6.0
_FLUID_SPREAD_HU = 10.0
_DARK_MARGIN_HU, _BRIGHT_MARGIN_HU = 35.0, 55.0
_DARK_COST_PER_MM, _BRIGHT_COST_PER_MM = 0.1, 0.3
_CROSSING_COST = 0.05


@dataclass(frozen=True)
class Tissue:
    """The node's values."""

    rim_hu: float
    lowest_hu: float
    highest_hu: float

    @property
    def vessel_hu(self) -> float:
        """A line through a vessel's blurred rim reads bright, and can bring the vessel itself into the range."""
        return max(_VESSEL_HU, self.rim_hu + _VESSEL_MARGIN_HU)

    def could_be(self, hu: NDArray) -> NDArray[np.bool_]:
        return np.asarray((hu > self.lowest_hu) & (hu < self.highest_hu))


@dataclass(frozen=True, eq=False)
class Surroundings:
    smooth: Volume  # a cube of cubic voxels, centred on the node
    tissue: Tissue
    faint_edge_hu_per_mm: float
    at_limit: NDArray[np.bool_]  # the cells on or beyond the faces of the cube or of the scan

    def edge_scores(self, origin: NDArray, tips: NDArray, count: int) -> NDArray[np.float32]:
        """For rays from `origin` to each of `tips`, how well each of `count` even steps would do as the node's end.

        An end earns up to 1 for an edge that leads away from the rim's value, which the border of a necrotic core does
        not. It loses for each such edge that it has passed, and for fat, air, vessel or bone that it encloses.
        """
        hu = values_at(self.smooth, origin + (tips - origin)[:, None] * np.linspace(0, 1, count)[:, None])
        step_mm = (np.linalg.norm(tips - origin, axis=1, keepdims=True) / (count - 1)).astype(np.float32)
        slope = np.maximum(np.gradient(np.abs(hu - np.float32(self.tissue.rim_hu)), axis=1), 0) / step_mm
        # Strength saturates, so that bone pulls no harder than fat; the slope's own peak still gives the place.
        peak = ndimage.maximum_filter1d(slope, 2 * max(1, round(2.0 / float(step_mm.mean()))) + 1, axis=1)
        edge = (slope / np.maximum(peak, 1e-3)) ** 2 * peak**2 / (peak**2 + self.faint_edge_hu_per_mm**2)
        passed = np.maximum.accumulate(edge, axis=1) - edge
        dark_mm, bright_mm = (
            np.maximum(np.cumsum(foreign, axis=1, dtype=np.float32) * step_mm - 0.7, 0)
            for foreign in (hu < self.tissue.lowest_hu, hu > self.tissue.highest_hu)
        )
        lost = np.minimum(_DARK_COST_PER_MM * dark_mm + _BRIGHT_COST_PER_MM * bright_mm, 2)
        return edge * np.clip(1 - lost, 0, 1) - lost - _CROSSING_COST * passed


def line_tissue(ct: Volume, ends: NDArray[np.float64], neighbours: list[Volume]) -> Tissue:
    """Read the node's values along a line across it."""
    on_line = ends.mean(axis=0) + np.outer(np.linspace(-1, 1, 41), ends[1] - ends[0]) / 2
    is_free = np.ones(len(on_line), bool)
    for neighbour in neighbours:
        is_free &= values_at(padded(neighbour), on_line) < 0.5
    if is_free.mean() < 0.5 or not is_free[len(on_line) // 2]:
        raise InputError(
            "The line lies on a node that is already contoured. Edit that contour, or draw on another node."
        )
    around = on_line[:, None] + _SMOOTHING_MM * 1.5 * np.concatenate([np.eye(3), -np.eye(3), np.zeros((1, 3))])
    part = ct.crop(box_around(ct, around.reshape(-1, 3), margin_voxels=1))
    hu = np.nan_to_num(values_at(part, around), nan=_FAT_HU)
    return _tissue(_capped(hu, *np.percentile(hu[10:-10], [25, 75])).mean(axis=1), is_free, span_mm(ends) / 2)


def contour_tissue(ct: Volume, mask: Volume) -> Tissue:
    """Read the node's values inside its contour."""
    hu = np.nan_to_num(resample(ct, mask.affine, mask.voxels.shape, order=0, fill=_FAT_HU).voxels, nan=_FAT_HU)
    low, rim, brightest = map(float, np.percentile(hu[mask.voxels], [30, 75, 92]))
    tissue = _tissue_between(low, rim)
    return replace(tissue, highest_hu=max(tissue.highest_hu, brightest + 15))  # the thin rim of a necrotic node


def surroundings(
    ct: Volume, centre_lps: NDArray[np.float64], reach_mm: float, tissue: Tissue, neighbours: list[Volume]
) -> Surroundings:
    """Sample the CT around a point.

    Beyond the scan and inside other contours the image is taken for fat, which gives the node an edge there.
    """
    step_mm = 2 * reach_mm / (_CELLS - 1)
    affine = np.diag([step_mm, step_mm, step_mm, 1])
    affine[:3, 3] = centre_lps - reach_mm
    hu = resample(ct, affine, (_CELLS,) * 3, order=1, fill=np.nan).voxels
    at_limit = np.pad(np.isnan(hu[1:-1, 1:-1, 1:-1]), 1, constant_values=True)
    for axis in range(3):
        at_limit |= np.roll(at_limit, 1, axis) | np.roll(at_limit, -1, axis)
    hu = _capped(np.where(np.isnan(hu), np.float32(_FAT_HU), hu), tissue.lowest_hu, tissue.rim_hu)
    for neighbour in neighbours:
        hu[resample(neighbour, affine, hu.shape, order=0).voxels] = min(_FAT_HU, tissue.lowest_hu - 60)
    smooth = ndimage.gaussian_filter(hu, max(_SMOOTHING_MM / step_mm, 0.7), truncate=2.5)
    middle = slice(_CELLS // 4, -_CELLS // 4)
    slopes = np.abs(np.diff(smooth[middle, middle, middle][::2, ::2], axis=2)) / step_mm
    faint = max(_FAINT_EDGE_HU_PER_MM, 5 * float(np.percentile(slopes, 30)))
    return Surroundings(Volume(smooth, affine), tissue, faint, at_limit)


def _capped(hu: NDArray[np.float32], low: float, high: float) -> NDArray[np.float32]:
    """Air and bone are capped before any smoothing, or their blur would reach into the node."""
    return hu.clip(min(-200, low - 150), max(350, high + 200)).astype(np.float32, copy=False)


def _tissue(hu: NDArray[np.float32], is_free: NDArray[np.bool_], half_mm: float) -> Tissue:
    """The line's ends may overshoot, so its middle is trusted, and its ends only where both show a bright rim."""
    along_mm = np.linspace(-half_mm, half_mm, len(hu))
    trusted = hu[is_free & (np.abs(along_mm) <= max(half_mm - 2.5, 0.4 * half_mm))]
    low, rim = map(float, np.percentile(trusted, [15, 70]))
    if rim < _AIR_HU or (low > 2 * _FAT_HU and rim < _FAT_HU / 2):
        raise InputError("The line crosses only fat or air. Drag it across the node, from one edge to the other.")
    if rim > _FAT_HU / 2:  # solid, and not ground glass
        ends = (hu[side * along_mm > half_mm / 2].max() for side in (-1, 1))
        rim = max(rim, min(*ends, _BRIGHTEST_RIM_HU))
    return _tissue_between(low, rim)


def _tissue_between(low: float, rim: float) -> Tissue:
    if rim > _FAT_HU / 2:
        low = max(low, _FLUID_SPREAD_HU)
    # Halfway to fat, but never so high as to shut out fluid that the line does not cross.
    lowest = min((low + _FAT_HU) / 2, low - _DARK_MARGIN_HU, -_FLUID_SPREAD_HU / 2)
    return Tissue(rim, lowest, max(rim, _DULLEST_RIM_HU) + _BRIGHT_MARGIN_HU)


def values_at(volume: Volume, points_lps: NDArray) -> NDArray[np.float32]:
    """Interpolate a volume at some points."""
    kji = np.moveaxis(volume.to_ijk(points_lps), -1, 0)[::-1]
    return ndimage.map_coordinates(volume.voxels, kji, np.float32, order=1, mode="nearest")
