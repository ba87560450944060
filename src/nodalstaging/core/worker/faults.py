"""Errors that are ours and not the user's, told on screen and in the log."""

import logging
import traceback
from dataclasses import dataclass
from pathlib import Path

from nodalstaging.core.errors import InputError


@dataclass(frozen=True)
class Fault:
    summary: str  # may name a file, and so a patient: for the screen only
    trace: str  # the exception's type and our lines of code: safe to log

    @classmethod
    def of(cls, error: BaseException) -> "Fault":
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f"  {Path(frame.filename).name}:{frame.lineno} in {frame.name}" for frame in frames]
        return cls(f"{type(error).__name__}: {error}", "\n".join([type(error).__name__, *lines]))

    def report(self) -> InputError:
        """Log it, and return what to tell the user."""
        logging.getLogger("nodalstaging").error("Unexpected %s", self.trace, extra={"fault": self})
        return InputError(f"Something unexpected went wrong ({self.summary}). Try again; if it repeats, report it.")
