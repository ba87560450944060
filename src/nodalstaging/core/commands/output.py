"""What every command prints the same way."""

import argparse
import json
import sys
import time
from collections.abc import Mapping


def add_json_option(parser: argparse.ArgumentParser) -> None:
    """Add --json."""
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def print_json(result: Mapping[str, object]) -> None:
    """Print the one object that --json promises."""
    print(json.dumps(result, indent=2, allow_nan=False))


class TerminalProgress:
    """A `Progress` on standard error: one rewritten line in a terminal, a line every few seconds in a log."""

    def __init__(self, quiet_s: float = 0.0) -> None:
        """Work that ends within `quiet_s` shows nothing."""
        self._quiet_until = time.monotonic() + quiet_s
        self._shown_at = -float("inf")

    def __call__(self, done: int, total: int, activity: str) -> None:
        live, now = sys.stderr.isatty(), time.monotonic()
        if now < self._quiet_until or (done < total and now - self._shown_at < (0.1 if live else 2.0)):
            return
        self._shown_at = now
        end = "\r" if live and done < total else "\n"
        print(f"{activity}: {done} of {total}".ljust(70 if live else 0), end=end, file=sys.stderr, flush=True)
