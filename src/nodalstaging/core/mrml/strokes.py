"""The contours that strokes have made: what can still be resized or undone."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from slicer import vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode

from nodalstaging.core.contouring.jobs import contour
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.scans import checked_ct
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.volumes import stored_volume, volume_around
from nodalstaging.core.mrml.voxel_digest import VoxelDigest
from nodalstaging.core.worker.calls import Call, call

_ROOM_MM = 25.0  # beyond a ball of the line's length


@dataclass(frozen=True)
class StrokeTarget:
    volume_node: vtkMRMLScalarVolumeNode
    segmentation_node: vtkMRMLSegmentationNode
    name: str = ""  # of the new segment; by default the next free "Node 1", "Node 2"...
    empty_segment_id: str | None = None  # fill this segment instead, if it is still empty
    colour: tuple[float, float, float] | None = None


@dataclass(frozen=True, eq=False)
class Stroke:
    target: StrokeTarget
    start_lps: NDArray[np.float64]
    end_lps: NDArray[np.float64]
    grow_mm: float = 0.0
    segment_id: str | None = None  # once it has a contour...
    digest: VoxelDigest | None = None  # ...and that contour

    @property
    def in_scene(self) -> bool:
        nodes = self.target.volume_node, self.target.segmentation_node
        return all(node.GetScene() is not None and node.GetScene().IsNodePresent(node) for node in nodes)

    @property
    def untouched(self) -> bool:
        """Its segment still holds just what the stroke put there, so replacing it loses no one's work."""
        if not (self.in_scene and self.digest and self.segment_id in self._names()):
            return False
        return self.digest.matches(self._digest(str(self.segment_id)))

    def job(self) -> Call[Volume]:
        checked_ct(stored_volume(self.target.volume_node))
        reach_mm = float(np.linalg.norm(self.end_lps - self.start_lps)) + _ROOM_MM
        ct = volume_around(self.target.volume_node, (self.start_lps + self.end_lps) / 2, reach_mm)
        if not ct.voxels.size:
            raise InputError("The line lies outside the CT. Drag it across a node.")
        others = [each for each in self._names() if each != self.segment_id]
        nodes = segments.read_segments(self.target.segmentation_node, self.target.volume_node, others)
        avoid = [node.mask for node in nodes.values() if node.mask.voxels.any()]
        return call(contour, ct, self.start_lps, self.end_lps, avoid, self.grow_mm)

    def applied(self, mask: Volume) -> "Stroke":
        """Put the contour into the scene."""
        target, segment_id = self.target, self.segment_id or self._empty_segment()
        if segment_id is None:
            name = target.name or next_node_name(target.segmentation_node)
            segment_id = segments.add_segment(target.segmentation_node, Node(name, mask), target.colour)
        else:
            segments.set_segment_mask(target.segmentation_node, segment_id, mask)
        return replace(self, segment_id=segment_id, digest=self._digest(segment_id))

    def undo(self) -> None:
        if self.segment_id == self.target.empty_segment_id:
            segments.set_segment_mask(self.target.segmentation_node, str(self.segment_id), segments.NO_MASK)
        else:
            self.target.segmentation_node.RemoveSegment(self.segment_id)

    def _names(self) -> dict[str, str]:
        return segments.segment_names(self.target.segmentation_node)

    def _mask(self, segment_id: str) -> Volume:
        return segments.read_segment(self.target.segmentation_node, segment_id).mask

    def _digest(self, segment_id: str) -> VoxelDigest:
        return VoxelDigest.of(self._mask(segment_id))

    def _empty_segment(self) -> str | None:
        wanted = self.target.empty_segment_id
        return wanted if wanted in self._names() and not self._mask(str(wanted)).voxels.any() else None


def next_node_name(segmentation_node: vtkMRMLSegmentationNode) -> str:
    """Find the first free name of "Node 1", "Node 2" and so on."""
    taken = set(segments.segment_names(segmentation_node).values())
    return next(name for number in range(1, len(taken) + 2) if (name := f"Node {number}") not in taken)
