"""One reader's answers, as their journal's events add up."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from nodalstaging.study.journal import Event
from nodalstaging.study.plan import StepKey
from nodalstaging.study.protocol import Condition
from nodalstaging.study.questions import GRADE_QUESTION, SIGNS_QUESTION, Reply, load_replies

WHOLE_SCAN = "scan"  # the item that takes the impression; every other item is a node's id


@dataclass(frozen=True)
class Answer:
    score: int | None = None
    cannot_assess: bool = False
    replies: Mapping[str, Reply] = field(default_factory=dict)  # by question key; an empty reply is absent


@dataclass(frozen=True)
class LockedRead:
    """One lock. The first of a step answers every node and the whole scan; a later one, only new or changed nodes."""

    answers: Mapping[str, Answer]  # by item
    seconds: Mapping[str, float]
    shown: tuple[str, ...]  # the nodes whose model results were on offer
    order: int
    session: int
    frozen_key: str  # names the model and contours that were in the pack
    at: str
    model: str
    digests: Mapping[str, str] = field(default_factory=dict)  # of the contours that were read, by node
    number: int = 0  # its place among the sheet's locks and openings, which no clock can change
    id: str = ""  # of its event

    def covers(self, item: str, digest: str | None) -> bool:
        """Whether this answers the item with that contour. Where either contour is not known, any will do."""
        return item in self.answers and (digest is None or self.digests.get(item, digest) == digest)


class AnswerSheet:
    """Takes events in the order in which they were stored or collected. That order decides, and never a clock."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.drafts: dict[StepKey, dict[str, Answer]] = {}
        self.seconds: dict[StepKey, dict[str, float]] = {}
        self.locks: dict[StepKey, LockedRead] = {}  # the first of each step, which holds its impression
        self.rereads: dict[StepKey, list[LockedRead]] = {}  # of nodes that were added or changed after that
        self.repeats: list[tuple[StepKey, LockedRead]] = []  # locked again, in another copy of the pack
        self.first_pauses: dict[StepKey, int] = {}  # the `number` that a lock would have had then
        self.amendments: list[Event] = []
        self.verdicts: dict[tuple[str, str], Event] = {}  # by node and the digest of the contour reviewed
        self.review_comments: dict[tuple[str, str], str] = {}  # likewise, confirmed or still being typed
        self.survey: Mapping[str, Reply] | None = None
        self.last_answer_at: str | None = None
        self._draft_digests: dict[tuple[StepKey, str], str | None] = {}
        self._times: list[str] = []  # of the locks and openings
        for event in events:
            self.add(event)

    def add(self, event: Event) -> None:
        data = event.data
        if event.kind == "opened":
            self._times.append(event.at)
            return
        if event.kind in ("answer", "time"):
            self.seconds[step_key(data)] = dict(data["seconds"])
        if event.kind == "time":
            self.first_pauses.setdefault(step_key(data), len(self._times))
            return
        self.last_answer_at = max(event.at, self.last_answer_at or "")
        if event.kind in ("comment", "verdict"):
            self.review_comments[data["node"], data["digest"]] = data["comment"]
        if event.kind == "answer":
            self.drafts.setdefault(step_key(data), {})[data["item"]] = _load_answer(data["item"], data["answer"])
            self._draft_digests[step_key(data), data["item"]] = data.get("digest")
        elif event.kind == "lock":
            self._lock(event)
        elif event.kind == "amendment":
            self.amendments.append(event)
        elif event.kind == "survey" and self.survey is None:
            self.survey = load_replies(data)
        elif event.kind == "verdict":
            self.verdicts[data["node"], data["digest"]] = event

    def locks_of(self, case: str, condition: Condition) -> list[LockedRead]:
        """List a step's first lock and its re-reads."""
        first = self.locks.get((case, condition))
        return [first, *self.rereads.get((case, condition), ())] if first else []

    def read_of(self, case: str, condition: Condition, node_id: str, digest: str | None) -> LockedRead | None:
        """Find the read that counts for a node with this contour: the first that was collected."""
        return next((lock for lock in self.locks_of(case, condition) if lock.covers(node_id, digest)), None)

    def is_read(self, case: str, condition: Condition, digests: Mapping[str, str]) -> bool:
        """Tell whether a step is locked for the whole scan and for each of these contours, given by node."""
        return (case, condition) in self.locks and all(self.read_of(case, condition, *node) for node in digests.items())

    def draft_of(self, key: StepKey, item: str, digest: str | None) -> Answer | None:
        """Find an answer that is not locked yet, unless its contour has changed since."""
        current = self._draft_digests.get((key, item)) in (None, digest)
        return self.drafts.get(key, {}).get(item) if current else None

    def amended(self, amendment: Event) -> tuple[Answer | None, Answer]:
        """Give the locked answer that an amendment is about, and the answer that the reader wanted."""
        data = amendment.data
        lock = self.read_of(*step_key(data), data["item"], data.get("digest"))
        first = lock.answers[data["item"]] if lock else None
        # Format 1 amended only the score.
        replies = load_replies(data["replies"]) if "replies" in data else (first or Answer()).replies
        return first, Answer(data["score"], data["score"] is None, replies)

    def locked_by(self, lock: LockedRead, now: str) -> str:
        """Give a lock's time or, if that lies in the future, the first possible time that was recorded after it."""
        return next((at for at in self._times[lock.number :] if at <= now), now)

    def _lock(self, event: Event) -> None:
        data, key = event.data, step_key(event.data)
        lock = LockedRead(
            {item: _load_answer(item, answer) for item, answer in data["answers"].items()},
            data["seconds"],
            tuple(data["shown"]),
            data["order"],
            data["session"],
            data["frozen_key"],
            event.at,
            event.model,
            data.get("digests", {}),
            len(self._times),
            event.id,
        )
        self._times.append(event.at)
        again = {item for item in lock.answers if self.read_of(*key, item, lock.digests.get(item))}
        if again:
            self.repeats.append((key, lock))
        if key not in self.locks:
            self.locks[key] = lock
        elif new := {item: answer for item, answer in lock.answers.items() if item not in again}:
            self.rereads.setdefault(key, []).append(replace(lock, answers=new))
        self.drafts.pop(key, None)
        self.seconds.pop(key, None)


def step_key(data: Mapping[str, Any]) -> StepKey:
    """Name the step that an event belongs to."""
    return data["case"], Condition(data["condition"])


def _load_answer(item: str, stored: Mapping[str, Any]) -> Answer:
    replies = load_replies(stored["replies"]) if "replies" in stored else _format_1_replies(item, stored)
    return Answer(stored["score"], stored["cannot_assess"], replies)


def _format_1_replies(item: str, stored: Mapping[str, Any]) -> dict[str, Reply]:
    wordings = dict(zip(SIGNS_QUESTION.codes, SIGNS_QUESTION.options, strict=True))
    replies = {
        SIGNS_QUESTION.key: tuple(wordings[code] for code in stored["signs"]),
        GRADE_QUESTION.key: "" if stored["grade"] is None else GRADE_QUESTION.options[stored["grade"]],
        "scan_comment" if item == WHOLE_SCAN else "comment": stored["comment"],
    }
    return {key: reply for key, reply in replies.items() if reply}
