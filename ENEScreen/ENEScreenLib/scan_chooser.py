"""The choice of CT and contours. It follows the slice views, so that results never sit beside another patient."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from nodalstaging.scene.screening import contours_for
from nodalstaging.scene.views import SOFT_TISSUE_WINDOW_HU, red_view, show_scan
from nodalstaging.scene.volumes import is_ct
from nodalstaging.scene.watch import Watch
from nodalstaging.ui.timers import single_shot
from nodalstaging.ui.widgets import node_selector, row


class ScanChooser:
    def __init__(self, on_choice: Callable[[Any, Any], object], beside_scan: Any) -> None:
        self._on_choice = on_choice
        self._watch = Watch()
        self._background: Any = None
        self._contours_by_hand = False
        self._follow_timer = single_shot(self._follow)
        self.scan = node_selector("vtkMRMLScalarVolumeNode", _("Choose the CT"))
        self.contours = node_selector("vtkMRMLSegmentationNode", _("New"))
        self._choice: tuple[Any, Any] = None, None
        self.scan.connect("nodeActivated(vtkMRMLNode*)", self._scan_chosen)
        self.contours.connect("nodeActivated(vtkMRMLNode*)", self._contours_chosen)
        self.widget = qt.QWidget()
        form = qt.QFormLayout(self.widget)
        form.setContentsMargins(0, 0, 0, 0)
        form.addRow(_("CT"), row(self.scan, beside_scan, stretch=self.scan))
        form.addRow(_("Contours"), self.contours)

    def enter(self) -> None:
        scene = slicer.mrmlScene
        self._watch.clear()
        self._watch.add(scene, (scene.NodeAddedEvent, scene.EndImportEvent, scene.EndCloseEvent), self._soon)
        self._watch.add(scene, (scene.NodeRemovedEvent,), self._drop_removed)
        self._watch.add(scene, (scene.StartCloseEvent,), lambda: self.choose(None, None))
        self._watch.add(red_view(scene), (vtk.vtkCommand.ModifiedEvent,), self._soon)
        self._follow()

    def exit(self) -> None:
        self._watch.clear()
        self._follow_timer.stop()
        self._background = None

    def choose(self, volume_node: Any, segmentation_node: Any) -> None:
        if volume_node is not self._choice[0]:
            self._contours_by_hand = False
        self._choice = volume_node, segmentation_node
        self._show_choice()
        self._on_choice(*self._choice)

    def _show_choice(self) -> None:
        self.scan.setCurrentNode(self._choice[0])
        self.contours.setCurrentNode(self._choice[1])
        self.contours.setEnabled(self._choice[0] is not None)

    def _scan_chosen(self, volume_node: Any) -> None:
        if volume_node is not None:
            show_scan(volume_node, None)
        self._take(volume_node)

    def _contours_chosen(self, segmentation_node: Any) -> None:
        self._contours_by_hand = True
        self.choose(self._choice[0], segmentation_node)

    def _take(self, volume_node: Any) -> None:
        display = volume_node.GetDisplayNode() if volume_node else None
        if display and display.GetAutoWindowLevel() and is_ct(volume_node):
            display.AutoWindowLevelOff()
            display.SetWindowLevel(*SOFT_TISSUE_WINDOW_HU)
        self.choose(volume_node, volume_node and contours_for(volume_node))

    def _soon(self) -> None:
        self._follow_timer.start(0)

    def _drop_removed(self) -> None:
        present = [node if node and slicer.mrmlScene.IsNodePresent(node) else None for node in self._choice]
        if tuple(present) != self._choice:
            self.choose(present[0], present[0] and present[1])
        self._soon()

    def _follow(self) -> None:
        scene = slicer.mrmlScene
        if scene.IsBatchProcessing():
            self._follow_timer.start(50)
            return
        view = red_view(scene)
        background = scene.GetNodeByID(view.GetBackgroundVolumeID() or "") if view else None
        changed, self._background = background is not self._background, background
        volume_node, segmentation_node = (n if n and scene.IsNodePresent(n) else None for n in self._choice)
        another = changed and background not in (None, volume_node) and not background.GetHideFromEditors()
        # An MR or PET may be viewed beside the chosen CT. With none chosen it is taken, and the panel says why not.
        if another and (volume_node is None or is_ct(background)):
            self._take(background)
            return
        if volume_node is not None and segmentation_node is None and not self._contours_by_hand:
            segmentation_node = contours_for(volume_node)
        self.choose(volume_node, volume_node and segmentation_node)
