"""The marking tool without its widgets: which node each mark is for, in what order they are worked out, and undo."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from slicer import vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode

from nodalstaging.core.contouring.marks import LINE_RANGE_MM, Edge, Line, Mark, node_meant, span_mm
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.contour_history import ContourHistory
from nodalstaging.core.mrml.geometry import flipped
from nodalstaging.core.mrml.strokes import Stroke, StrokeTarget, in_scene
from nodalstaging.core.mrml.views import centre_lps, nodes_of_class
from nodalstaging.core.worker.calls import JobRunner, PendingJob


@dataclass(frozen=True)
class MarkingEvents:
    contoured: Callable[[str], object]  # a new, refined, resized or redone contour, by its segment's ID
    undone: Callable[[str], object]  # the segment may be gone
    selected: Callable[[str], object]
    refused: Callable[[InputError], object]
    changed: Callable[[], object]  # anything that the controls show


@dataclass(frozen=True)
class _Marked:
    mark: Mark
    view: str | None


@dataclass(frozen=True)
class _Resized:
    segment_id: str
    grow_mm: float


class MarkQueue:
    """`target` is asked only when a line starts a new node, and may refuse."""

    def __init__(self, runner: JobRunner, target: Callable[[], StrokeTarget], events: MarkingEvents) -> None:
        self._runner, self._new_target, self._events = runner, target, events
        self._shown: StrokeTarget | None = None
        self.history: ContourHistory | None = None
        self.selected: str | None = None
        self._job: PendingJob | None = None
        self._waiting: deque[_Marked | _Resized] = deque()  # each builds on the contour that the one before leaves

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def has_selection(self) -> bool:
        """The selected node has a contour that marks and the size control can change."""
        return self.history is not None and self.history.is_node(self.selected)

    def show_contours(self, volume_node: vtkMRMLScalarVolumeNode, segmentation_node: vtkMRMLSegmentationNode) -> None:
        """Work on these from now on. Either may be None."""
        shown = None if None in (volume_node, segmentation_node) else StrokeTarget(volume_node, segmentation_node)
        if shown != self._shown:
            self._shown, self.selected = shown, None
            self.forget()

    def forget(self) -> None:
        """Drop the history and whatever is on its way, as when another scan is opened."""
        self._cancel()
        self.history = ContourHistory(self._shown.segmentation_node) if self._shown else None
        self._events.changed()

    def catch_up(self) -> None:
        """Make an edit by other means a step of the history."""
        if self.history:
            self.history.catch_up()
        self._events.changed()

    def add(self, mark: Mark, view: str | None = None) -> None:
        """Queue a mark. If it starts a node, the views other than the one named then centre on it."""
        self._waiting.append(_Marked(mark, view))
        self._advance()

    def resize(self, grow_mm: float) -> None:
        """Queue a change of the selected node's size, in place of one that has not started."""
        if self._waiting and isinstance(self._waiting[-1], _Resized):
            self._waiting.pop()
        if self.selected:
            self._waiting.append(_Resized(self.selected, grow_mm))
        self._advance()

    def undo(self) -> None:
        """Take back the newest mark, even if it has no contour yet, or the newest edit."""
        if self._waiting:
            self._waiting.pop()
        elif self.busy:
            self._cancel()
        elif self.history:
            changed = self.history.undo()
            for segment_id in changed:
                self._events.undone(segment_id)
            # After a stray line, the reader goes on with the node that they were marking.
            masks = self.history.masks
            resumed = next((each for each in changed + self.history.last_changed if each in masks), None)
            if changed and resumed not in (None, self.selected):
                self.selected = resumed
                self._events.selected(str(resumed))
        self._events.changed()

    def redo(self) -> None:
        if self.history and not self.busy:
            for segment_id in self.history.redo():
                if segments.has_segment(self.history.segmentation_node, segment_id):
                    self.selected = segment_id
                    self._events.contoured(segment_id)
                else:
                    self._events.undone(segment_id)
        self._events.changed()

    def _cancel(self) -> None:
        self._waiting.clear()
        if self._job:
            self._job.cancel()
        self._job = None

    def _advance(self) -> None:
        while self._waiting and not self.busy:
            request = self._waiting.popleft()
            try:
                stroke = self._stroke(request)
            except InputError as error:
                self._events.refused(error)
                continue
            if stroke:
                arrived = partial(self._arrived, stroke, request)
                self._job = self._runner.run(stroke.job, on_result=arrived, on_refusal=self._refused)
        self._events.changed()

    def _stroke(self, request: _Marked | _Resized) -> Stroke | None:
        shown, history, masks = self._shown, self.history, {}
        if shown and history and in_scene(shown):
            segments.make_editable(shown.segmentation_node)
            history.catch_up()
            masks = history.nodes
        if isinstance(request, _Resized):
            if shown and history and request.segment_id in masks:
                return Stroke.resizing(shown, request.segment_id, request.grow_mm, history)
            return None
        mark = request.mark
        if isinstance(mark, Line) and self.selected in masks and span_mm(mark.points_lps) < LINE_RANGE_MM[0]:
            mark = Edge(mark.start_lps)  # a click that slipped
        if shown and history and (meant := node_meant(mark, masks, self.selected)):
            if meant != self.selected:
                self.selected = meant
                self._events.selected(meant)
                if isinstance(mark, Edge):
                    return None
            return Stroke.refining(shown, meant, mark, history)
        if not isinstance(mark, Line):
            raise InputError("No selected node is near that mark. Drag a line across a node first, or select one.")
        target = self._new_target()
        segments.make_editable(target.segmentation_node)
        self.show_contours(target.volume_node, target.segmentation_node)
        assert self.history is not None
        return Stroke.starting(target, mark, self.history)

    def _arrived(self, stroke: Stroke, request: _Marked | _Resized, mask: Volume) -> None:
        self._job = None
        if self.history and in_scene(stroke.target):
            segment_id = stroke.apply(mask, self.history)
            if stroke.segment_id is None:
                self.selected = segment_id
                if isinstance(request, _Marked) and request.view:
                    _centre_other_views(stroke.target, mask, request.view)
            self._events.contoured(segment_id)
        self._advance()

    def _refused(self, error: InputError) -> None:
        self._job = None
        self._events.refused(error)
        self._advance()


def _centre_other_views(target: StrokeTarget, mask: Volume, drawn_view: str) -> None:
    centre_ras = flipped(centre_lps(mask))
    for slice_node in nodes_of_class(target.volume_node.GetScene(), "vtkMRMLSliceNode"):
        if slice_node.GetLayoutName() != drawn_view:
            slice_node.JumpSliceByCentering(*centre_ras)
