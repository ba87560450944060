"""One slice of a DICOM image, whether its file holds one slice or many."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom.dataset import Dataset
from pydicom.tag import Tag

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.dicom.brief_headers import BriefHeader
from nodalstaging.core.imaging.dicom.headers import decimals, number
from nodalstaging.core.imaging.limits import check_size, check_spacing

_PER_FRAME, _SHARED = Tag("PerFrameFunctionalGroupsSequence"), Tag("SharedFunctionalGroupsSequence")
_PIXEL_DATA = Tag("PixelData")
_GEOMETRY = (
    ("PlanePositionSequence", "ImagePositionPatient"),
    ("PlaneOrientationSequence", "ImageOrientationPatient"),
    ("PixelMeasuresSequence", "PixelSpacing"),
)


@dataclass(frozen=True, eq=False)
class Frame:
    header: Dataset
    index: int  # within the file
    shape: tuple[int, int]
    position: NDArray[np.float64]  # of the first pixel, in LPS mm
    steps: NDArray[np.float64]  # 2 x 3: from one column to the next, and from one row to the next

    @property
    def normal(self) -> NDArray[np.float64]:
        normal = np.cross(*self.steps)
        return normal / np.linalg.norm(normal)

    @property
    def thickness_mm(self) -> float | None:
        with suppress(ValueError, IndexError):
            return number(self.decimals("PixelMeasuresSequence", "SliceThickness")[0]) or None
        return None

    @cached_property
    def stated_rescale(self) -> tuple[float | None, ...]:
        """Slope and intercept, or None where the header has none."""
        stated = (
            self.decimals("PixelValueTransformationSequence", key) for key in ("RescaleSlope", "RescaleIntercept")
        )
        return tuple(values[0] if values else None for values in stated)

    @property
    def rescale(self) -> tuple[float, float]:
        """Slope and intercept."""
        slope, intercept = self.stated_rescale
        return 1.0 if slope is None else slope, intercept or 0.0

    def value(self, group: str, keyword: str) -> Any:
        return _holder(self.header, self.index, group, keyword).get(keyword)

    def decimals(self, group: str, keyword: str) -> list[float]:
        return decimals(_holder(self.header, self.index, group, keyword), keyword)

    def is_parallel_copy_of(self, other: "Frame") -> bool:
        """Whether the two have the same pixels, to a tenth of one at the far corner, apart from their position."""
        if self.steps is other.steps:
            return self.shape == other.shape
        drift_mm = np.abs(self.steps - other.steps).max() * max(self.shape)
        return self.shape == other.shape and bool(drift_mm < 0.1 * np.abs(self.steps).max())


def check_geometry(frame: Frame, what: str) -> None:
    """Refuse a frame whose header would give sizes that only look right."""
    check_size((1, *frame.shape), 4, what)
    cosines = np.reshape(frame.decimals(*_GEOMETRY[1]), (2, 3))
    if not np.allclose(cosines @ cosines.T, np.eye(2), atol=0.02):
        raise InputError(
            f"{what} has direction cosines (Image Orientation) that are not of unit length and at right angles, "
            "so its size is not known. Export it again from the original."
        )
    check_spacing(frame.decimals(*_GEOMETRY[2])[::-1], frame.shape, what)


def frames_of(header: Dataset) -> list[Frame]:
    """The slices that have pixels and a place in the patient: none for a report, a dose page or a screen capture."""
    if not (isinstance(header, BriefHeader) or _PIXEL_DATA in header) or "Rows" not in header:
        return []
    shape, count = (int(header.Rows), int(header.Columns)), int(header.get("NumberOfFrames") or 1)
    if count > 1 and count != len(header.get("PerFrameFunctionalGroupsSequence", ())):
        return []
    frames = []
    for index in range(count):
        position, cosines, spacing = (
            tuple(decimals(_holder(header, index, group, keyword), keyword)) for group, keyword in _GEOMETRY
        )
        if position and cosines and spacing:
            if not math.isfinite(sum(position)):
                raise ValueError
            frames.append(Frame(header, index, shape, np.array(position).reshape(3), _steps(cosines, spacing)))
    return frames


@lru_cache(maxsize=64)
def _steps(cosines: tuple[float, ...], spacing: tuple[float, ...]) -> NDArray[np.float64]:
    """Values that cannot be true still give steps, so that `check_geometry` can name them."""
    directions = np.reshape(cosines, (2, 3))
    if not np.linalg.norm(np.cross(*directions)) > 0:
        directions = np.eye(3)[:2]
    # Some cosines are rounded to two digits. Pixel Spacing gives the distance between rows first.
    lengths = [[step if 0 < step < math.inf else 1.0] for step in spacing[::-1]]
    return directions / np.linalg.norm(directions, axis=1, keepdims=True) * np.reshape(lengths, (2, 1))


def _holder(header: Dataset, index: int, group: str, keyword: str) -> Dataset:
    """An enhanced file has a value in the frame's functional groups or the shared ones; a classic file, at the top."""
    if isinstance(header, BriefHeader):
        return header
    for groups, item in ((_PER_FRAME, index), (_SHARED, 0)):
        if groups in header and (items := header[groups].value):
            found = items[item].get(group)
            if found and keyword in found[0]:
                return found[0]
    return header
