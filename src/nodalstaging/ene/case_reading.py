"""The worker's jobs for opening a patient in the Screen tab. They need no add-on package."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.cases.node_choice import UndecidedNodesError, choose_nodes, default_nodes
from nodalstaging.core.files.names import readable
from nodalstaging.core.imaging.nodes import list_contours
from nodalstaging.core.imaging.scan_part import ScanPart
from nodalstaging.core.imaging.scans import find_contour_files, read_ct
from nodalstaging.core.imaging.volume import Node

_SLAB_SLICES = 8
# What discs and exports call a folder inside a patient's: DICOM, CT, SE000002, "Series 3", a series number or a UID.
_SAME_FOR_EVERY_PATIENT = re.compile(
    r"(dicom|dcm|ct|images?|scans?|data|export|study|series|st|se)[\W_]*\d*|\d{1,3}|0+\d?|(\d+\.){4}[\d.]+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class FolderContents:
    grid: ScanPart  # the scan's place and facts, with none of its voxels
    contour_files: list[Path]


@dataclass(frozen=True)
class ScanSlab:
    box: slice
    voxels: NDArray


@dataclass(frozen=True)
class FileNodes:
    nodes: list[Node]  # none, if no name says which contours are nodes
    others: list[str]


def scan_name(folder: PurePath, series: str | None = None) -> str:
    """Name a scan by its folder, and by those above it up to the first whose name could tell patients apart."""
    names = []
    for each in (folder, *folder.parents)[:-1]:
        names.append(readable(each.name))
        if not _SAME_FOR_EVERY_PATIENT.fullmatch(each.name):
            break
    name = " - ".join(reversed(names)) or "CT"
    return f"{name}, series {series}" if series else name


def read_folder(folder: Path, series: str | None) -> Iterator[FolderContents | ScanSlab]:
    """Yield what a DICOM folder holds, and then its CT in slabs, which the window can take without a pause."""
    ct, nowhere = read_ct(folder, series), np.s_[:0, :0, :0]
    grid = ScanPart(ct.crop(nowhere), nowhere, ct.voxels.shape, ct.affine)
    yield FolderContents(grid, find_contour_files(folder, ct))
    for first in range(0, len(ct.voxels), _SLAB_SLICES):
        box = slice(first, first + _SLAB_SLICES)
        yield ScanSlab(box, ct.voxels[box])


def read_file_nodes(path: Path, grid: ScanPart, wanted: Sequence[str] = ()) -> FileNodes:
    """Read the wanted contours of a file, or else those that are nodes, and name the rest."""
    contours = list_contours(path, grid.in_place())
    entries = [contour.entry for contour in contours]
    try:
        taken = set(wanted) or {entry.name for entry in default_nodes(entries)}
    except UndecidedNodesError:
        return FileNodes([], [entry.name for entry in entries])
    nodes = choose_nodes([contour for contour in contours if contour.entry.name in taken], wanted)
    return FileNodes(nodes, [entry.name for entry in entries if entry.name not in taken])
