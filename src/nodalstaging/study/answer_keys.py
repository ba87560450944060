"""Which key gives which answer."""

from nodalstaging.core.errors import InputError
from nodalstaging.study.answering import Answering
from nodalstaging.study.protocol import Protocol
from nodalstaging.study.questions import GRADE_QUESTION, READY_MADE, SIGNS_QUESTION, Question, Scope

DIGITS = tuple("0123456789")
_OPTION_KEYS = {SIGNS_QUESTION.key: "QWERTYU", GRADE_QUESTION.key: "ASDF"}
_COMMENT_KEY = "M"
_SPARE_KEYS = ("I", "O", "F2", "F3", "F4", "F9", "F11", "F12")  # those that the viewer and the reading leave free


class AnswerKeys:
    """Each sign and grade has a letter. Any other question has one key, and a digit after it picks an option."""

    def __init__(self, protocol: Protocol) -> None:
        self.cannot_assess = "-" if protocol.scale.continuous else "0"
        self.waiting: Question | None = None  # for the digit of an option
        self.of_question: dict[str, str] = {}
        self.of_options: dict[str, tuple[str, ...]] = {}
        comments = [question.key for question in READY_MADE["comment"]]
        for scope in (Scope.NODE, Scope.SCAN):
            spare = iter(_SPARE_KEYS)
            for question in protocol.questions_about(scope):
                letters = _OPTION_KEYS.get(question.key, "")
                if question.options and len(letters) == len(question.options):
                    self.of_options[question.key] = tuple(letters)
                elif key := _COMMENT_KEY if question.key in comments else next(spare, ""):
                    self.of_question[question.key] = key

    @property
    def names(self) -> set[str]:
        """Every key that `press` takes."""
        letters = (letter for letters in self.of_options.values() for letter in letters)
        return {*DIGITS, self.cannot_assess, *letters, *self.of_question.values()}

    def label(self, question: Question, place: int) -> str:
        """Name the keys that pick an option."""
        if question.key in self.of_options:
            return self.of_options[question.key][place]
        return f"{self.of_question[question.key]},{place + 1}" if question.key in self.of_question else ""

    def press(self, work: Answering, key: str) -> str | None:
        """Act on a key. If the answer has to be typed, return its question's key, or "" for a score from 0 to 100."""
        waiting, self.waiting = self.waiting, None
        if waiting and key in DIGITS:
            if waiting not in work.questions(work.item):
                raise InputError(f"'{waiting.text}' is not asked on this row, so nothing was saved.")
            if not 1 <= int(key) <= len(waiting.options):
                raise InputError(f"'{waiting.text}' has no option {key}. Press its key again, and then another digit.")
            work.choose(waiting.key, waiting.options[int(key) - 1])
        elif key == self.cannot_assess:
            work.score(None)
        elif key in DIGITS and work.protocol.scale.continuous:
            return ""
        elif key in DIGITS:
            work.score(int(key))
        else:
            return self._press_letter(work, key, waiting)
        return None

    def _press_letter(self, work: Answering, key: str, waiting: Question | None) -> str | None:
        for question in work.questions(work.item):
            if key in (letters := self.of_options.get(question.key, ())):
                work.choose(question.key, question.options[letters.index(key)])
                return None
            if key == self.of_question.get(question.key):
                self.waiting = question if question.has_options and question != waiting else None
                return None if question.has_options else question.key
        # The digit that follows was meant for another row's question, and must not become this row's score.
        self.waiting = next((each for each in work.protocol.questions if self.of_question.get(each.key) == key), None)
        raise InputError(f"The key {key} answers nothing here, so nothing was saved. Check which row is chosen.")
