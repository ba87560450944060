"""What the images say about the marked tumour and nodes."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.cleaning import checked_node, split_node
from nodalstaging.core.imaging.grids import is_inside, voxel_centres_lps
from nodalstaging.core.imaging.measure import measure_node
from nodalstaging.core.imaging.suv import suv_max
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.lung.case import LUNG, TUMOUR
from nodalstaging.lung.centrality import Centrality, locate
from nodalstaging.lung.hot_spots import HotSpot, covered_share, find_hot_spots, search_box_lps
from nodalstaging.lung.lungs import Lungs, find_lungs, lungs_of_mask
from nodalstaging.lung.node_stage import ABNORMAL_FROM
from nodalstaging.lung.station_check import CARINA_ABOVE_HILUM_MM, NodePlace, place_of
from nodalstaging.lung.trachea import Trachea, find_trachea

SAME_SPOT_MM = 5.0  # a peak of uptake this near to a mark is that mark's
_BALL_VOXELS = 21
_HILUM_FROM_CARINA_MM, _HILUM_HEIGHT_ROOM_MM = 45.0, 30.0
_SKETCH_STEP_MM = 3.0
_CUT_LUNG = "The scan cuts off part of the lung, so the inner third is drawn too small on that side."


@dataclass(frozen=True, eq=False)
class MarkedRegion:
    """A contour, a ruler or a hot spot, with the scans near it."""

    node: Node
    ct: Volume
    pet: Volume | None = None  # only in SUVbw
    ruler_mm: float | None = None
    hot_spot: Node | None = None  # an accepted one; it is `node` itself until the reader measures that on the CT


@dataclass(frozen=True, eq=False)
class NodeFinding:
    """Of a node or the tumour."""

    short_axis_mm: float | None = None
    suv_max: float | None = None
    centre_lps: tuple[float, ...] | None = None
    notes: tuple[str, ...] = ()
    longest_mm: float | None = None
    sketch_lps: NDArray[np.float64] | None = None  # points that fill it coarsely


@dataclass(frozen=True, eq=False)
class ChestSurvey:
    """What depends on the scans alone, and so is found once."""

    lungs: Lungs
    trachea: Trachea | None
    search_box: NDArray[np.float64]
    hot_spots: tuple[HotSpot, ...] | None = None  # None until a PET has been searched
    searched_share: float = 1.0  # of the search box, where the PET does not cover it all


@dataclass(frozen=True, eq=False)
class MarkedImages:
    """All that is to be measured. `survey` and `known` are from earlier findings."""

    nodes: Mapping[str, MarkedRegion] = field(default_factory=dict)
    tumour: MarkedRegion | None = None
    hilum_lps: NDArray[np.float64] | None = None
    own_side: str | None = None
    survey: ChestSurvey | None = None
    lung_mask: Volume | None = None
    ct: Volume | None = None  # for the survey
    pet: Volume | None = None  # to search for hot spots
    known: Mapping[str, NodeFinding] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Findings:
    nodes: Mapping[str, NodeFinding] = field(default_factory=dict)  # by the mark's key, the tumour's too
    side: str | None = None
    survey: ChestSurvey | None = None
    centrality: Centrality | None = None
    location_notes: tuple[str, ...] = ()
    places: Mapping[str, NodePlace | None] = field(default_factory=dict)
    hot_spots: Mapping[HotSpot, NodePlace | None] = field(default_factory=dict)  # those that no mark accounts for

    @property
    def tumour(self) -> NodeFinding:
        return self.nodes.get(TUMOUR, NodeFinding())

    def near_hilum_lps(self, side: str | None) -> tuple[float, ...] | None:
        """Where to bring the views for the reader to click that side's hilum."""
        trachea = self.survey.trachea if self.survey else None
        if not (side and trachea and trachea.reaches_carina):
            return None
        outward_mm = _HILUM_FROM_CARINA_MM if side == "left" else -_HILUM_FROM_CARINA_MM
        return tuple((trachea.centres_lps[0] + (outward_mm, 0, -CARINA_ABOVE_HILUM_MM)).tolist())


