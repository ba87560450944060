"""The score and the questions of the item on screen. Every control keeps its place in every step."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import qt
from slicer.i18n import tr as _

from ENEScreenLib.study.answer_widgets import (
    ANSWER_STYLE,
    GAP_PX,
    AnswerButton,
    QuestionRow,
    one_line,
    packed,
    scrolling_box,
    wrapped,
)
from nodalstaging.core.ui.forms import grid
from nodalstaging.core.ui.theme import set_style
from nodalstaging.study.answer_keys import AnswerKeys
from nodalstaging.study.answering import Answering
from nodalstaging.study.answers import WHOLE_SCAN
from nodalstaging.study.protocol import Protocol
from nodalstaging.study.questions import Question, QuestionKind, Scope

_SCORE = ""  # its key among the questions
_MOST_IN_A_ROW = 6
Act = Callable[[Callable[[Answering], object]], None]


class AnswerForm:
    """`act` runs each answer on what is being answered, so that the page can save, refuse and redraw around it."""

    def __init__(self, protocol: Protocol, width_px: int, act: Act) -> None:
        self._act, self._width_px = act, width_px
        self.keys = AnswerKeys(protocol)
        self.question = one_line(bold=True)
        self.scores: dict[int | None, qt.QPushButton] = {}
        self.rows: dict[str, QuestionRow] = {}
        self.score_area = packed(self.question, self._score_controls(protocol))
        self.score_area.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self._pages = qt.QStackedWidget()
        for scope in (Scope.NODE, Scope.SCAN):
            page = packed(*(self._row(question) for question in protocol.questions_about(scope)))
            page.layout().setSpacing(2 * GAP_PX)
            page.layout().addStretch()
            self._pages.addWidget(page)
        # Only a study with more questions than the screen holds has to scroll them, and its scores still stay put.
        self.question_area = scrolling_box(self._pages, 0)
        for area in (self.score_area, self._pages):
            set_style(area, ANSWER_STYLE)
        self._pages.ensurePolished()
        self.question_area.setMaximumHeight(max(self._pages.sizeHint.height(), 0))

    @property
    def typing(self) -> bool:
        return any(row.field is not None and row.field.hasFocus() for row in self.rows.values())

    def press(self, work: Answering, key: str) -> None:
        if (wanted := self.keys.press(work, key)) is None:
            return
        field = self.rows[wanted].field
        assert field is not None
        field.setFocus(qt.Qt.ShortcutFocusReason)
        if wanted == _SCORE:
            field.selectAll()
            field.insert(key)

    def store_typing(self, work: Answering, *, stay: bool = True) -> None:
        """Store what was typed, before anything can move on to another item, and give the keys back."""
        for key, row in self.rows.items():
            if row.field is None:
                continue
            typed = row.field.isModified() or (row.field.hasFocus() and not stay)
            row.field.setModified(False)
            row.field.clearFocus()
            if typed and key != _SCORE:
                work.reply(key, row.field.text, stay=stay)
            elif typed:
                score = replace(row.question, text=_("Is there ENE?")).checked(row.field.text)
                if isinstance(score, int):
                    work.score(score, stay=stay)

    def store_text_so_far(self, work: Answering) -> None:
        """Store a text that is being typed, and leave the reader in its box."""
        for key, row in self.rows.items():
            if row.question.kind is QuestionKind.TEXT and row.field is not None and row.field.isModified():
                work.reply_so_far(key, row.field.text)

    def refresh(self, work: Answering, name: str) -> None:
        answer, whole = work.answer(work.item), work.item == WHOLE_SCAN
        question = _("Whole scan: is there ENE in any node, marked or not?") if whole else _("{node}: is there ENE?")
        self.question.setText(question.format(node=name))
        self._pages.setCurrentIndex(int(whole))
        for score, control in self.scores.items():
            control.setChecked(answer.cannot_assess if score is None else answer.score == score)
        for key, row in self.rows.items():
            reply = answer.score if key == _SCORE else answer.replies.get(key)
            row.show_reply(reply, waiting=row.question == self.keys.waiting)

    def _score_controls(self, protocol: Protocol) -> qt.QWidget:
        scale = protocol.scale
        labels: dict[int | None, tuple[str, str]] = {}
        if not scale.continuous:
            labels |= {score: (str(score), words) for score, words in scale.worded.items()}
        if protocol.cannot_assess:
            labels[None] = self.keys.cannot_assess, _("Cannot assess")
        columns = math.ceil(len(labels) / math.ceil(len(labels) / _MOST_IN_A_ROW)) if labels else 1
        for score, (key, words) in labels.items():
            text = wrapped(f"{key}  {words}", self._width_px // columns - GAP_PX)
            self.scores[score] = AnswerButton(text, partial(self._act, partial(_score, score)), words)
            self.scores[score].setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Minimum)
            self.scores[score].setMinimumHeight(0 if scale.continuous else 34)
        buttons = grid(list(self.scores.values()), columns)
        if not scale.continuous:
            return buttons
        ends = _("0 is {lowest}, and 100 is {highest}").format(lowest=scale.wording[0], highest=scale.wording[-1])
        return packed(self._row(Question(_SCORE, ends, kind=QuestionKind.SLIDER)), buttons)

    def _row(self, question: Question) -> qt.QWidget:
        key = question.key

        def slide(value: int) -> None:
            self._act(lambda work: work.score(value, stay=True) if key == _SCORE else work.reply(key, value, stay=True))

        self.rows[key] = row = QuestionRow(
            question,
            self._width_px,
            lambda option: self._act(lambda work: work.choose(key, option)),
            slide,
            self.keys.of_question.get(key, ""),
            [self.keys.label(question, place) for place in range(len(question.options))],
        )
        if (field := row.field) is not None:
            field.setFocusPolicy(qt.Qt.ClickFocus)
            field.editingFinished.connect(lambda: self._act(lambda _work: None) if field.isModified() else None)
        return row.widget


def _score(score: int | None, work: Answering) -> None:
    work.score(score)
