"""The contours of a DICOM SEG."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray
from pydicom.dataset import Dataset

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.dicom.frames import Frame, check_geometry, frames_of
from nodalstaging.core.imaging.dicom.headers import code_words, number, reading
from nodalstaging.core.imaging.dicom.pixels import decoded_pixels
from nodalstaging.core.imaging.grids import tight_mask
from nodalstaging.core.imaging.limits import check_node_count
from nodalstaging.core.imaging.listed_contour import NO_VOXELS, ListedContour
from nodalstaging.core.imaging.planar import plane_grid, stacked_planes
from nodalstaging.core.imaging.volume import Node, Volume


def list_segments(header: Dataset, scan: Volume) -> list[ListedContour]:
    """List the segments. Each is placed by its own frames alone."""
    is_label_map = header.SegmentationType == "LABELMAP"
    background = header.get("PixelPaddingValue", 0) if is_label_map else None
    items = {int(item.SegmentNumber): item for item in header.SegmentSequence if item.SegmentNumber != background}
    check_node_count(len(items), header.filename)
    frames = frames_of(header)
    if not frames:
        raise InputError(f"The frames of {header.filename} do not form a volume. Export it again from its program.")
    half = header.MaximumFractionalValue / 2 if header.SegmentationType == "FRACTIONAL" else 1
    owners = [frame.value("SegmentIdentificationSequence", "ReferencedSegmentNumber") for frame in frames]
    pixels = _frame_reader(header)

    def fill(label: int, name: str) -> Node:
        with reading(header.filename):
            own = [frame for frame, owner in zip(frames, owners, strict=True) if is_label_map or int(owner) == label]
            if not own:
                return Node(name, NO_VOXELS)
            grid, planes = _grid(own, name, scan), []
            for frame in own:
                affine = grid.copy()
                affine[:3, 3] = frame.position
                inside = pixels(frame.index) == label if is_label_map else pixels(frame.index) >= half
                planes.append(tight_mask(Volume(inside[None], affine)))
            return Node(name, stacked_planes(planes, grid, scan))

    listed = []
    for label, item in items.items():
        name = str(item.get("SegmentLabel") or f"Segment {label}")
        codes = (*code_words(item, "SegmentedPropertyTypeCodeSequence"), *code_words(item, "AnatomicRegionSequence"))
        listed.append(ListedContour.in_a_set(name, partial(fill, label, name), scan, label, codes))
    return listed


def _grid(frames: list[Frame], name: str, scan: Volume) -> NDArray[np.float64]:
    first = frames[0]
    if not all(frame.is_parallel_copy_of(first) for frame in frames):
        raise InputError(f'The frames of "{name}" do not form a volume. Export it again from its program.')
    check_geometry(first, f'The contour "{name}"')
    stated_mm = abs(number(first.value("PixelMeasuresSequence", "SpacingBetweenSlices")) or 0) or first.thickness_mm
    return plane_grid(first.steps, np.array([frame.position for frame in frames]), stated_mm, scan)


def _frame_reader(header: Dataset) -> Callable[[int], NDArray]:
    if header.BitsAllocated != 1 or header.file_meta.TransferSyntaxUID.is_encapsulated:
        return partial(decoded_pixels, header)
    shape, count = (int(header.Rows), int(header.Columns)), int(header.get("NumberOfFrames") or 1)
    bits = shape[0] * shape[1]
    packed = np.frombuffer(header.PixelData, np.uint8)
    stride = cache(partial(_bits_a_frame, packed, shape, count, header.filename))

    def pixels(index: int) -> NDArray:
        byte, skipped = divmod(index * stride(), 8)
        unpacked = np.unpackbits(packed[byte : byte + bits // 8 + 2], bitorder="little")
        return unpacked[skipped : skipped + bits].reshape(shape)

    return pixels


def _bits_a_frame(packed: NDArray[np.uint8], shape: tuple[int, int], count: int, file: str) -> int:
    """DICOM packs frames bit after bit. Some programs start each on a new byte, or word, which the length betrays."""
    bits = shape[0] * shape[1]
    strides = dict.fromkeys([bits, bits + -bits % 8, bits + -bits % 16] if count > 1 else [bits])
    if len(strides) == 1 and len(packed) * 8 >= bits * count:
        return bits
    fitting = [stride for stride in strides if 0 <= len(packed) - (stride * count + 7) // 8 <= 1]
    if not fitting:
        raise InputError(f"The pixels of {file} are damaged: their length does not fit its frames. Export it again.")
    # The length of a few frames can fit either way. Read wrongly, each lies shifted against the one before.
    if len(fitting) > 1 and min(fitting, key=partial(_sideways_drift, packed, shape[1])) != fitting[0]:
        raise InputError(
            f"The frames of {file} may be padded to whole bytes, against the DICOM standard, which would shift them. "
            "Export the contours again on the scan's whole slices, or as NRRD."
        )
    return fitting[0]


def _sideways_drift(packed: NDArray[np.uint8], columns: int, stride: int) -> float:
    frame, place = np.divmod(np.flatnonzero(np.unpackbits(packed, bitorder="little")), stride)
    centres = [(place[frame == one] % columns).mean() for one in np.unique(frame)]
    return round(float(np.abs(np.diff(centres)).sum()), 3)
