"""A study's scan in the slice views. Its nodes are reused from scan to scan, hidden from other modules, never saved."""

from collections.abc import Collection, Mapping, Sequence

import slicer
from slicer import vtkMRMLDisplayNode, vtkMRMLNode, vtkMRMLScalarVolumeNode, vtkMRMLScene, vtkMRMLSegmentationNode

from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.heat_map import HeatMapOverlay
from nodalstaging.core.mrml.views import SOFT_TISSUE_WINDOW_HU, centre_lps, jump_to, nodes_of_class, show_scan
from nodalstaging.core.mrml.volumes import remove_node, set_volume

CONTOUR_COLOUR = (0.2, 0.9, 0.55)  # the same for every node, since a colour could give the pathology away
_FIRST_FIELD_OF_VIEW_MM = 150.0
_CONTOURS = "Study contours"


class StudyView:
    """The window and zoom are set for the first scan, and are the reader's own from then on."""

    def __init__(self, scene: vtkMRMLScene, legend_title: str = "Heat × P(ENE)") -> None:
        self._scene = scene
        self._ct: Volume | None = None
        self._heat: Volume | None = None
        self._zoomed = False
        self._zoom_to_restore: dict[str, float] = {}  # mm a pixel, by slice node
        self.overlay = HeatMapOverlay(scene, legend_title)
        self.volume_node: vtkMRMLScalarVolumeNode = None
        self.segmentation_node: vtkMRMLSegmentationNode = None
        self.segment_ids: dict[str, str] = {}  # by the caller's key

    @property
    def in_scene(self) -> bool:
        nodes = self.volume_node, self.segmentation_node
        return all(node is not None and self._scene.IsNodePresent(node) for node in nodes)

    def show(self, ct: Volume, nodes: Mapping[str, Node], colours: Mapping[str, Sequence[float]] | None = None) -> None:
        if not self.in_scene:
            self._create()
        self.show_heat(None)
        if ct is not self._ct:
            set_volume(self.volume_node, ct, copy=False)
            self._ct = ct
        segmentation = self.segmentation_node.GetSegmentation()
        segmentation.RemoveAllSegments()
        self.segmentation_node.SetReferenceImageGeometryParameterFromVolumeNode(self.volume_node)
        self.segment_ids = {
            key: segments.add_segment(self.segmentation_node, node, (colours or {}).get(key, CONTOUR_COLOUR))
            for key, node in nodes.items()
        }
        self.segmentation_node.GetDisplayNode().SetVisibility(True)
        show_scan(self.volume_node, None)

    def centre_on(self, mask: Volume) -> None:
        show_scan(self.volume_node, None)
        if mask.voxels.any():
            jump_to(self._scene, centre_lps(mask), None if self._zoomed else _FIRST_FIELD_OF_VIEW_MM)
            self._zoomed = True
        self._restore_zoom()

    def keep_zoom(self) -> None:
        """Note the reader's zoom, which `centre_on` brings back after a look at the whole scan."""
        self._zoom_to_restore = self._zoom_to_restore or {
            view.GetID(): view.GetFieldOfView()[0] / max(view.GetDimensions()[0], 1)
            for view in nodes_of_class(self._scene, "vtkMRMLSliceNode")
            if self._zoomed
        }

    def reset_zoom(self) -> None:
        """Make `centre_on` zoom as it did for the first scan."""
        self._zoomed, self._zoom_to_restore = False, {}

    def outline(self, keys: Collection[str]) -> None:
        """Show these contours and hide the others."""
        display = self.segmentation_node.GetDisplayNode()
        was_modifying = display.StartModify()
        for key, segment_id in self.segment_ids.items():
            display.SetSegmentVisibility(segment_id, key in keys)
        display.EndModify(was_modifying)

    def highlight(self, segment_id: str | None) -> None:
        """Dim every outline but that of the node being labelled. A fill would hide its margin."""
        display = self.segmentation_node.GetDisplayNode()
        for each in segments.segment_names(self.segmentation_node):
            display.SetSegmentOpacity2DOutline(each, 1.0 if segment_id in (each, None) else 0.45)

    def show_heat(self, heat: Volume | None) -> None:
        """With None, no voxel of the last heat map stays in the scene."""
        if heat is None:
            self.overlay.clear()
        elif heat is not self._heat or not self.overlay.visible:
            self.overlay.show(heat)
        self._heat = heat

    def blank(self) -> None:
        self.show_heat(None)
        if self.in_scene:
            self.segmentation_node.GetDisplayNode().SetVisibility(False)
            for composite in nodes_of_class(self._scene, "vtkMRMLSliceCompositeNode"):
                if composite.GetBackgroundVolumeID() == self.volume_node.GetID():
                    composite.SetBackgroundVolumeID(None)

    def close(self) -> None:
        self.blank()
        for node in (self.segmentation_node, self.volume_node):
            if node is not None and self._scene.IsNodePresent(node):
                remove_node(node)
        self.volume_node = self.segmentation_node = self._ct = None
        self.segment_ids = {}
        self.reset_zoom()

    def _restore_zoom(self) -> None:
        for view in nodes_of_class(self._scene, "vtkMRMLSliceNode"):
            if mm_a_pixel := self._zoom_to_restore.pop(view.GetID(), None):
                width, height, _ = view.GetDimensions()
                view.SetFieldOfView(width * mm_a_pixel, height * mm_a_pixel, view.GetFieldOfView()[2])

    def _create(self) -> None:
        self.close()
        window = slicer.vtkMRMLScalarVolumeDisplayNode()
        window.AutoWindowLevelOff()
        window.SetWindowLevel(*SOFT_TISSUE_WINDOW_HU)
        window.SetAndObserveColorNodeID("vtkMRMLColorTableNodeGrey")
        self.volume_node = self._add(slicer.vtkMRMLScalarVolumeNode(), "Study scan", window)
        outlines = slicer.vtkMRMLSegmentationDisplayNode()
        outlines.SetVisibility2DFill(False)
        outlines.SetVisibility3D(False)
        outlines.SetSliceIntersectionThickness(2)
        self.segmentation_node = self._add(slicer.vtkMRMLSegmentationNode(), _CONTOURS, outlines)

    def _add(self, node: vtkMRMLNode, name: str, display: vtkMRMLDisplayNode) -> vtkMRMLNode:
        node.SetHideFromEditors(True)
        # Slicer gives a hidden node no item, and then logs its absence at each edit. The item is hidden with it.
        hierarchy = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(self._scene)
        hierarchy.CreateItem(hierarchy.GetSceneItemID(), node)
        for each in (display, node):
            each.SetName(name)
            each.SetHideFromEditors(True)
            each.SetSaveWithScene(False)
            self._scene.AddNode(each)
        node.SetAndObserveDisplayNodeID(display.GetID())
        return node


def holds_work(scene: vtkMRMLScene) -> bool:
    """Whether it has data that a user loaded or made, or a study's contours that are still being edited."""
    return scene.GetFirstNodeByName(_CONTOURS) is not None or any(
        node.GetSaveWithScene() and not (node.GetSingletonTag() or node.GetHideFromEditors())
        for node in nodes_of_class(scene, "vtkMRMLStorableNode")
        if not node.IsA("vtkMRMLCameraNode")
    )


def remove_markups(scene: vtkMRMLScene) -> None:
    """Remove every ruler, which would otherwise lie across the next scan."""
    for node in nodes_of_class(scene, "vtkMRMLMarkupsNode"):
        remove_node(node)
