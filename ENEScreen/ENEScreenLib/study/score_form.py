"""The score and the questions of a new study."""

import qt
from slicer.i18n import tr as _

from ENEScreenLib.study.question_editor import QuestionEditor
from nodalstaging.core.ui.forms import ComboChoice, form, grid, lines_box, lines_of, number_box, packed_left, packed_up
from nodalstaging.core.ui.widgets import MessageLine, column, plain_label, plain_tip
from nodalstaging.study.protocol import DEFAULT_WORDING, MAX_POINTS, Scale, scale_of
from nodalstaging.study.questions import Question, ready_made


class ScoreForm:
    def __init__(self, messages: MessageLine) -> None:
        self.continuous = ComboChoice(
            {False: _("Worded points, each on one key"), True: _("0 to 100, which gives a smoother ROC curve")}
        )
        self.wording = lines_box(4)
        self.wording.setPlainText("\n".join(DEFAULT_WORDING))
        tip = _("One point a line, with the least likely first. From 0 to 100, the first and last name the two ends.")
        self.wording.setToolTip(plain_tip(tip))
        self._scores = range(0)
        self.positive_from = number_box(0, 0, 100, decimals=0)
        self.uncertain = {score: qt.QCheckBox(str(score)) for score in range(1, MAX_POINTS + 1)}
        self.uncertain_from, self.uncertain_to = (number_box(0, 0, 100, decimals=0) for _end in range(2))
        self._uncertain_range = packed_left(self.uncertain_from, plain_label(_("to"), wrap=False), self.uncertain_to)
        self.cannot_assess = qt.QCheckBox(_("Allow “Cannot assess”"))
        names = {
            "signs": _("The seven CT signs"),
            "grade": _("HNCIG grade"),
            "comment": _("A comment"),
            "survey": _("Closing survey"),
        }
        self.ready_made = {name: qt.QCheckBox(text) for name, text in names.items()}
        self.own = QuestionEditor(messages)
        rows = [
            (_("Score"), self.continuous.widget),
            (_("Wording"), self.wording),
            (_("Positive from"), packed_left(self.positive_from, self.cannot_assess)),
            (_("Uncertain"), column(packed_left(*self.uncertain.values(), self._uncertain_range))),
            (_("Also ask"), grid(list(self.ready_made.values()), 4)),
        ]
        self.widget = packed_up(form(rows), self.own.widget)
        self.wording.textChanged.connect(self._scale_changed)
        self.continuous.widget.currentIndexChanged.connect(lambda _index: self._scale_changed())
        self._scale_changed()

    def scale(self) -> Scale:
        uncertain = [score for score, box in self.uncertain.items() if box.checked and score in self._scores]
        if self.continuous.value:
            uncertain = list(range(int(self.uncertain_from.value), int(self.uncertain_to.value) + 1))
        return scale_of(lines_of(self.wording), int(self.positive_from.value), uncertain, self.continuous.value)

    def questions(self, model_shown: bool) -> tuple[Question, ...]:
        chosen = ready_made(*(name for name, box in self.ready_made.items() if box.checked), model_shown=model_shown)
        return chosen + self.own.questions(question.key for question in chosen)

    def _scale_changed(self) -> None:
        usual = scale_of(lines_of(self.wording), continuous=self.continuous.value)
        if usual.scores == self._scores:
            return
        self._scores = usual.scores
        lowest = usual.scores.start + 1
        self.positive_from.setRange(lowest, max(usual.scores.stop - 1, lowest))
        self.positive_from.setValue(usual.positive_from)
        for score, box in self.uncertain.items():
            box.setVisible(score in usual.scores and not usual.continuous)
            box.setChecked(score in usual.uncertain)
        self._uncertain_range.setVisible(usual.continuous)
        if usual.continuous:
            self.uncertain_from.setValue(usual.uncertain[0])
            self.uncertain_to.setValue(usual.uncertain[-1])
