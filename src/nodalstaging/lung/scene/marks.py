"""The segments, rulers and hilum of a lung case, read for measuring; and the boundary of the inner third, drawn."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import vtk
from numpy.typing import ArrayLike, NDArray
from slicer import vtkMRMLMarkupsNode, vtkMRMLModelNode, vtkMRMLNode, vtkMRMLScene
from vtk.util import numpy_support

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.volume import Node
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.geometry import flipped
from nodalstaging.core.mrml.views import nodes_of_class
from nodalstaging.core.mrml.volumes import remove_node
from nodalstaging.lung.centrality import Centrality
from nodalstaging.lung.findings import ball_on
from nodalstaging.lung.scene.stored_case import StoredCase

BOUNDARY_COLOUR = (0.2, 0.85, 1.0)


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
            return self.node.GetName()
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


def add_markup(scene: vtkMRMLScene, class_name: str, name: str, points_lps: ArrayLike = ()) -> vtkMRMLMarkupsNode:
    """Add a ruler or a point to the scene. Slicer names its file after it, so no two patients' may share a name."""
    unique_name = scene.GetUniqueNameByString(name) if scene.GetFirstNodeByName(name) else name
    node = scene.AddNewNodeByClass(class_name, unique_name)
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetGlyphScale(1.5)
    for point in flipped(np.reshape(points_lps, (-1, 3))):
        node.AddControlPointWorld(vtk.vtkVector3d(*point), "" if "Line" in class_name else name)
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


class Boundary:
    """The inner third, as an outline in the slice views. It is drawn afresh from the case, and so is never saved."""

    def __init__(self, scene: vtkMRMLScene) -> None:
        self._scene = scene
        self.node: vtkMRMLNode = None
        self._wanted, self._known = True, False

    def set_wanted(self, wanted: bool) -> None:
        self._wanted = wanted
        if self.node is not None:
            self.node.SetDisplayVisibility(wanted and self._known)

    def show(self, centrality: Centrality | None) -> None:
        self._known = centrality is not None
        if self.node is not None and not self._scene.IsNodePresent(self.node):
            self.node = None
        if centrality is None:
            if self.node is not None:
                self.node.SetDisplayVisibility(False)
            return
        points, triangles, surface = vtk.vtkPoints(), vtk.vtkCellArray(), vtk.vtkPolyData()
        points.SetData(numpy_support.numpy_to_vtk(flipped(centrality.boundary_lps), deep=True))
        triangles.SetData(3, numpy_support.numpy_to_vtk(centrality.triangles.ravel(), deep=True))
        surface.SetPoints(points)
        surface.SetPolys(triangles)
        self.node = self.node or self._new_node()
        self.node.SetAndObservePolyData(surface)
        self.node.SetDisplayVisibility(self._wanted)

    def remove(self) -> None:
        node, self.node = self.node, None
        remove_node(node)

    def _new_node(self) -> vtkMRMLModelNode:
        node = self._scene.AddNewNodeByClass("vtkMRMLModelNode", "Inner third")
        node.CreateDefaultDisplayNodes()
        display = node.GetDisplayNode()
        display.SetColor(*BOUNDARY_COLOUR)
        display.SetVisibility2D(True)
        display.SetVisibility3D(False)
        display.SetSliceIntersectionThickness(2)
        for each in (node, display):
            each.SetSaveWithScene(False)
        node.SetHideFromEditors(True)
        return node
