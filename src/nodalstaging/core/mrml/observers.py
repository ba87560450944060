"""Observing MRML nodes for as long as a panel shows them."""

from collections.abc import Callable, Iterable
from typing import Any

import slicer
import vtk

_MOVED = slicer.vtkMRMLTransformableNode.TransformModifiedEvent
SCAN_EVENTS = (vtk.vtkCommand.ModifiedEvent, slicer.vtkMRMLVolumeNode.ImageDataModifiedEvent, _MOVED)
CONTOUR_EVENTS = (
    slicer.vtkSegmentation.SourceRepresentationModified,
    slicer.vtkSegmentation.SegmentAdded,
    slicer.vtkSegmentation.SegmentRemoved,
    slicer.vtkSegmentation.SegmentModified,
    slicer.vtkSegmentation.SegmentsOrderModified,
    slicer.vtkMRMLSegmentationNode.SegmentationChangedEvent,
    _MOVED,
)


class Observers:
    def __init__(self) -> None:
        self._tags: list[tuple[Any, int]] = []

    def add(self, observed: vtk.vtkObject | None, events: Iterable[int], on_event: Callable[[], object]) -> None:
        """`observed` may be None."""
        if observed is None:
            return
        for event in events:
            self._tags.append((observed, observed.AddObserver(event, lambda _caller, _event: on_event())))

    def clear(self) -> None:
        while self._tags:
            observed, tag = self._tags.pop()
            observed.RemoveObserver(tag)
