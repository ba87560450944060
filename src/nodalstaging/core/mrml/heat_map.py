"""A heat map as a coloured overlay in every slice view. The viewer shows its legend."""

import numpy as np
import slicer
from slicer import (
    vtkMRMLColorTableNode,
    vtkMRMLNode,
    vtkMRMLScalarVolumeDisplayNode,
    vtkMRMLScalarVolumeNode,
    vtkMRMLScene,
    vtkMRMLSliceCompositeNode,
)

from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml.views import nodes_of_class
from nodalstaging.core.mrml.volumes import remove_node, set_volume
from nodalstaging.core.predictions.heat_colours import COLD_BELOW, heat_colours

_LEGEND_ATTRIBUTE = "NodalStaging.HeatLegend"


class HeatMapOverlay:
    """Its nodes are hidden from selectors and never saved: whoever holds the results shows them again."""

    def __init__(self, scene: vtkMRMLScene, legend_title: str = "Heat × P(ENE)", opacity: float = 0.5) -> None:
        self._scene = scene
        self._legend_title = legend_title
        self._opacity = opacity
        self._colours: vtkMRMLColorTableNode = None
        self._displaced: dict[str, tuple[str | None, float]] = {}  # each view's own foreground and its opacity
        self.volume_node: vtkMRMLScalarVolumeNode = None

    @property
    def visible(self) -> bool:
        return bool(self._views_showing())

    def show(self, heat: Volume) -> None:
        """Values run from 0 to 1."""
        if not self._present():
            self._create()
        set_volume(self.volume_node, Volume(heat.voxels.astype(np.float32), heat.affine), copy=False)
        for view in nodes_of_class(self._scene, "vtkMRMLSliceCompositeNode"):
            if view.GetForegroundVolumeID() != self.volume_node.GetID():
                self._displaced[view.GetID()] = view.GetForegroundVolumeID(), view.GetForegroundOpacity()
                _set_foreground(view, self.volume_node.GetID(), self._opacity)

    def set_opacity(self, opacity: float) -> None:
        self._opacity = opacity
        for view in self._views_showing():
            view.SetForegroundOpacity(opacity)

    def hide(self) -> None:
        """Give each view its own foreground back."""
        for view in self._views_showing():
            volume_id, opacity = self._displaced.get(view.GetID(), (None, 0.0))
            _set_foreground(view, volume_id if volume_id and self._scene.GetNodeByID(volume_id) else None, opacity)

    def clear(self) -> None:
        """Hide it, and leave nothing of it in the scene."""
        self.hide()
        for mrml_node in (self.volume_node, self._colours):
            if mrml_node is not None and self._scene.IsNodePresent(mrml_node):
                remove_node(mrml_node)
        self.volume_node = self._colours = None

    def _present(self) -> bool:
        return self.volume_node is not None and bool(self._scene.IsNodePresent(self.volume_node))

    def _views_showing(self) -> list[vtkMRMLSliceCompositeNode]:
        views = nodes_of_class(self._scene, "vtkMRMLSliceCompositeNode") if self._present() else []
        return [view for view in views if view.GetForegroundVolumeID() == self.volume_node.GetID()]

    def _create(self) -> None:
        self.clear()
        colours = slicer.vtkMRMLColorTableNode()
        colours.SetTypeToUser()
        colours.SetNumberOfColors(256)
        for index, colour in enumerate(heat_colours(np.linspace(0, 1, 256))):
            colours.SetColor(index, *colour, 1.0)
        self._colours = self._add(colours, "Heat map colours")

        display = slicer.vtkMRMLScalarVolumeDisplayNode()
        display.AutoWindowLevelOff()
        display.SetWindowLevelMinMax(0.0, 1.0)
        display.AddObserver("ModifiedEvent", _hold_scale)
        display.SetThreshold(COLD_BELOW, 2.0)
        display.ApplyThresholdOn()
        self._add(display, "Heat map display").SetAndObserveColorNodeID(colours.GetID())
        self.volume_node = self._add(slicer.vtkMRMLScalarVolumeNode(), "Heat map")
        self.volume_node.SetAndObserveDisplayNodeID(display.GetID())
        self.volume_node.SetAttribute(_LEGEND_ATTRIBUTE, self._legend_title)

    def _add(self, mrml_node: vtkMRMLNode, name: str) -> vtkMRMLNode:
        mrml_node.SetName(name)
        mrml_node.SetHideFromEditors(True)
        mrml_node.SetSaveWithScene(False)
        return self._scene.AddNode(mrml_node)


def heat_legend_title(view: vtkMRMLSliceCompositeNode) -> str:
    """Give the title of the heat map that a view shows, or nothing if it shows none."""
    shown = view.GetScene().GetNodeByID(view.GetForegroundVolumeID() or "")
    return (shown and shown.GetAttribute(_LEGEND_ATTRIBUTE)) or ""


def _hold_scale(display: vtkMRMLScalarVolumeDisplayNode, _event: str) -> None:
    """Rescaled by any of Slicer's window tools, a negative node would glow."""
    if display.GetAutoWindowLevel() or (display.GetWindowLevelMin(), display.GetWindowLevelMax()) != (0.0, 1.0):
        display.AutoWindowLevelOff()
        display.SetWindowLevelMinMax(0.0, 1.0)


def _set_foreground(view: vtkMRMLSliceCompositeNode, volume_id: str | None, opacity: float) -> None:
    was_modifying = view.StartModify()
    view.SetForegroundVolumeID(volume_id)
    view.SetForegroundOpacity(opacity)
    view.EndModify(was_modifying)
