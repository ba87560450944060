"""What state below the panels needs from the application. A panel gives Qt's own objects, and a test plain ones."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

from nodalstaging.core.worker.calls import JobRunner


class Settings(Protocol):
    def value(self, key: str, /) -> str | None: ...

    def setValue(self, key: str, text: str, /) -> None: ...


class Timer(Protocol):
    def start(self) -> None: ...

    def stop(self) -> None: ...

    def isActive(self) -> bool: ...


@dataclass(frozen=True)
class Host:
    worker: JobRunner
    settings: Settings
    single_shot: Callable[[Callable[[], object], int], Timer]  # given the action, and its delay in milliseconds
    is_installed: Callable[[Iterable[str]], bool]  # whether the worker can import these modules
