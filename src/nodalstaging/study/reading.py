"""The rules of a read: what may be seen and changed, and when. Every change is on disk before it takes effect."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.study.answers import WHOLE_SCAN, Answer, LockedRead
from nodalstaging.study.journal import Event, utc_now
from nodalstaging.study.pack import OpenPack, Purpose, sealed_path
from nodalstaging.study.plan import Step
from nodalstaging.study.protocol import Condition, Design, Extra
from nodalstaging.study.questions import GRADE_QUESTION, GRADES, SIGNS, SURVEY
from nodalstaging.study.seal import unseal
from nodalstaging.study.stopwatch import Stopwatch


@dataclass(frozen=True, repr=False)
class Presentation:
    """All that may be on screen during a step."""

    ct: Volume
    nodes: Mapping[str, Node]
    assistance: Mapping[str, NodeResult]  # empty unless the step is aided


class Reading:
    def __init__(self, pack: OpenPack, stopwatch: Stopwatch | None = None) -> None:
        if pack.manifest.purpose is not Purpose.READING:
            raise InputError("This pack is for reviewing contours. Ask the coordinator for the reading pack.")
        self.pack = pack
        self.protocol = pack.manifest.protocol
        self.stopwatch = stopwatch or Stopwatch()
        self._sheet = pack.sheet
        self._steps = pack.manifest.steps
        self._place = 0
        self._advance()

    # What the reader sees

    @property
    def step(self) -> Step | None:
        """None once everything is locked."""
        return self._steps[self._place] if self._place < len(self._steps) else None

    @property
    def washout_ends(self) -> datetime | None:
        """When the second pass of a crossover may start, while that is still to come."""
        if self.step is None or self.step.session == 1:
            return None
        first_pass = max(lock.at for lock in self._sheet.locks.values() if lock.session == 1)
        end = datetime.fromisoformat(first_pass) + timedelta(days=self.protocol.washout_days)
        return end if utc_now() < end else None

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
        if following := next((later for later in self._steps[self._place :] if later.case != step.case), None):
            self.pack.prefetch(following.case)
        return shown

    def place_of(self, step: Step) -> tuple[int, int]:
        """The scan's number from 1 within its pass, and how many scans that has."""
        order = list(
            dict.fromkeys(s.case for s in self._steps if s.practice == step.practice and s.session == step.session)
        )
        return order.index(step.case) + 1, len(order)

    def answer(self, item: str) -> Answer:
        """As it stands. A rescoring starts from the unaided signs and grade, with no score."""
        if self.step and (draft := self._sheet.drafts.get(self.step.key, {}).get(item)):
            return draft
        first = self.unaided_answer(item)
        return Answer(replies={k: v for k, v in first.replies.items() if "comment" not in k}) if first else Answer()

    def unaided_answer(self, item: str) -> Answer | None:
        """The locked answer that is being rescored. A crossover's passes are independent, and show none."""
        first = self.step and self._rescored(self.step)
        return first.answers.get(item) if first else None

    def is_complete(self, item: str) -> bool:
        answer = self.answer(item)
        needs_grade = Extra.GRADE in self.protocol.extras and item != WHOLE_SCAN and answer.grade is None
        return answer.cannot_assess or (answer.score is not None and not needs_grade)

    @property
    def can_lock(self) -> bool:
        return self.presented and all(map(self.is_complete, self.items))

    @property
    def locked(self) -> dict[Step, LockedRead]:
        return {step: self._sheet.locks[step.key] for step in self._steps if step.key in self._sheet.locks}

    # What the reader does

    def go_to(self, item: str) -> None:
        self._shown_step()
        if item not in self.items:
            raise InputError("That node is not scored in this step. Choose one from the list.")
        self.item = item
        self.stopwatch.switch_to(item)

    def move(self, places: int) -> None:
        self._shown_step()
        self.go_to(self.items[(self.items.index(self.item) + places) % len(self.items)])

    def score(self, score: int | None) -> None:
        """None is "cannot assess"."""
        self._check_score(score)
        self._store(score=score, cannot_assess=score is None)
        self._on_to_unanswered()

    def keep(self) -> None:
        first = self.unaided_answer(self.item)
        if first is None:
            raise InputError("There is no earlier score to keep. Give a score.")
        self.score(first.score)

    def toggle_sign(self, sign: str) -> None:
        self._check_asked(Extra.SIGNS, sign in SIGNS and self.item != WHOLE_SCAN)
        ticked = set(self.answer(self.item).signs) ^ {sign}
        self._reply("signs", tuple(SIGNS[name].title for name in SIGNS if name in ticked))

    def grade(self, grade: int) -> None:
        self._check_asked(Extra.GRADE, grade in range(len(GRADES)) and self.item != WHOLE_SCAN)
        was_complete = self.is_complete(self.item)
        self._reply("grade", GRADE_QUESTION.options[grade])
        if not was_complete:
            self._on_to_unanswered()

    def comment(self, text: str) -> None:
        self._check_asked(Extra.COMMENT)
        if text != self.answer(self.item).comment:
            self._reply("scan_comment" if self.item == WHOLE_SCAN else "comment", text)

    def lock(self) -> None:
        step = self._shown_step()
        if not self.can_lock:
            graded = " and grade" if Extra.GRADE in self.protocol.extras else ""
            raise InputError(f"Something is unanswered. Score{graded} every node, and score the whole scan.")
        first = self._rescored(step)
        answers = {**(first.answers if first else {}), **{item: self.answer(item) for item in self.items}}
        shown = self.items[:-1] if step.condition is Condition.AIDED else ()
        events = [self._lock_event(step, answers, self.stopwatch.seconds(), shown)]
        aided = replace(step, condition=Condition.AIDED)
        if step != aided and self.protocol.assist_uncertain_only and not self._to_assist(step.case, answers):
            events.append(self._lock_event(aided, answers, {}, ()))
        self.pack.record(*events)
        self._advance()

    def pause(self) -> None:
        """Stop the clock. Nothing can be answered until the step is presented again."""
        self.stopwatch.switch_to(None)
        if self.presented and self.step:
            self.presented = False
            self.pack.record(self._event("time", self.step, seconds=self.stopwatch.seconds()))

    def amend(self, step: Step, item: str, score: int | None, reason: str) -> None:
        """Record a correction beside a locked answer, which stays as it is."""
        self._check_score(score)
        lock = self._sheet.locks.get(step.key)
        if lock is None or item not in lock.answers:
            raise InputError("Only a locked answer can be amended. Until the lock, just score it again.")
        if not reason.strip():
            raise InputError("An amendment needs a reason. Say why the locked answer was wrong.")
        self.pack.record(self._event("amendment", step, item=item, score=score, reason=reason.strip()))

    @property
    def survey_due(self) -> bool:
        return self.step is None and Extra.SURVEY in self.protocol.extras and self._sheet.survey is None

    def answer_survey(self, replies: Mapping[str, float]) -> None:
        """Any question may be left out."""
        if not self.survey_due:
            raise InputError("The survey is asked once, after the last scan.")
        for name, reply in replies.items():
            question = SURVEY.get(name)
            if question is None or math.isnan(reply) or not question.lowest <= reply <= question.highest:
                raise InputError(f"The reply to '{name}' is not on its scale. Choose one of the values offered.")
        self.pack.record(self.pack.event("survey", dict(replies)))

    def _advance(self) -> None:
        while self.step and self.step.key in self._sheet.locks:
            self._place += 1
        self.presented = False
        self.items: tuple[str, ...] = (*self._nodes_to_score(self.step), WHOLE_SCAN) if self.step else ()
        self.item = next((item for item in self.items if not self.is_complete(item)), WHOLE_SCAN)
        self.stopwatch.reset(self._sheet.seconds.get(self.step.key, {}) if self.step else {})

    def _nodes_to_score(self, step: Step) -> list[str]:
        if first := self._rescored(step):
            return self._to_assist(step.case, first.answers)
        return [node.id for node in self.pack.manifest.nodes[step.case]]

    def _rescored(self, step: Step) -> LockedRead | None:
        independent = self.protocol.design is Design.CROSSOVER and not step.practice
        if step.condition is Condition.UNAIDED or independent:
            return None
        if (first := self._sheet.locks.get((step.case, Condition.UNAIDED))) is None:
            raise InputError("This pack's order is damaged: an aided read comes first. Ask for a new pack.")
        return first

    def _to_assist(self, code: str, unaided: Mapping[str, Answer]) -> list[str]:
        scored = [node.id for node in self.pack.manifest.nodes[code] if node.id in unaided]
        if not self.protocol.assist_uncertain_only:
            return scored
        return [node for node in scored if unaided[node].score in self.protocol.scale.uncertain]

    def _assistance(self, step: Step) -> dict[str, NodeResult]:
        if step.condition is Condition.UNAIDED or (model := self.pack.manifest.model) is None:
            return {}
        try:
            sealed = sealed_path(self.pack.folder, step.case).read_bytes()
            results = unseal(sealed, self.pack.manifest.frozen_keys[step.case])
        except (OSError, ValueError):
            raise InputError(
                f"The model's results in sealed/{step.case}.sealed are missing or damaged. "
                "Reconnect the drive, or copy the folder 'sealed' again, and retry."
            ) from None
        return {node: model.completed(results[node]) for node in self.items[:-1]}

    def _shown_step(self) -> Step:
        if not self.presented or self.step is None:
            raise InputError("No scan is on screen, so nothing was saved. Resume the reading first.")
        return self.step

    def _check_score(self, score: int | None) -> None:
        if score is None:
            self._check_asked(Extra.CANNOT_ASSESS)
        elif score not in self.protocol.scale.scores:
            raise InputError(f"This study's scores run from 1 to {len(self.protocol.scale.scores)}. Give one of those.")

    def _check_asked(self, extra: Extra, applies: bool = True) -> None:
        if extra not in self.protocol.extras or not applies:
            raise InputError("This study does not ask for that here. Give a score.")

    def _reply(self, key: str, reply: Any) -> None:
        self._store(replies={**self.answer(self.item).replies, key: reply})

    def _store(self, **changes: Any) -> None:
        step, answer = self._shown_step(), asdict(replace(self.answer(self.item), **changes))
        self.pack.record(self._event("answer", step, item=self.item, answer=answer, seconds=self.stopwatch.seconds()))

    def _on_to_unanswered(self) -> None:
        place = self.items.index(self.item)
        onward = self.items[place:] + self.items[:place]
        self.go_to(next((item for item in onward if not self.is_complete(item)), self.item))

    def _event(self, kind: str, step: Step, **data: Any) -> Event:
        return self.pack.event(kind, {"case": step.case, "condition": step.condition, **data})

    def _lock_event(
        self, step: Step, answers: Mapping[str, Answer], seconds: Mapping[str, float], shown: tuple[str, ...]
    ) -> Event:
        alike = [s.case for s in self._steps if s.condition is step.condition and s.practice == step.practice]
        stored = {item: asdict(answer) for item, answer in answers.items()}
        place = {"order": alike.index(step.case) + 1, "session": step.session}
        key = self.pack.manifest.frozen_keys[step.case]
        digests = {node.id: node.digest for node in self.pack.manifest.nodes[step.case]}
        return self._event(
            "lock", step, digests=digests, answers=stored, seconds=seconds, shown=shown, frozen_key=key, **place
        )
