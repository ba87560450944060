"""Dragging a line on a slice view."""

from collections.abc import Callable

import numpy as np
import qt
import slicer
import vtk
from numpy.typing import NDArray

from nodalstaging.core.mrml.geometry import flipped

_BEFORE_THE_SEGMENT_EDITOR = 2.0  # observer priority
_SHORTEST_DRAG_PX = 3


class LineTool:
    """While it is active, a left-button drag in any slice view gives its two ends in LPS mm. It adds no MRML node."""

    def __init__(self, on_line: Callable[[NDArray[np.float64], NDArray[np.float64]], object]) -> None:
        self._on_line = on_line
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
        self._views = [_ViewDrag(layout.sliceWidget(name), self._on_line) for name in names]


class _ViewDrag:
    def __init__(self, slice_widget: slicer.qMRMLSliceWidget, on_line: Callable[..., object]) -> None:
        self._view, self._slice_node, self._on_line = slice_widget.sliceView(), slice_widget.mrmlSliceNode(), on_line
        self._interactor = self._view.interactor()
        self._start: tuple[int, int] | None = None
        self._line = vtk.vtkLineSource()
        mapper, self._actor = vtk.vtkPolyDataMapper2D(), vtk.vtkActor2D()
        mapper.SetInputConnection(self._line.GetOutputPort())
        self._actor.SetMapper(mapper)
        self._actor.GetProperty().SetColor(1.0, 0.9, 0.1)
        self._actor.GetProperty().SetLineWidth(2)
        self._actor.VisibilityOff()
        self._renderer = self._view.renderWindow().GetRenderers().GetFirstRenderer()
        self._renderer.AddViewProp(self._actor)
        self._tags = {
            event: self._interactor.AddObserver(event, self._handle, _BEFORE_THE_SEGMENT_EDITOR)
            for event in ("LeftButtonPressEvent", "MouseMoveEvent", "LeftButtonReleaseEvent")
        }
        self._view.setViewCursor(qt.QCursor(qt.Qt.CrossCursor))

    def detach(self) -> None:
        for tag in self._tags.values():
            self._interactor.RemoveObserver(tag)
        self._renderer.RemoveViewProp(self._actor)
        self._view.unsetViewCursor()

    def _handle(self, _interactor: vtk.vtkRenderWindowInteractor, event: str) -> None:
        position = self._interactor.GetEventPosition()
        if event == "LeftButtonPressEvent":
            if self._interactor.GetShiftKey() or self._interactor.GetControlKey():
                return  # Slicer's own pan and opacity drags
            self._start = position
        if self._start is None:
            return
        start, released = self._start, event == "LeftButtonReleaseEvent"
        self._interactor.GetCommand(self._tags[event]).AbortFlagOn()
        self._line.SetPoint1(*start, 0)
        self._line.SetPoint2(*position, 0)
        self._actor.SetVisibility(not released)
        self._view.scheduleRender()
        if released:
            self._start = None
            if np.hypot(*np.subtract(position, start)) >= _SHORTEST_DRAG_PX:
                self._on_line(self._lps(start), self._lps(position))

    def _lps(self, xy: tuple[int, int]) -> NDArray[np.float64]:
        return flipped(self._slice_node.GetXYToRAS().MultiplyDoublePoint([*xy, 0, 1])[:3])
