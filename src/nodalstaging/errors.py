"""The one error that is meant for users."""

from collections.abc import Callable, Iterable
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
    """Every item's result, or one refusal that lists every item's problems."""
    results, problems = [], list[str]()
    for item in items:
        try:
            results.append(attempt(item))
        except InputError as refusal:
            problems += refusal.problems
    if problems:
        raise InputError(*problems)
    return results
