"""From a series' slices to one volume, placed by each slice's position and never by its name or number."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.dicom.frames import Frame
from nodalstaging.core.imaging.dicom.headers import scan_facts
from nodalstaging.core.imaging.dicom.pixels import PixelReader
from nodalstaging.core.imaging.dicom.series import Series
from nodalstaging.core.imaging.limits import check_size
from nodalstaging.core.imaging.volume import Volume

SAME_PLACE_MM = 0.02
_ROUNDING_MM = 0.11  # some scanners write positions with one decimal


def stack_series(series: Series, scale: Callable[[Frame], float] | None = None) -> Volume:
    """Stack a series into a volume, sheared by any gantry tilt. `scale` multiplies each slice after its rescaling."""
    first, reader, warnings = series.frames[0], PixelReader(), []
    check_size((len(series.frames), *first.shape), 4, f"Series {series.choice.key}")
    frames = _without_copies(series, reader)
    if copies := len(series.frames) - len(frames):
        warnings.append(f"Identical copies of slices were left out ({copies}).")
    heights = np.array([frame.position for frame in frames]) @ first.normal
    direction = _stack_direction(frames, heights, series)
    even_heights = _even_heights(frames, heights, series)
    check_size((len(even_heights), *first.shape), 4, f"Series {series.choice.key}")

    voxels: NDArray = np.empty((len(frames), *first.shape), np.int16)
    for k, frame in enumerate(frames):
        pixels = reader.read(frame) if scale is None else reader.read(frame) * np.float32(scale(frame))
        if pixels.dtype != voxels.dtype:
            voxels = voxels.astype(np.float32, copy=False)
        voxels[k] = pixels
    step_mm = (even_heights[-1] - even_heights[0]) / (len(even_heights) - 1)
    if even_heights is not heights:
        voxels = _interpolated(voxels, heights, even_heights)
        gaps = np.diff(heights)
        warnings.append(
            f"The slices are unevenly spaced ({gaps.min():.3g} to {gaps.max():.3g} mm) "
            f"and were interpolated to {step_mm:.3g} mm."
        )
    affine = np.eye(4)
    affine[:3] = np.column_stack([*first.steps, direction * step_mm, frames[0].position])
    thickness_mm = max((frame.thickness_mm or 0 for frame in frames), default=0) or None
    facts = scan_facts(series.header, thickness_mm, _units(first))
    return Volume(voxels, affine, replace(facts, warnings=(*facts.warnings, *warnings)))


def _without_copies(series: Series, reader: PixelReader) -> list[Frame]:
    normal = series.frames[0].normal
    frames: list[Frame] = []
    for frame in sorted(series.frames, key=lambda frame: frame.position @ normal):
        if not frames or (frame.position - frames[-1].position) @ normal > SAME_PLACE_MM:
            frames.append(frame)
        elif not np.array_equal(reader.read(frame), reader.read(frames[-1])):
            raise InputError(
                f"Series {series.choice.key} has repeated slices: different images at "
                f"{frame.position @ normal:.1f} mm, as when two phases or time frames are mixed. "
                "Export one of them on its own."
            )
    if len(frames) < 2:
        raise InputError(f"Series {series.choice.key} is a single slice. Choose the folder with the whole series.")
    return frames


def _stack_direction(frames: list[Frame], heights: NDArray[np.float64], series: Series) -> NDArray[np.float64]:
    """How far the slices' origin moves for each mm along their normal."""
    offsets = np.array([frame.position for frame in frames]) - frames[0].position
    direction = offsets[-1] / (heights[-1] - heights[0])
    sideways_mm = np.linalg.norm(offsets - np.outer(heights - heights[0], direction), axis=1).max()
    if not sideways_mm <= 2 * _ROUNDING_MM:
        raise InputError(
            f"The slices of series {series.choice.key} do not line up: some are shifted sideways by "
            f"{sideways_mm:.1f} mm. Export one continuous reconstruction."
        )
    return direction


def _even_heights(frames: list[Frame], heights: NDArray[np.float64], series: Series) -> NDArray[np.float64]:
    """`heights` itself if they are even; otherwise the heights to interpolate to, if no anatomy is missing."""
    gaps = np.diff(heights)
    off_mm = np.abs(heights - np.linspace(heights[0], heights[-1], len(heights))).max()
    if off_mm <= min(_ROUNDING_MM, gaps.mean() / 5):
        return heights
    thicknesses = np.array([frame.thickness_mm or 0 for frame in frames])
    for k, gap in enumerate(gaps):
        alike = (thicknesses[:-1] == thicknesses[k]) & (thicknesses[1:] == thicknesses[k + 1])
        is_junction = thicknesses[k] != thicknesses[k + 1]
        usual = thicknesses[k : k + 2].max() if is_junction else np.quantile(gaps[alike], 0.25, method="lower")
        if gap > 1.6 * usual:
            raise InputError(
                f"Series {series.choice.key} has missing slices or uneven spacing: a gap of {gap:.3g} mm after "
                f"{heights[k]:.1f} mm, where slices are {usual:.3g} mm apart. Export the whole series again."
            )
    step_mm = np.quantile(gaps, 0.1, method="lower")
    return np.linspace(heights[0], heights[-1], round((heights[-1] - heights[0]) / step_mm) + 1)


def _interpolated(voxels: NDArray, heights: NDArray[np.float64], new_heights: NDArray[np.float64]) -> NDArray:
    result = np.empty((len(new_heights), *voxels.shape[1:]), voxels.dtype)
    for k, position in enumerate(np.interp(new_heights, heights, np.arange(len(heights)))):
        below = min(int(position), len(heights) - 2)
        blend = voxels[below] * (below + 1 - position) + voxels[below + 1] * (position - below)
        result[k] = blend if voxels.dtype.kind == "f" else np.rint(blend)
    return result


def _units(frame: Frame) -> str | None:
    """A CT's values are Hounsfield units unless it names others, as spectral maps do. PET has none until it is SUV."""
    if frame.header.get("Modality") != "CT" or frame.header.get("BitsAllocated") == 8:
        return None
    stated = str(frame.rescale_value("RescaleType") or "HU").upper()
    if stated == "US" or frame.rescale_value("RescaleIntercept") is None:  # US is DICOM's "unspecified"
        return None
    return "HU" if stated.startswith(("HU", "HOUNSFIELD")) else stated
