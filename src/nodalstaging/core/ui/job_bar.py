"""The progress of a worker's job."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.timers import single_shot
from nodalstaging.core.ui.widgets import MessageLine, button, column, plain_label, revealer, row
from nodalstaging.core.ui.worker import Job, Worker
from nodalstaging.core.worker.calls import Call, Result

_BUSY = _("Another task is still running. Wait for it, or cancel it.")


class JobBar(qt.QWidget):
    """Progress of a worker's job, with a Cancel button. It shows while the job runs, once `quiet_ms` have passed."""

    def __init__(self, messages: MessageLine, quiet_ms: int = 0, *, reveal: bool = False) -> None:
        super().__init__()
        self._appear = single_shot(self.show, quiet_ms)
        self._messages = messages
        if reveal:
            self._reveal = revealer(self)
            self._appear.timeout.connect(self._reveal.start)
        self._on_cancel: Callable[[], object] | None = None
        self.activity = plain_label()
        self.bar = qt.QProgressBar()
        self.bar.setTextVisible(False)
        self.cancel_button = button(_("Cancel"), self.cancel)
        column(self.activity, row(self.bar, self.cancel_button, stretch=self.bar), holder=self)
        self.layout().setContentsMargins(0, 0, 0, 0)
        self.hide()

    @property
    def running(self) -> bool:
        return self._on_cancel is not None

    def on_appearing(self, action: Callable[[], object]) -> None:
        """Call an action each time that a job has lasted long enough for the bar to show."""
        self._appear.timeout.connect(action)

    def run(
        self,
        worker: Worker,
        job: Call[Result],
        on_result: Callable[[Result], object],
        activity: str = "",
        on_end: Callable[[], object] = lambda: None,
        *,
        notices: bool = True,
    ) -> Job:
        """Run a job, with its progress here and its refusal on the message line. `on_end` follows any ending."""
        if self.running:
            raise InputError(_BUSY)

        def ending(then: Callable[[Any], object]) -> Callable[[Any], None]:
            def end(value: Any) -> None:
                self.end()
                on_end()
                then(value)

            return end

        pending = worker.run(
            job,
            on_result=ending(on_result),
            on_refusal=ending(self._messages.show_error),
            on_progress=self.show_progress,
            on_notice=self._messages.add_notice if notices else None,
        )

        def cancelled() -> None:
            pending.cancel()
            on_end()

        self.begin(activity, cancelled)
        return pending

    def begin(self, activity: str, on_cancel: Callable[[], object]) -> None:
        self._on_cancel = on_cancel
        self.show_progress(0, 0, activity)
        self._appear.start()

    def show_progress(self, done: int, total: int, activity: str) -> None:
        """A total of 0 shows that something is going on, without a share."""
        self.bar.setRange(0, total)
        self.bar.setValue(done)
        self.activity.setText(activity)

    def end(self) -> None:
        if self.running and self._messages.text.startswith(_BUSY):
            self._messages.show_note("")  # the job's notices stay
        self._on_cancel = None
        self._appear.stop()
        self.hide()

    def cancel(self) -> None:
        on_cancel = self._on_cancel
        self.end()
        if on_cancel:
            on_cancel()
