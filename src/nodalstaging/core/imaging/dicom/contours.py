"""The contours of a DICOM structure set, and the way to those of a SEG."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydicom.dataset import Dataset

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.dicom.headers import (
    code_words,
    decimals,
    dicom_headers,
    reading,
    whole_dataset,
)
from nodalstaging.core.imaging.dicom.segments import list_segments
from nodalstaging.core.imaging.limits import check_node_count
from nodalstaging.core.imaging.listed_contour import ListedContour
from nodalstaging.core.imaging.outlines import filled_structure
from nodalstaging.core.imaging.volume import Node, Volume, identity_digest

_EXCLUSIVE = "CLOSEDPLANAR_XOR"
_CLOSED = ("CLOSED_PLANAR", "INTERPOLATED_PLANAR", _EXCLUSIVE)
_MARKERS = ("POINT", "OPEN_PLANAR", "OPEN_NONPLANAR")


def list_dicom_contours(path: Path, scan: Volume) -> list[ListedContour]:
    """List the contours of a SEG or RTSTRUCT file, or of a folder that holds just one for this scan."""
    with reading(path):
        found = _contour_headers(path)
        found = [header for header in found if _belongs(header, scan)] or found
        if not found:
            raise InputError(
                f"{path} holds no contours. Give a NRRD, NIfTI or MHA mask, or a DICOM SEG or RTSTRUCT, after the scan."
            )
        if len(found) > 1:
            names = ", ".join(Path(header.filename).name for header in found)
            raise InputError(f"{path} holds {len(found)} sets of contours: {names}. Choose one of these files.")
        header = found[0]
        if not _belongs(header, scan):
            raise InputError(
                f"The contours in {header.filename} were drawn on another scan: their frame of reference differs. "
                "Choose the scan that they were drawn on."
            )
        return list_segments(header, scan) if header.Modality == "SEG" else _structures(header.filename, scan)


def contour_files(folder: Path, scan: Volume) -> list[Path]:
    """Find the folder's structure sets and SEGs that belong to the scan."""
    with reading(folder):
        return [Path(header.filename) for header in _contour_headers(folder) if _belongs(header, scan)]


def _contour_headers(path: Path) -> list[Dataset]:
    return [header for header in dicom_headers(path, brief=True) if header.get("Modality") in ("SEG", "RTSTRUCT")]


def _belongs(header: Dataset, scan: Volume) -> bool:
    uids = [item.get("ReferencedFrameOfReferenceUID") for item in header.get("StructureSetROISequence") or ()]
    return any(_is_frame_of(uid, scan) for uid in uids or [header.get("FrameOfReferenceUID")])


def _is_frame_of(uid: str | None, scan: Volume) -> bool:
    return not uid or scan.facts.frame_digest in (None, identity_digest(uid))


def _structures(file: str, scan: Volume) -> list[ListedContour]:
    header = whole_dataset(file)
    check_node_count(len(header.StructureSetROISequence), header.filename)
    drawn = _by_structure(header.ROIContourSequence)
    observed = _by_structure(header.get("RTROIObservationsSequence") or [])
    listed = []
    for item in header.StructureSetROISequence:
        number = item.get("ROINumber")
        name = str(item.get("ROIName") or f"Structure {number}")
        codes = tuple(word for observation in observed.get(number, ()) for word in _codes(observation))
        fill = partial(_filled, name, item, drawn.get(number, []), scan)
        listed.append(ListedContour.in_a_set(name, fill, scan, codes=codes))
    return listed


def _codes(observation: Dataset) -> list[str]:
    kind = str(observation.get("RTROIInterpretedType") or "")
    return [kind, *code_words(observation, "RTROIIdentificationCodeSequence")]


def _by_structure(items: list[Dataset]) -> dict[int, list[Dataset]]:
    found: dict[int, list[Dataset]] = {}
    for item in items:
        found.setdefault(item.get("ReferencedROINumber"), []).append(item)
    return found


def _filled(name: str, structure: Dataset, drawn: list[Dataset], scan: Volume) -> Node:
    with reading(f'the contour "{name}"'):
        if not _is_frame_of(structure.get("ReferencedFrameOfReferenceUID"), scan):
            raise InputError(f'The contour "{name}" was drawn on another scan: its frame of reference differs.')
        outlines = [outline for item in drawn for outline in item.get("ContourSequence") or ()]
        kinds = [str(outline.ContourGeometricType).upper() for outline in outlines]
        if unknown := sorted(set(kinds) - {*_CLOSED, *_MARKERS}):
            raise InputError(
                f'The contour "{name}" has outlines of the type {unknown[0]}, which is not known. '
                "Export it again as closed planar contours."
            )
        polygons = [_points(outline) for outline, kind in zip(outlines, kinds, strict=True) if kind in _CLOSED]
        if outlines and not polygons:
            raise InputError(f'The contour "{name}" is a point or an open line, and has no volume.')
        return filled_structure(name, [points for points in polygons if len(points) > 2], scan, _EXCLUSIVE in kinds)


def _points(outline: Dataset) -> NDArray[np.float64]:
    points = np.array(decimals(outline, "ContourData")).reshape(-1, 3)
    if not np.isfinite(points).all() or len(points) < int(outline.get("NumberOfContourPoints") or 0) - 1:
        raise ValueError
    return points
