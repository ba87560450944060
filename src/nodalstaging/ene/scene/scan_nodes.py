"""One CT's nodes and their results. A result is shown only while all that it was computed from is unchanged."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np
from slicer import vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import corners_lps
from nodalstaging.core.imaging.limits import check_node_count
from nodalstaging.core.imaging.pieces import separate_nodes
from nodalstaging.core.imaging.scan_part import ScanPart
from nodalstaging.core.imaging.synthetic_mark import is_synthetic
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.viewed_scan import section_at
from nodalstaging.core.mrml.volumes import scan_part, stored_ct, world_grid
from nodalstaging.core.mrml.voxel_digest import VoxelDigest
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.ene.dualnet.architecture import DEFAULT_GRADCAM_LAYER, DILATION_VOXELS, GRID_MM
from nodalstaging.ene.dualnet.card import ModelCard
from nodalstaging.ene.jobs import NodeRequest
from nodalstaging.ene.preparation import middle_lps
from nodalstaging.ene.scene.node_tags import LEVEL, SIDE, node_segment_ids, set_is_node, tag_of
from nodalstaging.ene.scene.saved_results import SavedResult, read_results, write_results
from nodalstaging.ene.scene.scan_contours import claim, scan_for
from nodalstaging.ene.stability import Stability

_SEEN_MM = DILATION_VOXELS * GRID_MM[0] + GRID_MM[2]  # past the contour: the dilation, and one cell of the grid
_HPV_ATTRIBUTE = "NodalStaging.HPV"


class NodeState(Enum):
    EMPTY = auto()
    UNSCREENED = auto()
    CURRENT = auto()
    STALE = auto()
    REFUSED = auto()


@dataclass(frozen=True)
class NodeRow:
    segment_id: str
    node: Node
    colour: tuple[float, float, float]
    state: NodeState
    saved: SavedResult | None = None  # only while it is current
    refusal: InputError | None = None
    side: str = ""  # as the reader set it
    level: str = ""

    @cached_property
    def result(self) -> NodeResult | None:
        if self.saved is None:
            return None
        return replace(
            self.saved.result, name=self.node.name, side=self.side or self.saved.result.side, level=self.level
        )

    @property
    def stability(self) -> Stability | None:
        return self.saved.stability if self.saved else None


@dataclass(frozen=True)
class ScoringMethod:
    """How nodes are scored now. With no card, results stand as they were saved, unless a new model is on its way."""

    card: ModelCard | None = None
    model_changing: bool = False
    layer: str = DEFAULT_GRADCAM_LAYER

    def gave(self, saved: SavedResult, hpv: bool | None) -> bool:
        result, card = saved.result, self.card
        if self.model_changing or result.hpv not in (None, hpv):
            return False
        return card is None or (
            (result.model_sha256, result.threshold_label, saved.layer)
            == (card.sha256, card.chosen_point.label, self.layer)
        )


class ScanNodes:
    def __init__(self, volume_node: vtkMRMLScalarVolumeNode, segmentation_node: vtkMRMLSegmentationNode) -> None:
        self.volume_node, self.segmentation_node = volume_node, segmentation_node
        self._saved = read_results(segmentation_node)
        self._refusals: dict[str, tuple[VoxelDigest, InputError]] = {}
        self._digests: dict[str, tuple[object, VoxelDigest]] = {}
        self.passed_over: dict[str, str] = {}  # names by segment ID, as of the last `rows`
        if scan_for(segmentation_node) in (None, volume_node):
            claim(segmentation_node, volume_node)

    def rows(self, method: ScoringMethod) -> list[NodeRow]:
        segmentation, hpv = self.segmentation_node.GetSegmentation(), hpv_status(self.volume_node)
        check_node_count(segmentation.GetNumberOfSegments(), "The segmentation")
        node_ids = node_segment_ids(segmentation, self._saved)
        nodes = segments.read_segments(self.segmentation_node, self.volume_node, node_ids)
        others = [segment_id for segment_id in segmentation.GetSegmentIDs() if segment_id not in nodes]
        self.passed_over = {each: segments.segment_name(segmentation.GetSegment(each)) for each in others}
        rows, scan_time = [], self._scan_time()
        for segment_id, node in nodes.items():
            saved, refused = self._saved.get(segment_id), self._refusals.get(segment_id)
            state, current, refusal = NodeState.STALE if saved else NodeState.UNSCREENED, None, None
            if node.mask is segments.NO_MASK:
                state = NodeState.EMPTY
            elif refused and refused[0].matches(self._digest(segment_id, node, scan_time)):
                state, refusal = NodeState.REFUSED, refused[1]
            elif saved and method.gave(saved, hpv) and saved.digest.matches(self._digest(segment_id, node, scan_time)):
                state, current = NodeState.CURRENT, saved
            segment = segmentation.GetSegment(segment_id)
            site = tag_of(segment, SIDE), tag_of(segment, LEVEL)
            rows.append(NodeRow(segment_id, node, segment.GetColor(), state, current, refusal, *site))
        return rows

    def request(self, segment_id: str, layer: str, extra_mm: float = 0.0) -> tuple[NodeRequest, VoxelDigest]:
        """What the worker needs for a node, and what its answer will be true of."""
        node = segments.read_segment(self.segmentation_node, segment_id, self.volume_node)
        ct = stored_ct(self.volume_node)
        hpv, section = hpv_status(self.volume_node), section_at(self.volume_node, middle_lps(node)[2])
        request = NodeRequest(self._part(node, extra_mm), node, is_synthetic(ct), hpv, layer, section)
        return request, self.digest(segment_id, node)

    def keep(self, segment_id: str, saved: SavedResult) -> None:
        self._refusals.pop(segment_id, None)
        present = set(self.segmentation_node.GetSegmentation().GetSegmentIDs())
        self._saved = {key: value for key, value in (self._saved | {segment_id: saved}).items() if key in present}
        write_results(self.segmentation_node, self._saved)
        claim(self.segmentation_node, self.volume_node)

    def keep_refusal(self, segment_id: str, digest: VoxelDigest, refusal: InputError) -> None:
        self._refusals[segment_id] = digest, refusal

    def forget_refusals(self) -> None:
        self._refusals.clear()

    def split(self, segment_id: str) -> list[str]:
        """Give each separate part of a contour its own segment. The largest keeps this one."""
        first, *others = separate_nodes(segments.read_segment(self.segmentation_node, segment_id, self.volume_node))
        added = [segments.add_segment(self.segmentation_node, node) for node in others]
        segments.set_segment_mask(self.segmentation_node, segment_id, first.mask)
        self.segmentation_node.GetSegmentation().GetSegment(segment_id).SetName(first.name)
        for each in (segment_id, *added):
            set_is_node(self.segmentation_node.GetSegmentation().GetSegment(each), True)
        return [segment_id, *added]

    def digest(self, segment_id: str, node: Node) -> VoxelDigest:
        return self._digest(segment_id, node, self._scan_time())

    def _digest(self, segment_id: str, node: Node, scan_time: tuple[int, ...]) -> VoxelDigest:
        key = node.mask, scan_time  # an unchanged segment gives the same mask object
        if segment_id not in self._digests or self._digests[segment_id][0] != key:
            part = self._part(node)
            # The scan's extent counts too, as the network's grid starts at its corner.
            extent = np.sort(corners_lps(world_grid(self.volume_node)), axis=0)[[0, -1]].ravel().tolist()
            near = VoxelDigest.of(node.mask, part.crop)
            self._digests[segment_id] = key, replace(near, place=(*near.place, *extent))
        return self._digests[segment_id][1]

    def _part(self, node: Node, extra_mm: float = 0.0) -> ScanPart:
        # A margin of no whole number of voxels, so that rounding in a saved file cannot change the crop.
        return scan_part(self.volume_node, corners_lps(node.mask), _SEEN_MM + extra_mm + 0.0137)

    def _scan_time(self) -> tuple[int, ...]:
        image, transform = self.volume_node.GetImageData(), self.volume_node.GetParentTransformNode()
        return (
            self.volume_node.GetMTime(),
            image.GetMTime() if image else 0,
            transform.GetTransformToWorldMTime() if transform else 0,
            transform.GetMTime() if transform else 0,
        )


def hpv_status(volume_node: vtkMRMLScalarVolumeNode) -> bool | None:
    """Read the HPV status. It is kept on the CT, so it never carries over to another patient."""
    return {"positive": True, "negative": False}.get(volume_node.GetAttribute(_HPV_ATTRIBUTE))


def set_hpv_status(volume_node: vtkMRMLScalarVolumeNode, hpv: bool | None) -> None:
    """Keep the HPV status on the CT."""
    volume_node.SetAttribute(_HPV_ATTRIBUTE, None if hpv is None else "positive" if hpv else "negative")


def merged_heat_map(heat_maps: list[Volume], most_voxels: int = 4_000_000) -> tuple[Volume, int]:
    """As many of the first maps as fit in one volume, and their number. One scan's maps lie on one lattice."""
    first = heat_maps[0]
    starts = np.rint(first.to_ijk([heat.affine[:3, 3] for heat in heat_maps]))[:, ::-1].astype(int)
    stops = starts + [heat.voxels.shape for heat in heat_maps]
    lows, highs = np.minimum.accumulate(starts), np.maximum.accumulate(stops)
    count = max(1, int(np.count_nonzero((highs - lows).prod(axis=1) <= most_voxels)))
    low, high = lows[count - 1], highs[count - 1]
    voxels = np.zeros(high - low, np.float32)
    for heat, start, stop in zip(heat_maps[:count], starts - low, stops - low, strict=False):
        part = voxels[tuple(map(slice, start, stop))]
        np.maximum(part, heat.voxels, out=part)
    affine = first.affine.copy()
    affine[:3, 3] = first.to_lps(low[::-1])
    return Volume(voxels, affine), count
