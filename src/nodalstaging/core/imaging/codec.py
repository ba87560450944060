"""The one codec of a volume as bare bytes: its voxels and their place, and no header that could name a patient."""

import base64
import json
import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.imaging.volume import Volume

_MAX_BYTES = 8_000_000_000
_FEWEST_JPEG_LS_PIXELS = 1024  # the encoder's buffer has no room for the markers of a smaller slice
_LONGEST_HEADER = 2**17


def volume_bytes(volume: Volume, compression: int = 1) -> bytes:
    """Encode a volume, at this zlib level."""
    voxels = np.ascontiguousarray(volume.voxels)
    # High bytes apart from low ones: a CT then deflates further, and faster.
    planes = np.ascontiguousarray(voxels.view(np.uint8).reshape(-1, voxels.itemsize).T)
    return _header(volume) + zlib.compress(planes.data, compression)


def scan_bytes(scan: Volume) -> bytes:
    """Encode a scan without loss: as JPEG-LS slices where its values are whole numbers that span at most 16 bits."""
    import jpeg_ls

    voxels = scan.voxels
    if voxels.dtype.kind not in "iu" or voxels[0].size < _FEWEST_JPEG_LS_PIXELS:
        return volume_bytes(scan)
    if (span := int(voxels.max()) - (lowest := int(voxels.min()))) >= 2**16:
        return volume_bytes(scan)
    bits = max(span.bit_length(), 9)  # with fewer, the codec would expect single bytes
    planes = [
        jpeg_ls.encode_buffer((plane.astype(np.int64) - lowest).astype("<u2").tobytes(), *plane.shape, 1, bits)
        for plane in voxels
    ]
    return b"".join([_header(scan, jpeg_ls_bytes=[len(plane) for plane in planes], lowest=lowest), *planes])


def volume_from(stored: bytes | memoryview) -> Volume:
    """Decode what `volume_bytes` or `scan_bytes` gave. Raises `ValueError` if the bytes are damaged."""
    try:
        end = bytes(stored[:_LONGEST_HEADER]).index(b"\n")
        header, body = json.loads(bytes(stored[:end])), memoryview(stored)[end + 1 :]
        dtype, shape = np.dtype(header["dtype"]), header["shape"]
        size = math.prod(shape) * dtype.itemsize
        if not 0 < size <= _MAX_BYTES:
            raise ValueError("impossible size")
        if "jpeg_ls_bytes" in header:
            voxels = _from_jpeg_ls(body, header, dtype)
        else:
            planes = np.frombuffer(zlib.decompress(body, bufsize=size), np.uint8)
            voxels = np.stack(list(planes.reshape(dtype.itemsize, -1)), axis=1).view(dtype).reshape(shape)
        return Volume(voxels, np.array(header["affine"], dtype=np.float64))
    except (KeyError, TypeError, RuntimeError, SyntaxError, zlib.error) as error:
        raise ValueError("damaged volume") from error


def volume_text(volume: Volume, compression: int = 1) -> str:
    """Encode a volume as text, for a record or a scene's attribute."""
    return base64.b64encode(volume_bytes(volume, compression)).decode()


def volume_from_text(text: str) -> Volume:
    """Decode what `volume_text` gave. Raises `ValueError` if it is damaged."""
    return volume_from(base64.b64decode(text))


def _header(volume: Volume, **more: object) -> bytes:
    header = {"shape": volume.voxels.shape, "dtype": volume.voxels.dtype.str, "affine": volume.affine.tolist(), **more}
    return json.dumps(header).encode() + b"\n"


def _from_jpeg_ls(body: memoryview, header: Mapping[str, Any], dtype: np.dtype) -> NDArray:
    import jpeg_ls

    voxels, start = np.zeros(header["shape"], dtype), 0
    for plane, length in zip(voxels, header["jpeg_ls_bytes"], strict=True):
        decoded = np.frombuffer(jpeg_ls.decode_buffer(bytes(body[start : start + length]))[0], "<u2")
        np.add(decoded.reshape(plane.shape), np.int64(header["lowest"]), plane, casting="unsafe")
        start += length
    return voxels
