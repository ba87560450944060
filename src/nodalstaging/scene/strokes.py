"""The contours that strokes have made: what can still be resized or undone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodalstaging.errors import InputError
from nodalstaging.imaging.scans import checked_ct
from nodalstaging.imaging.volume import Node, Volume
from nodalstaging.scene import segments
from nodalstaging.scene.imprint import Imprint
from nodalstaging.scene.volumes import stored_volume, volume_around

CONTOUR_FUNCTION = "nodalstaging.imaging.stroke:contour_from_line"
_ROOM_MM = 25.0  # beyond a ball of the line's length


@dataclass(frozen=True)
class StrokeTarget:
    volume_node: Any
    segmentation_node: Any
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
    imprint: Imprint | None = None  # ...and that contour

    @property
    def in_scene(self) -> bool:
        nodes = self.target.volume_node, self.target.segmentation_node
        return all(node.GetScene() is not None and node.GetScene().IsNodePresent(node) for node in nodes)

    @property
    def untouched(self) -> bool:
        """Its segment still holds just what the stroke put there, so replacing it loses no one's work."""
        if not (self.in_scene and self.imprint and self.segment_id in self._names()):
            return False
        return self.imprint.matches(self._imprint(str(self.segment_id)))

    def arguments(self) -> dict[str, Any]:
        """For `CONTOUR_FUNCTION`."""
        checked_ct(stored_volume(self.target.volume_node))
        reach_mm = float(np.linalg.norm(self.end_lps - self.start_lps)) + _ROOM_MM
        ct = volume_around(self.target.volume_node, (self.start_lps + self.end_lps) / 2, reach_mm)
        if not ct.voxels.size:
            raise InputError("The line lies outside the CT. Drag it across a node.")
        others = [each for each in self._names() if each != self.segment_id]
        nodes = segments.read_segments(self.target.segmentation_node, self.target.volume_node, others)
        avoid = [node.mask for node in nodes.values() if node.mask.voxels.any()]
        return dict(ct=ct, start_lps=self.start_lps, end_lps=self.end_lps, avoid=avoid, grow_mm=self.grow_mm)  # noqa: C408

    def applied(self, mask: Volume) -> "Stroke":
        """Put the contour into the scene."""
        target, segment_id = self.target, self.segment_id or self._empty_segment()
        if segment_id is None:
            name = target.name or next_node_name(target.segmentation_node)
            segment_id = segments.add_segment(target.segmentation_node, Node(name, mask), target.colour)
        else:
            segments.set_segment_mask(target.segmentation_node, segment_id, mask)
        return replace(self, segment_id=segment_id, imprint=self._imprint(segment_id))

    def undo(self) -> None:
        if self.segment_id == self.target.empty_segment_id:
            segments.set_segment_mask(self.target.segmentation_node, str(self.segment_id), segments.NO_MASK)
        else:
            self.target.segmentation_node.RemoveSegment(self.segment_id)

    def _names(self) -> dict[str, str]:
        return segments.segment_names(self.target.segmentation_node)

    def _mask(self, segment_id: str) -> Volume:
        return segments.read_segment(self.target.segmentation_node, segment_id).mask

    def _imprint(self, segment_id: str) -> Imprint:
        return Imprint.of(self._mask(segment_id))

    def _empty_segment(self) -> str | None:
        wanted = self.target.empty_segment_id
        return wanted if wanted in self._names() and not self._mask(str(wanted)).voxels.any() else None


def next_node_name(segmentation_node: Any) -> str:
    taken = set(segments.segment_names(segmentation_node).values())
    return next(name for number in range(1, len(taken) + 2) if (name := f"Node {number}") not in taken)
