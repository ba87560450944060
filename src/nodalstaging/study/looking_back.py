"""A locked step on screen again: to amend it, or to learn the truth of a practice scan. It shows no model result."""

from collections.abc import Mapping

from nodalstaging.core.cases.pathology import NodeTruth
from nodalstaging.core.errors import InputError
from nodalstaging.study.answering import Answering
from nodalstaging.study.answers import Answer, step_key
from nodalstaging.study.plan import Step
from nodalstaging.study.reading import Presentation, Reading


class LookingBack(Answering):
    """It stops the reading's clock. Its changes are stored only by `amend`, beside the locked answers."""

    def __init__(self, reading: Reading, step: Step) -> None:
        if step not in reading.amendable:
            raise InputError("Only a locked answer can be amended, and none during a washout. Choose another scan.")
        super().__init__(reading.protocol)
        reading.pause()
        self.step, self._reading, self._pack = step, reading, reading.pack
        self._locked = reading.locked_answers(step)
        self._amended = dict(self._locked)
        for event in self._pack.sheet.amendments:
            first, wanted = self._pack.sheet.amended(event)
            if step_key(event.data) == step.key and first is not None and first is self._locked.get(event.data["item"]):
                self._amended[event.data["item"]] = wanted
        self._answers = dict(self._amended)
        self.items = tuple(self._locked)
        self.item = self.items[0]

    @property
    def truth(self) -> Mapping[str, NodeTruth]:
        """By node. A pack holds it for practice scans alone, and it waits while that scan is still being read."""
        being_read = self._reading.step is not None and self._reading.step.case == self.step.case
        known = self._pack.manifest.practice_truth.get(self.step.case, {})
        return known if self.step.practice and not being_read else {}

    def present(self) -> Presentation:
        """Load the scan."""
        return Presentation(self._pack.scan(self.step.case), self._pack.contours(self.step.case), {})

    def answer(self, item: str) -> Answer:
        return self._answers[item]

    def earlier_answer(self, item: str) -> Answer | None:
        return self._locked[item]

    def keep(self) -> None:
        self._store(self._locked[self.item])

    def changes(self) -> dict[str, Answer]:
        """Give the changed answers, or refuse if there is none or one is incomplete."""
        changed = {item: answer for item, answer in self._answers.items() if answer != self._amended[item]}
        if not changed:
            raise InputError("No answer is changed. Change one, or cancel the amendment.")
        self._refuse_unanswered(self._reading.names(self.step.case))
        return changed

    def amend(self, reason: str) -> None:
        """Record each changed answer. The locked one stays as it is."""
        changed = self.changes()
        if not reason.strip():
            raise InputError("An amendment needs a reason. Say why the locked answer was wrong.")
        digests = self._reading.digests[self.step.case]
        wanted = (
            {"item": item, "digest": digests.get(item), "score": answer.score, "replies": answer.replies}
            for item, answer in changed.items()
        )
        self._pack.record(*(self._reading.event("amendment", self.step, **w, reason=reason.strip()) for w in wanted))
        self._amended |= changed

    def _store(self, answer: Answer) -> None:
        self._answers[self.item] = answer


def debriefing(reading: Reading, locked: Step) -> LookingBack | None:
    """Look back at a practice scan that was just locked, if it has a truth and its other step is not next."""
    follows = reading.step is not None and reading.step.case == locked.case
    known = locked.practice and reading.pack.manifest.practice_truth.get(locked.case)
    return LookingBack(reading, locked) if known and not follows else None
