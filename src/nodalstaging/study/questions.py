"""What a reader is asked besides the score. A protocol stores its questions whole, so no later release changes them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from nodalstaging.core.errors import InputError

MAX_OPTIONS = 9  # one digit key for each
Reply = float | str | tuple[str, ...]  # a number, a text or an option's wording, or the wordings of several options


class Scope(StrEnum):
    NODE = "node"
    SCAN = "scan"
    SURVEY = "survey"  # once, after the last scan


class QuestionKind(StrEnum):
    ONE_CHOICE = "one-choice"
    SEVERAL = "several"
    NUMBER = "number"
    SLIDER = "slider"
    TEXT = "text"


@dataclass(frozen=True)
class Question:
    key: str  # unique in a protocol
    text: str
    scope: Scope = Scope.NODE
    kind: QuestionKind = QuestionKind.ONE_CHOICE
    options: tuple[str, ...] = ()
    lowest: float = 0  # of a number or a slider
    highest: float = 100
    required: bool = False
    whole: bool = False  # a number takes no decimals
    definitions: tuple[str, ...] = ()  # of each option, for the teaching sheet
    column: str = ""  # in the export; by default "q_" and the key, which no other column can be
    codes: tuple[str, ...] = ()  # of each option in the export; by default from its wording

    @property
    def has_options(self) -> bool:
        return self.kind in (QuestionKind.ONE_CHOICE, QuestionKind.SEVERAL)

    @property
    def is_numeric(self) -> bool:
        return self.kind in (QuestionKind.NUMBER, QuestionKind.SLIDER)

    @property
    def is_remark(self) -> bool:
        """Optional text, which belongs to the step in which it was typed."""
        return self.kind is QuestionKind.TEXT and not self.required

    def after_click(self, reply: Reply | None, option: str) -> Reply | None:
        """Give the reply after a click on an option. A second click unticks it, unless one choice is required."""
        if self.kind is QuestionKind.SEVERAL:
            return tuple(set(reply if isinstance(reply, tuple) else ()) ^ {option})
        return None if reply == option and not self.required else option

    def problems(self) -> list[str]:
        """List what keeps this question from being asked."""
        if not self.text.strip():
            return ["A question has no wording. Write what the reader is asked."]
        faults = {
            "has a key that is not small letters, digits and _. Give it such a key.": (
                not re.fullmatch(r"[a-z0-9_]+", self.key)
            ),
            f"needs 2 to {MAX_OPTIONS} options. Give that many.": (
                self.has_options and not 2 <= len(self.options) <= MAX_OPTIONS
            ),
            "has an empty or a repeated option. Word each option differently.": (
                len({option.strip() for option in self.options} - {""}) < len(self.options)
            ),
            "has options, but is not a choice. Make it a choice, or remove them.": (
                bool(self.options) and not self.has_options
            ),
            "needs a lowest value below its highest. Give both.": (
                self.is_numeric and not (math.isfinite(self.highest - self.lowest) and self.lowest < self.highest)
            ),
            "is a slider, which runs from 0 to 100. For another range, ask for a number.": (
                self.kind is QuestionKind.SLIDER and (self.lowest, self.highest) != (0, 100)
            ),
        }
        return [f"The question '{self.text}' {sentence}" for sentence, found in faults.items() if found]

    def checked(self, reply: Reply | None) -> Reply | None:
        """Return a reply as it is stored, or None for an empty one. A number may come as it was typed."""
        if isinstance(reply, str) and not self.has_options:
            reply = reply.strip()
        if reply is None or reply in ("", ()):
            return None
        if self.is_numeric:
            return self._number(reply)
        if self.kind is QuestionKind.SEVERAL and isinstance(reply, tuple) and set(reply) <= set(self.options):
            return tuple(option for option in self.options if option in reply)
        if self.kind is QuestionKind.ONE_CHOICE and reply in self.options:
            return reply
        if self.kind is QuestionKind.TEXT and isinstance(reply, str):
            return reply
        raise InputError(f"That is not a reply to '{self.text}'. Choose one of those offered.")

    def _number(self, reply: Reply) -> float:
        try:
            number = float(str(reply).replace(",", "."))
        except ValueError:
            number = math.nan
        whole = self.whole or self.kind is QuestionKind.SLIDER
        if not self.lowest <= number <= self.highest or (whole and not number.is_integer()):
            wanted = f"a {'whole ' if whole else ''}number from {self.lowest:g} to {self.highest:g}"
            raise InputError(f"The reply to '{self.text}' is not on its scale. Give {wanted}.")
        return int(number) if number.is_integer() else number


def reply_text(reply: Reply | None) -> str:
    """Put a reply in words."""
    if isinstance(reply, tuple):
        return ", ".join(reply)
    return "" if reply is None else str(reply)


def reply_columns(question: Question, reply: Reply | None) -> dict[str, object]:
    """Give a reply's cells in the export, by column. With no reply, a choice of several has nothing ticked."""
    column = question.column or f"q_{question.key}"
    if question.kind is QuestionKind.SEVERAL:
        ticked = reply if isinstance(reply, tuple) else ()
        codes = question.codes or _keys(question.options)
        return {f"{column}_{code}": option in ticked for code, option in zip(codes, question.options, strict=True)}
    if question.codes and isinstance(reply, str):
        return {column: question.codes[question.options.index(reply)]}
    return {column: reply}


