"""The buttons with which a reader answers. Each shows what is on disk, never just what was clicked."""

from collections.abc import Callable
from functools import partial
from typing import Any

import qt
from slicer.i18n import tr as _

from ENEScreenLib.study.keys import Keys
from nodalstaging.core.ui.forms import grid, text_box
from nodalstaging.core.ui.theme import BLUE, set_style
from nodalstaging.core.ui.widgets import column, plain_label, plain_tip
from nodalstaging.study.answers import WHOLE_SCAN
from nodalstaging.study.protocol import Extra
from nodalstaging.study.questions import GRADES, SIGNS
from nodalstaging.study.reading import Reading

_SIGN_KEYS, _GRADE_KEYS = "QWERTYU", "ASDF"
_STYLE = f"""
QPushButton {{ text-align: left; padding: 4px 8px; }}
QPushButton:checked {{ background: {BLUE}; color: white; border: 1px solid {BLUE}; }}
"""


class AnswerForm:
    """`slot` wraps each action, so that the page can save, refuse and redraw around it."""

    def __init__(
        self, reading: Reading, keys: Keys, slot: Callable[[Callable[[], object]], Callable[[], None]]
    ) -> None:
        self._reading, self._keys, self._slot = reading, keys, slot
        scale, extras = reading.protocol.scale, reading.protocol.extras
        self.question = plain_label(bold=True)
        self.scores: dict[int | None, Any] = {
            score: self._choice(str(score), words, partial(reading.score, score))
            for score, words in zip(scale.scores, scale.wording, strict=True)
        }
        if Extra.CANNOT_ASSESS in extras:
            self.scores[None] = self._choice("0", _("Cannot assess"), partial(reading.score, None))
        self.signs = {
            name: self._choice(key, _(sign.title), partial(reading.toggle_sign, name), _(sign.look_for), qt.QCheckBox)
            for key, (name, sign) in zip(_SIGN_KEYS, SIGNS.items(), strict=True)
            if Extra.SIGNS in extras
        }
        self.grades = [
            self._choice(key, _("Grade {grade}: {words}").format(grade=n, words=_(words)), partial(reading.grade, n))
            for n, (key, words) in enumerate(zip(_GRADE_KEYS, GRADES, strict=True))
            if Extra.GRADE in extras
        ]
        self.comment = text_box(_("M   Comment, with nothing that identifies a patient"))
        self.comment.setFocusPolicy(qt.Qt.ClickFocus)
        self.comment.editingFinished.connect(slot(lambda: None))
        self._comment_of: object = None
        self._findings = column(*(grid(part, 2) for part in (list(self.signs.values()), self.grades) if part))
        self.widget = column(self.question, self._findings, self.comment, grid(list(self.scores.values()), 1))
        set_style(self.widget, _STYLE)
        self._findings.setVisible(bool(self.signs or self.grades))
        self.comment.setVisible(Extra.COMMENT in extras)
        if Extra.COMMENT in extras:
            keys.add("M", partial(self.comment.setFocus, qt.Qt.ShortcutFocusReason))

    def save_comment(self) -> None:
        """Before any other action, since that may move on to another node."""
        reading = self._reading
        if self.comment.isModified() and reading.presented and self._comment_of == (reading.step, reading.item):
            reading.comment(self.comment.text)
            self.comment.setModified(False)

    def refresh(self, name: str) -> None:
        reading = self._reading
        answer, whole = reading.answer(reading.item), reading.item == WHOLE_SCAN
        question = _("Whole scan: is there ENE in any node, contoured or not?") if whole else _("{node}: is there ENE?")
        self.question.setText(question.format(node=name))
        for score, control in self.scores.items():
            control.setChecked(answer.cannot_assess if score is None else answer.score == score)
        for sign, control in self.signs.items():
            control.setChecked(sign in answer.signs)
        for grade, control in enumerate(self.grades):
            control.setChecked(answer.grade == grade)
        self._findings.setEnabled(not whole)
        if self._comment_of != (reading.step, reading.item):
            self._comment_of = reading.step, reading.item
            self.comment.setText(answer.comment)

    def _choice(
        self, key: str, text: str, action: Callable[[], object], tip: str = "", kind: Any = None
    ) -> qt.QAbstractButton:
        control = (kind or qt.QPushButton)()
        control.setCheckable(True)
        control.setToolTip(plain_tip(tip or text))
        control.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)  # long wording must not widen the panel
        control.clicked.connect(self._slot(action))
        return self._keys.add_button(key, control, text)
