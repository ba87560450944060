"""A job for the worker, as a reference to a function with its arguments, which mypy checks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, ParamSpec, Protocol, TypeVar

from nodalstaging.core.errors import InputError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Call(Generic[Result]):
    function: Callable[..., Result]
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]


def call(function: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Call[Result]:
    """Describe a call of a module-level function, for the worker to make.

    Slicer imports the function's module, so a job that needs an add-on package imports it in its body. A `progress`
    parameter is filled in by the worker, and is where a cancelled job stops.
    """
    return Call(function, args, kwargs)


class PendingJob(Protocol):
    active: bool  # waiting or running

    def cancel(self) -> None: ...


class JobRunner(Protocol):
    """What state below the panels needs of the worker, so that a test can run its jobs without one."""

    def run(
        self,
        job: Call[Result],
        *,
        on_refusal: Callable[[InputError], object],
        on_result: Callable[[Result], object] | None = None,
        on_partial: Callable[[Any], object] | None = None,
    ) -> PendingJob: ...
