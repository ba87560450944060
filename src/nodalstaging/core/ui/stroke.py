"""One-stroke contouring: drag a line across a node, then grow, shrink or undo its contour."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import qt
from numpy.typing import NDArray
from slicer.i18n import tr as _

from nodalstaging.core.contouring.jobs import warm_up
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml.segments import make_editable
from nodalstaging.core.mrml.strokes import Stroke, StrokeTarget
from nodalstaging.core.ui.line_tool import LineTool
from nodalstaging.core.ui.widgets import MessageLine, button, plain_label, plain_tip, row
from nodalstaging.core.ui.worker import Job, Worker
from nodalstaging.core.worker.calls import call

_GROW_STEP_MM = 0.5
_GROW_STEPS = 8


class StrokeTool:
    """`target` says where each stroke goes, and may refuse. `on_contour` gets the segment's ID after a stroke or a
    resize, and `on_undo` after its contour was taken back. Call `deactivate` on leaving and `cleanup` at the end.
    """

    def __init__(
        self,
        messages: MessageLine,
        target: Callable[[], StrokeTarget],
        on_contour: Callable[[str], object],
        on_undo: Callable[[str], object] = lambda _segment_id: None,
        before_change: Callable[[], object] = lambda: None,
    ) -> None:
        self._messages, self._target = messages, target
        self._on_contour, self._on_undo, self._before_change = on_contour, on_undo, before_change
        self._worker = Worker()  # its own, so that a stroke never waits for the model
        self._job: Job | None = None
        self._waiting: deque[Stroke] = deque()  # each starts after the one before, whose contour it must avoid
        self._done: list[Stroke] = []
        self._line = LineTool(messages.guarded(self.add_line))

        tip = _("Drag a line across a node on any slice, from edge to edge, as when measuring it.")
        self.draw_button = button(_("Draw across a node"), tip=tip)
        self.draw_button.setCheckable(True)
        self.draw_button.toggled.connect(messages.guarded(self._toggled, dismiss=False))
        self.grow_slider = qt.QSlider(qt.Qt.Horizontal)
        self.grow_slider.setRange(-_GROW_STEPS, _GROW_STEPS)
        self.grow_slider.setPageStep(1)
        self.grow_slider.setToolTip(plain_tip(_("Shrink or grow the last stroke's contour.")))
        self.grow_slider.valueChanged.connect(messages.guarded(self._resize))
        self._grow_label = plain_label(wrap=False)
        self.undo_button = button(_("Undo"), messages.guarded(self.undo), _("Take back the last stroke."))
        self.widget = row(
            self.draw_button, self.grow_slider, self._grow_label, self.undo_button, stretch=self.grow_slider
        )
        self._show()

    @property
    def busy(self) -> bool:
        return self._job is not None

    def add_line(self, start_lps: NDArray, end_lps: NDArray) -> None:
        """What a drag does."""
        target = self._target()
        make_editable(target.segmentation_node)
        self._waiting.append(Stroke(target, start_lps, end_lps))
        self._advance()

    def undo(self) -> None:
        if self.busy:
            self._cancel()
        elif self._done:
            stroke = self._last_untouched()
            self._before_change()
            self._done.pop().undo()
            self._on_undo(str(stroke.segment_id))
        self._show()

    def deactivate(self) -> None:
        self.draw_button.setChecked(False)

    def forget(self) -> None:
        """Drop the history and whatever is on its way, as when another scan is opened."""
        self._cancel()
        self._done.clear()
        self._show()

    def cleanup(self) -> None:
        self.deactivate()
        self._worker.stop()

    def _toggled(self, active: bool) -> None:
        self._line.set_active(active)
        if active:
            self._worker.run(call(warm_up), on_refusal=self._messages.show_error)

    def _resize(self, steps: int) -> None:
        self._show_growth(steps)
        if self._done:
            # Only the newest position of the slider matters.
            self._waiting = deque(stroke for stroke in self._waiting if stroke.segment_id is None)
            self._waiting.appendleft(replace(self._last_untouched(), grow_mm=steps * _GROW_STEP_MM))
            self._advance()

    def _last_untouched(self) -> Stroke:
        if self._done[-1].untouched:
            return self._done[-1]
        self.forget()
        raise InputError(
            _("That contour has been edited or deleted since the stroke. Change it in the Segment Editor.")
        )

    def _cancel(self) -> None:
        self._waiting.clear()
        if self._job:
            self._job.cancel()
        self._job = None

    def _advance(self) -> None:
        while self._waiting and not self.busy:
            stroke = self._waiting.popleft()
            if stroke.in_scene:
                self._job = self._worker.run(
                    stroke.job(),
                    on_result=partial(self._arrived, stroke),
                    on_refusal=self._refused,
                )
        self._show()

    def _arrived(self, stroke: Stroke, mask: Volume) -> None:
        self._job = None
        resized = stroke.segment_id is not None
        if stroke.in_scene and (not resized or (self._done and self._done[-1].segment_id == stroke.segment_id)):
            if resized:
                self._last_untouched()
            self._before_change()
            applied = stroke.applied(mask)
            if resized:
                self._done.pop()
            self._done.append(applied)
            self._on_contour(str(applied.segment_id))
        self._advance()

    def _refused(self, error: InputError) -> None:
        self._job = None
        self._messages.show_error(error)
        self._messages.guarded(self._advance, dismiss=False)()

    def _show(self) -> None:
        self.undo_button.setEnabled(bool(self._done) or self.busy)
        self.grow_slider.setEnabled(bool(self._done))
        if not self.busy:
            steps = round(self._done[-1].grow_mm / _GROW_STEP_MM) if self._done else 0
            self.grow_slider.blockSignals(True)
            self.grow_slider.setValue(steps)
            self.grow_slider.blockSignals(False)
            self._show_growth(steps)

    def _show_growth(self, steps: int) -> None:
        self._grow_label.setText(_("{growth:+.1f} mm").format(growth=steps * _GROW_STEP_MM))
