"""The sizes of a file's contours: every one of them, nodes or not, unless some are named."""

from collections.abc import Sequence
from dataclasses import dataclass

from nodalstaging.core.cases.node_choice import choose_nodes, node_verdict
from nodalstaging.core.errors import InputError, Problems, all_or_refuse
from nodalstaging.core.imaging.cleaning import CheckedNode, TooLargeForNodeError, checked_node, checked_structure
from nodalstaging.core.imaging.listed_contour import ListedContour, empty_contour
from nodalstaging.core.imaging.measure import NodeSize, measure_node
from nodalstaging.core.imaging.pieces import separate_nodes
from nodalstaging.core.imaging.suv import SUV_UNITS, suv_max
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.notices import notify


@dataclass(frozen=True)
class MeasuredContour:
    name: str
    size: NodeSize
    suv_max: float | None  # only on a PET in SUV
    warnings: tuple[str, ...]


def measured_contours(
    contours: Sequence[ListedContour], scan: Volume, wanted: Sequence[str] = ()
) -> list[MeasuredContour]:
    """Measure the wanted contours, or all. Each is filled in its turn, so that a whole plan takes little memory."""
    if any(wanted):
        return all_or_refuse(lambda node: _measured(node, scan), choose_nodes(contours, wanted))
    rows: list[MeasuredContour] = []
    refused, passed_over = Problems(), Problems()
    for contour in contours:
        with passed_over.noted():
            node = contour.filled()
            if not node.mask.voxels.any():
                raise empty_contour(node.name)
            is_node = node_verdict(node)
            # A node that cannot be measured stops the command. The rest of a plan never stands in a node's way.
            with (refused if is_node or (is_node is None and not node.in_set) else passed_over).noted():
                rows += [_measured(part, scan) for part in ([node] if is_node is False else separate_nodes(node))]
    refused.refuse_any()
    if not rows:
        raise InputError(*passed_over.sentences)
    for sentence in passed_over.sentences:
        notify(f"Passed over: {sentence}")
    return rows


def _measured(node: Node, scan: Volume) -> MeasuredContour:
    checked = _checked(node, scan)
    uptake = suv_max(scan, checked.node) if scan.facts.units == SUV_UNITS else None
    return MeasuredContour(node.name, measure_node(checked.node, scan), uptake, scan.facts.warnings + checked.warnings)


def _checked(node: Node, scan: Volume) -> CheckedNode:
    try:
        return checked_node(node, scan)
    except InputError as refusal:
        if node_verdict(node) is False or isinstance(refusal, TooLargeForNodeError):
            return checked_structure(node, scan)
        raise
