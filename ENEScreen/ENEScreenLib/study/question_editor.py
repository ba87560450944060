"""The coordinator's own questions, in the form for a new study."""

from collections.abc import Iterable
from dataclasses import replace

import qt
from slicer.i18n import tr as _

from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.dialogs import ask
from nodalstaging.core.ui.forms import ComboChoice, form, lines_box, lines_of, number_box, packed_left, text_box
from nodalstaging.core.ui.table import RowTable
from nodalstaging.core.ui.widgets import MessageLine, button, column, plain_label
from nodalstaging.study.questions import Question, QuestionKind, Scope, key_for


def _scopes() -> dict[Scope, str]:
    return {Scope.NODE: _("Each node"), Scope.SCAN: _("Each scan"), Scope.SURVEY: _("Once, at the end")}


def _kinds() -> dict[QuestionKind, str]:
    return {
        QuestionKind.ONE_CHOICE: _("One choice"),
        QuestionKind.SEVERAL: _("Several choices"),
        QuestionKind.NUMBER: _("A number"),
        QuestionKind.SLIDER: _("A slider, 0 to 100"),
        QuestionKind.TEXT: _("Text"),
    }


class QuestionEditor:
    def __init__(self, messages: MessageLine) -> None:
        self._questions: list[Question] = []
        self.fields: QuestionFields | None = None  # while its dialog is open
        guarded = messages.guarded
        self.table = RowTable((_("Your question"), _("About"), _("Answer"), _("Required")), (3, 5))
        self.table.widget.connect("cellDoubleClicked(int,int)", guarded(self._edit))
        self.add_button = button(_("Add a question…"), guarded(self._add))
        self.edit_button = button(_("Edit…"), guarded(self._edit))
        self.up_button = button(_("Move up"), guarded(self._move_up))
        self.remove_button = button(_("Remove"), guarded(self._remove))
        buttons = packed_left(self.add_button, self.edit_button, self.up_button, self.remove_button)
        self.widget = column(self.table.widget, buttons)

    def questions(self, taken: Iterable[str]) -> tuple[Question, ...]:
        """The questions, each with a key unlike those `taken`."""
        keys = list(taken)
        for question in self._questions:
            keys.append(key_for(question.text, keys))
        own_keys = keys[len(keys) - len(self._questions) :]
        return tuple(replace(question, key=key) for question, key in zip(self._questions, own_keys, strict=True))

    def _add(self) -> None:
        if question := self._ask(Question("", "", required=True)):
            self._questions.append(question)
            self._show(len(self._questions) - 1)

    def _edit(self) -> None:
        place = self._selected()
        self._questions[place] = self._ask(self._questions[place]) or self._questions[place]
        self._show(place)

    def _move_up(self) -> None:
        place = self._selected()
        self._questions.insert(max(place - 1, 0), self._questions.pop(place))
        self._show(max(place - 1, 0))

    def _remove(self) -> None:
        del self._questions[self._selected()]
        self._show(None)

    def _selected(self) -> int:
        if not self.table.selected_keys:
            raise InputError(_("No question is selected. Click its row first."))
        return int(self.table.selected_keys[0])

    def _ask(self, question: Question) -> Question | None:
        self.fields = fields = QuestionFields(question)
        intro = _("Readers see this wording, and the study keeps it for good.")
        return fields.question() if ask(_("Question"), intro, fields.widget, _("Keep"), fields.question) else None

    def _show(self, current: int | None) -> None:
        rows = {
            str(place): (each.text, _scopes()[each.scope], _kinds()[each.kind], _("yes") if each.required else _("no"))
            for place, each in enumerate(self._questions)
        }
        self.table.show_rows(rows, str(current))


class QuestionFields:
    def __init__(self, question: Question) -> None:
        self.text = text_box(_("How sure are you?"))
        self.text.setText(question.text)
        self.scope, self.kind = ComboChoice(_scopes()), ComboChoice(_kinds())
        self.scope.choose(question.scope)
        self.kind.choose(question.kind)
        self.options = lines_box(5, _("One option a line"))
        self.options.setPlainText("\n".join(question.options))
        self.lowest, self.highest = (number_box(end, -1e6, 1e6) for end in (question.lowest, question.highest))
        self.required = qt.QCheckBox(_("The reader must answer it"))
        self.required.setChecked(question.required)
        self._range = packed_left(self.lowest, plain_label(_("to"), wrap=False), self.highest)
        self.kind.widget.currentIndexChanged.connect(lambda _index: self._kind_chosen())
        self._kind_chosen()
        self.widget = form(
            [
                (_("Question"), self.text),
                (_("Asked about"), self.scope.widget),
                (_("Answer"), self.kind.widget),
                (_("Options"), self.options),
                (_("From"), self._range),
                ("", self.required),
            ]
        )

    def question(self) -> Question:
        """Read the fields, and refuse a question that cannot be asked."""
        text = self.text.text.strip()
        question = Question(key_for(text), text, self.scope.value, self.kind.value, required=self.required.checked)
        if question.has_options:
            question = replace(question, options=tuple(lines_of(self.options)))
        elif question.kind is QuestionKind.NUMBER:
            question = replace(question, lowest=self.lowest.value, highest=self.highest.value)
        if problems := question.problems():
            raise InputError(*problems)
        return question

    def _kind_chosen(self) -> None:
        self.options.setEnabled(self.kind.value in (QuestionKind.ONE_CHOICE, QuestionKind.SEVERAL))
        self._range.setEnabled(self.kind.value is QuestionKind.NUMBER)
