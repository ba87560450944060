"""From a series' slices to one volume, placed by each slice's position and never by its name or number."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.dicom.frames import Frame, check_geometry
from nodalstaging.core.imaging.dicom.headers import reading, scan_facts
from nodalstaging.core.imaging.dicom.pixels import PixelReader
from nodalstaging.core.imaging.dicom.series import Series
from nodalstaging.core.imaging.limits import check_size, check_spacing
from nodalstaging.core.imaging.slice_layout import lay_out_slices
from nodalstaging.core.imaging.volume import Volume


class SliceStack:
    """A series whose headers have been checked, and whose pixels are read only when asked for."""

    def __init__(self, series: Series, scale: Callable[[Frame], float] | None = None) -> None:
        """`scale` multiplies each slice after its rescaling."""
        self._frames, self._scale, self._reader = series.frames, scale, PixelReader()
        self._what, first = f"Series {series.choice.key}", series.frames[0]
        check_size((len(series.frames), *first.shape), 4, self._what)
        with reading(first.header.filename):
            check_geometry(first, self._what)
            self._check_rescaling(series.choice.modality)
            positions = np.array([frame.position for frame in series.frames])
            thicknesses = np.array([frame.thickness_mm or 0.0 for frame in series.frames])
            self._layout = lay_out_slices(positions, first.steps, thicknesses, self._stored_slice, self._what)
            facts = scan_facts(series.header, float(thicknesses.max()) or None, _units(first))
        warnings = (*facts.warnings, *series.warnings, *self._layout.warnings)
        shape = (len(self._layout.places), *first.shape)
        check_size(shape, 4, self._what)
        # Everything but the voxels. Gantry tilt shears it.
        self.grid = Volume(
            np.broadcast_to(np.int16(0), shape),
            self._layout.affine,
            replace(facts, warnings=warnings, gaps=self._layout.gaps),
        )
        check_spacing(self.grid.spacing_mm.tolist(), shape, self._what)

    def read(self, slices: Sequence[int] | None = None) -> Volume:
        """Read all slices, or only these. The others are then blank, and take no memory."""
        slices = range(len(self.grid.voxels)) if slices is None else slices
        stored_slice = lru_cache(maxsize=2)(self._stored_slice)
        if self.grid.facts.modality == "CT":
            self._check_neighbours(self._layout.sources(slices), stored_slice)
        voxels: NDArray = np.zeros(self.grid.voxels.shape, np.int16)
        for done, k in enumerate(slices):
            pixels = self._layout.pixels(k, stored_slice)
            if pixels.dtype.kind == "f" and voxels.dtype.kind != "f":
                whole, voxels = voxels, np.zeros(voxels.shape, np.float32)
                for earlier in slices[:done]:
                    voxels[earlier] = whole[earlier]
            voxels[k] = pixels
        return replace(self.grid, voxels=voxels)

    def _stored_slice(self, index: int) -> NDArray:
        frame = self._frames[index]
        pixels = self._reader.read(frame)
        return pixels if self._scale is None else pixels * np.float32(self._scale(frame))

    def _check_rescaling(self, modality: str) -> None:
        for keyword, neutral, place in (("Slope", 1, 0), ("Intercept", 0, 1)):
            stated = [frame.stated_rescale[place] for frame in self._frames]
            if None in stated and any(value not in (None, neutral) for value in stated):
                raise InputError(
                    f"{self._frames[stated.index(None)].header.filename} lacks the Rescale {keyword} that the other "
                    "slices have, so its values are not known. Export the series again from the original."
                )
        for frame in self._frames:
            slope, intercept = frame.rescale
            # Some PET scanners give an empty slice a slope of 0.
            is_empty = slope == 0 and modality == "PT" and not self._reader.stored(frame).any()
            if not (0 < slope < np.inf or is_empty) or not np.isfinite(intercept):
                raise InputError(
                    f"{frame.header.filename} has a Rescale Slope of {slope:g} and an Intercept of {intercept:g}, "
                    "which no scan has. Export the series again from the original."
                )

    def _check_neighbours(self, indices: list[int], stored_slice: Callable[[int], NDArray]) -> None:
        """Where the rescaling changes from one slice to the next, the stored values must change with it."""
        for pair in pairwise(indices):
            below, above = (self._frames[index] for index in pair)
            if below.rescale != above.rescale:
                lower, upper = (stored_slice(index)[::4, ::4].astype(float) for index in pair)
                alike = (upper - above.rescale[1]) / above.rescale[0] * below.rescale[0] + below.rescale[1]
                if np.median(np.abs(upper - lower)) > 2 * np.median(np.abs(alike - lower)) + 20:
                    raise InputError(
                        f"{self._what} has a Rescale Slope or Intercept that changes between {below.header.filename} "
                        f"and {above.header.filename} and does not fit the pixels. Export it again from the original."
                    )


def _units(frame: Frame) -> str | None:
    """A CT's values are Hounsfield units unless it names others, as spectral maps do. PET has none until it is SUV."""
    if frame.header.get("Modality") != "CT" or frame.header.get("BitsAllocated") == 8:
        return None
    stated = str(frame.value("PixelValueTransformationSequence", "RescaleType") or "HU").upper()
    if stated == "US" or frame.stated_rescale[1] is None:  # US is DICOM's "unspecified"
        return None
    return "HU" if stated.startswith(("HU", "HOUNSFIELD")) else stated
