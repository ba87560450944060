"""The left button in one slice view: the window, or a ruler. Slicer's own pan, zoom and scroll are a PACS's already."""

import math
from collections.abc import Callable

import numpy as np
import slicer
import vtk
from numpy.typing import NDArray

from nodalstaging.core.mrml.geometry import flipped
from nodalstaging.core.mrml.views import nodes_of_class, set_window
from nodalstaging.core.ui.viewer_drawing import Ruler, ViewerMarks

# Observer priorities. Slicer's own handling has 0, the Segment Editor 1, and the contour tool 2.
_AFTER_EVERY_TOOL, _BEFORE_EVERY_TOOL = 0.5, 3.0
_PRESS, _MOVE, _RELEASE = "LeftButtonPressEvent", "MouseMoveEvent", "LeftButtonReleaseEvent"
_SHORTEST_DRAG_PX = 3
_PIXELS_A_WIDTH = 300  # a drag this long moves the level by the window's width


class ViewMouse:
    def __init__(
        self, slice_widget: slicer.qMRMLSliceWidget, marks: ViewerMarks, on_measured: Callable[[], object]
    ) -> None:
        self._view, self._logic = slice_widget.sliceView(), slice_widget.sliceLogic()
        self._slice_node, self._marks, self._on_measured = slice_widget.mrmlSliceNode(), marks, on_measured
        self._interactor = self._view.interactor()
        self._drag: Callable[[NDArray[np.float64]], object] | None = None
        self._start, self._moved = np.zeros(2), False
        self.measuring = False
        self._tags: list[int] = []
        self._observe(_PRESS, self._start_ruler, _BEFORE_EVERY_TOOL)
        self._observe(_PRESS, self._start_window, _AFTER_EVERY_TOOL)
        self._observe(_MOVE, self._move, _BEFORE_EVERY_TOOL)
        self._observe(_RELEASE, self._release, _BEFORE_EVERY_TOOL)

    def remove(self) -> None:
        for tag in self._tags:
            self._interactor.RemoveObserver(tag)

    def _observe(self, event: str, takes: Callable[[], bool], priority: float) -> None:
        def handle(interactor: vtk.vtkRenderWindowInteractor, _event: str) -> None:
            if takes():
                interactor.GetCommand(tag).AbortFlagOn()

        tag = self._interactor.AddObserver(event, handle, priority)
        self._tags.append(tag)

    def _start_ruler(self) -> bool:
        self._start, self._moved, self._drag = self._pointer(), False, None
        if not self.measuring:
            return False
        rulers, place, start_lps = self._marks.rulers, len(self._marks.rulers), self._lps(self._start)

        def stretch(pointer: NDArray[np.float64]) -> None:
            rulers[place:] = [Ruler(self._slice_node.GetLayoutName(), start_lps, self._lps(pointer))]
            self._view.scheduleRender()

        self._drag = stretch
        return True

    def _start_window(self) -> bool:
        scan = self._logic.GetBackgroundLayer().GetVolumeNode()
        if scan is None or self._interactor.GetShiftKey() or _markup_wants_the_button():
            return False
        width, level = scan.GetDisplayNode().GetWindow(), scan.GetDisplayNode().GetLevel()

        def adjust(pointer: NDArray[np.float64]) -> None:
            # In proportion to the width, so that a narrow window is as easy to steer as a wide one.
            right, up = (pointer - self._start) / self._view.devicePixelRatioF() / _PIXELS_A_WIDTH
            set_window(scan, width * math.exp(right), level - up * width)

        self._drag = adjust
        return True

    def _move(self) -> bool:
        if self._drag is None:
            return False
        self._moved = self._moved or bool(np.linalg.norm(self._pointer() - self._start) >= _SHORTEST_DRAG_PX)
        if self._moved:
            self._drag(self._pointer())
        return True

    def _release(self) -> bool:
        taken, self._drag = self._move(), None
        if taken and self._moved and self.measuring:
            self._on_measured()
        return taken

    def _pointer(self) -> NDArray[np.float64]:
        return np.array(self._interactor.GetEventPosition(), float)

    def _lps(self, pixel: NDArray[np.float64]) -> NDArray[np.float64]:
        return flipped(self._slice_node.GetXYToRAS().MultiplyDoublePoint([*pixel, 0, 1])[:3])


def _markup_wants_the_button() -> bool:
    """A point is being placed, or lies under the pointer to be dragged."""
    interaction = slicer.app.applicationLogic().GetInteractionNode()
    return interaction.GetCurrentInteractionMode() == interaction.Place or any(
        display.HasActiveComponent() for display in nodes_of_class(slicer.mrmlScene, "vtkMRMLMarkupsDisplayNode")
    )
