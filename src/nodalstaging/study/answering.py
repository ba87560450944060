"""Answering the items of one scan. The rules are the same unaided, aided and in an amendment."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace

from nodalstaging.core.errors import InputError
from nodalstaging.study.answers import WHOLE_SCAN, Answer
from nodalstaging.study.protocol import Protocol
from nodalstaging.study.questions import GRADE_QUESTION, Question, Reply, Scope

_SCORE = ""  # stands among the keys of the questions, none of which is empty


class Answering(ABC):
    """An item is left by itself when the last thing that it lacked is given, or all that it requires is given again.

    The answers of an earlier step play no part, so the same keys end on the same item in both steps.
    """

    def __init__(self, protocol: Protocol) -> None:
        self.protocol = protocol
        self.items: tuple[str, ...] = ()
        self.item = WHOLE_SCAN
        self._given: set[str] = set()
        self._unfinished_before_typing = False

    @abstractmethod
    def answer(self, item: str) -> Answer:
        """Give an item's answer as it stands."""

    @abstractmethod
    def earlier_answer(self, item: str) -> Answer | None:
        """Give the locked answer that is shown beside it, if any."""

    @abstractmethod
    def _store(self, answer: Answer) -> None: ...

    def questions(self, item: str) -> tuple[Question, ...]:
        return self.protocol.questions_about(Scope.SCAN if item == WHOLE_SCAN else Scope.NODE)

    def missing(self, item: str) -> list[str]:
        """List what an item still needs, in words."""
        answer = self.answer(item)
        unanswered = [each for each in self.questions(item) if each.required and each.key not in answer.replies]
        needs = ["a score"] if answer.score is None else []
        needs += [f"a reply to '{each.text}'" for each in unanswered]
        return [] if answer.cannot_assess else needs

    def go_to(self, item: str) -> None:
        if item not in self.items:
            raise InputError("That node is not scored in this step. Choose one from the list.")
        self.item, self._given, self._unfinished_before_typing = item, set(), False

    def move(self, places: int) -> None:
        self.go_to(self.items[(self.items.index(self.item) + places) % len(self.items)] if self.items else self.item)

    def score(self, score: int | None, *, stay: bool = False) -> None:
        """Score the item. None is "cannot assess"."""
        scores = self.protocol.scale.scores
        if score not in scores and not (score is None and self.protocol.cannot_assess):
            raise InputError(f"This study's scores run from {scores[0]} to {scores[-1]}. Give one of those.")
        unfinished = bool(self.missing(self.item))
        self._store(replace(self.answer(self.item), score=score, cannot_assess=score is None))
        if score is None:
            self._leave()
        else:
            self._note_given(_SCORE, unfinished, stay)

    def reply(self, key: str, reply: Reply | None, *, stay: bool = False) -> None:
        """Answer one of the item's questions. None takes the reply back."""
        question, answer = self._question(key), self.answer(self.item)
        replies = with_reply(answer.replies, question, reply)
        unfinished = self._unfinished_before_typing or bool(self.missing(self.item))
        self._store(replace(answer, replies=replies))
        self._unfinished_before_typing = False
        if question.required and key in replies:
            self._note_given(key, unfinished, stay)
        else:
            self._given.discard(key)

    def reply_so_far(self, key: str, text: str) -> None:
        """Store a text that is still being typed, so that a crash cannot lose it. Only `reply` moves on."""
        answer = self.answer(self.item)
        self._unfinished_before_typing |= bool(self.missing(self.item))
        self._store(replace(answer, replies=with_reply(answer.replies, self._question(key), text)))

    def choose(self, key: str, option: str) -> None:
        """Click an option. A choice of several never moves on, since more may follow."""
        question = self._question(key)
        reply = question.after_click(self.answer(self.item).replies.get(key), option)
        self.reply(key, reply, stay=isinstance(reply, tuple))

    def keep(self) -> None:
        """Take what the item still lacks from the earlier answer. Nothing that was given since is replaced."""
        earlier, now = self.earlier_answer(self.item), self.answer(self.item)
        if earlier is None:
            raise InputError("There is no earlier score to keep. Give a score.")
        asked = self.questions(self.item)
        if self.missing(self.item):
            kept = {
                each.key: earlier.replies[each.key] for each in asked if each.required and each.key in earlier.replies
            }
            self._store(replace(earlier if now.score is None else now, replies={**kept, **now.replies}))
        elif now.score != earlier.score or any(
            now.replies.get(each.key) != earlier.replies.get(each.key) for each in asked if not each.is_remark
        ):
            raise InputError("Your new answers for this row stand. To return to an unaided answer, give it again.")
        self._leave()

    def _question(self, key: str) -> Question:
        for question in self.questions(self.item):
            if question.key == key:
                return question
        raise InputError("This study does not ask for that here. Give a score.")

    def _note_given(self, key: str, was_unfinished: bool, stay: bool) -> None:
        self._given.add(key)
        all_again = self._given >= {_SCORE, *(each.key for each in self.questions(self.item) if each.required)}
        if not stay and (all_again or (was_unfinished and not self.missing(self.item))):
            self._leave()

    def _leave(self) -> None:
        place = self.items.index(self.item)
        self.go_to(next(filter(self.missing, self.items[place:] + self.items[:place]), self.item))

    def _refuse_unanswered(self, names: Mapping[str, str]) -> None:
        for item in filter(self.missing, self.items):
            self.go_to(item)
            raise InputError(f"{names[item]} is unanswered. Give it {' and '.join(self.missing(item))}.")


def with_reply(replies: Mapping[str, Reply], question: Question, reply: Reply | None) -> dict[str, Reply]:
    """Put a checked reply among the others, or take an empty one out."""
    changed = {**replies, question.key: question.checked(reply)}
    return {key: each for key, each in changed.items() if each is not None}


def contradictions(protocol: Protocol, answers: Mapping[str, Answer], names: Mapping[str, str]) -> list[str]:
    """Word the answers of one scan that cannot both be meant. An unmarked node may make a scan positive."""
    scale, found = protocol.scale, []
    whole = answers[WHOLE_SCAN].score if WHOLE_SCAN in answers else None
    for item, answer in answers.items():
        if item == WHOLE_SCAN or answer.score is None:
            continue
        positive, grade = scale.is_positive(answer.score), answer.replies.get(GRADE_QUESTION.key)
        if positive and whole is not None and not scale.is_positive(whole):
            found.append(f"{names[item]} is scored {answer.score}, which is positive, but the whole scan {whole}.")
        decided = answer.score not in scale.uncertain
        if decided and grade in GRADE_QUESTION.options and positive == (grade == GRADE_QUESTION.options[0]):
            found.append(f"{names[item]} is scored {answer.score}, but graded '{grade}'.")
    return found
