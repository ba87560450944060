"""Whether a scan is one that was seen before, and whether its files have changed since."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from nodalstaging.core.imaging.image_files import image_suffix, is_image_file
from nodalstaging.core.imaging.payloads import detached_data_files
from nodalstaging.core.imaging.volume import Volume

_FINGERPRINT_HU = (-175, 275)  # stored fingerprints depend on this range


def scan_fingerprint(ct: Volume) -> str:
    """Hash the scan's soft-tissue histogram, which is the same in any file format or voxel order."""
    low, high = _FINGERPRINT_HU
    counts = np.zeros(high - low + 1, np.int64)
    for plane in ct.voxels:
        tissue = plane[(plane > low - 0.5) & (plane < high + 0.5)]
        counts += np.bincount(np.rint(tissue).astype(np.intp) - low, minlength=counts.size)
    return hashlib.sha256(counts.astype("<i8").tobytes()).hexdigest()[:32]


def file_stamps(path: Path) -> list[tuple[str, int, int, int]]:
    """List every file that reading the scan or mask depends on, with what changes when the file does."""
    files = (file for file in sorted(_files_read(path.resolve())) if file.is_file())
    return [(str(file), (status := file.stat()).st_size, status.st_mtime_ns, status.st_ctime_ns) for file in files]


def _files_read(path: Path) -> Iterable[Path]:
    if not path.exists():
        return []
    if is_image_file(path):
        return [path, *detached_data_files(path)]
    from nodalstaging.core.imaging.dicom.headers import is_dicom, is_folder

    # One slice stands for its series. Other files beside the slices, such as our own output, do not count.
    folder = path if path.is_dir() else path.parent
    files = [file for file in (folder.rglob("*") if is_folder(path) else folder.iterdir()) if file.is_file()]
    images = [file for file in files if image_suffix(file)]
    return {*images, *(data for image in images for data in detached_data_files(image)), *filter(is_dicom, files)}
