"""Nodes from DICOM SEG and RTSTRUCT."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydicom.dataset import Dataset

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.dicom.frames import frames_of
from nodalstaging.core.imaging.dicom.headers import dicom_headers, frame_digest, number, reading
from nodalstaging.core.imaging.grids import tight_mask
from nodalstaging.core.imaging.limits import check_node_count
from nodalstaging.core.imaging.planar import filled_polygons, plane_grid, stacked_planes
from nodalstaging.core.imaging.volume import Node, Volume

_CLOSED = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")


def read_dicom_nodes(path: Path, scan: Volume) -> list[Node]:
    """Read the contours of a SEG or RTSTRUCT file, or of a folder that holds just one."""
    with reading(path):
        found = [header for header in dicom_headers(path) if header.get("Modality") in ("SEG", "RTSTRUCT")]
        if not found:
            raise InputError(
                f"{path} holds no contours. Give a NRRD, NIfTI or MHA mask, or a DICOM SEG or RTSTRUCT, after the scan."
            )
        if len(found) > 1:
            names = ", ".join(str(Path(header.filename).relative_to(path)) for header in found)
            raise InputError(f"{path} holds {len(found)} sets of contours: {names}. Choose one of these files.")
        header = found[0]
        return _segments(header, scan) if header.Modality == "SEG" else _structures(header, scan)


def _check_frame(uid: str | None, header: Dataset, scan: Volume) -> None:
    if uid and scan.facts.frame_digest not in (None, frame_digest(uid)):
        raise InputError(
            f"The contours in {header.filename} were drawn on another scan: their frame of reference differs. "
            "Choose the scan that they were drawn on."
        )


def _segments(header: Dataset, scan: Volume) -> list[Node]:
    from highdicom import Image

    _check_frame(header.get("FrameOfReferenceUID"), header, scan)
    is_label_map = header.SegmentationType == "LABELMAP"
    background = header.get("PixelPaddingValue", 0) if is_label_map else None
    names = {int(item.SegmentNumber): str(item.get("SegmentLabel") or "") for item in header.SegmentSequence}
    names.pop(background, None)  # type: ignore[arg-type]
    check_node_count(len(names), header.filename)
    frames = frames_of(header)
    if not frames or not all(frame.is_parallel_copy_of(frames[0]) for frame in frames):
        raise InputError(f"The frames of {header.filename} do not form a volume. Export it again from its program.")
    first = frames[0]
    stated_mm = number(first.value("PixelMeasuresSequence", "SpacingBetweenSlices"))
    positions = np.array([frame.position for frame in frames])
    grid = plane_grid(first.steps, positions, abs(stated_mm or 0) or first.thickness_mm, scan)

    image = Image.from_dataset(header, copy=False)
    half = header.MaximumFractionalValue / 2 if header.SegmentationType == "FRACTIONAL" else 1
    planes: dict[int, list[Volume]] = defaultdict(list)
    for frame in frames:
        pixels = image.get_stored_frame(frame.index + 1)[None]
        affine = grid.copy()
        affine[:3, 3] = frame.position
        if is_label_map:
            masks = {int(label): pixels == label for label in np.unique(pixels)}
        else:
            masks = {int(frame.value("SegmentIdentificationSequence", "ReferencedSegmentNumber")): pixels >= half}
        for label, mask in masks.items():
            if label in names:
                planes[label].append(tight_mask(Volume(mask, affine)))
    return [Node(name or f"Segment {n}", stacked_planes(planes[n], grid, scan)) for n, name in names.items()]


def _structures(header: Dataset, scan: Volume) -> list[Node]:
    check_node_count(len(header.StructureSetROISequence), header.filename)
    contours = {int(item.ReferencedROINumber): item.get("ContourSequence") or [] for item in header.ROIContourSequence}
    structures: list[tuple[str, list[NDArray[np.float64]]]] = []
    for item in header.StructureSetROISequence:
        drawn = contours.get(int(item.ROINumber), [])
        closed = [one for one in drawn if one.ContourGeometricType in _CLOSED]
        if closed or not drawn:  # a point or an open line is a marker, not an empty node
            _check_frame(item.get("ReferencedFrameOfReferenceUID"), header, scan)
            polygons = [np.array(one.ContourData, float).reshape(-1, 3) for one in closed]
            structures.append((str(item.get("ROIName") or f"Structure {item.ROINumber}"), polygons))
    masks = filled_polygons([polygons for _, polygons in structures], scan)
    return [Node(name, mask) for (name, _), mask in zip(structures, masks, strict=True)]
