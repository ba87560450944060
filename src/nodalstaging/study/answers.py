"""One reader's answers, as their journal's events add up."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from nodalstaging.core.files.records import load_record
from nodalstaging.study.journal import Event
from nodalstaging.study.plan import StepKey
from nodalstaging.study.protocol import Condition

WHOLE_SCAN = "scan"  # the item that takes the impression; every other item is a node's id


@dataclass(frozen=True)
class Answer:
    score: int | None = None
    cannot_assess: bool = False
    signs: tuple[str, ...] = ()
    grade: int | None = None
    comment: str = ""


@dataclass(frozen=True)
class LockedRead:
    answers: Mapping[str, Answer]  # by item
    seconds: Mapping[str, float]
    shown: tuple[str, ...]  # the nodes whose model results were on offer
    order: int
    session: int
    frozen_key: str  # names the model and contours that were in the pack
    at: str
    model: str


class AnswerSheet:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.drafts: dict[StepKey, dict[str, Answer]] = {}
        self.seconds: dict[StepKey, dict[str, float]] = {}
        self.locks: dict[StepKey, LockedRead] = {}
        self.repeats: list[tuple[StepKey, LockedRead]] = []  # locked again, in another copy of the pack
        self.amendments: list[Event] = []
        self.verdicts: dict[tuple[str, str], Event] = {}  # by node and the digest of the contour reviewed
        self.survey: Mapping[str, float] | None = None
        self.last_answer_at: str | None = None
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        data = event.data
        if event.kind == "opened":
            return
        self.last_answer_at = max(event.at, self.last_answer_at or "")
        if event.kind in ("answer", "time"):
            self.seconds[step_key(data)] = dict(data["seconds"])
        if event.kind == "answer":
            self.drafts.setdefault(step_key(data), {})[data["item"]] = load_record(Answer, data["answer"])
        elif event.kind == "lock":
            self._lock(event)
        elif event.kind == "amendment":
            self.amendments.append(event)
        elif event.kind == "survey":
            self.survey = data
        elif event.kind == "verdict":
            earlier = self.verdicts.get((data["node"], data["digest"]))
            if earlier is None or earlier.at <= event.at:
                self.verdicts[data["node"], data["digest"]] = event

    def _lock(self, event: Event) -> None:
        data, key = event.data, step_key(event.data)
        lock = load_record(LockedRead, {**data, "at": event.at, "model": event.model})
        if key in self.locks:
            # The earlier one counts, whichever copy was collected first.
            lock, repeat = sorted((self.locks[key], lock), key=lambda either: either.at)
            self.repeats.append((key, repeat))
        self.locks[key] = lock
        self.drafts.pop(key, None)
        self.seconds.pop(key, None)


def step_key(data: Mapping[str, Any]) -> StepKey:
    """Name the step that an event belongs to."""
    return data["case"], Condition(data["condition"])
