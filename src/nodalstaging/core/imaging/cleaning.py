"""From a contour as it was drawn to one node that can be measured and scored."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from nodalstaging.core.errors import InputError, all_or_refuse
from nodalstaging.core.imaging.grids import (
    corners_lps,
    is_inside,
    occupied_planes,
    tight_mask,
    voxel_centres_lps,
    voxel_volume_mm3,
)
from nodalstaging.core.imaging.limits import MAX_NODES
from nodalstaging.core.imaging.volume import Node, Volume

# A detached piece is a speck if it is both smaller than a 5 mm ball and a small share of the main piece.
SPECK_MM3 = 65.0
SPECK_SHARE = 0.25


class SeparateNodesError(InputError):
    """One label holds several nodes. `split_node` separates them."""


@dataclass(frozen=True)
class CheckedNode:
    node: Node
    warnings: tuple[str, ...]


def checked_node(node: Node, scan: Volume) -> CheckedNode:
    """The node on its own grid, tightly cropped, without specks or anything outside the scan."""
    pieces, specks = _pieces_and_specks(node)
    if not pieces:
        raise InputError(f'The contour "{node.name}" is empty. Draw the node, or remove it from the mask.')
    if not any(is_inside(scan, corners_lps(piece, 0)).all() or _within(piece, scan).voxels.any() for piece in pieces):
        raise InputError(f'The contour "{node.name}" lies outside the scan. Check that the mask belongs to this scan.')
    if len(pieces) > 1:
        raise SeparateNodesError(
            f'The contour "{node.name}" has {len(pieces)} separate parts. Give each node its own label or segment; '
            "if they are one node, fill the slices between them."
        )
    mask, warnings = pieces[0], []
    if specks:
        speck_mm3 = sum(np.count_nonzero(speck.voxels) for speck in specks) * voxel_volume_mm3(mask)
        subject = "A stray speck" if len(specks) == 1 else f"{len(specks)} stray specks"
        warnings.append(f"{subject} ({speck_mm3:.3g} mm³) {'was' if len(specks) == 1 else 'were'} left out.")
    if _reaches_edge(mask, scan):
        mask = _within(mask, scan)
        warnings.append("The node is cut by the edge of the scan, so part of it may be missing from the result.")
    return CheckedNode(Node(node.name, mask), tuple(warnings))


def checked_nodes(nodes: Iterable[Node], scan: Volume) -> list[CheckedNode]:
    """Every node, or one refusal with a sentence for each that is unusable."""
    return all_or_refuse(lambda node: checked_node(node, scan), nodes)


def split_node(node: Node) -> list[Node]:
    """The separate nodes under one label, largest first and without specks."""
    pieces, _ = _pieces_and_specks(node)
    if len(pieces) == 1:
        return [Node(node.name, pieces[0])]
    return [Node(f"{node.name} ({number})", piece) for number, piece in enumerate(pieces, 1)]


def _pieces_and_specks(node: Node) -> tuple[list[Volume], list[Volume]]:
    mask = tight_mask(node.mask)
    found = []
    for piece in _connected_pieces(mask) if mask.voxels.any() else ():
        found.append((np.count_nonzero(piece.voxels), piece))
        if len(found) > MAX_NODES:
            raise InputError(
                f'The contour "{node.name}" is scattered over more than {MAX_NODES} pieces. Draw it around one node.'
            )
    # Position breaks ties, so that the order does not depend on how the mask is stored.
    found.sort(key=lambda entry: (-entry[0], *corners_lps(entry[1]).mean(axis=0).round(2)))
    speck_voxels = min(SPECK_MM3 / voxel_volume_mm3(mask), SPECK_SHARE * found[0][0]) if found else 0
    return [piece for size, piece in found if size > speck_voxels], [p for size, p in found if size <= speck_voxels]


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


def _reaches_edge(mask: Volume, scan: Volume) -> bool:
    """Whether the mask enters the scan's outermost layer of voxels, or passes it."""
    last = np.array(scan.voxels.shape[::-1]) - 1
    # A mask with voxels larger than the scan's reaches further from each centre.
    reach = np.maximum(0.5, np.abs(np.linalg.solve(scan.affine, mask.affine)[:3, :3]).max(axis=1) / 2)

    def any_at_edge(points_lps: np.ndarray) -> bool:
        ijk = scan.to_ijk(points_lps)
        return bool(((ijk < reach) | (ijk > last - reach)).any())

    return any_at_edge(corners_lps(mask, 0)) and any_at_edge(voxel_centres_lps(mask))


def _within(mask: Volume, scan: Volume) -> Volume:
    voxels = mask.voxels.copy()
    voxels[mask.voxels] = is_inside(scan, voxel_centres_lps(mask))
    return tight_mask(Volume(voxels, mask.affine))
