"""The one codec of a volume as bare bytes: its voxels and their place, and no header that could name a patient."""

import base64
import json
import math
import os
import zlib
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.imaging.volume import Volume

_MAX_BYTES = 8_000_000_000
_LONGEST_HEADER = 2**17
_SLAB_SLICES = 4
_STEP_OFFSET = 128  # with it, a small step either way has only a low byte
_BARE_DEFLATE = -15  # without zlib's checksum, since a scan's file has its own
_THREADS = min(4, os.cpu_count() or 1)


def volume_bytes(volume: Volume, compression: int = 1) -> bytes:
    """Encode a small volume, such as a mask, at this zlib level."""
    return _header(volume) + zlib.compress(_byte_planes(volume.voxels).data, compression)


def scan_bytes(scan: Volume) -> bytes:
    """Encode a scan without loss, in slabs that are compressed side by side and can be decoded alone."""
    slabs = [scan.voxels[first : first + _SLAB_SLICES] for first in range(0, len(scan.voxels), _SLAB_SLICES)]
    with ThreadPoolExecutor(_THREADS) as threads:
        encoded = list(threads.map(_slab_bytes, slabs))
    return b"".join([_header(scan, slab_slices=_SLAB_SLICES, slab_bytes=list(map(len, encoded))), *encoded])


def volume_from(stored: bytes | memoryview, slices: Collection[int] | None = None) -> Volume:
    """Decode what `volume_bytes` or `scan_bytes` gave. Raises `ValueError` if the bytes are damaged.

    Where `slices` are named, the others may be blank.
    """
    with _damage_as_value_error():
        grid, header, body = _parts(stored)
        dtype, shape = grid.voxels.dtype, grid.voxels.shape
        if "slab_bytes" in header:
            voxels = _from_slabs(body, header, dtype, range(shape[0]) if slices is None else slices)
        elif "jpeg_ls_bytes" in header:
            voxels = _from_jpeg_ls(body, header, dtype)
        else:
            voxels = _from_byte_planes(zlib.decompress(body, bufsize=grid.voxels.nbytes), dtype).reshape(shape)
        return Volume(voxels, grid.affine)


def grid_from(stored: bytes | memoryview) -> Volume:
    """Decode only a volume's shape and place. Raises `ValueError` if they are damaged."""
    with _damage_as_value_error():
        return _parts(stored)[0]


def volume_text(volume: Volume, compression: int = 1) -> str:
    """Encode a volume as text, for a record or a scene's attribute."""
    return base64.b64encode(volume_bytes(volume, compression)).decode()


def volume_from_text(text: str) -> Volume:
    """Decode what `volume_text` gave. Raises `ValueError` if it is damaged."""
    return volume_from(base64.b64decode(text))


def _header(volume: Volume, **more: object) -> bytes:
    header = {"shape": volume.voxels.shape, "dtype": volume.voxels.dtype.str, "affine": volume.affine.tolist(), **more}
    return json.dumps(header).encode() + b"\n"


def _parts(stored: bytes | memoryview) -> tuple[Volume, dict[str, Any], memoryview]:
    """A blank volume that takes no memory, the header and the body."""
    end = bytes(stored[:_LONGEST_HEADER]).index(b"\n")
    header = json.loads(bytes(stored[:end]))
    dtype, shape = np.dtype(header["dtype"]), header["shape"]
    if not 0 < math.prod(shape) * dtype.itemsize <= _MAX_BYTES:
        raise ValueError("impossible size")
    grid = Volume(np.broadcast_to(np.zeros((), dtype), shape), np.array(header["affine"], dtype=np.float64))
    return grid, header, memoryview(stored)[end + 1 :]


@contextmanager
def _damage_as_value_error() -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError, RuntimeError, SyntaxError, zlib.error) as error:
        raise ValueError("damaged volume") from error


def _byte_planes(values: NDArray) -> NDArray[np.uint8]:
    """Low bytes apart from high ones, which then deflate further and faster."""
    bits = values.view(f"<u{values.itemsize}").ravel()
    return np.stack([(bits >> 8 * byte).astype(np.uint8) for byte in range(values.itemsize)])


def _from_byte_planes(planes: bytes, dtype: np.dtype) -> NDArray:
    highest, *lower = np.frombuffer(planes, np.uint8).reshape(dtype.itemsize, -1)[::-1]
    bits = highest.astype(f"<u{dtype.itemsize}")
    for plane in lower:
        bits <<= 8
        bits |= plane
    return bits.view(dtype)


def _slab_bytes(slab: NDArray) -> bytes:
    """Each voxel's step from the one before it in its row. Unsigned steps wrap around, so nothing is lost."""
    values = slab.view(f"<u{slab.itemsize}")
    steps = values + _STEP_OFFSET
    steps[..., 1:] -= values[..., :-1]
    # Noise never repeats, so looking only for runs loses nothing and saves most of the time.
    packer = zlib.compressobj(wbits=_BARE_DEFLATE, memLevel=9, strategy=zlib.Z_RLE)
    return packer.compress(_byte_planes(steps).data) + packer.flush()


def _from_slabs(body: memoryview, header: Mapping[str, Any], dtype: np.dtype, slices: Collection[int]) -> NDArray:
    values, depth = np.zeros(header["shape"], f"<u{dtype.itemsize}"), header["slab_slices"]
    ends = [0, *accumulate(header["slab_bytes"])]

    def decode(index: int) -> None:
        slab = values[index * depth : (index + 1) * depth]
        planes = zlib.decompress(body[ends[index] : ends[index + 1]], _BARE_DEFLATE, slab.nbytes)
        steps = _from_byte_planes(planes, values.dtype).reshape(slab.shape)
        steps -= _STEP_OFFSET
        np.cumsum(steps, axis=2, dtype=values.dtype, out=slab)

    with ThreadPoolExecutor(_THREADS) as threads:
        list(threads.map(decode, sorted({k // depth for k in slices})))
    return values.view(dtype)


def _from_jpeg_ls(body: memoryview, header: Mapping[str, Any], dtype: np.dtype) -> NDArray:
    """Some stored packs of format 2 hold their scans in this way."""
    import jpeg_ls

    voxels, start = np.zeros(header["shape"], dtype), 0
    for plane, length in zip(voxels, header["jpeg_ls_bytes"], strict=True):
        decoded = np.frombuffer(jpeg_ls.decode_buffer(bytes(body[start : start + length]))[0], "<u2")
        np.add(decoded.reshape(plane.shape), np.int64(header["lowest"]), plane, casting="unsafe")
        start += length
    return voxels