def load_replies(stored: Mapping[str, object]) -> dict[str, Reply]:
    """Read replies back from JSON, which has lists for tuples."""
    return {key: tuple(reply) if isinstance(reply, list) else reply for key, reply in stored.items()}  # type: ignore[misc]


def key_for(text: str, taken: Iterable[str] = ()) -> str:
    """Make a key from the first words of a wording, unlike those `taken`."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    stem, taken = "_".join(re.findall(r"[a-z0-9]+", letters)[:4]) or "item", set(taken)
    return next(key for key in (stem, *(f"{stem}_{n}" for n in range(2, len(taken) + 3))) if key not in taken)


def _keys(wordings: Sequence[str]) -> list[str]:
    keys: list[str] = []
    for wording in wordings:
        keys.append(key_for(wording, keys))
    return keys


# The ready-made questions. The signs and the survey follow Kann et al. 2023, and the grades are those of the Head and
# Neck Cancer International Group (HNCIG, 2024). Format 1 stored only their names, and takes its wording from here:
# to reword one, add another.

_SIGNS = {
    "stranding": ("Fat stranding", "Streaks or haze run from the node into the fat around it."),
    "lost_plane": ("Lost fat plane", "No dark line of fat parts the node from a muscle or vessel beside it."),
    "lobular": ("Lobular contour", "Notches divide the outline into rounded lobes."),
    "irregular": ("Irregular margin", "The edge is spiky or blurred, where a capsule would be smooth and sharp."),
    "necrosis": ("Central necrosis", "The centre is dark or cystic inside an enhancing rim."),
    "matted": ("Matted nodes", "Three or more nodes touch, with no fat between them."),
    "over_30mm": ("Size over 30 mm", "The longest axial diameter, from outer edge to outer edge, is over 30 mm."),
}
_GRADES = {
    "0": ("0: None", "The images show no extranodal extension."),
    "1": (
        "1: Perinodal fat",
        "The margin is irregular or indistinct, or the node extends into the fat, and no further.",
    ),
    "2": ("2: Coalescent nodes", "Neighbouring nodes have lost the planes between them, and form one mass."),
    "3": (
        "3: Adjacent structures",
        "The node invades a structure beside it, such as muscle, skin, a gland or a vessel.",
    ),
}


def _choice(key: str, text: str, kind: QuestionKind, column: str, coded: Mapping[str, tuple[str, str]]) -> Question:
    options, definitions = zip(*coded.values(), strict=True)
    required = kind is QuestionKind.ONE_CHOICE
    return Question(
        key, text, Scope.NODE, kind, options, required=required, definitions=definitions, column=column, codes=(*coded,)
    )


def _survey(key: str, text: str, lowest: int = 1, highest: int = 5) -> Question:
    return Question(key, text, Scope.SURVEY, QuestionKind.NUMBER, (), lowest, highest, whole=True, column=key)


SIGNS_QUESTION = _choice("signs", "Signs", QuestionKind.SEVERAL, "sign", _SIGNS)
GRADE_QUESTION = _choice("grade", "Grade (HNCIG)", QuestionKind.ONE_CHOICE, "grade", _GRADES)
MODEL_USEFULNESS = _survey("model_helped", "How useful was the model? (1 not at all, 5 very useful)")
READY_MADE: dict[str, tuple[Question, ...]] = {
    "signs": (SIGNS_QUESTION,),
    "grade": (GRADE_QUESTION,),
    "comment": (
        Question("comment", "Comment", Scope.NODE, QuestionKind.TEXT, column="comment"),
        Question("scan_comment", "Comment", Scope.SCAN, QuestionKind.TEXT, column="scan_comment"),
    ),
    "survey": (
        _survey("years", "Years as a radiologist, counting fellowship but not residency", 0, 70),
        _survey("hard_in_practice", "How hard is ENE to call in your daily work? (1 easy, 5 very hard)"),
        _survey("hard_in_study", "How hard was it on these scans? (1 easy, 5 very hard)"),
        _survey("tendency", "Beside your peers, do you under-call (1) or over-call (5) ENE? (3 neither)"),
        _survey("teaching_helped", "How much did the teaching sheet help? (1 not at all, 5 very much)"),
        MODEL_USEFULNESS,
    ),
}


def ready_made(*names: str, model_shown: bool = True) -> tuple[Question, ...]:
    """Give the ready-made questions with these names. Readers who never see the model are not asked about it."""
    chosen = (question for name, group in READY_MADE.items() if name in names for question in group)
    return tuple(question for question in chosen if model_shown or question is not MODEL_USEFULNESS)
