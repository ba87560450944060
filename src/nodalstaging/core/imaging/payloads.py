"""The headers of NRRD and MetaImage files, and compressed voxels inflated by libdeflate straight into their array.

ITK's own inflation is slower, and gives wrong voxels and no error for a damaged NIfTI or MetaImage file. Each function
raises EOFError for a damaged file, and returns None for a layout that it leaves to ITK.
"""

import glob
import math
import os
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.imaging.limits import MAX_SIDE_VOXELS

try:
    import deflate
except ImportError:  # Slicer does not bundle it
    deflate = None  # type: ignore[assignment]

GZIP = b"\x1f\x8b"
_LONGEST_HEADER = 2**20
_BEST_DEFLATE_RATIO = 1032


def nrrd_header(path: Path) -> tuple[dict[str, str], int]:
    """Read a NRRD header's own fields, in lower case and with no space in a key, and its length in bytes."""
    header = _header(path, rb"\r?\n\r?\n|\Z")
    return _fields(header, r"([a-z ]+): (.*)"), len(header)


def meta_header(path: Path) -> tuple[dict[str, str], int]:
    """Read a MetaImage header as `nrrd_header` does, and check the counts by which ITK would allocate blindly."""
    header = _header(path, rb"ElementDataFile\s*[=:][^\n]*\n?")
    fields = _fields(header, r"\s*(\w+)\s*[=:](.*)")
    counts = f"{fields.get('dimsize', '')} {fields.get('elementnumberofchannels', '1')}".split()
    if fields.get("ndims") != str(len(counts) - 1) or not 2 <= len(counts) <= 6:
        raise EOFError
    if not all(count.isdecimal() and 0 < int(count) < 2**31 for count in counts):
        raise EOFError
    return fields, len(header)


def nrrd_voxels(path: Path, shape: tuple[int, ...], dtype: np.dtype) -> NDArray | None:
    """Check a gzip stream, attached or not, and give its voxels unless a voxel's values lie apart."""
    fields, length = nrrd_header(path)
    if fields.get("encoding") not in ("gzip", "gz") or {fields.get(f"{n}skip", "0") for n in ("byte", "line")} != {"0"}:
        return None
    voxels = _unpacked(path, length, shape, dtype, fields.get("endian") == "big")
    return voxels if shape[-1] == 1 or fields.get("spacedirections", "").startswith("none") else None


def meta_voxels(path: Path, shape: tuple[int, ...], dtype: np.dtype) -> NDArray | None:
    """Give the voxels of a compressed stream, attached or not, or of one whose byte order ITK could miss."""
    fields, length = meta_header(path)
    is_big = _is_true(fields.get("binarydatabyteordermsb", fields.get("elementbyteordermsb", "")))
    skipped = fields.get("headersize", "0")
    if _is_true(fields.get("compresseddata", "")):
        return _unpacked(path, length, shape, dtype, is_big, int(skipped) if skipped.isdecimal() else 0)
    if is_big and skipped.isdecimal() and _is_true(fields.get("binarydata", "true")):
        return _unpacked(path, length, shape, dtype, is_big, int(skipped), unpack=_first_bytes)
    return None


def detached_data_files(path: Path) -> list[Path]:
    """Find the files of voxels that a NRRD or MetaImage header names: singly, in a list or by a numbered pattern."""
    header = _header(path, rb"LOCAL\r?\n|\r?\n\r?\n|\Z" if path.suffix.lower() != ".mhd" else rb"LOCAL\r?\n|\Z")
    match = re.search(rb"(?ims)^(?:ElementDataFile\s*[=:]|data ?file:)(.*)", header)
    names = [os.fsdecode(line).strip() for line in match[1].splitlines()] if match else []
    found = [path.parent / name for name in names if name and os.path.isfile(path.parent / name)]  # noqa: PTH113
    if names and not found and "%" in names[0]:
        pattern, *numbers = names[0].split()
        with suppress(TypeError, ValueError):
            first, last, step = map(int, numbers[:3])
            return [path.parent / (pattern % n) for n in range(first, last + np.sign(step), step)[:MAX_SIDE_VOXELS]]
        return sorted(path.parent.glob(re.sub(r"%\d*d", "*", glob.escape(pattern))), key=lambda f: (len(f.name), f))
    return found


def _unpacked(
    path: Path,
    header_length: int,
    shape: tuple[int, ...],
    dtype: np.dtype,
    is_big_endian: bool,
    skipped: int = 0,
    unpack: Callable[[memoryview, int], memoryview] | None = None,
) -> NDArray:
    detached = detached_data_files(path)
    streams = [(file, skipped) for file in detached] or [(path, skipped or header_length)]
    size = math.prod(shape) * dtype.itemsize // len(streams)
    parts = [(unpack or inflated)(np.fromfile(file, np.uint8, offset=start).data, size) for file, start in streams]
    voxels = np.frombuffer(parts[0] if len(parts) == 1 else bytearray().join(parts), dtype).reshape(shape)
    return voxels.byteswap(inplace=True) if is_big_endian else voxels


def _first_bytes(stored: memoryview, size: int) -> memoryview:
    if len(stored) < size:
        raise EOFError
    return stored[:size]


def _fields(header: bytes, line_pattern: str) -> dict[str, str]:
    lines = (re.fullmatch(line_pattern, line) for line in header.decode("latin-1").lower().splitlines())
    return {line[1].replace(" ", ""): line[2].strip() for line in lines if line}


def _is_true(flag: str) -> bool:
    return flag.startswith(("t", "1"))  # as MetaIO reads one


def _header(path: Path, end: bytes) -> bytes:
    with path.open("rb") as file:
        start = file.read(_LONGEST_HEADER)
    found = re.search(end, start)
    return start[: found.end()] if found else b""


def inflated(packed: memoryview, size: int, spare: int = 0) -> memoryview:
    """Give the `size` bytes of a gzip or zlib stream whose checksum holds. It may hold up to `spare` more."""
    if size > _BEST_DEFLATE_RATIO * len(packed):
        raise EOFError
    if deflate is not None:
        with suppress(deflate.DeflateError):  # it reads only one gzip member; the standard library judges the rest
            inflate = deflate.gzip_decompress if packed[:2] == GZIP else deflate.zlib_decompress
            if len(data := inflate(packed, size)) == size:
                return memoryview(data)
    whole, rest = bytearray(), bytes(packed)
    while len(whole) < size:
        member = zlib.decompressobj(zlib.MAX_WBITS | 32)  # either kind, by its first bytes
        try:
            whole += member.decompress(rest, size + spare + 1 - len(whole))
        except zlib.error as error:
            raise EOFError from error
        if not member.eof or len(whole) > size + spare:
            raise EOFError
        rest = member.unused_data
    return memoryview(whole)
