"""The separate nodes under one label, told from specks and from a node with a skipped slice."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import corners_lps, occupied_planes, tight_mask, voxel_volume_mm3
from nodalstaging.core.imaging.limits import MAX_NODE_ML, MAX_NODES
from nodalstaging.core.imaging.volume import Node, Volume

# A detached piece is a speck if it is both smaller than a 5 mm ball and a small share of the main piece.
SPECK_MM3 = 65.0
SPECK_SHARE = 0.25


@dataclass(frozen=True)
class Pieces:
    masks: list[Volume]  # largest first
    warnings: tuple[str, ...]  # about the specks that were left out and the slices that were filled


def separate_nodes(node: Node) -> list[Node]:
    """Split a contour into its nodes, named "NAME (1)" and so on from the largest. One node is returned as it is."""
    try:
        pieces = pieces_of(node) if volume_ml(node.mask) <= MAX_NODE_ML else None
    except InputError:  # `checked_node` refuses it, without holding up the other contours
        return [node]
    if pieces is None or len(pieces.masks) < 2:
        return [node]
    split = f'The contour "{node.name}" holds {len(pieces.masks)} separate nodes, numbered from the largest.'
    warnings = (*node.warnings, split, *pieces.warnings)
    return [
        replace(node, name=f"{node.name} ({number})", mask=mask, part_of=node.name, warnings=warnings)
        for number, mask in enumerate(pieces.masks, 1)
    ]


def volume_ml(mask: Volume) -> float:
    """Compute the volume of a mask's voxels."""
    return np.count_nonzero(mask.voxels) * voxel_volume_mm3(mask) / 1000


def pieces_of(node: Node) -> Pieces:
    """Find a contour's tightly cropped pieces, with single skipped slices filled and specks left out."""
    mask, warnings = tight_mask(node.mask), []
    found = _counted_pieces(mask, node.name)
    if len(found) > 1 and (bridged := _bridge(mask, [piece for _, piece in found])):
        found = _counted_pieces(mask, node.name)
        subject = "A skipped slice inside the contour was" if bridged == 1 else f"{bridged} skipped slices were"
        warnings.append(f"{subject} filled in from the slices on either side.")
    speck_voxels = min(SPECK_MM3 / voxel_volume_mm3(mask), SPECK_SHARE * found[0][0]) if found else 0
    if specks := [size for size, _ in found if size <= speck_voxels]:
        subject = "A stray speck" if len(specks) == 1 else f"{len(specks)} stray specks"
        speck_mm3 = sum(specks) * voxel_volume_mm3(mask)
        warnings.append(f"{subject} ({speck_mm3:.3g} mm³) {'was' if len(specks) == 1 else 'were'} left out.")
    return Pieces([piece for size, piece in found if size > speck_voxels], tuple(warnings))


def _counted_pieces(mask: Volume, name: str) -> list[tuple[int, Volume]]:
    found = []
    for piece in _connected_pieces(mask) if mask.voxels.any() else ():
        found.append((int(np.count_nonzero(piece.voxels)), piece))
        if len(found) > MAX_NODES:
            raise InputError(
                f'The contour "{name}" is scattered over more than {MAX_NODES} pieces. Draw it around one node.'
            )
    # Position breaks ties, so that the order does not depend on how the mask is stored.
    return sorted(found, key=lambda entry: (-entry[0], *corners_lps(entry[1]).mean(axis=0).round(2)))


def _connected_pieces(mask: Volume) -> Iterator[Volume]:
    """Pieces that touch at no face, edge or corner. Cutting at empty planes first keeps a distant speck cheap."""
    from scipy import ndimage

    for axis in range(3):
        used = np.flatnonzero(occupied_planes(mask.voxels, axis))
        if len(used) < mask.voxels.shape[axis]:
            for run in np.split(used, np.flatnonzero(np.diff(used) > 1) + 1):
                box = tuple(slice(run[0], run[-1] + 1) if other == axis else slice(None) for other in range(3))
                yield from _connected_pieces(tight_mask(mask.crop(box)))
            return
    labels, count = ndimage.label(mask.voxels, np.ones((3, 3, 3)))
    if count == 1:
        yield mask
        return
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        yield Volume(labels[box] == label, mask.crop(box).affine)


def _bridge(mask: Volume, pieces: list[Volume]) -> int:
    """Fill, in `mask` itself, each single slice that lies between two parts of one node. Return how many."""
    axis = _slice_axis(mask)
    planes = np.moveaxis(mask.voxels, axis, 0)
    order = [axis, *(other for other in range(3) if other != axis)]
    placed = [
        (np.rint(mask.to_ijk(piece.affine[:3, 3])[::-1]).astype(int)[order], piece.voxels.transpose(order))
        for piece in pieces
    ]

    def face(start: NDArray, voxels: NDArray, index: int) -> NDArray[np.bool_]:
        plane = np.zeros(planes.shape[1:], bool)
        plane[start[1] : start[1] + voxels.shape[1], start[2] : start[2] + voxels.shape[2]] = voxels[index]
        return plane

    filled = set()
    for (start, lower), (next_start, upper) in permutations(placed, 2):
        skipped = start[0] + len(lower)
        if next_start[0] == skipped + 1 and (_is_cut_off(lower, -1) or _is_cut_off(upper, 0)):
            below, above = face(start, lower, -1), face(next_start, upper, 0)
            smaller, larger = sorted((below.sum(), above.sum()))
            if (below & above).sum() >= smaller / 2 and smaller >= larger / 10:
                planes[skipped] |= _depth(below) + _depth(above) > 0
                filled.add(skipped)
    return len(filled)


def _is_cut_off(piece: NDArray[np.bool_], end: int) -> bool:
    """Two nodes taper towards each other. Of one node's two parts, at least one is near its widest at the cut."""
    areas = piece.sum(axis=(1, 2))
    return bool(areas[end] >= 0.75 * areas.max())


def _depth(plane: NDArray[np.bool_]) -> NDArray[np.float64]:
    """The distance to the outline, which is negative outside it."""
    from scipy import ndimage

    framed = np.pad(plane, 1)
    return (ndimage.distance_transform_edt(framed) - ndimage.distance_transform_edt(~framed))[1:-1, 1:-1]


def _slice_axis(mask: Volume) -> int:
    """The array's axis across the slices: the one with clearly the longest step, or else the one from foot to head."""
    spacing = mask.spacing_mm
    is_thick = spacing.max() > 1.2 * np.median(spacing)
    return 2 - int(spacing.argmax() if is_thick else np.abs(mask.affine[2, :3] / spacing).argmax())
