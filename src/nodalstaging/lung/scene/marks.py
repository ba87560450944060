"""The segments, rulers and hilum of a lung case, as the scene holds them."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import vtk
from numpy.typing import ArrayLike, NDArray
from slicer import vtkMRMLMarkupsNode, vtkMRMLNode, vtkMRMLScene, vtkMRMLSegmentationNode

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.volume import Node
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.geometry import flipped
from nodalstaging.core.mrml.views import nodes_of_class
from nodalstaging.lung.findings import ball_on
from nodalstaging.lung.scene.node_names import with_tag, without_tag
from nodalstaging.lung.scene.stored_case import StoredCase

DRAWN_FOR_CASE = "NodalStaging.DrawnForLungCase"  # an attribute of the rulers that go with their case


@dataclass(frozen=True)
class MarkSource:
    """A segment of a segmentation node or, without `segment_id`, a ruler's node."""

    node: vtkMRMLNode
    segment_id: str | None = None

    @property
    def name(self) -> str | None:
        """None once it has been deleted."""
        if self.node is None:
            return None
        if not self.segment_id:
            return without_tag(self.node.GetName())
        segment = self.node.GetSegmentation().GetSegment(self.segment_id)
        return None if segment is None else segment.GetName() or ""

    @property
    def stamp(self) -> Hashable:
        """It differs after any change of shape or place, and is far cheaper to read than the shape."""
        if self.name is None:
            return None
        if not self.segment_id:
            return self.node.GetID(), placed_points_lps(self.node).tobytes()
        segmentation = self.node.GetSegmentation()
        segment = segmentation.GetSegment(self.segment_id)
        shape = segment.GetRepresentation(segmentation.GetSourceRepresentationName())
        return (
            self.node.GetID(),
            self.segment_id,
            segment.GetLabelValue(),
            shape and shape.GetMTime(),
            segments.footing(self.node),
        )


def source_of(record: StoredCase, key: str) -> MarkSource:
    """Find the segment or ruler behind a mark."""
    return MarkSource(record.get(mark_role(key)), record.case.marks[key].segment_id)


def mark_role(key: str) -> str:
    """Name the node reference that holds a mark's source."""
    return f"mark_{key}"


def sources_in(scene: vtkMRMLScene) -> list[MarkSource]:
    """List every segment and ruler that the user can see."""

    def listed(class_name: str) -> list[vtkMRMLNode]:
        return [node for node in nodes_of_class(scene, class_name) if not node.GetHideFromEditors()]

    contours = [MarkSource(n, each) for n in listed("vtkMRMLSegmentationNode") for each in segments.segment_names(n)]
    return [*contours, *map(MarkSource, listed("vtkMRMLMarkupsLineNode"))]


def claim_contours(segmentation_node: vtkMRMLSegmentationNode) -> None:
    """Keep the Screen tab from taking a lung case's contours for neck nodes."""
    segmentation_node.SetAttribute("NodalStaging.Owner", "HALHomer")


def add_markup(scene: vtkMRMLScene, class_name: str, name: str, points_lps: ArrayLike = ()) -> vtkMRMLMarkupsNode:
    """Add a ruler or a point to the scene."""
    node = scene.AddNewNodeByClass(class_name, with_tag(name))
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    display.SetGlyphScale(1.5)
    display.SetPropertiesLabelVisibility(False)  # it would show the tag, so the last point carries the name
    display.SetPointLabelsVisibility(True)
    points_ras = flipped(np.reshape(points_lps, (-1, 3)))
    for place, point in enumerate(points_ras):
        node.AddControlPointWorld(vtk.vtkVector3d(*point))
        node.SetNthControlPointLabel(place, name if place == len(points_ras) - 1 else "")
    return node


def placed_points_lps(markup_node: vtkMRMLMarkupsNode | None) -> NDArray[np.float64]:
    """Read the points that have been placed, a row for each."""
    if markup_node is None:
        return np.empty((0, 3))
    count = markup_node.GetNumberOfControlPoints()
    placed = [n for n in range(count) if markup_node.GetNthControlPointPositionStatus(n) == markup_node.PositionDefined]
    return flipped(np.reshape([markup_node.GetNthControlPointPositionWorld(n) for n in placed], (-1, 3)))


def read_source(record: StoredCase, key: str) -> tuple[Node, float | None]:
    """Read a mark's segment, or the ball on its ruler with the ruler's length."""
    source, name = source_of(record, key), record.case.marks[key].name
    if source.name is None:
        raise InputError(f'"{name}" has been deleted from the scene. Remove it here, or mark it again.')
    if source.segment_id:
        return segments.read_segment(source.node, source.segment_id, record.ct_node), None
    ends = placed_points_lps(source.node)
    if len(ends) != 2 or np.allclose(*ends):
        raise InputError(f'The ruler "{name}" lacks an end. Place both ends.')
    return ball_on(name, ends), float(np.linalg.norm(ends[1] - ends[0]))
