"""Work that waits until a burst of events is over."""

from collections.abc import Callable

import qt


def single_shot(action: Callable[[], object], delay_ms: int = 0) -> qt.QTimer:
    """A timer that calls `action` once, however often it is started meanwhile."""
    timer = qt.QTimer()
    timer.setSingleShot(True)
    timer.setInterval(delay_ms)
    timer.timeout.connect(action)
    return timer
