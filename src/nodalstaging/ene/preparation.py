"""Everything about a node that needs its scan and no model."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.errors import InputError, all_or_refuse
from nodalstaging.core.imaging.body import axial_section, is_in_chest, side_of
from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.core.imaging.grids import tight_mask, voxel_centres_lps
from nodalstaging.core.imaging.measure import NodeSize, measure_node
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.ene.dualnet.inputs import Region, node_region, other_grid_starts_mm
from nodalstaging.ene.dualnet.published import out_of_scope

PERTURBATION_MM = 10.0  # the paper varies contours by up to this much


@dataclass(frozen=True)
class PreparedNode:
    """Small enough to send to another process, or to keep after the scan is gone."""

    region: Region
    size: NodeSize
    warnings: tuple[str, ...]
    side: str = ""
    out_of_scope: tuple[str, ...] = ()
    on_other_grids: tuple[Region, ...] = ()


def prepare_node(
    ct: Volume, node: Node, margin_mm: float = 0.0, other_grids: bool = False, section: Volume | None = None
) -> PreparedNode:
    """Check, measure and resample a node of a `checked_ct`.

    A margin of PERTURBATION_MM allows the whole stability test later, and `other_grids` its grid trials alone. Give the
    `axial_section` through `middle_lps` where `ct` holds only the voxels near the node.
    """
    checked = checked_node(node, ct)
    region, size = node_region(ct, checked.node, margin_mm), measure_node(checked.node, ct)
    middle = middle_lps(node)
    section = section or axial_section(ct, middle[2])
    reasons = out_of_scope(size.short_axis_mm, is_in_chest(section, middle))
    warnings = (*ct.facts.warnings, *checked.warnings)
    if region.exceeds_box:
        warnings += ("The node is larger than the model's box of 118 x 118 x 96 mm, so part of it was not seen.",)
    others = []
    for higher_mm in other_grid_starts_mm(ct) if other_grids or margin_mm else ():
        with suppress(InputError):  # a thin node can fall between that grid's planes
            others.append(node_region(ct, checked.node, higher_mm=higher_mm))
    return PreparedNode(region, size, warnings, side_of(section, middle), reasons, tuple(others))


def middle_lps(node: Node) -> NDArray[np.float64]:
    """Find the point by which a node's side and region are judged."""
    return voxel_centres_lps(tight_mask(node.mask)).mean(axis=0) if node.mask.voxels.any() else np.zeros(3)


def prepare_nodes(ct: Volume, nodes: Iterable[Node], margin_mm: float = 0.0) -> list[PreparedNode]:
    """Prepare every node, or refuse with the problems of them all."""
    return all_or_refuse(lambda node: prepare_node(ct, node, margin_mm), nodes)
