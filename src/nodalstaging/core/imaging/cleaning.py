"""From a contour as it was drawn to one node that can be measured and scored."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import corners_lps, is_inside, outermost_centres_lps, tight_mask, voxel_centres_lps
from nodalstaging.core.imaging.hounsfield import has_offset_slice
from nodalstaging.core.imaging.limits import MAX_NODE_ML, MAX_NODE_MM
from nodalstaging.core.imaging.listed_contour import empty_contour, outside_the_scan
from nodalstaging.core.imaging.pieces import pieces_of, volume_ml
from nodalstaging.core.imaging.volume import Node, SliceGap, Volume

# More than the model sees around a node, and as far as the stability test moves its contour.
NEAR_GAP_MM = 10.0


class SeparateNodesError(InputError):
    """One label holds several nodes. `split_node` separates them."""


class TooLargeForNodeError(InputError):
    """The contour can still be measured, through `checked_structure`."""


@dataclass(frozen=True)
class CheckedNode:
    node: Node
    warnings: tuple[str, ...]


def checked_node(node: Node, scan: Volume) -> CheckedNode:
    """The node on its own grid, tightly cropped, without specks or anything outside the scan."""
    if (millilitres := volume_ml(node.mask)) > MAX_NODE_ML:
        raise _too_large(node, f"holds {millilitres:,.0f} ml")
    pieces = pieces_of(node)
    if not pieces.masks:
        raise empty_contour(node.name)
    if gap := _gap_near(pieces.masks[0], scan):
        raise InputError(
            f'The scan has {gap.cause}, within {NEAR_GAP_MM:g} mm of "{node.name}", so a result would be wrong. '
            "Export the whole series again."
        )
    if not any(_within(piece, scan).voxels.any() for piece in pieces.masks):
        raise outside_the_scan(node.name)
    if len(pieces.masks) > 1:
        raise SeparateNodesError(
            f'The contour "{node.name}" has {len(pieces.masks)} separate parts. Give each node its own label or '
            "segment; if they are one node, fill the slices between them."
        )
    mask = pieces.masks[0]
    if (length_mm := (mask.spacing_mm * mask.voxels.shape[::-1]).max()) > MAX_NODE_MM:
        raise _too_large(node, f"is {length_mm:.0f} mm long")
    if has_offset_slice(scan, mask):
        raise InputError(
            f'A slice at "{node.name}" lies 1024 HU above its neighbours, as when its Rescale Intercept is lost. '
            "Export the series again from the original."
        )
    return _inside_scan(node, mask, scan, pieces.warnings)


def checked_structure(node: Node, scan: Volume) -> CheckedNode:
    """A contour of any size and any number of parts, such as an organ, without anything outside the scan."""
    mask = tight_mask(node.mask)
    if not mask.voxels.any():
        raise empty_contour(node.name)
    gap = _gap_near(mask, scan)
    warnings = (f"The scan has {gap.cause}, at this contour, so its size is not exact.",) if gap else ()
    return _inside_scan(node, mask, scan, warnings)


def split_node(node: Node) -> list[Node]:
    """The separate nodes under one label, largest first and without specks."""
    masks = pieces_of(node).masks
    if len(masks) == 1:
        return [Node(node.name, masks[0])]
    return [Node(f"{node.name} ({number})", mask) for number, mask in enumerate(masks, 1)]


def _too_large(node: Node, size: str) -> InputError:
    return TooLargeForNodeError(f'The contour "{node.name}" {size}, far more than a node. Choose another.')


def _inside_scan(node: Node, mask: Volume, scan: Volume, warnings: tuple[str, ...]) -> CheckedNode:
    if _reaches_edge(mask, scan):
        mask = _within(mask, scan)
        if not mask.voxels.any():
            raise outside_the_scan(node.name)
        warnings += ("The node is cut by the edge of the scan, so part of it may be missing from the result.",)
    return CheckedNode(Node(node.name, mask), (*node.warnings, *warnings))


def _gap_near(mask: Volume, scan: Volume) -> SliceGap | None:
    points = outermost_centres_lps(mask) if scan.facts.gaps else np.empty((0, 3))
    for gap in scan.facts.gaps:
        heights = points @ gap.normal
        if heights.min() - NEAR_GAP_MM < gap.high_mm and gap.low_mm < heights.max() + NEAR_GAP_MM:
            return gap
    return None


def _reaches_edge(mask: Volume, scan: Volume) -> bool:
    """Whether the mask enters the scan's outermost layer of voxels, or passes it."""
    last = np.array(scan.voxels.shape[::-1]) - 1
    # A mask with voxels larger than the scan's reaches further from each centre.
    reach = np.maximum(0.5, np.abs(np.linalg.solve(scan.affine, mask.affine)[:3, :3]).max(axis=1) / 2)

    def any_at_edge(points_lps: NDArray[np.float64]) -> bool:
        ijk = scan.to_ijk(points_lps)
        return bool(((ijk < reach) | (ijk > last - reach)).any())

    return any_at_edge(corners_lps(mask, 0)) and any_at_edge(outermost_centres_lps(mask))


def _within(mask: Volume, scan: Volume) -> Volume:
    if is_inside(scan, corners_lps(mask, 0)).all():
        return mask
    voxels = mask.voxels.copy()
    for k in range(len(voxels)):  # a slice at a time, so that a whole body takes little memory
        plane = mask.crop((slice(k, k + 1), slice(None), slice(None)))
        if not is_inside(scan, outermost_centres_lps(plane)).all():
            voxels[k][plane.voxels[0]] = is_inside(scan, voxel_centres_lps(plane))
    return tight_mask(Volume(voxels, mask.affine))
