"""What the images say about the marked tumour and nodes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.core.imaging.grids import is_inside, voxel_centres_lps
from nodalstaging.core.imaging.measure import measure_node
from nodalstaging.core.imaging.suv import suv_max
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.lung.case import LUNG, TUMOUR
from nodalstaging.lung.centrality import Centrality, locate
from nodalstaging.lung.lungs import Lungs, find_lungs, lungs_of_mask

_BALL_VOXELS = 21


@dataclass(frozen=True, eq=False)
class MarkedRegion:
    """A contour or a ruler, with the scans near it."""

    node: Node
    ct: Volume
    pet: Volume | None = None  # only in SUVbw
    ruler_mm: float | None = None


@dataclass(frozen=True)
class NodeFinding:
    short_axis_mm: float | None = None
    suv_max: float | None = None
    centre_lps: tuple[float, ...] | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class MarkedImages:
    """All that is to be measured. `lungs` is from earlier findings; without it, they come from `lung_mask` or `ct`."""

    nodes: Mapping[str, MarkedRegion] = field(default_factory=dict)
    tumour: MarkedRegion | None = None
    hilum_lps: NDArray[np.float64] | None = None
    own_side: str | None = None
    lungs: Lungs | None = None
    lung_mask: Volume | None = None
    ct: Volume | None = None
    unreadable: Mapping[str, str] = field(default_factory=dict)  # why a mark has no shape


@dataclass(frozen=True, eq=False)
class Findings:
    nodes: Mapping[str, NodeFinding] = field(default_factory=dict)
    tumour_lps: tuple[float, ...] | None = None
    side: str | None = None
    lungs: Lungs | None = None
    centrality: Centrality | None = None
    location_notes: tuple[str, ...] = ()


def ball_on(name: str, ends_lps: NDArray[np.float64]) -> Node:
    """Where a ruler's SUVmax is taken: the ball that has the line as its diameter."""
    step_mm = max(float(np.linalg.norm(ends_lps[1] - ends_lps[0])), 1.0) / _BALL_VOXELS
    offsets = np.indices([_BALL_VOXELS] * 3) - _BALL_VOXELS // 2
    affine = np.diag([step_mm, step_mm, step_mm, 1.0])
    affine[:3, 3] = ends_lps.mean(axis=0) - step_mm * (_BALL_VOXELS // 2)
    return Node(name, Volume(np.square(offsets).sum(axis=0) <= (_BALL_VOXELS / 2) ** 2, affine))


def read_images(marked: MarkedImages) -> Findings:
    """Measure what is marked. Nothing is refused: what cannot be measured has a note that says why."""
    nodes = {key: _measure(shape) for key, shape in marked.nodes.items()}
    nodes |= {key: NodeFinding(notes=(problem,)) for key, problem in marked.unreadable.items()}
    findings = Findings(nodes, lungs=marked.lungs)
    if problems := tuple(marked.unreadable[key] for key in (TUMOUR, LUNG) if key in marked.unreadable):
        return replace(findings, location_notes=problems)
    if marked.tumour is None:
        return findings
    try:
        centre = _tumour_centre(marked.tumour)
        findings = replace(findings, tumour_lps=centre)
        lungs = marked.lungs or _lungs(marked)
        findings = replace(findings, lungs=lungs, side=lungs.side_of(centre))
        side = marked.own_side or findings.side
        if marked.hilum_lps is None or side is None:
            return findings
        centrality = locate(centre, marked.hilum_lps, lungs, side)
    except InputError as refusal:
        return replace(findings, location_notes=refusal.problems)
    cut = "The scan cuts off part of the lung, so the inner third is drawn too small on that side."
    return replace(findings, centrality=centrality, location_notes=(cut,) * lungs.cut_by_scan)


def _lungs(marked: MarkedImages) -> Lungs:
    assert marked.ct is not None
    return find_lungs(marked.ct) if marked.lung_mask is None else lungs_of_mask(marked.lung_mask, marked.ct)


def _tumour_centre(shape: MarkedRegion) -> tuple[float, ...]:
    # A tumour's contour may be in several pieces, so it is not held to the rules for a node.
    if not shape.node.mask.voxels.any():
        raise InputError("The tumour's contour is empty. Mark the tumour again.")
    return _centre_in_scan(shape.node, shape.ct)


def _centre_in_scan(node: Node, ct: Volume) -> tuple[float, ...]:
    centre = voxel_centres_lps(node.mask).mean(axis=0)
    if not is_inside(ct, centre).all():
        raise InputError(f'"{node.name}" lies outside the CT. Mark it again on this scan.')
    return tuple(centre.tolist())


def _measure(shape: MarkedRegion) -> NodeFinding:
    node, finding = shape.node, NodeFinding()
    try:
        if shape.ruler_mm is None:
            checked = checked_node(node, shape.ct)
            node = checked.node
            finding = NodeFinding(measure_node(node, shape.ct).short_axis_mm, notes=checked.warnings)
        centre = _centre_in_scan(node, shape.ct)
        finding = replace(finding, centre_lps=centre, short_axis_mm=shape.ruler_mm or finding.short_axis_mm)
        return finding if shape.pet is None else replace(finding, suv_max=suv_max(shape.pet, node))
    except InputError as refusal:
        return replace(finding, notes=(*finding.notes, *refusal.problems))
