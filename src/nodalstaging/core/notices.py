"""What the user should know about how their input was read. Commands print it, and panels show it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_LOGGER = logging.getLogger("nodalstaging.notices")
_LOGGER.setLevel(logging.INFO)
_LOGGER.propagate = False  # a notice can name a patient's file, so it stays out of Slicer's log


def notify(sentence: str) -> None:
    """Tell whoever is showing notices."""
    _LOGGER.info(sentence)


@contextmanager
def showing_notices(show: Callable[[str], object]) -> Iterator[None]:
    """Pass each distinct notice of the block to `show`."""
    shown: set[str] = set()

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.msg not in shown:
                shown.add(record.msg)
                show(record.msg)

    _LOGGER.addHandler(handler := Handler())
    try:
        yield
    finally:
        _LOGGER.removeHandler(handler)
