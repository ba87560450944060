"""Slicer keeps Python's lock while it is idle, so another thread runs only when the main one sleeps."""

import time
from collections.abc import Callable

import qt

_EVERY_MS, _SLEEP_SECONDS = 10, 0.005


def thread_turns(needed: Callable[[], bool]) -> qt.QTimer:
    """Make a timer which, once started, lets other threads run for as long as `needed` says."""

    def give_a_turn() -> None:
        if needed():
            time.sleep(_SLEEP_SECONDS)

    timer = qt.QTimer()
    timer.setInterval(_EVERY_MS)
    timer.timeout.connect(give_a_turn)
    return timer
