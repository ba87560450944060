"""A mark or a change of size on its way: the job that works it out, and putting the answer into the scene."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from slicer import vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode

from nodalstaging.core.contouring import jobs
from nodalstaging.core.contouring.marks import Line, Mark, check_mark, may_reach, sight_mm, span_mm
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import corners_lps
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.contour_history import ContourHistory, Sketch
from nodalstaging.core.mrml.volumes import stored_ct, volume_around, world_grid
from nodalstaging.core.worker.calls import Call, call

_ROOM_MM = 20.0


@dataclass(frozen=True)
class StrokeTarget:
    """Where a line that starts a new node goes."""

    volume_node: vtkMRMLScalarVolumeNode
    segmentation_node: vtkMRMLSegmentationNode
    name: str = ""  # of the new segment; by default the next free "Node 1", "Node 2"...
    empty_segment_id: str | None = None  # fill this segment instead, if it is still empty
    colour: tuple[float, float, float] | None = None
    replaced_segment_id: str | None = None  # replace this segment's contour instead, whatever it holds


@dataclass(frozen=True, eq=False)
class Stroke:
    target: StrokeTarget
    job: Call[Volume]
    sketch: Sketch
    segment_id: str | None = None  # the contour that it changes, if it does not start one...
    before: Volume | None = None  # ...as that was when the job was made

    @classmethod
    def starting(cls, target: StrokeTarget, line: Line, history: ContourHistory) -> "Stroke":
        """Prepare the first line of a node."""
        _check(target.volume_node, line)
        reach_mm = sight_mm(line) + _ROOM_MM
        middle = line.points_lps.mean(axis=0, keepdims=True)
        ct, avoid = _near(target.volume_node, middle, reach_mm, history, target.replaced_segment_id)
        return cls(target, call(jobs.start, ct, line, avoid), Sketch((line,), drawn=True))

    @classmethod
    def refining(cls, target: StrokeTarget, segment_id: str, mark: Mark, history: ContourHistory) -> "Stroke":
        """Prepare a further mark on a contour."""
        _check(target.volume_node, mark)
        mask, sketch = history.masks[segment_id], history.sketch(segment_id)
        marks = (*sketch.marks, mark)
        points = np.concatenate([corners_lps(mask), mark.points_lps])
        ct, avoid = _near(target.volume_node, points, _ROOM_MM, history, segment_id)
        job = call(jobs.refine, ct, mask, marks, avoid, sketch.drawn)
        return cls(target, job, Sketch(marks, sketch.drawn), segment_id, mask)

    @classmethod
    def resizing(cls, target: StrokeTarget, segment_id: str, grow_mm: float, history: ContourHistory) -> "Stroke":
        """Prepare a change of size, counted from the contour as the last mark or edit left it."""
        mask, sketch = history.masks[segment_id], history.sketch(segment_id)
        ungrown = sketch.ungrown or mask
        ct, avoid = _near(target.volume_node, corners_lps(ungrown), abs(grow_mm) + 1, history, segment_id)
        job = call(jobs.resize, ct, ungrown, grow_mm, avoid)
        return cls(target, job, replace(sketch, grow_mm=grow_mm, ungrown=ungrown), segment_id, mask)

    def apply(self, mask: Volume, history: ContourHistory) -> str:
        """Put the contour into the scene as one step of the history, and return its segment's ID."""
        history.catch_up()
        if self.segment_id and not history.holds(self.segment_id, self.before):
            raise InputError("That contour was changed while the mark was being worked out. Make the mark again.")
        target, segment_id = self.target, self.segment_id or self._segment_to_fill(history)
        if segment_id is None:
            name = target.name or next_node_name(target.segmentation_node)
            segment_id = segments.add_segment(target.segmentation_node, Node(name, mask), target.colour)
        else:
            segments.set_segment_mask(target.segmentation_node, segment_id, mask)
        history.record(segment_id, self.sketch)
        return segment_id

    def _segment_to_fill(self, history: ContourHistory) -> str | None:
        target, names = self.target, segments.segment_names(self.target.segmentation_node)
        if target.replaced_segment_id in names:
            return target.replaced_segment_id
        wanted = target.empty_segment_id
        return wanted if wanted in names and wanted not in history.masks else None


def in_scene(target: StrokeTarget) -> bool:
    """Say whether the scan and its contours are both still there."""
    nodes = target.volume_node, target.segmentation_node
    return all(node.GetScene() is not None and node.GetScene().IsNodePresent(node) for node in nodes)


def next_node_name(segmentation_node: vtkMRMLSegmentationNode) -> str:
    """Find the first free name of "Node 1", "Node 2" and so on."""
    taken = set(segments.segment_names(segmentation_node).values())
    return next(name for number in range(1, len(taken) + 2) if (name := f"Node {number}") not in taken)


def _check(volume_node: vtkMRMLScalarVolumeNode, mark: Mark) -> None:
    stored_ct(volume_node)
    check_mark(mark, world_grid(volume_node))


def _near(
    volume_node: vtkMRMLScalarVolumeNode,
    points_lps: NDArray[np.float64],
    margin_mm: float,
    history: ContourHistory,
    own_id: str | None,
) -> tuple[Volume, list[Volume]]:
    """The worker gets only the CT and the other contours that lie near the points."""
    ct = volume_around(volume_node, points_lps, margin_mm)
    if not ct.voxels.size:
        raise InputError("That contour lies outside the CT. Choose the scan that it was drawn on.")
    middle, reach_mm = points_lps.mean(axis=0), span_mm(points_lps) / 2 + margin_mm
    others = (mask for key, mask in history.nodes.items() if key != own_id)
    return ct, [mask for mask in others if may_reach(mask, middle, reach_mm)]
