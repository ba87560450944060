"""The one error that is meant for users."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class InputError(Exception):
    """A refusal. Each problem is a plain sentence that names the cause and the remedy."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


def all_or_refuse(attempt: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return every item's result, or raise one refusal that lists every item's problems."""
    results, problems = [], Problems()
    for item in items:
        with problems.noted():
            results.append(attempt(item))
    problems.refuse_any()
    return results


class Problems:
    """Refusals gathered, so that the user sees them all at once."""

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
