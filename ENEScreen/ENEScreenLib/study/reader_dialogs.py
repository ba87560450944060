"""The reader's dialogs: the teaching sheet, amending, the closing survey and the answers file."""

import base64
from datetime import date
from functools import partial
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from ENEScreenLib.study.answer_widgets import ANSWER_STYLE, QuestionRow, packed, scrolling_box
from nodalstaging.core.cases.pathology import NodeTruth, Pathology
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.names import file_stems
from nodalstaging.core.ui.dialogs import ask, choose_output, show_dialog
from nodalstaging.core.ui.forms import ComboChoice, grid, text_box
from nodalstaging.core.ui.theme import set_style
from nodalstaging.core.ui.widgets import column, plain_label
from nodalstaging.study.looking_back import LookingBack
from nodalstaging.study.pack import ANSWERS_SUFFIX, OpenPack
from nodalstaging.study.plan import Step
from nodalstaging.study.protocol import Condition, Protocol
from nodalstaging.study.questions import GRADE_QUESTION, SIGNS_QUESTION, Question, Reply, Scope
from nodalstaging.study.reading import Reading
from nodalstaging.study.teaching import sign_picture

_SURVEY_WIDTH_PX = 620


def step_title(reading: Reading, step: Step) -> str:
    """Word a step for the reader."""
    number, count = reading.place_of(step)
    what = _("Practice {number} of {count}") if step.practice else _("Scan {number} of {count}")
    session = _(", second pass") if step.session == 2 else ""
    condition = _("with the model") if step.condition is Condition.AIDED else _("unaided")
    return f"{what.format(number=number, count=count)}{session}, {condition}"


def truth_text(truth: NodeTruth) -> str:
    """Word a practice node's pathology."""
    if truth.pathology is None or not truth.certain:
        return _("not known")
    if truth.pathology is Pathology.ENE:
        return _("ENE, {extent} mm").format(extent=truth.extent_text) if truth.extent_text else _("ENE")
    return _("benign") if truth.pathology is Pathology.BENIGN else _("metastatic, no ENE")


def show_teaching_sheet(protocol: Protocol) -> None:
    """Show the coordinator's pictures, the signs and the grades, in the study's own wording where it asks for them."""
    asked = {question.key: question for question in protocol.questions if question.definitions}
    signs, grades = (asked.get(question.key, question) for question in (SIGNS_QUESTION, GRADE_QUESTION))
    plain = None, _("For comparison"), _("A smooth, sharp, oval node, with dark fat all around it.")
    drawn = (plain, *zip(signs.codes, signs.options, signs.definitions, strict=True))
    cards = [_card(title, words, sign_picture(code)) for code, title, words in drawn]
    note = _("Drawings, not scans: fat is dark, muscle is on the right, a vessel at the lower left.")
    pages = {
        _("From the coordinator"): [
            _card(picture.caption, "", base64.b64decode(picture.jpeg)) for picture in protocol.teaching_pictures
        ],
        _("Signs"): [grid(cards, 4), plain_label(note)],
        _("Grades"): [
            plain_label(
                _("The imaging grades of the Head and Neck Cancer International Group. Give the highest seen.")
            ),
            *map(_card, grades.options, grades.definitions),
        ],
    }
    tabs = qt.QTabWidget()
    tabs.setMinimumWidth(860)
    for title, widgets in pages.items():
        if widgets:
            tabs.addTab(scrolling_box(column(*widgets, holder=qt.QWidget()), 0), title)
    tabs.setMinimumHeight(560)
    show_dialog(_("Teaching sheet"), tabs)


def choose_locked_step(reading: Reading) -> Step | None:
    """Ask which read to amend."""
    if not reading.locked:
        raise InputError(_("Nothing is locked yet. To correct an answer, go back to it and answer again."))
    if not reading.amendable:
        raise InputError(_("A look at the first pass would undo the washout. Amend a scan after its second read."))
    steps = ComboChoice({step: step_title(reading, step) for step in reversed(reading.amendable)})
    question = _("Which read do you want to see again and amend?")
    return steps.value if ask(_("Amend a locked answer"), question, steps.widget, _("Show it")) else None


def ask_reason(looking_back: LookingBack) -> bool:
    """Ask for an amendment's reason, and say whether it was saved."""
    looking_back.changes()
    reason = text_box(_("Nothing that identifies a patient"))
    question = _("Why was the locked answer wrong?")
    return ask(_("Amend a locked answer"), question, reason, _("Save"), lambda: looking_back.amend(reason.text))


def ask_survey(reading: Reading) -> bool:
    """Ask the closing survey, and say whether it was saved."""
    replies: dict[str, Reply | None] = {}
    rows: dict[str, QuestionRow] = {}

    def put(question: Question, reply: Reply | None) -> None:
        replies[question.key] = reply
        if (field := rows[question.key].field) is not None:
            field.setModified(False)
        rows[question.key].show_reply(reply)

    def click(question: Question, option: str) -> None:
        put(question, question.after_click(replies.get(question.key), option))

    def save() -> None:
        reading.answer_survey(replies | {key: row.field.text for key, row in rows.items() if row.field is not None})

    for question in reading.protocol.questions_about(Scope.SURVEY):
        rows[question.key] = QuestionRow(question, _SURVEY_WIDTH_PX, partial(click, question), partial(put, question))
    sheet = column(*(row.widget for row in rows.values()))
    set_style(sheet, ANSWER_STYLE)
    for control in sheet.findChildren(qt.QPushButton):
        control.setFocusPolicy(qt.Qt.TabFocus)
    box = scrolling_box(sheet, 0)
    for key in ("Return", "Enter"):
        qt.QShortcut(qt.QKeySequence(key), box).connect("activated()", _on_to_next_reply)
    box.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Expanding)
    box.setMinimumSize(_SURVEY_WIDTH_PX + 40, min(sheet.sizeHint.height() + 20, 540))
    return ask(
        _("Closing survey"),
        _("You are asked this once, and cannot change your replies after saving."),
        box,
        _("Save"),
        save,
    )


def save_answers(pack: OpenPack) -> str:
    """Ask where to save the answers as one file, and say what to do with it."""
    name = str(Path.home() / f"{file_stems([pack.manifest.reader])[0]} {date.today()}{ANSWERS_SUFFIX}")
    if (path := choose_output(_("Save the answers file"), name, f"{_('Answers')} (*{ANSWERS_SUFFIX})")) is None:
        return ""
    pack.save_answers_file(path)
    return _("Saved {path}. Send that file to the coordinator.").format(path=path)


def _on_to_next_reply() -> None:
    """Enter ends a reply, as in the reading. It must not send a survey, which is asked once, before its end."""
    focused = slicer.app.focusWidget()
    if isinstance(focused, qt.QPushButton):
        focused.click()
    elif focused is not None:
        slicer.app.sendEvent(focused, qt.QKeyEvent(qt.QEvent.KeyPress, qt.Qt.Key_Tab, qt.Qt.NoModifier))


def _card(title: str, words: str, image: bytes = b"") -> qt.QWidget:
    pixels, picture = qt.QPixmap(), qt.QLabel()
    pixels.loadFromData(qt.QByteArray(image))
    picture.setPixmap(pixels)
    card = packed(picture, plain_label(title, bold=True), plain_label(words))
    card.layout().addStretch()
    return card
