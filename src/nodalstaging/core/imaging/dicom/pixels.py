"""A frame's pixels, in the units that its header states."""

import numpy as np
from numpy.typing import NDArray
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.pixels import get_decoder

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.dicom.frames import Frame, frames_of
from nodalstaging.core.imaging.dicom.headers import reading, whole_header

# pydicom has no decoder for these among the packages that Slicer bundles; SimpleITK has.
_BY_SIMPLEITK = (uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit)


class PixelReader:
    """Keeps one file decoded, so that a file of many frames is decoded once and a folder is never held twice."""

    def __init__(self) -> None:
        self._header: Dataset | None = None
        self._decoded: NDArray = np.empty(0)
        self._is_rescaled = False

    def read(self, frame: Frame) -> NDArray:
        pixels = self.stored(frame)
        slope, intercept = (1.0, 0.0) if self._is_rescaled else frame.rescale
        stays_whole = slope == 1 and intercept.is_integer() and pixels.dtype.kind in "iu"
        if stays_whole and -(2**15) <= int(pixels.min()) + intercept <= int(pixels.max()) + intercept < 2**15:
            return pixels.astype(np.int16) + np.array(int(intercept)).astype(np.int16)  # both wrap, and cancel
        return (pixels * slope + intercept).astype(np.float32)

    def stored(self, frame: Frame) -> NDArray:
        with reading(frame.header.filename):
            if frame.header is not self._header:
                self._decode(frame.header)
            return self._decoded.reshape(-1, *frame.shape)[frame.index]

    def _decode(self, header: Dataset) -> None:
        self._header, header = header, whole_header(header)
        syntax = header.file_meta.TransferSyntaxUID
        self._is_rescaled = syntax in _BY_SIMPLEITK
        if self._is_rescaled and len({frame.rescale for frame in frames_of(header)}) == 1:
            import SimpleITK as sitk

            self._decoded = sitk.GetArrayFromImage(sitk.ReadImage(header.filename, imageIO="GDCMImageIO"))
        elif not self._is_rescaled and _can_decode(syntax):
            deferred = header.get_item("PixelData", keep_deferred=True)
            self._decoded, _ = get_decoder(syntax).as_array(header)
            header["PixelData"] = deferred
        else:
            raise InputError(
                f"{header.filename} is compressed in a way that cannot be read ({syntax.name}). "
                "Export the series uncompressed."
            )


def decoded_pixels(header: Dataset, index: int) -> NDArray:
    """Decode one frame's stored values."""
    return get_decoder(header.file_meta.TransferSyntaxUID).as_array(header, index=index)[0]


def _can_decode(syntax: uid.UID) -> bool:
    try:
        return get_decoder(syntax).is_available
    except NotImplementedError:
        return False
