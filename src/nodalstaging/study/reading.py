"""The rules of a read: what may be seen and changed, and when. Every change is on disk before it takes effect."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.study.answering import Answering, contradictions, with_reply
from nodalstaging.study.answers import WHOLE_SCAN, Answer, LockedRead
from nodalstaging.study.journal import Event, utc_now
from nodalstaging.study.pack import OpenPack, Purpose
from nodalstaging.study.plan import Step
from nodalstaging.study.protocol import Condition, Design
from nodalstaging.study.questions import Reply, Scope
from nodalstaging.study.stopwatch import Stopwatch
from nodalstaging.study.washout import washout_ends


@dataclass(frozen=True, repr=False)
class Presentation:
    """All that may be on screen during a step."""

    ct: Volume
    nodes: Mapping[str, Node]
    assistance: Mapping[str, NodeResult]  # empty unless the step is aided


class Reading(Answering):
    def __init__(self, pack: OpenPack, stopwatch: Stopwatch | None = None) -> None:
        if pack.manifest.purpose is not Purpose.READING:
            raise InputError("This pack is for reviewing contours. Ask the coordinator for the reading pack.")
        super().__init__(pack.manifest.protocol)
        self.pack = pack
        self.stopwatch = stopwatch or Stopwatch()
        self.digests = {code: {node.id: node.digest for node in nodes} for code, nodes in pack.manifest.nodes.items()}
        self.step: Step | None = None  # None once everything is locked
        self._sheet = pack.sheet
        self._steps = pack.manifest.steps
        self._to_read = [step for step in self._steps if self._due(step)]
        self._locked_in_this_sitting: set[Step] = set()
        self._advance()

    # What the reader sees

    @property
    def steps_left(self) -> int:
        return len(self._to_read)

    @property
    def washout_ends(self) -> datetime | None:
        """When the next step may start, while all that is left waits for a washout."""
        if self.step is None or self.step.session == 1 or self.presented:
            return None
        return washout_ends(self.pack.manifest, self._sheet, utc_now()).get(self.step.case)

    @property
    def is_reread(self) -> bool:
        """Whether this step was locked before, and is back for a node that was added or changed since."""
        return self.step is not None and self.step.key in self._sheet.locks

    def present(self) -> Presentation:
        """Load the step and start its clock. The one way to a model result."""
        step = self.step
        if step is None:
            raise InputError("Every scan has been read. Return the pack to the coordinator.")
        if end := self.washout_ends:
            raise InputError(f"The washout lasts until {end.astimezone():%d %B %Y, %H:%M}. Open the pack again then.")
        shown = Presentation(self.pack.scan(step.case), self.pack.contours(step.case), self._assistance(step))
        self.presented = True
        self.stopwatch.switch_to(self.item)
        if following := next((later for later in self._to_read if later.case != step.case), None):
            self.pack.prefetch(following.case)
        return shown

    def place_of(self, step: Step) -> tuple[int, int]:
        """The scan's number from 1 within its pass, and how many scans that has."""
        order = list(
            dict.fromkeys(s.case for s in self._steps if s.practice == step.practice and s.session == step.session)
        )
        return order.index(step.case) + 1, len(order)

    def names(self, code: str) -> dict[str, str]:
        """Name a scan's items as the reader knows them."""
        numbered = enumerate(self.digests[code], start=1)
        return {node: f"Node {number}" for number, node in numbered} | {WHOLE_SCAN: "Whole scan"}

    def answer(self, item: str) -> Answer:
        """Give an answer as it stands. A rescoring starts with the optional replies, and asks for the rest again."""
        if self.step and (draft := self._sheet.draft_of(self.step.key, item, self.digests[self.step.case].get(item))):
            return draft
        first = (self.earlier_answer(item) or Answer()).replies
        carried = (each.key for each in self.questions(item) if not (each.required or each.is_remark))
        return Answer(replies={key: first[key] for key in carried if key in first})

    def earlier_answer(self, item: str) -> Answer | None:
        """Give the unaided answer that is being rescored. A crossover's passes are independent, and show none."""
        return self._unaided.get(item)

    @property
    def can_lock(self) -> bool:
        return self.presented and not any(map(self.missing, self.items))

    @property
    def locked(self) -> dict[Step, LockedRead]:
        return {step: self._sheet.locks[step.key] for step in self._steps if step.key in self._sheet.locks}

    def locked_answers(self, step: Step) -> dict[str, Answer]:
        """Give the answers that count for a step, as far as they are locked for today's contours."""
        items: dict[str, str | None] = {**self.digests[step.case], WHOLE_SCAN: None}
        locks = {item: self._sheet.read_of(*step.key, item, digest) for item, digest in items.items()}
        return {item: lock.answers[item] for item, lock in locks.items() if lock}

    @property
    def amendable(self) -> list[Step]:
        """The steps that may be seen again. After a crossover's first pass, a look at it would undo the washout."""
        in_first_pass = not any(lock.session == 2 for lock in self._sheet.locks.values()) and any(
            step.session == 1 and step.key not in self._sheet.locks for step in self._to_read
        )
        to_forget = set() if in_first_pass else {step.case for step in self._to_read if step.session == 2}
        just_read = self._locked_in_this_sitting if self.washout_ends else set()
        return [step for step in self.locked if step.case not in to_forget or step in just_read]

    # What the reader does

    def go_to(self, item: str) -> None:
        self._shown_step()
        super().go_to(item)
        self.stopwatch.switch_to(item)

    def doubts(self) -> list[str]:
        """List the contradictions to ask about before the lock. Each is listed once, in either step of a scan."""
        names = self.names(self._shown_step().case)
        self._refuse_unanswered(names)
        found = contradictions(self.protocol, self._unaided | {item: self.answer(item) for item in self.items}, names)
        asked = self._doubts_raised | set(contradictions(self.protocol, self._unaided, names))
        self._doubts_raised.update(found)
        return [sentence for sentence in found if sentence not in asked]

    def lock(self) -> None:
        step = self._shown_step()
        self._refuse_unanswered(self.names(step.case))
        answers = {item: self.answer(item) if item in self.items else self._unaided[item] for item in self._due(step)}
        events = [self._lock_event(step, answers, self.stopwatch.seconds(), self._assisted)]
        aided = replace(step, condition=Condition.AIDED)
        if step != aided and self.protocol.assist_uncertain_only and (due := self._due(aided)):
            unaided = self.locked_answers(step) | answers
            if not self._to_assist(due, unaided):
                events.append(self._lock_event(aided, {item: unaided[item] for item in due}, {}, ()))
        self.pack.record(*events)
        self._locked_in_this_sitting.add(step)
        self._to_read = [later for later in self._to_read if later.case != step.case or self._due(later)]
        self._advance()

    def pause(self) -> None:
        """Stop the clock. Nothing can be answered until the step is presented again."""
        self.stopwatch.switch_to(None)
        if self.presented and self.step:
            self.presented = False
            self._given.clear()
            self.pack.record(self.event("time", self.step, seconds=self.stopwatch.seconds()))

    @property
    def survey_due(self) -> bool:
        return self.step is None and bool(self.protocol.questions_about(Scope.SURVEY)) and self._sheet.survey is None

    def answer_survey(self, replies: Mapping[str, Reply | None]) -> None:
        """Store the replies to the closing survey, by question key."""
        if not self.survey_due:
            raise InputError("The survey is asked once, after the last scan.")
        checked: dict[str, Reply] = {}
        for question in self.protocol.questions_about(Scope.SURVEY):
            checked = with_reply(checked, question, replies.get(question.key))
            if question.required and question.key not in checked:
                raise InputError(f"'{question.text}' is unanswered. Give it a reply.")
        self.pack.record(self.pack.event("survey", checked))

    def event(self, kind: str, step: Step, **data: Any) -> Event:
        """Make an event about a step."""
        return self.pack.event(kind, {"case": step.case, "condition": step.condition, **data})

    def _advance(self) -> None:
        self.step = step = self._next_step()
        self.presented = False
        self._doubts_raised: set[str] = set()
        self._unaided = self._rescored(step) if step else {}
        due = self._due(step) if step else []
        self._assisted = self._to_assist(due, self._unaided) if step and step.condition is Condition.AIDED else []
        asked = [item for item in due if item in self._assisted or item == WHOLE_SCAN]
        self.items = tuple(asked if self._unaided and asked else due)
        self.item = next(filter(self.missing, self.items), self.items[-1] if self.items else WHOLE_SCAN)
        self._given.clear()
        self.stopwatch.reset(self._sheet.seconds.get(step.key, {}) if step else {})

    def _next_step(self) -> Step | None:
        """The first in the reader's order that need not wait for a washout, or else the one that waits least."""
        if not self._to_read or self._to_read[0].session == 1:
            return next(iter(self._to_read), None)
        ends = washout_ends(self.pack.manifest, self._sheet, utc_now())
        unread = {step.case for step in self._to_read if step.session == 1}
        ready = (step for step in self._to_read if step.session == 1 or not (step.case in ends or step.case in unread))
        return next(ready, None) or min(self._to_read, key=lambda step: ends[step.case])

    def _due(self, step: Step) -> list[str]:
        locked = self.locked_answers(step)
        return [item for item in (*self.digests[step.case], WHOLE_SCAN) if item not in locked]

    def _rescored(self, step: Step) -> dict[str, Answer]:
        independent = self.protocol.design is Design.CROSSOVER and not step.practice
        if step.condition is Condition.UNAIDED or independent:
            return {}
        if self._due(unaided := replace(step, condition=Condition.UNAIDED)):
            raise InputError("This pack's order is damaged: an aided read comes first. Ask for a new pack.")
        return self.locked_answers(unaided)

    def _to_assist(self, items: Sequence[str], unaided: Mapping[str, Answer]) -> list[str]:
        nodes = [item for item in items if item != WHOLE_SCAN]
        if not self.protocol.assist_uncertain_only:
            return nodes
        return [node for node in nodes if unaided[node].score in self.protocol.scale.uncertain]

    def _assistance(self, step: Step) -> dict[str, NodeResult]:
        if step.condition is Condition.UNAIDED or (model := self.pack.manifest.model) is None:
            return {}
        results = self.pack.results(step.case)
        return {node: model.completed(results[node]) for node in self._assisted}

    def _shown_step(self) -> Step:
        if not self.presented or self.step is None:
            raise InputError("No scan is on screen, so nothing was saved. Resume the reading first.")
        return self.step

    def _store(self, answer: Answer) -> None:
        step = self._shown_step()
        about = {"item": self.item, "digest": self.digests[step.case].get(self.item)}
        self.pack.record(self.event("answer", step, **about, answer=asdict(answer), seconds=self.stopwatch.seconds()))

    def _lock_event(
        self, step: Step, answers: Mapping[str, Answer], seconds: Mapping[str, float], shown: Sequence[str]
    ) -> Event:
        alike = [s.case for s in self._steps if s.condition is step.condition and s.practice == step.practice]
        return self.event(
            "lock",
            step,
            answers={item: asdict(answer) for item, answer in answers.items()},
            seconds={item: spent for item, spent in seconds.items() if item in answers},
            shown=shown,
            order=alike.index(step.case) + 1,
            session=step.session,
            frozen_key=self.pack.manifest.frozen_keys[step.case],
            digests={node: digest for node, digest in self.digests[step.case].items() if node in answers},
        )
