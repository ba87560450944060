"""The one codec of a volume as bare bytes: its voxels and their place, and no header that could name a patient."""

import base64
import json
import math
import zlib

import numpy as np

from nodalstaging.core.imaging.volume import Volume

_MAX_BYTES = 8_000_000_000


def volume_bytes(volume: Volume, compression: int = 1) -> bytes:
    """Encode a volume, at this zlib level."""
    voxels = np.ascontiguousarray(volume.voxels)
    header = {"shape": voxels.shape, "dtype": voxels.dtype.str, "affine": volume.affine.tolist()}
    # High bytes apart from low ones: a CT then deflates further, and faster.
    planes = np.ascontiguousarray(voxels.view(np.uint8).reshape(-1, voxels.itemsize).T)
    return json.dumps(header).encode() + b"\n" + zlib.compress(planes.data, compression)


def volume_from(stored: bytes) -> Volume:
    """Decode what `volume_bytes` gave. Raises `ValueError` if the bytes are damaged."""
    try:
        end = stored.index(b"\n")
        header = json.loads(stored[:end])
        dtype = np.dtype(header["dtype"])
        size = math.prod(header["shape"]) * dtype.itemsize
        if not 0 < size <= _MAX_BYTES:
            raise ValueError("impossible size")
        planes = np.frombuffer(zlib.decompress(memoryview(stored)[end + 1 :], bufsize=size), np.uint8)
        voxels = np.stack(list(planes.reshape(dtype.itemsize, -1)), axis=1).view(dtype).reshape(header["shape"])
        return Volume(voxels, np.array(header["affine"], dtype=np.float64))
    except (KeyError, TypeError, zlib.error) as error:
        raise ValueError("damaged volume") from error


def volume_text(volume: Volume, compression: int = 1) -> str:
    """Encode a volume as text, for a record or a scene's attribute."""
    return base64.b64encode(volume_bytes(volume, compression)).decode()


def volume_from_text(text: str) -> Volume:
    """Decode what `volume_text` gave. Raises `ValueError` if it is damaged."""
    return volume_from(base64.b64decode(text))
