"""A study's scans and contours, stored as bare voxels.

Slicer's Add Data has no reader for them, so a pack's scan cannot be loaded and screened outside the reading.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.writing import whole_file
from nodalstaging.core.imaging.codec import grid_from, scan_bytes, volume_from, volume_text
from nodalstaging.core.imaging.grids import shares_lattice, voxel_centres_lps
from nodalstaging.core.imaging.seen_slices import slices_near
from nodalstaging.core.imaging.volume import ScanFacts, Volume


def mask_text(mask: Volume) -> str:
    """A contour as text, so that it is saved in the same transaction as the record of who drew it."""
    return volume_text(Volume(mask.voxels.astype(bool), mask.affine), compression=6)


def same_mask(one: Volume, other: Volume) -> bool:
    """Whether two masks hold the same voxels of the patient, however each is cropped or ordered."""
    if np.count_nonzero(one.voxels) != np.count_nonzero(other.voxels) or not shares_lattice(other, one):
        return False
    places = np.rint(one.to_ijk(voxel_centres_lps(other))).astype(int)[:, ::-1]
    return bool(((places >= 0) & (places < one.voxels.shape)).all() and one.voxels[tuple(places.T)].all())


def scan_path(folder: Path, code: str) -> Path:
    """Name a scan's file in a study or a pack."""
    return folder / "scans" / f"{code}.scan"


def save_scan(folder: Path, code: str, ct: Volume) -> None:
    """Store a scan's voxels as they are, for the coordinator and the model."""
    _write(scan_path(folder, code), scan_bytes(ct))


def reader_scan_path(folder: Path, code: str, masks: Sequence[Volume]) -> Path:
    """Name the study's copy of a scan as readers see it. What is removed depends on the contours."""
    contours = hashlib.sha256("/".join(sorted(map(mask_text, masks))).encode()).hexdigest()[:12]
    return folder / "reader-scans" / f"{code}-{contours}.scan"


def save_reader_scan(folder: Path, code: str, masks: Sequence[Volume], ct: Volume | None = None) -> Path:
    """Store the scan without its face, air and couch, unless an intact copy is there already. Return its path.

    `ct` spares reading the stored scan, and is used up.
    """
    from nodalstaging.study.defacing import defaced

    path = reader_scan_path(folder, code, masks)
    if not is_intact(path):
        _write(path, scan_bytes(defaced(ct or load_scan(folder, code), masks, copy=False)))
        for outdated in set(path.parent.glob(f"{code}-*.scan")) - {path}:
            outdated.unlink()
    return path


def is_intact(path: Path) -> bool:
    """Say whether a scan's file is there and passes its checksum. A file of format 1 has none, and does not."""
    try:
        _checked(path.read_bytes())
    except (OSError, ValueError):
        return False
    return True


def read_scan_file(path: Path, near: Sequence[Volume] | None = None) -> Volume:
    """Read a scan's file of either format. Raises `OSError`, or `ValueError` if it is damaged.

    Where masks are given as `near`, the slices that screening them does not need may be blank.
    """
    stored = path.read_bytes()
    encoded = stored if stored.startswith(b'{"shape"') else _checked(stored)  # format 1 has no checksum
    slices = None if near is None else slices_near(grid_from(encoded), near)
    return replace(volume_from(encoded, slices), facts=ScanFacts("CT", "HU"))


def load_scan(folder: Path, code: str, near: Sequence[Volume] | None = None) -> Volume:
    """Read a scan from a study or a pack, as `read_scan_file` does."""
    try:
        return read_scan_file(scan_path(folder, code), near)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The scan scans/{code}.scan is {'missing' if isinstance(error, OSError) else 'damaged'}. "
            "Reconnect the drive, or copy the folder 'scans' again, and retry."
        ) from error


def _write(path: Path, encoded: bytes) -> None:
    with whole_file(path) as draft, draft.open("wb") as file:
        file.writelines([hashlib.sha256(encoded).digest(), encoded])


def _checked(stored: bytes) -> memoryview:
    checksum, encoded = stored[:32], memoryview(stored)[32:]
    if hashlib.sha256(encoded).digest() != checksum:
        raise ValueError("damaged scan")
    return encoded
