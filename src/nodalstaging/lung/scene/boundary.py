"""The boundary of the inner third of the hemithorax, drawn in the slice views."""

import vtk
from slicer import vtkMRMLModelNode, vtkMRMLNode, vtkMRMLScene
from vtk.util import numpy_support

from nodalstaging.core.mrml.geometry import flipped
from nodalstaging.core.mrml.volumes import remove_node
from nodalstaging.lung.centrality import Centrality

_COLOUR = (0.2, 0.85, 1.0)


class Boundary:
    """It is drawn afresh from the case, and so is never saved."""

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
        display.SetColor(*_COLOUR)
        display.SetVisibility2D(True)
        display.SetVisibility3D(False)
        display.SetSliceIntersectionThickness(2)
        for each in (node, display):
            each.SetSaveWithScene(False)
        node.SetHideFromEditors(True)
        return node
