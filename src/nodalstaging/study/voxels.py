"""A study's scans and contours, stored as bare voxels.

Slicer's Add Data has no reader for them, so a pack's scan cannot be loaded and screened outside the reading.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.writing import whole_file
from nodalstaging.core.imaging.codec import volume_bytes, volume_from, volume_text
from nodalstaging.core.imaging.grids import shares_lattice, voxel_centres_lps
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
    """Store a scan's voxels."""
    with whole_file(scan_path(folder, code)) as draft:
        draft.write_bytes(volume_bytes(ct))


def load_scan(folder: Path, code: str) -> Volume:
    """Read a scan from a study or a pack."""
    try:
        return replace(volume_from(scan_path(folder, code).read_bytes()), facts=ScanFacts("CT", "HU"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"The scan scans/{code}.scan is {'missing' if isinstance(error, OSError) else 'damaged'}. "
            "Reconnect the drive, or copy the folder 'scans' again, and retry."
        ) from error
