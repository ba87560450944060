"""The voxels of the usual image files, inflated by libdeflate straight into their array.

ITK's own inflation is slower, and gives wrong voxels and no error for a damaged NIfTI or MetaImage file. Each function
raises EOFError for a damaged file, and returns None for a layout that it leaves to ITK.
"""

import glob
import gzip
import io
import math
import os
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
    """Inflate an attached gzip stream whose header is spelled as ITK itself writes it."""
    header = _header(path, rb"\r?\n\r?\n")
    layout = set(re.findall(rb"(?im)^(?:encoding|endian|data ?file|(?:byte|line) ?skip):[^\r\n]*", header))
    layers_come_first = shape[3] == 1 or b"\nspace directions: none" in header
    if layout | {b"endian: little"} != {b"encoding: gzip", b"endian: little"} or not layers_come_first:
        return None
    packed = np.fromfile(path, np.uint8, offset=len(header)).data
    return np.frombuffer(_inflated(packed, math.prod(shape) * dtype.itemsize), dtype).reshape(shape)


def meta_voxels(path: Path, shape: tuple[int, ...], dtype: np.dtype, fields: Mapping[str, str]) -> NDArray | None:
    """Check a compressed stream, attached or not, and give its voxels unless their byte order is in question."""
    header = _header(path, rb"ElementDataFile\s*[=:][^\n]*\n?")
    detached = detached_data_files(path)
    # MetaIO reads a flag by its first letter.
    if not re.search(rb"(?m)^\s*CompressedData\s*[=:]\s*[Tt1]", header) or b"HeaderSize" in header or len(detached) > 1:
        return None
    packed = np.fromfile(detached[0], np.uint8) if detached else np.fromfile(path, np.uint8, offset=len(header))
    data = _inflated(packed.data, math.prod(shape) * dtype.itemsize)
    if re.search(rb"ByteOrderMSB(?! = False\r?\n)", header):
        return None
    return np.frombuffer(data, dtype).reshape(shape)


def detached_data_files(path: Path) -> list[Path]:
    """Find the files of voxels that a NRRD or MetaImage header names: singly, in a list or by a numbered pattern."""
    header = _header(path, rb"LOCAL\r?\n|\r?\n\r?\n|\Z" if path.suffix.lower() != ".mhd" else rb"LOCAL\r?\n|\Z")
    match = re.search(rb"(?ims)^(?:ElementDataFile\s*[=:]|data ?file:)(.*)", header)
    names = [os.fsdecode(line).strip() for line in match[1].splitlines()] if match else []
    found = [path.parent / name for name in names if name and os.path.isfile(path.parent / name)]  # noqa: PTH113
    if names and not found and "%" in names[0]:
        return sorted(path.parent.glob(re.sub(r"%\d*d", "*", glob.escape(names[0].split()[0]))))
    return found


def nifti_voxels(path: Path, shape: tuple[int, ...], dtype: np.dtype, fields: Mapping[str, str]) -> NDArray | None:
    """Check the stream and its length, and give the voxels unless they are scaled or big-endian."""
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