def ball_on(name: str, ends_lps: NDArray[np.float64]) -> Node:
    """Make the ball that has the line as its diameter, in which a ruler's SUVmax is taken."""
    step_mm = max(float(np.linalg.norm(ends_lps[1] - ends_lps[0])), 1.0) / _BALL_VOXELS
    offsets = np.indices([_BALL_VOXELS] * 3) - _BALL_VOXELS // 2
    affine = np.diag([step_mm, step_mm, step_mm, 1.0])
    affine[:3, 3] = ends_lps.mean(axis=0) - step_mm * (_BALL_VOXELS // 2)
    return Node(name, Volume(np.square(offsets).sum(axis=0) <= (_BALL_VOXELS / 2) ** 2, affine))


def is_near(points_lps: ArrayLike, spot_lps: ArrayLike) -> bool:
    """Say whether a peak of uptake lies at any of the points."""
    offsets = np.reshape(points_lps, (-1, 3)) - spot_lps
    return bool((np.linalg.norm(offsets, axis=1) <= SAME_SPOT_MM).any())


def read_images(marked: MarkedImages) -> Findings:
    """Measure what is marked. Nothing is refused: what cannot be measured has a note that says why."""
    nodes = {**marked.known, **{key: _measured_node(region) for key, region in marked.nodes.items()}}
    if marked.tumour:
        nodes[TUMOUR] = _measured_tumour(marked.tumour)
    problems = tuple(note for key in (TUMOUR, LUNG) if key in nodes for note in nodes[key].notes)
    try:
        survey = _survey(marked)
    except InputError as refusal:
        return Findings(nodes, location_notes=problems or refusal.problems)

    def place(point_lps: tuple[float, ...]) -> NodePlace | None:
        return place_of(point_lps, survey.lungs, survey.trachea, hilum_lps)

    findings, hilum_lps = Findings(nodes, survey=survey, location_notes=problems), marked.hilum_lps
    if centre := findings.tumour.centre_lps:
        findings = replace(findings, side=survey.lungs.side_of(centre))
        side = marked.own_side or findings.side
        if hilum_lps is not None and side and not problems:
            try:
                centrality = locate(centre, hilum_lps, survey.lungs, side)
                notes: tuple[str, ...] = (_CUT_LUNG,) if survey.lungs.cut_by_scan else ()
                notes += _hilum_notes(hilum_lps, survey.trachea)
                findings = replace(findings, centrality=centrality, location_notes=notes)
            except InputError as refusal:
                findings, hilum_lps = replace(findings, location_notes=refusal.problems), None
    if hilum_lps is not None and _hilum_notes(hilum_lps, survey.trachea):
        hilum_lps = None  # the carina then gives the stations' heights
    return replace(
        findings,
        places={key: place(found.centre_lps) for key, found in nodes.items() if found.centre_lps},
        hot_spots={spot: place(spot.centre_lps) for spot in survey.hot_spots or () if not _is_marked(spot, nodes)},
    )


def _survey(marked: MarkedImages) -> ChestSurvey:
    survey = marked.survey
    if survey is None:
        assert marked.ct is not None
        lungs = find_lungs(marked.ct) if marked.lung_mask is None else lungs_of_mask(marked.lung_mask, marked.ct)
        both = lungs
        if lungs.midline_x_mm is None and marked.lung_mask is not None:  # the reader chose the tumour's lung alone
            with suppress(InputError):
                both = find_lungs(marked.ct)
        survey = ChestSurvey(lungs, find_trachea(marked.ct, both), search_box_lps(both))
    if marked.pet is None:
        return survey
    box = survey.search_box
    return replace(survey, hot_spots=find_hot_spots(marked.pet, box), searched_share=covered_share(marked.pet, box))


def _hilum_notes(hilum_lps: NDArray[np.float64], trachea: Trachea | None) -> tuple[str, ...]:
    if trachea is None or not trachea.reaches_carina:
        return ()
    above_mm = hilum_lps[2] - trachea.centres_lps[0, 2]
    if abs(above_mm + CARINA_ABOVE_HILUM_MM) <= _HILUM_HEIGHT_ROOM_MM:
        return ()
    where = f"{abs(above_mm):.0f} mm {'above' if above_mm > 0 else 'below'} the carina"
    return (f"The hilum's mark lies {where}, which is not its usual height.",)


def _is_marked(spot: HotSpot, nodes: Mapping[str, NodeFinding]) -> bool:
    """A node that measures as normal does not account for the peak beside it."""
    return any(
        is_near(found.sketch_lps, spot.centre_lps)
        for key, found in nodes.items()
        if found.sketch_lps is not None and (key == TUMOUR or (found.suv_max or 0) >= ABNORMAL_FROM["pet"])
    )


def _placed(node: Node, ct: Volume) -> NodeFinding:
    points = voxel_centres_lps(node.mask)
    centre = points.mean(axis=0)
    if not is_inside(ct, centre).all():
        raise InputError(f'"{node.name}" lies outside the CT. Mark it again on this scan.')
    sketch = np.unique(np.rint(points / _SKETCH_STEP_MM), axis=0) * _SKETCH_STEP_MM
    return NodeFinding(centre_lps=tuple(centre.tolist()), sketch_lps=sketch)


def _measured_tumour(region: MarkedRegion) -> NodeFinding:
    # A tumour's contour may be in several pieces, so it is not held to the rules for a node.
    if not region.node.mask.voxels.any():
        return NodeFinding(notes=("The tumour's contour is empty. Mark the tumour again.",))
    try:
        longest_mm = region.ruler_mm or _greatest_dimension_mm(split_node(region.node)[0], region.ct)
        return replace(_placed(region.node, region.ct), longest_mm=longest_mm)
    except InputError as refusal:
        return NodeFinding(notes=refusal.problems)


def _greatest_dimension_mm(tumour: Node, ct: Volume) -> float:
    """In any direction: a tumour that is long from head to foot is T4 however small its axial slices are."""
    from scipy import spatial

    points = voxel_centres_lps(tumour.mask)
    # Joggled, so that a contour on a single slice has a hull too.
    corners = points[spatial.ConvexHull(points, qhull_options="QJ").vertices] if len(points) > 4 else points
    return max(measure_node(tumour, ct).long_axis_mm, float(spatial.distance.pdist(corners).max(initial=0)))


def _measured_node(region: MarkedRegion) -> NodeFinding:
    node, finding = region.node, NodeFinding(region.ruler_mm, longest_mm=region.ruler_mm)
    try:
        if region.ruler_mm is None and node is not region.hot_spot:
            checked = checked_node(node, region.ct)
            node, size = checked.node, measure_node(checked.node, region.ct)
            finding = NodeFinding(size.short_axis_mm, notes=checked.warnings, longest_mm=size.long_axis_mm)
        placed = _placed(node, region.ct)
    except InputError as refusal:
        return NodeFinding(notes=refusal.problems)
    finding = replace(finding, centre_lps=placed.centre_lps, sketch_lps=placed.sketch_lps)
    if region.pet is None:
        return finding
    try:
        return replace(finding, suv_max=max(suv_max(region.pet, each) for each in (node, region.hot_spot) if each))
    except InputError as refusal:
        return replace(finding, notes=(*finding.notes, *refusal.problems))
