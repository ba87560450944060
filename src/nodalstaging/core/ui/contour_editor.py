"""Everything for contouring nodes: the stroke tool, above a Segment Editor that folds away."""

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer import vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode, vtkMRMLSegmentEditorNode
from slicer.i18n import tr as _

from nodalstaging.core.mrml.strokes import StrokeTarget
from nodalstaging.core.ui.stroke import StrokeTool
from nodalstaging.core.ui.widgets import MessageLine, column, section

_EFFECTS = [
    "Paint",
    "Draw",
    "Erase",
    "Level tracing",
    "Fill between slices",
    "Margin",
    "Smoothing",
    "Scissors",
    "Islands",
]


class ContourEditor:
    """The panel lists the nodes itself and calls `select`.

    `target`, `on_contour` and `on_undo` are the stroke tool's. Call `enter`, `exit` and `cleanup` with the panel's.
    """

    def __init__(
        self,
        messages: MessageLine,
        target: Callable[[], StrokeTarget],
        on_contour: Callable[[str], object] = lambda _segment_id: None,
        on_undo: Callable[[str], object] = lambda _segment_id: None,
        on_select: Callable[[str], object] = lambda _segment_id: None,
    ) -> None:
        self._entered = False
        self._state: Any = None
        self._contours: tuple[vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode] = None, None
        self._selected: str | None = None
        self.editor = _segment_editor()
        self.stroke = StrokeTool(messages, target, on_contour, on_undo, before_change=self._save_undo_state)
        self.section = section(_("Segment Editor"), self.editor)
        self.section.layout().setContentsMargins(0, 2, 0, 2)
        self.widget = column(self.stroke.widget, self.section)

        self._on_select = messages.guarded(on_select, dismiss=False)
        self.section.toggled.connect(lambda _open: self._connect())
        self.stroke.draw_button.toggled.connect(self._drawing_toggled)
        self.editor.connect("currentSegmentIDChanged(QString)", self._segment_chosen)

    def show_contours(self, volume_node: vtkMRMLScalarVolumeNode, segmentation_node: vtkMRMLSegmentationNode) -> None:
        """Either may be None."""
        if (volume_node, segmentation_node) != self._contours:
            if self._contours[1] is not None:
                self.stroke.forget()
            self._contours, self._selected = (volume_node, segmentation_node), None
            self._connect()

    def select(self, segment_id: str | None) -> None:
        self._selected = segment_id
        if self._state is not None and segment_id:
            self.editor.setCurrentSegmentID(segment_id)

    def start_painting(self) -> None:
        self.section.collapsed = False
        self.editor.setActiveEffectByName("Paint")

    def enter(self) -> None:
        self._entered = True
        self._connect()

    def exit(self) -> None:
        self._entered = False
        self.stroke.deactivate()
        self._connect()

    def cleanup(self) -> None:
        self.exit()
        self.stroke.cleanup()
        self.editor.setMRMLScene(None)

    def _connect(self) -> None:
        """The editor watches the scene and holds its keys only while it is on screen, as both cost time."""
        volume_node, segmentation_node = self._contours
        wanted = self._entered and not self.section.collapsed and None not in self._contours
        self.editor.setEnabled(wanted)
        selected = self._selected
        if self._state is not None:
            self.editor.setActiveEffect(None)
            self.editor.uninstallKeyboardShortcuts()
            self.editor.removeViewObservations()
            state, self._state = self._state, None
            self.editor.setMRMLSegmentEditorNode(None)
            if slicer.mrmlScene.IsNodePresent(state):
                slicer.mrmlScene.RemoveNode(state)
        if wanted:
            state = slicer.vtkMRMLSegmentEditorNode()
            state.SetSaveWithScene(False)
            slicer.mrmlScene.AddNode(state)
            state.AddObserver("ModifiedEvent", self._state_changed)
            self.editor.setMRMLSegmentEditorNode(state)
            self.editor.maskingSectionVisible = False  # without a node, this logs an error
            self.editor.setSegmentationNode(segmentation_node)
            self.editor.setSourceVolumeNode(volume_node)
            self.editor.installKeyboardShortcuts()
            self._state = state
            self.select(selected)

    def _save_undo_state(self) -> None:
        if self._state is not None:
            self.editor.saveStateForUndo()

    def _segment_chosen(self, segment_id: str) -> None:
        if self._state is not None and segment_id and segment_id != self._selected:
            self._selected = segment_id
            self._on_select(segment_id)

    def _drawing_toggled(self, drawing: bool) -> None:
        if drawing and self._state is not None:
            self.editor.setActiveEffect(None)

    def _state_changed(self, state: vtkMRMLSegmentEditorNode, _event: str) -> None:
        if state.GetActiveEffectName():
            self.stroke.deactivate()


def _segment_editor() -> slicer.qMRMLSegmentEditorWidget:
    editor = slicer.qMRMLSegmentEditorWidget()
    editor.setMaximumNumberOfUndoStates(10)
    editor.setEffectNameOrder(_EFFECTS)
    editor.unorderedEffectsVisible = False
    editor.effectColumnCount = 5
    editor.segmentationNodeSelectorVisible = False
    editor.sourceVolumeNodeSelectorVisible = False
    editor.specifyGeometryButtonVisible = False
    editor.switchToSegmentationsButtonVisible = False
    editor.autoShowSourceVolumeNode = False  # it would take the heat map out of the views
    editor.show3DButtonVisible = False
    # The effects go above their options, which beside them would widen the panel by a quarter.
    editor.findChild(qt.QBoxLayout, "horizontalLayout").setDirection(qt.QBoxLayout.TopToBottom)
    editor.findChild(qt.QBoxLayout, "verticalLayout_3").setDirection(qt.QBoxLayout.LeftToRight)
    editor.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Preferred)
    editor.addRemoveSegmentButtonsVisible = False
    editor.findChild(qt.QWidget, "SegmentsTableResizableFrame").hide()
    editor.setMRMLScene(slicer.mrmlScene)
    return editor
