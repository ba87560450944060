"""Reads NIfTI-1 and NIfTI-2. ITK reads only the first, and lets a stale pixdim or qform replace the sform."""

import gzip
import itertools
import math
import struct
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.limits import check_size
from nodalstaging.core.imaging.payloads import GZIP, inflated

# By the header's size: each field's offset and format. `quatern` is b, c, d and then the qform's offset.
_FIELDS = {
    348: {
        "dim": (40, "8h"), "datatype": (70, "h"), "pixdim": (76, "8f"), "vox_offset": (108, "f"), "scl": (112, "2f"),
        "units": (123, "B"), "codes": (252, "2h"), "quatern": (256, "6f"), "srow": (280, "12f"), "magic": (344, "3s"),
    },
    540: {
        "dim": (16, "8q"), "datatype": (12, "h"), "pixdim": (104, "8d"), "vox_offset": (168, "q"), "scl": (176, "2d"),
        "units": (500, "i"), "codes": (344, "2i"), "quatern": (352, "6d"), "srow": (400, "12d"), "magic": (4, "3s"),
    },
}  # fmt: skip
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
_MM_PER_UNIT = {1: 1000.0, 3: 0.001}
_FORMS_AGREE_MM = 1.0

Header = dict[str, tuple]


def read_nifti(path: Path) -> tuple[NDArray, NDArray[np.float64] | None]:
    """Read the voxels as (k, j, i, layer), and their affine to LPS mm if there is one. Damage raises EOFError."""
    header, order, header_size = _header(path)
    rank, *sizes = header["dim"]
    if not 1 <= rank <= 7 or min(sizes[:rank]) < 1 or not 0 <= header["vox_offset"][0] < 2**31:
        raise EOFError
    if rank < 3:
        raise InputError(f"{path} has {rank} dimensions. Give one three-dimensional volume.")
    if header["datatype"][0] not in _TYPES:
        raise InputError(
            f"{path} holds colours or complex numbers, so it is neither a scan nor a mask. Choose another."
        )
    dtype = np.dtype(order + _TYPES[header["datatype"][0]])
    shape = (math.prod(sizes[3:rank]), *sizes[2::-1])
    check_size(shape[1:], dtype.itemsize * shape[0], str(path))
    offset = max(header_size + 4, int(header["vox_offset"][0]))
    size = offset + math.prod(shape) * dtype.itemsize
    stored = np.fromfile(path, np.uint8).data
    data = inflated(stored, size, spare=4096) if stored[:2] == GZIP else stored
    if len(data) < size:
        raise EOFError
    voxels = np.frombuffer(data, dtype, math.prod(shape), offset).astype(dtype.newbyteorder("="), copy=False)
    slope, intercept = np.nan_to_num(header["scl"]).tolist()
    if slope and (slope, intercept) != (1, 0):
        voxels = voxels.astype(np.result_type(voxels, np.float32), copy=False)
        voxels *= slope
        voxels += intercept
    return np.moveaxis(voxels.reshape(shape), 0, -1), _affine(header, sizes[:3], path)


def _header(path: Path) -> tuple[Header, str, int]:
    with path.open("rb") as file:
        is_packed = file.read(2) == GZIP
        file.seek(0)
        try:
            start = gzip.GzipFile(fileobj=file).read(max(_FIELDS)) if is_packed else file.read(max(_FIELDS))
        except (gzip.BadGzipFile, zlib.error) as error:
            raise EOFError from error
    for order, (size, fields) in itertools.product("<>", _FIELDS.items()):
        if len(start) >= size and start[:4] == struct.pack(f"{order}i", size):
            header = {name: struct.unpack_from(order + kind, start, at) for name, (at, kind) in fields.items()}
            if header["magic"][0] in (b"n+1", b"n+2"):
                return header, order, size
    raise EOFError


def _affine(header: Header, sizes: list[int], path: Path) -> NDArray[np.float64] | None:
    has_qform, has_sform = (code > 0 for code in header["codes"])
    if not (has_qform or has_sform):
        return None
    to_lps_mm = np.array([[-1], [-1], [1]]) * _MM_PER_UNIT.get(header["units"][0] & 7, 1.0)
    sform, qform = np.reshape(header["srow"], (3, 4)) * to_lps_mm, _qform(header) * to_lps_mm
    if has_qform and has_sform and not is_sheared(sform) and not _agree(sform, qform, sizes):
        raise InputError(
            f"{path} states two places for its voxels: its qform and sform disagree, and programs differ in which "
            "they follow. Save it again from the program that shows it rightly."
        )
    return np.vstack([sform if has_sform else qform, [0, 0, 0, 1]])


def _qform(header: Header) -> NDArray[np.float64]:
    axis, offset = np.reshape(header["quatern"], (2, 3))
    squared = 1 - axis @ axis
    real = math.sqrt(squared) if squared > 1e-7 else 0.0
    cross = np.cross(np.eye(3), axis)
    rotation = np.eye(3) + 2 * (real * cross + cross @ cross) / (real**2 + axis @ axis)
    handedness, *spacing = header["pixdim"][:4]
    return np.column_stack([rotation * np.abs(spacing) * [1, 1, -1 if handedness < 0 else 1], offset])


def is_sheared(affine: NDArray[np.float64]) -> bool:
    """Say whether the axes are not at right angles, as after gantry tilt. A qform cannot hold that."""
    products = affine[:3, :3].T @ affine[:3, :3]
    lengths = np.sqrt(np.diag(products))
    return bool((np.abs(np.triu(products, 1)) > 1e-3 * np.outer(lengths, lengths)).any())


def _agree(sform: NDArray[np.float64], qform: NDArray[np.float64], sizes: list[int]) -> bool:
    corners = np.array([[*corner, 1] for corner in itertools.product(*((0, size - 1) for size in sizes))])
    return bool(np.linalg.norm(corners @ (sform - qform).T, axis=1).max() <= _FORMS_AGREE_MM)
