"""Reading time for each item, without pauses."""

import time
from collections.abc import Callable, Mapping

IDLE_SECONDS = 120.0  # this long with no sign of the reader is a pause that they did not announce


class Stopwatch:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._seconds: dict[str, float] = {}
        self._item: str | None = None
        self._since = 0.0

    def reset(self, seconds: Mapping[str, float]) -> None:
        self._seconds, self._item = dict(seconds), None

    def switch_to(self, item: str | None) -> None:
        """Time `item` from now on, or nothing."""
        self.note_activity()
        self._item = item

    def note_activity(self) -> None:
        now = self._clock()
        if self._item is not None and now - self._since <= IDLE_SECONDS:
            self._seconds[self._item] = self._seconds.get(self._item, 0.0) + now - self._since
        self._since = now

    def note_absence(self) -> None:
        """The reader is in another program, so the time since the last sign of them does not count."""
        self._since = self._clock()

    def seconds(self) -> dict[str, float]:
        self.note_activity()
        return {item: round(seconds, 3) for item, seconds in self._seconds.items()}
