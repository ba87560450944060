"""The voxels of the usual image files, inflated by libdeflate straight into their array.

ITK's own inflation is slower, and gives wrong voxels and no error for a damaged NIfTI or MetaImage file. Each function
raises EOFError for a damaged file, and returns None for a layout that it leaves to ITK.
"""

import gzip
import io
import math
import re
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

try:
    import deflate
except ImportError:  # Slicer does not bundle it
    deflate = None  # type: ignore[assignment]

_NIFTI_1_LITTLE_ENDIAN = (348).to_bytes(4, "little")
_GZIP = b"\x1f\x8b"
_LONGEST_HEADER = 2**20
_BEST_DEFLATE_RATIO = 1032


def nrrd_voxels(path: Path, shape: tuple[int, ...], dtype: np.dtype, fields: Mapping[str, str]) -> NDArray | None:
    header = _header(path, rb"\r?\n\r?\n")
    encoding = re.search(rb"(?m)^encoding: (gz|raw)", header)
    if not encoding or re.search(rb"(?im)^(data ?file|(byte|line) ?skip)", header):
        return None
    voxels = _array(path, len(header), shape, dtype, is_packed=encoding[1] == b"gz")
    layers_come_first = shape[3] == 1 or b"\nspace directions: none" in header
    return voxels if layers_come_first and b"\nendian: big" not in header else None


def meta_voxels(path: Path, shape: tuple[int, ...], dtype: np.dtype, fields: Mapping[str, str]) -> NDArray | None:
    header = _header(path, rb"ElementDataFile = LOCAL\r?\n")
    if b"\nBinaryData = True" not in header or b"\nHeaderSize" in header:
        return None
    voxels = _array(path, len(header), shape, dtype, is_packed=b"\nCompressedData = True" in header)
    return None if b"ByteOrderMSB = True" in header else voxels


def nifti_voxels(path: Path, shape: tuple[int, ...], dtype: np.dtype, fields: Mapping[str, str]) -> NDArray | None:
    if shape[3] > 1:
        return None
    offset, bits = max(352, int(float(fields["vox_offset"]))), int(fields["bitpix"])
    size = offset + math.prod(shape) * bits // 8
    stored = np.fromfile(path, np.uint8).data
    data = _inflated(stored, size) if stored[:2] == _GZIP else stored
    if len(data) < size:
        raise EOFError
    is_scaled = float(fields["scl_slope"]) not in (0, 1) or float(fields["scl_inter"]) != 0
    if is_scaled or data[:4] != _NIFTI_1_LITTLE_ENDIAN or bits != 8 * dtype.itemsize:
        return None
    return np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape)


def _header(path: Path, end: bytes) -> bytes:
    with path.open("rb") as file:
        start = file.read(_LONGEST_HEADER)
    found = re.search(end, start)
    return start[: found.end()] if found else b""


def _array(path: Path, offset: int, shape: tuple[int, ...], dtype: np.dtype, is_packed: bool) -> NDArray:
    stored, count = np.fromfile(path, np.uint8, offset=offset).data, math.prod(shape)
    data = _inflated(stored, count * dtype.itemsize) if is_packed else stored
    if len(data) < count * dtype.itemsize:
        raise EOFError
    return np.frombuffer(data, dtype, count).reshape(shape)


def _inflated(packed: memoryview, size: int) -> memoryview:
    """Exactly `size` bytes of a gzip or zlib stream whose checksum holds."""
    if size > _BEST_DEFLATE_RATIO * len(packed):
        raise EOFError
    is_gzip = packed[:2] == _GZIP
    if deflate is not None:
        with suppress(deflate.DeflateError):  # it reads only one gzip member; the standard library judges the rest
            if len(data := (deflate.gzip_decompress if is_gzip else deflate.zlib_decompress)(packed, size)) == size:
                return memoryview(data)
    try:
        if is_gzip:
            with gzip.GzipFile(fileobj=io.BytesIO(packed)) as members:
                whole = members.read(size + 1)
        else:
            stream = zlib.decompressobj()
            whole = stream.decompress(packed, size + 1)
            whole = whole if stream.eof else b""
    except (gzip.BadGzipFile, zlib.error) as error:
        raise EOFError from error
    if len(whole) != size:
        raise EOFError
    return memoryview(bytearray(whole))
