"""How long work tells a terminal or a panel where it is."""

from collections.abc import Callable

# Called with the steps done, the steps in all, and what is being done. The text never names a patient or a file.
Progress = Callable[[int, int, str], None]


def no_progress(done: int, total: int, activity: str) -> None:
    """Show nothing."""
