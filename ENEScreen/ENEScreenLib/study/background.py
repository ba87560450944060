"""Loading and saving in a thread, for the pages that hold a scan. The worker would have to send or load it again."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from nodalstaging.core.notices import showing_notices
from nodalstaging.core.ui.timers import single_shot
from nodalstaging.core.ui.widgets import MessageLine

Result = TypeVar("Result")
_WATCH_MS = 5


class Background:
    """One piece of work at a time, which must touch neither Qt nor the scene. `on_busy` hears it begin and end."""

    def __init__(self, messages: MessageLine, on_busy: Callable[[bool], object]) -> None:
        self._messages, self._on_busy = messages, on_busy
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._pending: tuple[Future[Any], Callable[[Any], object]] | None = None
        self._notices: list[str] = []
        self._watch = single_shot(messages.guarded(self._check, dismiss=False), _WATCH_MS)

    @property
    def busy(self) -> bool:
        return self._pending is not None

    def run(self, work: Callable[[], Result], then: Callable[[Result], object]) -> None:
        """Start the work. `then` gets its result on the main thread, and a refusal goes to the message line."""

        def noting() -> Result:
            with showing_notices(self._notices.append):
                return work()

        assert not self.busy
        self._on_busy(True)
        self._pending = self._thread.submit(noting), then
        self._watch.start()

    def wait(self) -> None:
        """Finish the work, and any that follows from it, before returning. Its refusal is raised."""
        while self.busy:
            self._deliver()

    def close(self) -> None:
        """Let a save that has begun reach the disk, and drop its result."""
        self._watch.stop()
        self._pending = None
        self._thread.shutdown()
        self._on_busy(False)

    def _check(self) -> None:
        if self._pending and self._pending[0].done():
            self._deliver()
        elif self._pending:
            self._watch.start()

    def _deliver(self) -> None:
        assert self._pending is not None
        future, then = self._pending
        future.exception()  # waits
        self._pending = None
        self._on_busy(False)
        while self._notices:
            self._messages.add_notice(self._notices.pop(0))
        then(future.result())
