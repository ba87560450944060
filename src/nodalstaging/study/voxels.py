"""Scans, contours and heat maps as bare bytes: voxels and their place, and no header that could name a patient.

Slicer's Add Data has no reader for them, so a pack's scan cannot be loaded and screened outside the reading.
"""

import base64
import json
import math
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from nodalstaging.errors import InputError
from nodalstaging.files.writing import whole_file
from nodalstaging.imaging.grids import shares_lattice, voxel_centres_lps
from nodalstaging.imaging.volume import ScanFacts, Volume

_MAX_BYTES = 8_000_000_000


def volume_bytes(volume: Volume, compression: int = 1) -> bytes:
    voxels = np.ascontiguousarray(volume.voxels)
    header = {"shape": voxels.shape, "dtype": voxels.dtype.str, "affine": volume.affine.tolist()}
    # High bytes apart from low ones: a CT then deflates further, and faster.
    planes = np.ascontiguousarray(voxels.view(np.uint8).reshape(-1, voxels.itemsize).T)
    return json.dumps(header).encode() + b"\n" + zlib.compress(planes.data, compression)


def volume_from(stored: bytes) -> Volume:
    """Raises `ValueError` if the bytes are damaged."""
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


def mask_text(mask: Volume) -> str:
    """A contour as text, so that it is saved in the same transaction as the record of who drew it."""
    return base64.b64encode(volume_bytes(Volume(mask.voxels.astype(bool), mask.affine), compression=6)).decode()


def mask_from(text: str) -> Volume:
    return volume_from(base64.b64decode(text))


def same_mask(one: Volume, other: Volume) -> bool:
    """Whether two masks hold the same voxels of the patient, however each is cropped or ordered."""
    if np.count_nonzero(one.voxels) != np.count_nonzero(other.voxels) or not shares_lattice(other, one):
        return False
    places = np.rint(one.to_ijk(voxel_centres_lps(other))).astype(int)[:, ::-1]
    return bool(((places >= 0) & (places < one.voxels.shape)).all() and one.voxels[tuple(places.T)].all())


def scan_path(folder: Path, code: str) -> Path:
    return folder / "scans" / f"{code}.scan"


def save_scan(folder: Path, code: str, ct: Volume) -> None:
    with whole_file(scan_path(folder, code)) as draft:
        draft.write_bytes(volume_bytes(ct))


def load_scan(folder: Path, code: str) -> Volume:
    """From a study or a pack."""
    try:
        return replace(volume_from(scan_path(folder, code).read_bytes()), facts=ScanFacts("CT", "HU"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"The scan scans/{code}.scan is {'missing' if isinstance(error, OSError) else 'damaged'}. "
            "Reconnect the drive, or copy the folder 'scans' again, and retry."
        ) from error
