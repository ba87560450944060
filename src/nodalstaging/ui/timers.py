"""Work that waits until a burst of events is over."""

from collections.abc import Callable
from typing import Any

import qt


def single_shot(action: Callable[[], object], delay_ms: int = 0) -> Any:
    """A timer that calls `action` once, however often it is started meanwhile."""
    timer = qt.QTimer()
    timer.setSingleShot(True)
    timer.setInterval(delay_ms)
    timer.timeout.connect(action)
    return timer
