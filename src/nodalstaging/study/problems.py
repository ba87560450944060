"""Refusals gathered, so that the coordinator sees them all at once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from nodalstaging.errors import InputError


class Problems:
    def __init__(self) -> None:
        self.sentences: list[str] = []

    def add(self, sentences: Iterable[str]) -> None:
        self.sentences += sentences

    @contextmanager
    def noted(self, prefix: str = "") -> Iterator[None]:
        """Note what the block refuses, and go on after it."""
        try:
            yield
        except InputError as refusal:
            self.add(prefix + problem for problem in refusal.problems)

    def refuse_any(self) -> None:
        if self.sentences:
            raise InputError(*dict.fromkeys(self.sentences))
