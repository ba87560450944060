"""Everything about a node that needs its scan and no model."""

from collections.abc import Iterable
from dataclasses import dataclass

from nodalstaging.core.errors import all_or_refuse
from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.core.imaging.measure import NodeSize, measure_node
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.ene.dualnet.inputs import Region, node_region

PERTURBATION_MM = 10.0  # the paper varies contours by up to this much


@dataclass(frozen=True)
class PreparedNode:
    """Small enough to send to another process, or to keep after the scan is gone."""

    region: Region
    size: NodeSize
    warnings: tuple[str, ...]


def prepare_node(ct: Volume, node: Node, margin_mm: float = 0.0) -> PreparedNode:
    """Check, measure and resample a node of a `checked_ct`. A margin of PERTURBATION_MM allows perturbing it later."""
    checked = checked_node(node, ct)
    region = node_region(ct, checked.node, margin_mm)
    warnings = (*ct.facts.warnings, *checked.warnings)
    if region.exceeds_box:
        warnings += ("The node is larger than the model's box of 118 x 118 x 96 mm, so part of it was not seen.",)
    return PreparedNode(region, measure_node(checked.node, ct), warnings)


def prepare_nodes(ct: Volume, nodes: Iterable[Node], margin_mm: float = 0.0) -> list[PreparedNode]:
    """Prepare every node, or refuse with the problems of them all."""
    return all_or_refuse(lambda node: prepare_node(ct, node, margin_mm), nodes)
