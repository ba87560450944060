"""Following the scan in the slice views, so that nothing of one patient is shown beside another."""

from collections.abc import Callable

import slicer
import vtk
from slicer import vtkMRMLScalarVolumeNode, vtkMRMLScene

from nodalstaging.core.imaging.body import axial_section
from nodalstaging.core.imaging.grids import corners_lps
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml.observers import Observers
from nodalstaging.core.mrml.views import red_view
from nodalstaging.core.mrml.volumes import is_ct, volume_around, world_grid


class ViewedScan:
    """`on_event` is called from inside the scene's own events. It should have `poll` called soon after."""

    def __init__(self, scene: vtkMRMLScene, on_event: Callable[[], object]) -> None:
        self._scene, self._on_event, self._observers = scene, on_event, Observers()
        self.volume_node: vtkMRMLScalarVolumeNode | None = None  # as of the last poll

    def start(self) -> None:
        scene = self._scene
        self._observers.clear()
        events = scene.NodeAddedEvent, scene.NodeRemovedEvent, scene.EndImportEvent, scene.EndCloseEvent
        self._observers.add(scene, events, self._on_event)
        self._observers.add(red_view(scene), (vtk.vtkCommand.ModifiedEvent,), self._on_event)

    def stop(self) -> None:
        self._observers.clear()
        self.volume_node = None

    def poll(self) -> bool:
        """Take note of the volume on screen, and say whether it has changed."""
        before, self.volume_node = self.volume_node, volume_on_screen(self._scene)
        return self.volume_node is not before


def volume_on_screen(scene: vtkMRMLScene) -> vtkMRMLScalarVolumeNode | None:
    """Find the red view's background volume."""
    view = red_view(scene)
    return scene.GetNodeByID(view.GetBackgroundVolumeID() or "") if view else None


def ct_on_screen(scene: vtkMRMLScene) -> vtkMRMLScalarVolumeNode | None:
    """Find the CT on screen; never a hidden one, such as a reader study's."""
    shown = volume_on_screen(scene)
    return shown if shown and not shown.GetHideFromEditors() and is_ct(shown) else None


def section_at(volume_node: vtkMRMLScalarVolumeNode, z_mm: float) -> Volume:
    """Take the `axial_section` of a scan in the scene, reading only the slices at that height."""
    plane = corners_lps(world_grid(volume_node))
    plane[:, 2] = z_mm
    return axial_section(volume_around(volume_node, plane, 0.0), z_mm)


def other_patient(first_node: vtkMRMLScalarVolumeNode, second_node: vtkMRMLScalarVolumeNode) -> bool:
    """Say whether two volumes are of different patients, which only Slicer's DICOM database knows."""
    first, second = _ancestor(first_node, "Patient"), _ancestor(second_node, "Patient")
    return bool(first and second and first != second)


def goes_with(ct_node: vtkMRMLScalarVolumeNode | None, volume_node: vtkMRMLScalarVolumeNode | None) -> bool:
    """Say whether showing this volume in place of the CT leaves the patient the same, as far as the scene can tell."""
    if volume_node is None or volume_node is ct_node:
        return True
    if ct_node is None or volume_node.GetHideFromEditors() or other_patient(ct_node, volume_node):
        return False
    study = _ancestor(ct_node, "Study")
    return not is_ct(volume_node) or (bool(study) and study == _ancestor(volume_node, "Study"))


def _ancestor(volume_node: vtkMRMLScalarVolumeNode, level: str) -> int:
    hierarchy = slicer.vtkMRMLSubjectHierarchyNode.GetSubjectHierarchyNode(volume_node.GetScene())
    item = hierarchy.GetItemByDataNode(volume_node) if hierarchy else 0
    return hierarchy.GetItemAncestorAtLevel(item, level) if item else 0
