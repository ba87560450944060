"""The worker's jobs for opening a patient in the Screen tab. They need no add-on package."""

import importlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.cases.node_choice import UndecidedNodesError, choose_nodes, default_nodes
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.names import readable
from nodalstaging.core.imaging.nodes import list_contours
from nodalstaging.core.imaging.scan_part import ScanPart
from nodalstaging.core.imaging.scans import OpenCt, find_contour_files, open_series
from nodalstaging.core.imaging.seen_slices import slices_near
from nodalstaging.core.imaging.series_choice import SeriesChoice, SeveralSeriesError
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.ene.scan_caption import ScanCaption

if TYPE_CHECKING:
    from nodalstaging.core.imaging.dicom.series import Series

SeriesCaptions = dict[str, ScanCaption]  # by each series' key

_SLAB_SLICES = 8
# What discs and exports call a folder inside a patient's: DICOM, CT, SE000002, "Series 3", a series number or a UID.
_SAME_FOR_EVERY_PATIENT = re.compile(
    r"(dicom|dcm|ct|images?|scans?|data|export|study|series|st|se)[\W_]*\d*|\d{1,3}|0+\d?|(\d+\.){4}[\d.]+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class FileNodes:
    nodes: list[Node]  # none, if no name says which contours are nodes
    others: list[str]


@dataclass(frozen=True)
class FolderContents:
    grid: ScanPart  # the scan's place and facts, with none of its voxels
    caption: ScanCaption
    contour_files: list[Path]


@dataclass(frozen=True)
class ScanSlab:
    box: slice
    voxels: NDArray


@dataclass(frozen=True)
class FirstLook:
    """The nodes of the folder's one set of contours, and the slices that their results need."""

    nodes: FileNodes
    slices: list[int]
    voxels: NDArray  # of those slices


def scan_name(folder: PurePath, series: str | None = None) -> str:
    """Name a scan by its folder, and by those above it up to the first whose name could tell patients apart."""
    names = []
    for each in (folder, *folder.parents)[:-1]:
        names.append(readable(each.name))
        if not _SAME_FOR_EVERY_PATIENT.fullmatch(each.name):
            break
    name = " - ".join(reversed(names)) or "CT"
    return f"{name}, series {series}" if series else name


def series_labels(choices: Sequence[SeriesChoice], captions: SeriesCaptions) -> list[str]:
    """Label each series, with its patient and its date where these differ among them."""
    own = [captions.get(choice.key, ScanCaption()) for choice in choices]
    facts = [each.patient for each in own], [each.date for each in own]
    telling = [fact for fact in facts if len(set(fact)) > 1]
    return [" - ".join(filter(None, parts)) for parts in zip(*telling, (each.label for each in choices), strict=True)]


def grid_only(scan: Volume) -> ScanPart:
    """Keep a scan's place and facts, and none of its voxels."""
    nowhere = np.s_[:0, :0, :0]
    return ScanPart(scan.crop(nowhere), nowhere, scan.voxels.shape, scan.affine)


def warm_up() -> None:
    """Do the imports while the user is still choosing a folder."""
    for module in ("contours", "stacking"):
        importlib.import_module(f"nodalstaging.core.imaging.dicom.{module}")
    importlib.import_module("scipy.ndimage")


def read_folder(folder: Path, series: str | None) -> Iterator[SeriesCaptions | FolderContents | FirstLook | ScanSlab]:
    """Yield what a DICOM folder holds, a first look if it has nodes, and then the whole CT in slabs.

    The window can take a slab without a pause. Where the user must choose a series, the captions come before the
    refusal, which may be logged and so names no patient.
    """
    from nodalstaging.core.imaging.dicom.series import choose_series, find_series

    try:
        chosen = choose_series(folder, series, "CT")
    except SeveralSeriesError:
        yield {each.choice.key: _caption(each) for each in find_series(folder)}
        raise
    ct = open_series(chosen)
    grid, files = grid_only(ct.grid), _contour_files(folder, chosen, ct.grid)
    yield FolderContents(grid, _caption(chosen), files)
    if len(files) == 1 and (look := _first_look(ct, files[0], grid)):
        yield look
    voxels = ct.whole().voxels
    for first in range(0, len(voxels), _SLAB_SLICES):
        box = slice(first, first + _SLAB_SLICES)
        yield ScanSlab(box, voxels[box])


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


def _caption(series: "Series") -> ScanCaption:
    from nodalstaging.core.imaging.dicom.headers import reading

    keywords = "PatientName", "PatientID", "StudyDate", "SeriesNumber", "SeriesDescription"
    with reading(series.header.filename):
        return ScanCaption(*(str(series.header.get(keyword) or "") for keyword in keywords))


def _contour_files(folder: Path, series: "Series", grid: Volume) -> list[Path]:
    """The series' own files are not read a second time."""
    from nodalstaging.core.imaging.dicom.headers import files_under, is_folder

    slices, found = {frame.header.filename for frame in series.frames}, []
    for file in files_under(folder):
        if str(file) not in slices and not is_folder(file):
            with suppress(InputError):  # a damaged file, of which the scan's warnings tell
                found += find_contour_files(file, grid)
    return found


def _first_look(ct: OpenCt, contour_file: Path, grid: ScanPart) -> FirstLook | None:
    try:
        read = read_file_nodes(contour_file, grid)
        slices = sorted(slices_near(ct.grid, (node.mask for node in read.nodes)))
        if not 0 < len(slices) < len(ct.grid.voxels):
            return None
        return FirstLook(read, slices, ct.read_slices(slices).voxels[slices])
    except InputError:  # the scan may still open, and reading it or the contours again gives the reason
        return None
