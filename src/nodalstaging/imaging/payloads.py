"""The voxels of the usual NRRD and NIfTI files, inflated by libdeflate straight into their array.

ITK's own inflation is slower, and it takes a NIfTI file that was cut short for a whole one. Each function returns None
for a file that it leaves to ITK, and raises EOFError for a damaged one.
"""

import gzip
import io
import math
import re
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

try:
    import deflate
except ImportError:  # Slicer does not bundle it
    deflate = None  # type: ignore[assignment]

_NIFTI_1_LITTLE_ENDIAN = (348).to_bytes(4, "little")


def nrrd_voxels(path: Path, shape: tuple[int, ...], dtype: np.dtype, fields: Mapping[str, str]) -> NDArray | None:
    with path.open("rb") as file:
        header, blank_line, _ = file.read(2**20).partition(b"\n\n")
    is_plain = blank_line and not re.search(rb"(?im)^(data ?file|(byte|line) ?skip|endian: big)", header)
    if not is_plain or not re.search(rb"(?m)^encoding: gz", header):
        return None
    packed = np.fromfile(path, np.uint8, offset=len(header) + 2)
    return np.frombuffer(_inflated(packed.data, math.prod(shape) * dtype.itemsize), dtype).reshape(shape)


def nifti_voxels(path: Path, shape: tuple[int, ...], dtype: np.dtype, fields: Mapping[str, str]) -> NDArray | None:
    offset, bits = int(float(fields["vox_offset"])), int(fields["bitpix"])
    size = offset + math.prod(shape) * bits // 8
    stored = np.fromfile(path, np.uint8).data
    data = _inflated(stored, size) if stored[:2] == b"\x1f\x8b" else stored
    if len(data) < size:
        raise EOFError
    is_scaled = float(fields["scl_slope"]) not in (0, 1) or float(fields["scl_inter"]) != 0
    if is_scaled or data[:4] != _NIFTI_1_LITTLE_ENDIAN or bits != 8 * dtype.itemsize or offset < 352:
        return None
    return np.frombuffer(data, dtype, math.prod(shape), offset).reshape(shape)


def _inflated(packed: memoryview, size: int) -> memoryview:
    if deflate is not None:
        try:
            if len(data := deflate.gzip_decompress(packed, size)) == size:
                return memoryview(data)
        except deflate.DeflateError:
            pass  # libdeflate reads one member of exactly this size; the standard library judges anything else
    data = bytearray(size)
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(packed)) as stream:
            if stream.readinto(data) < size:
                raise EOFError
            stream.read(1)  # reaches the checksum
    except (gzip.BadGzipFile, zlib.error) as error:
        raise EOFError from error
    return memoryview(data)
