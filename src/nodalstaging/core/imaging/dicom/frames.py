"""One slice of a DICOM image, whether its file holds one slice or many."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom.dataset import Dataset

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.dicom.headers import number, reading
from nodalstaging.core.imaging.limits import check_size, check_spacing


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
        return number(self.value("PixelMeasuresSequence", "SliceThickness")) or None

    @property
    def rescale(self) -> tuple[float, float]:
        """Slope and intercept."""
        slope, intercept = (self.rescale_value(keyword) for keyword in ("RescaleSlope", "RescaleIntercept"))
        return 1.0 if slope is None else float(slope), 0.0 if intercept is None else float(intercept)

    def rescale_value(self, keyword: str) -> Any:
        return self.value("PixelValueTransformationSequence", keyword)

    def value(self, group: str, keyword: str) -> Any:
        return _value(self.header, self.index, group, keyword)

    def is_parallel_copy_of(self, other: "Frame") -> bool:
        """Whether the two have the same pixels, to a tenth of one at the far corner, apart from their position."""
        drift_mm = np.abs(self.steps - other.steps).max() * max(self.shape)
        return self.shape == other.shape and bool(drift_mm < 0.1 * np.abs(self.steps).max())


def check_geometry(frame: Frame, what: str) -> None:
    """Refuse a frame whose header would give sizes that only look right."""
    cosines = np.array(frame.value("PlaneOrientationSequence", "ImageOrientationPatient"), float).reshape(2, 3)
    if not np.allclose(cosines @ cosines.T, np.eye(2), atol=0.02):
        raise InputError(
            f"{what} has direction cosines (Image Orientation) that are not of unit length and at right angles, "
            "so its size is not known. Export it again from the original."
        )
    spacing = np.array(frame.value("PixelMeasuresSequence", "PixelSpacing"), float)[::-1]
    check_spacing(spacing.tolist(), frame.shape, what)


def frames_of(header: Dataset) -> list[Frame]:
    """The slices that have a place in the patient: none for a report, a dose page or a screen capture."""
    with reading(header.filename):
        if "Rows" not in header:
            if "Image Storage" in getattr(header.file_meta.get("MediaStorageSOPClassUID"), "name", ""):
                raise EOFError
            return []
        shape, count = (int(header.Rows), int(header.Columns)), int(header.get("NumberOfFrames") or 1)
        check_size((1, *shape), 4, header.filename)
        if count > 1 and count != len(header.get("PerFrameFunctionalGroupsSequence", ())):
            return []
        frames = []
        for index in range(count):
            position = _value(header, index, "PlanePositionSequence", "ImagePositionPatient")
            cosines = _value(header, index, "PlaneOrientationSequence", "ImageOrientationPatient")
            spacing = _value(header, index, "PixelMeasuresSequence", "PixelSpacing")
            if position and cosines and spacing:
                # PixelSpacing gives the distance between rows first.
                directions = np.array(cosines, float).reshape(2, 3)
                directions /= np.linalg.norm(directions, axis=1, keepdims=True)  # some are rounded to two digits
                steps = directions * np.array(spacing, float)[::-1, None]
                if not np.linalg.norm(np.cross(*steps)) > 0:
                    raise ValueError
                frames.append(Frame(header, index, shape, np.array(position, float).reshape(3), steps))
        return frames


def _value(header: Dataset, index: int, group: str, keyword: str) -> Any:
    """An enhanced file has it in the frame's functional groups or the shared ones; a classic file, at the top."""
    for groups, item in (("PerFrameFunctionalGroupsSequence", index), ("SharedFunctionalGroupsSequence", 0)):
        if header.get(groups) and (found := header[groups][item].get(group)) and keyword in found[0]:
            return found[0].get(keyword)
    return header.get(keyword)
