"""The teaching sheet, the amendment form and the closing survey."""

from collections.abc import Callable

import qt
import slicer
from slicer.i18n import tr as _

from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.forms import ComboChoice, form, grid, text_box
from nodalstaging.core.ui.widgets import MessageLine, column, plain_label
from nodalstaging.study.answers import WHOLE_SCAN
from nodalstaging.study.plan import Step
from nodalstaging.study.protocol import Condition, Extra
from nodalstaging.study.questions import SIGNS, SURVEY
from nodalstaging.study.reading import Reading
from nodalstaging.study.teaching import sign_picture


def step_title(reading: Reading, step: Step) -> str:
    """Word a step for the reader."""
    number, count = reading.place_of(step)
    what = _("Practice scan {number} of {count}") if step.practice else _("Scan {number} of {count}")
    session = _(", second pass") if step.session == 2 else ""
    condition = _("with the model") if step.condition is Condition.AIDED else _("unaided")
    return f"{what.format(number=number, count=count)}{session}, {condition}"


def show_teaching_sheet() -> None:
    """Show the drawings of the signs."""
    plain = _("For comparison"), _("A smooth, sharp, oval node, with dark fat all around it."), None
    cards = []
    for title, words, name in (plain, *((_(sign.title), _(sign.look_for), name) for name, sign in SIGNS.items())):
        pixels, picture = qt.QPixmap(), qt.QLabel()
        pixels.loadFromData(qt.QByteArray(sign_picture(name)))
        picture.setPixmap(pixels)
        cards.append(column(picture, plain_label(title, bold=True), plain_label(words)))
        cards[-1].setFixedWidth(190)
        cards[-1].layout().addStretch()
    note = _("Drawings, not scans: fat is dark, muscle is on the right, a vessel at the lower left.")
    _run(_("CT signs of extranodal extension"), [grid(cards, 4), plain_label(note)])


def ask_amendment(reading: Reading) -> bool:
    """Ask for an amendment. No locked score shows, since it could carry over into a crossover's second pass."""
    locks = reading.locked
    if not locks:
        raise InputError(_("Nothing is locked yet. To correct a score, go back to it and score it again."))
    steps, items, scale = (
        ComboChoice({s: step_title(reading, s) for s in reversed(locks)}),
        ComboChoice(),
        reading.protocol.scale,
    )
    scores: dict[int | None, str] = {n: f"{n}   {words}" for n, words in enumerate(scale.wording, start=1)}
    if Extra.CANNOT_ASSESS in reading.protocol.extras:
        scores[None] = f"0   {_('Cannot assess')}"
    score, reason = ComboChoice(scores), text_box(_("Why the locked answer was wrong"))

    def list_items() -> None:
        names = {item: node.name for item, node in reading.pack.contours(steps.value.case).items()}
        names[WHOLE_SCAN] = _("Whole scan")
        items.offer({item: name for item, name in names.items() if item in locks[steps.value].answers})

    steps.widget.currentIndexChanged.connect(lambda _index: list_items())
    list_items()
    fields = (
        (_("Read"), steps.widget),
        (_("Answer"), items.widget),
        (_("Should be"), score.widget),
        (_("Reason"), reason),
    )
    note = plain_label(_("Your first answer stays, and is the one analysed. The report lists the amendment beside it."))
    return _run(
        _("Amend a locked answer"),
        [note, form(fields)],
        lambda: reading.amend(steps.value, items.value, score.value, reason.text),
    )


def ask_survey(reading: Reading) -> bool:
    """Ask the closing survey, and say whether it was saved."""
    replies = {
        name: ComboChoice(
            {None: _("No answer"), **{n: str(n) for n in range(int(question.lowest), int(question.highest) + 1)}}
        )
        for name, question in SURVEY.items()
    }
    widgets = [each for name, reply in replies.items() for each in (plain_label(_(SURVEY[name].text)), reply.widget)]

    def save() -> None:
        reading.answer_survey({name: reply.value for name, reply in replies.items() if reply.value is not None})

    return _run(_("Closing survey"), widgets, save)


def _run(title: str, widgets: list[qt.QWidget], save: Callable[[], object] | None = None) -> bool:
    """A modal dialog that stays open until `save` has worked, or the reader gives up."""
    dialog, messages = qt.QDialog(slicer.util.mainWindow()), MessageLine()
    dialog.setWindowTitle(title)
    dialog.setMinimumWidth(460)
    buttons = qt.QDialogButtonBox()
    # Enter must save, and never throw the answers away.
    buttons.addButton(qt.QDialogButtonBox.Cancel if save else qt.QDialogButtonBox.Close).setAutoDefault(not save)
    buttons.rejected.connect(dialog.reject)
    if save:
        buttons.addButton(qt.QDialogButtonBox.Save).setDefault(True)
        buttons.accepted.connect(messages.guarded(lambda: (save(), dialog.accept())))
    column(*widgets, messages, buttons, holder=dialog)
    saved = bool(dialog.exec_())
    dialog.deleteLater()
    slicer.util.mainWindow().activateWindow()
    return saved
