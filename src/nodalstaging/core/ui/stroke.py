"""The marking tool's controls: draw, the selected node's size, undo and redo."""

from collections.abc import Callable

import qt
from slicer import vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode
from slicer.i18n import tr as _

from nodalstaging.core.contouring.jobs import warm_up
from nodalstaging.core.contouring.marks import Mark
from nodalstaging.core.mrml.marking import MarkingEvents, MarkQueue
from nodalstaging.core.mrml.observers import CONTOUR_EVENTS, Observers
from nodalstaging.core.mrml.strokes import StrokeTarget
from nodalstaging.core.ui.line_tool import ARMED_COLOUR, MarkTool
from nodalstaging.core.ui.theme import set_style
from nodalstaging.core.ui.timers import single_shot
from nodalstaging.core.ui.widgets import MessageLine, button, column, plain_label, plain_tip, row
from nodalstaging.core.ui.worker import Worker
from nodalstaging.core.worker.calls import call

_GROW_STEP_MM = 0.5
_GROW_STEPS = 8
_ARMED_STYLE = f"QPushButton {{ background: {ARMED_COLOUR}; color: black; border: 1px solid black; padding: 4px; }}"


class StrokeTool:
    """`target` says where a line that starts a node goes, and may refuse.

    The callbacks get a segment's ID: `on_contour` after a new, refined, resized or redone contour, `on_undo` after an
    undo, when the segment may be gone, and `on_select` when a mark has chosen another node. Call `deactivate` on
    leaving and `cleanup` at the end.
    """

    def __init__(
        self,
        messages: MessageLine,
        target: Callable[[], StrokeTarget],
        on_contour: Callable[[str], object],
        on_undo: Callable[[str], object],
        on_select: Callable[[str], object],
    ) -> None:
        self._messages, guarded = messages, messages.guarded
        self._worker = Worker()  # its own, so that a mark never waits for the model
        events = MarkingEvents(on_contour, on_undo, on_select, messages.show_error, self._show)
        self._queue = MarkQueue(self._worker, target, events)
        self._pointer = MarkTool(guarded(self.add_mark), brushes=True)
        self._observers = Observers()
        self._after_edit = single_shot(guarded(self._queue.catch_up, dismiss=False))

        tip = _("Drag a line across a node on any slice, from edge to edge, as when measuring it. Key: G")
        self.draw_button = button(_("Draw across a node"), tip=tip)
        self.draw_button.setCheckable(True)
        self.draw_button.toggled.connect(guarded(self._toggled, dismiss=False))
        self.grow_slider = qt.QSlider(qt.Qt.Horizontal)
        self.grow_slider.setRange(-_GROW_STEPS, _GROW_STEPS)
        self.grow_slider.setPageStep(1)
        self.grow_slider.setToolTip(plain_tip(_("Shrink or grow the selected node.")))
        self.grow_slider.valueChanged.connect(guarded(self._resize))
        self._grow_label = plain_label(wrap=False)
        self.undo_button = button(_("Undo"), guarded(self.undo), _("Take back the last mark or edit. Key: Ctrl+Z"))
        self.redo_button = button(_("Redo"), guarded(self.redo), _("Do again what was taken back. Key: Ctrl+Y"))
        self.hint = plain_label()
        buttons = self.draw_button, qt.QLabel("G"), self.grow_slider, self._grow_label, self.undo_button
        self.widget = column(row(*buttons, self.redo_button, stretch=self.grow_slider), self.hint)
        self._show()

    @property
    def busy(self) -> bool:
        return self._queue.busy

    @property
    def selected(self) -> str | None:
        return self._queue.selected

    def show_contours(self, volume_node: vtkMRMLScalarVolumeNode, segmentation_node: vtkMRMLSegmentationNode) -> None:
        self._queue.show_contours(volume_node, segmentation_node)
        self._observers.clear()
        self._observers.add(segmentation_node, CONTOUR_EVENTS, self._after_edit.start)

    def select(self, segment_id: str | None) -> None:
        self._queue.selected = segment_id
        self._show()

    def add_mark(self, mark: Mark, view: str | None) -> None:
        """Do what a click or a drag in the named view does."""
        self._queue.add(mark, view)

    def undo(self) -> None:
        self._queue.undo()

    def redo(self) -> None:
        self._queue.redo()

    def deactivate(self) -> None:
        self.draw_button.setChecked(False)

    def forget(self) -> None:
        """Drop the history and whatever is on its way, as when another scan is opened."""
        self._queue.forget()

    def cleanup(self) -> None:
        self.deactivate()
        self.show_contours(None, None)
        self._after_edit.stop()
        self._worker.stop()

    def _toggled(self, active: bool) -> None:
        self._pointer.set_active(active)
        set_style(self.draw_button, _ARMED_STYLE if active else "")
        self._show()
        if active:
            self._worker.run(call(warm_up), on_refusal=self._messages.show_error)

    def _resize(self, steps: int) -> None:
        self._queue.resize(steps * _GROW_STEP_MM)

    def _show(self) -> None:
        queue, history = self._queue, self._queue.history
        self.undo_button.setEnabled(queue.busy or bool(history and history.can_undo))
        self.redo_button.setEnabled(not queue.busy and bool(history and history.can_redo))
        self.grow_slider.setEnabled(queue.has_selection)
        if not queue.busy:
            self.grow_slider.blockSignals(True)
            self.grow_slider.setValue(round(history.sketch(queue.selected).grow_mm / _GROW_STEP_MM) if history else 0)
            self.grow_slider.blockSignals(False)
        self._grow_label.setText(_("{growth:+.1f} mm").format(growth=self.grow_slider.value * _GROW_STEP_MM))
        self.hint.setVisible(self.draw_button.checked)
        self.hint.setText(self._next_step())

    def _next_step(self) -> str:
        history = self._queue.history
        if not (history and self._queue.has_selection):
            return _("Drag a line from edge to edge. G or Esc stops drawing.")
        return _(
            "Click the edge of '{name}' where its outline is wrong, first at its top and bottom. "
            "Shift-drag adds and Ctrl-drag cuts. A line elsewhere starts a new contour. G or Esc stops drawing."
        ).format(name=history.name(str(self.selected)))
