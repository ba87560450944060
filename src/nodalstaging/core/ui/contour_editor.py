"""Everything for contouring nodes: the marking tool, above a Segment Editor that folds away."""

from collections.abc import Callable
from functools import cached_property, partial

import qt
import slicer
from slicer import vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode, vtkMRMLSegmentEditorNode
from slicer.i18n import tr as _

from nodalstaging.core.mrml.segments import show_outlines
from nodalstaging.core.mrml.strokes import StrokeTarget
from nodalstaging.core.ui.keys import Keys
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

    `on_escape` puts down the panel's own tools; the other callbacks are those of `StrokeTool`.
    Call `enter`, `exit` and `cleanup` with the panel's.
    """

    def __init__(
        self,
        messages: MessageLine,
        target: Callable[[], StrokeTarget],
        on_contour: Callable[[str], object] = lambda _segment_id: None,
        on_undo: Callable[[str], object] = lambda _segment_id: None,
        on_select: Callable[[str], object] = lambda _segment_id: None,
        on_escape: Callable[[], object] = lambda: None,
    ) -> None:
        self._on_escape = on_escape
        self._entered = self._opened = False
        self._state: vtkMRMLSegmentEditorNode | None = None
        self._contours: tuple[vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode] = None, None
        self.stroke = StrokeTool(messages, target, on_contour, on_undo, self._segment_chosen)
        self.section = section(_("Segment Editor"))
        self.section.layout().setContentsMargins(0, 2, 0, 2)
        self.widget = column(self.stroke.widget, self.section)

        self._on_select = messages.guarded(on_select, dismiss=False)
        self.section.toggled.connect(lambda _open: self._connect())
        self.stroke.draw_button.toggled.connect(self._drawing_toggled)
        self._keys = Keys()
        for key, control in (
            ("G", self.stroke.draw_button),
            ("Ctrl+Z", self.stroke.undo_button),
            ("Ctrl+Y", self.stroke.redo_button),
            ("Ctrl+Shift+Z", self.stroke.redo_button),
        ):
            self._keys.add(key, partial(_click_if_shown, control))
        self._keys.add("Esc", self._put_down)

    @cached_property
    def editor(self) -> slicer.qMRMLSegmentEditorWidget:
        """Built when its section is first opened, as that takes time."""
        editor = _segment_editor()
        editor.connect("currentSegmentIDChanged(QString)", self._chosen_in_editor)
        self.section.layout().addWidget(editor)
        return editor

    def show_contours(self, volume_node: vtkMRMLScalarVolumeNode, segmentation_node: vtkMRMLSegmentationNode) -> None:
        """Either may be None."""
        if (volume_node, segmentation_node) != self._contours:
            self._contours = volume_node, segmentation_node
            self.stroke.show_contours(volume_node, segmentation_node)
            if segmentation_node is not None:
                show_outlines(segmentation_node)
            self._connect()

    def select(self, segment_id: str | None) -> None:
        self.stroke.select(segment_id)
        if self._state is not None and segment_id:
            self.editor.setCurrentSegmentID(segment_id)

    def start_painting(self) -> None:
        self.section.collapsed = False
        self.editor.setActiveEffectByName("Paint")

    def enter(self) -> None:
        self._entered = True
        self._keys.set_enabled(True)
        self._connect()

    def exit(self) -> None:
        self._entered = False
        self._keys.set_enabled(False)
        self.stroke.deactivate()
        self._connect()

    def cleanup(self) -> None:
        self.exit()
        self.stroke.cleanup()
        self._keys.remove()
        if self._opened:
            self.editor.setMRMLScene(None)

    def _connect(self) -> None:
        """The editor watches the scene only while it is on screen, as that costs time."""
        self._opened = self._opened or not self.section.collapsed
        if not self._opened:
            return
        volume_node, segmentation_node = self._contours
        wanted = self._entered and not self.section.collapsed and None not in self._contours
        self.editor.setEnabled(wanted)
        selected = self.stroke.selected
        if self._state is not None:
            self.editor.setActiveEffect(None)
            self.editor.removeViewObservations()
            self.editor.setSegmentationNode(None)  # or it goes on watching them, and logs an error at each change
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
            self._state = state
            self.select(selected)

    def _put_down(self) -> None:
        self.stroke.deactivate()
        self._on_escape()
        if self._state is not None:
            self.editor.setActiveEffect(None)

    def _chosen_in_editor(self, segment_id: str) -> None:
        if self._state is not None and segment_id and segment_id != self.stroke.selected:
            self._segment_chosen(segment_id)

    def _segment_chosen(self, segment_id: str) -> None:
        self.select(segment_id)
        self._on_select(segment_id)

    def _drawing_toggled(self, drawing: bool) -> None:
        if drawing and self._state is not None:
            self.editor.setActiveEffect(None)

    def _state_changed(self, state: vtkMRMLSegmentEditorNode, _event: str) -> None:
        if state.GetActiveEffectName():
            self.stroke.deactivate()


def _click_if_shown(control: qt.QAbstractButton) -> None:
    if control.isVisible():
        control.click()


def _segment_editor() -> slicer.qMRMLSegmentEditorWidget:
    editor = slicer.qMRMLSegmentEditorWidget()
    editor.undoEnabled = False  # the marking tool's history holds its edits too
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
