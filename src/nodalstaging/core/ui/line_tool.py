"""Clicks and drags of the left button on the slice views."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import qt
import slicer
import vtk
from numpy.typing import NDArray

from nodalstaging.core.contouring.marks import Brush, Edge, Line, Mark
from nodalstaging.core.mrml.geometry import flipped

ARMED_COLOUR = "#ffd21f"
_ADD_COLOUR, _CUT_COLOUR = "#33ff33", "#ff4040"
_BEFORE_THE_SEGMENT_EDITOR = 2.0  # observer priority
_SHORTEST_DRAG_PX = 5  # a hand slips during a click
_DOUBLE_CLICK = "LeftButtonDoubleClickEvent"

OnMark = Callable[[Mark, str], object]  # with the name of the view that it was made in


class MarkTool:
    """While it is active, it frames the slice views and reports each mark made in them. It adds no MRML node.

    A click is an `Edge` and a drag a `Line`. With `brushes`, a drag with Shift adds and one with Ctrl cuts; without,
    those drags stay Slicer's own.
    """

    def __init__(self, on_mark: OnMark, *, brushes: bool) -> None:
        self._on_mark, self._brushes = on_mark, brushes
        self._views: list[_ViewDrag] = []
        self.active = False

    def set_active(self, active: bool) -> None:
        if active == self.active:
            return
        self.active = active
        if active:
            slicer.app.layoutManager().layoutChanged.connect(self._attach)
            slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
        else:
            slicer.app.layoutManager().layoutChanged.disconnect(self._attach)
        self._attach()

    def _attach(self, _layout: int = 0) -> None:
        for view in self._views:
            view.detach()
        layout = slicer.app.layoutManager()
        names = layout.sliceViewNames() if self.active else ()
        self._views = [_ViewDrag(layout.sliceWidget(name), self._on_mark, self._brushes) for name in names]


class LineTool(MarkTool):
    """While it is active, a drag in any slice view gives its two ends in LPS mm."""

    def __init__(self, on_line: Callable[[NDArray[np.float64], NDArray[np.float64]], object]) -> None:
        def on_mark(mark: Mark, _view: str) -> None:
            if isinstance(mark, Line):
                on_line(np.asarray(mark.start_lps), np.asarray(mark.end_lps))

        super().__init__(on_mark, brushes=False)


@dataclass
class _Drag:
    path: list[tuple[int, int]]
    adds: bool
    cuts: bool


class _Polyline:
    def __init__(
        self, renderer: vtk.vtkRenderer, width_px: float, coordinates: vtk.vtkCoordinate | None = None
    ) -> None:
        self._source, mapper, self.actor = vtk.vtkPolyLineSource(), vtk.vtkPolyDataMapper2D(), vtk.vtkActor2D()
        mapper.SetInputConnection(self._source.GetOutputPort())
        mapper.SetTransformCoordinate(coordinates)
        self.actor.SetMapper(mapper)
        self.actor.GetProperty().SetLineWidth(width_px)
        self.actor.VisibilityOff()
        renderer.AddViewProp(self.actor)

    def show(self, points: list[tuple[int, int]], colour: str) -> None:
        self._source.SetNumberOfPoints(len(points))
        for index, point in enumerate(points):
            self._source.SetPoint(index, *point, 0)
        self._source.Modified()
        tint = qt.QColor(colour)
        self.actor.GetProperty().SetColor(tint.redF(), tint.greenF(), tint.blueF())
        self.actor.VisibilityOn()


class _ViewDrag:
    def __init__(self, slice_widget: slicer.qMRMLSliceWidget, on_mark: OnMark, brushes: bool) -> None:
        self._view, self._slice_node = slice_widget.sliceView(), slice_widget.mrmlSliceNode()
        self._on_mark, self._brushes = on_mark, brushes
        self._interactor = self._view.interactor()
        self._drag: _Drag | None = None
        self._renderer = self._view.renderWindow().GetRenderers().GetFirstRenderer()
        whole_view = vtk.vtkCoordinate()
        whole_view.SetCoordinateSystemToNormalizedViewport()
        self._trace, self._frame = _Polyline(self._renderer, 2), _Polyline(self._renderer, 7, whole_view)
        self._frame.show([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)], ARMED_COLOUR)
        self._tags = {
            event: self._interactor.AddObserver(event, self._handle, _BEFORE_THE_SEGMENT_EDITOR)
            for event in ("LeftButtonPressEvent", "MouseMoveEvent", "LeftButtonReleaseEvent", _DOUBLE_CLICK)
        }
        self._view.setViewCursor(qt.QCursor(qt.Qt.CrossCursor))
        self._view.scheduleRender()

    def detach(self) -> None:
        for tag in self._tags.values():
            self._interactor.RemoveObserver(tag)
        for line in (self._trace, self._frame):
            self._renderer.RemoveViewProp(line.actor)
        self._view.unsetViewCursor()
        self._view.scheduleRender()

    def _handle(self, _interactor: vtk.vtkRenderWindowInteractor, event: str) -> None:
        if event == _DOUBLE_CLICK:  # its first click was the mark, and Slicer would now enlarge the view
            self._interactor.GetCommand(self._tags[event]).AbortFlagOn()
            return
        position = self._interactor.GetEventPosition()
        if event == "LeftButtonPressEvent":
            adds, cuts = bool(self._interactor.GetShiftKey()), bool(self._interactor.GetControlKey())
            self._drag = _Drag([], adds, cuts) if self._brushes or not (adds or cuts) else None
        if (drag := self._drag) is None:
            return
        self._interactor.GetCommand(self._tags[event]).AbortFlagOn()
        drag.path = [*(drag.path if drag.adds or drag.cuts else drag.path[:1]), position]
        self._trace.show(drag.path, _CUT_COLOUR if drag.cuts else _ADD_COLOUR if drag.adds else ARMED_COLOUR)
        self._view.scheduleRender()
        if event == "LeftButtonReleaseEvent":
            self._drag = None
            self._trace.actor.VisibilityOff()
            self._on_mark(self._mark(drag), self._slice_node.GetLayoutName())

    def _mark(self, drag: _Drag) -> Mark:
        to_ras = self._slice_node.GetXYToRAS()
        points = flipped([to_ras.MultiplyDoublePoint([*xy, 0, 1])[:3] for xy in drag.path])
        if drag.adds or drag.cuts:
            return Brush(points, drag.cuts)
        if np.hypot(*np.subtract(drag.path[-1], drag.path[0])) < _SHORTEST_DRAG_PX:
            return Edge(points[0])
        return Line(points[0], points[-1])
