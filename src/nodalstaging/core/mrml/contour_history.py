"""One history of a segmentation's contours, whether marks, the Segment Editor or a panel changed them."""

from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np
from slicer import vtkMRMLSegmentationNode, vtkSegment

from nodalstaging.core.contouring.marks import Mark, is_region
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.mrml import segments

_MOST_STEPS = 100


@dataclass(frozen=True, eq=False)
class Sketch:
    """How a contour came about. Any other edit voids it, and later marks then start from the voxels alone."""

    marks: tuple[Mark, ...] = ()
    drawn: bool = False  # the first mark started it
    grow_mm: float = 0.0
    ungrown: Volume | None = None


@dataclass(frozen=True, eq=False)
class _Contour:
    node: Node
    segment: vtkSegment  # once removed, it still has its last name, colour and tags
    position: int
    sketch: Sketch = field(default_factory=Sketch)


_Step = dict[str, _Contour | None]  # what to put back, by segment ID; None removes the segment


class ContourHistory:
    """Call `catch_up` after each edit by other means, to make it a step of its own."""

    def __init__(self, segmentation_node: vtkMRMLSegmentationNode) -> None:
        self.segmentation_node = segmentation_node
        self._past: deque[_Step] = deque(maxlen=_MOST_STEPS)
        self._future: list[_Step] = []
        self._resizing: str | None = None
        self._footing = segments.footing(segmentation_node)
        self._now = self._read({})

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    @property
    def masks(self) -> dict[str, Volume]:
        """The contours that are not empty, by segment ID."""
        return {key: each.node.mask for key, each in self._now.items() if each.node.mask is not segments.NO_MASK}

    @property
    def nodes(self) -> dict[str, Volume]:
        """The contours that marks may change and must keep out of."""
        return {key: each.node.mask for key, each in self._now.items() if self.is_node(key)}

    @property
    def last_changed(self) -> list[str]:
        """The segments of the step that `undo` would take back."""
        return list(self._past[-1]) if self._past else []

    def is_node(self, segment_id: str | None) -> bool:
        """Not an empty segment, nor a region: a line within the body's outline starts a new node."""
        contour = self._now.get(segment_id or "")
        if contour is None or contour.node.mask is segments.NO_MASK:
            return False
        return contour.sketch.drawn or not is_region(contour.node.mask)

    def sketch(self, segment_id: str | None) -> Sketch:
        return self._now[segment_id].sketch if segment_id in self._now else Sketch()

    def name(self, segment_id: str) -> str:
        return self._now[segment_id].node.name

    def holds(self, segment_id: str, mask: Volume | None) -> bool:
        return mask is not None and segment_id in self._now and _same(self._now[segment_id].node.mask, mask)

    def catch_up(self) -> None:
        """Record what has changed since the last look. Contours that were only loaded are no step to take back."""
        step = self._changes()
        if any(before or self._now[key].node.mask is segments.NO_MASK for key, before in step.items()):
            self._add(step)

    def record(self, segment_id: str, sketch: Sketch) -> None:
        """Record the change that a mark or the size control has just made. One slide of the control is one step."""
        resizing = segment_id if sketch.ungrown else None
        step = {segment_id: self._now.get(segment_id)} | self._changes()
        if not (resizing and resizing == self._resizing):
            self._add(step)
        self._resizing = resizing
        self._now[segment_id] = replace(self._now[segment_id], sketch=sketch)

    def undo(self) -> list[str]:
        """Take back the last step, and list the segments that it changed."""
        return self._travel(self._past, self._future)

    def redo(self) -> list[str]:
        """Do again the step that was last taken back, and list the segments that it changed."""
        return self._travel(self._future, self._past)

    def _add(self, step: _Step) -> None:
        self._past.append(step)
        self._future.clear()
        self._resizing = None

    def _travel(self, source: deque[_Step] | list[_Step], target: deque[_Step] | list[_Step]) -> list[str]:
        self.catch_up()
        if not source:
            return []
        step, self._resizing = source.pop(), None
        target.append({key: self._now.get(key) for key in step})
        for key, contour in step.items():
            if contour is None:
                self.segmentation_node.RemoveSegment(key)
            elif key in self._now:
                segments.set_segment_mask(self.segmentation_node, key, contour.node.mask)
            else:
                segments.restore_segment(self.segmentation_node, key, contour.segment, contour.node.mask)
                segmentation = self.segmentation_node.GetSegmentation()
                segmentation.SetSegmentIndex(key, min(contour.position, segmentation.GetNumberOfSegments() - 1))
        self._changes()
        self._now |= {key: replace(self._now[key], sketch=each.sketch) for key, each in step.items() if each}
        return list(step)

    def _changes(self) -> _Step:
        before, self._now = self._now, self._read(self._now)
        if (footing := segments.footing(self.segmentation_node)) != self._footing:
            # Moved or converted: the old contours would come back in the wrong place.
            self._footing, self._resizing = footing, None
            self._past.clear()
            self._future.clear()
            return {}
        step: _Step = {}
        for key in before | self._now:
            if before.get(key) is self._now.get(key):
                continue
            if key in before and key in self._now and _same(before[key].node.mask, self._now[key].node.mask):
                self._now[key] = replace(self._now[key], sketch=before[key].sketch)
            else:
                step[key] = before.get(key)
        return step

    def _read(self, known: dict[str, _Contour]) -> dict[str, _Contour]:
        """A contour that has not changed stays the same object."""
        if not segments.is_editable(self.segmentation_node):
            return {}
        segmentation, contours = self.segmentation_node.GetSegmentation(), {}
        for position, (key, node) in enumerate(segments.read_segments(self.segmentation_node).items()):
            old = known.get(key)
            unchanged = old and old.node is node and old.position == position
            contours[key] = old if old and unchanged else _Contour(node, segmentation.GetSegment(key), position)
        return contours


def _same(one: Volume, other: Volume) -> bool:
    return one is other or (np.array_equal(one.voxels, other.voxels) and np.allclose(one.affine, other.affine))
