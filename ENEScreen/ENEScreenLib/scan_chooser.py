"""The choice of CT and contours. It follows the slice views, so that results never sit beside another patient."""

from collections.abc import Callable

import qt
import slicer
from slicer import vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode
from slicer.i18n import tr as _

from nodalstaging.core.mrml.observers import Observers
from nodalstaging.core.mrml.viewed_scan import ViewedScan, goes_with
from nodalstaging.core.mrml.views import SOFT_TISSUE_WINDOW_HU, show_scan
from nodalstaging.core.mrml.volumes import is_ct
from nodalstaging.core.ui.forms import form
from nodalstaging.core.ui.timers import single_shot
from nodalstaging.core.ui.widgets import node_selector
from nodalstaging.ene.scene.scan_contours import ContourVisibility, contours_for, lung_contours


class ScanChooser:
    def __init__(
        self,
        on_choice: Callable[[vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode], object],
        on_scan_picked: Callable[[], object],
        beside_scan: qt.QWidget,
        beside_contours: qt.QWidget,
    ) -> None:
        """`on_scan_picked` follows `on_choice` when the reader takes another CT from the list."""
        self._on_choice, self._on_scan_picked = on_choice, on_scan_picked
        self.visibility = ContourVisibility(slicer.mrmlScene)
        self._observers = Observers()
        self._viewed = ViewedScan(slicer.mrmlScene, self._soon)
        self._contours_by_hand = False
        self._follow_timer = single_shot(self._follow)
        self.scan = node_selector("vtkMRMLScalarVolumeNode", _("Choose the CT"))
        self.contours = node_selector("vtkMRMLSegmentationNode", _("New"))
        self._choice: tuple[vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode] = None, None
        self.scan.connect("nodeActivated(vtkMRMLNode*)", self._scan_chosen)
        self.contours.connect("nodeActivated(vtkMRMLNode*)", self._contours_chosen)
        self.widget = form([(_("CT"), self.scan, beside_scan), (_("Contours"), self.contours, beside_contours)])

    def enter(self) -> None:
        scene = slicer.mrmlScene
        self._observers.clear()
        self._viewed.start()
        self._observers.add(scene, (scene.NodeRemovedEvent,), self._drop_removed)
        self._observers.add(scene, (scene.StartCloseEvent,), lambda: self.choose(None, None))
        self._follow()

    def exit(self) -> None:
        self._observers.clear()
        self._follow_timer.stop()
        self._viewed.stop()
        self.visibility.leave()

    def choose(self, volume_node: vtkMRMLScalarVolumeNode, segmentation_node: vtkMRMLSegmentationNode) -> None:
        if volume_node is not self._choice[0]:
            self._contours_by_hand = False
        if segmentation_node not in (None, self._choice[1]):
            segmentation_node.SetDisplayVisibility(True)
        self._choice = volume_node, segmentation_node
        self._show_choice()
        self._on_choice(*self._choice)
        self.visibility.show_only(*self._choice)

    def _show_choice(self) -> None:
        self.contours.sortFilterProxyModel().hiddenNodeIDs = [node.GetID() for node in lung_contours(slicer.mrmlScene)]
        for selector, node in zip((self.scan, self.contours), self._choice, strict=True):
            selector.blockSignals(True)  # it would report this as the user's own choice
            selector.setCurrentNode(node)
            selector.blockSignals(False)
        self.contours.setEnabled(self._choice[0] is not None)

    def _scan_chosen(self, volume_node: vtkMRMLScalarVolumeNode) -> None:
        another = volume_node not in (None, self._choice[0])
        if volume_node is not None:
            show_scan(volume_node, None)
        self._take(volume_node)
        if another:
            self._on_scan_picked()

    def _contours_chosen(self, segmentation_node: vtkMRMLSegmentationNode) -> None:
        self._contours_by_hand = True
        self.choose(self._choice[0], segmentation_node)

    def _take(self, volume_node: vtkMRMLScalarVolumeNode) -> None:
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

    def _follow(self) -> None:
        scene = slicer.mrmlScene
        if scene.IsBatchProcessing():
            self._follow_timer.start(50)
            return
        changed, shown = self._viewed.poll(), self._viewed.volume_node
        volume_node, segmentation_node = (n if n and scene.IsNodePresent(n) else None for n in self._choice)
        # The patient's MR or PET may be viewed beside the chosen CT. Any other is taken, and the panel says why not.
        if (
            changed
            and shown is not None
            and shown is not volume_node
            and (is_ct(shown) or not goes_with(volume_node, shown))
        ):
            self._take(None if shown.GetHideFromEditors() else shown)
            return
        if segmentation_node in lung_contours(scene):
            segmentation_node = None
        if volume_node is not None and segmentation_node is None and not self._contours_by_hand:
            segmentation_node = contours_for(volume_node)
        self.choose(volume_node, volume_node and segmentation_node)
