"""The reading itself: it shows what `Reading` presents, and forwards keys and clicks to it."""

from collections.abc import Callable
from functools import partial

import qt
import slicer
from slicer.i18n import tr as _

from ENEScreenLib.study.answer_form import AnswerForm
from ENEScreenLib.study.assistance_card import AssistanceCard
from ENEScreenLib.study.keys import Keys
from ENEScreenLib.study.reader_dialogs import ask_amendment, ask_survey, show_teaching_sheet, step_title
from ENEScreenLib.study.views import PLANES
from nodalstaging.core.ui.forms import grid
from nodalstaging.core.ui.table import RowTable
from nodalstaging.core.ui.theme import set_bold
from nodalstaging.core.ui.widgets import MessageLine, button, column, plain_label, row
from nodalstaging.study.answers import WHOLE_SCAN, Answer
from nodalstaging.study.protocol import Condition
from nodalstaging.study.reading import Presentation, Reading
from nodalstaging.study.scene.view import StudyView, remove_markups

_PRESENCE_MS = 1000


class ReadingPage:
    def __init__(self, reading: Reading, view: StudyView, messages: MessageLine) -> None:
        assert reading.pack.manifest.model is not None
        self.reading, self._view, self._messages = reading, view, messages
        self._shown: Presentation | None = None
        self._case_shown = ""
        self._centred_on: object = None
        self._last_sign_of_life: object = None
        self._keys = Keys()
        self._keys.add_scrolling()
        self.title = plain_label(bold=True)
        self.progress = qt.QProgressBar()
        self.progress.setTextVisible(False)
        self.progress.setFixedHeight(6)
        self.table = RowTable((_("To score"), _("Unaided"), _("Model"), _("Your score")), on_choose=self._row_clicked)
        self.table.widget.setFocusPolicy(qt.Qt.NoFocus)
        self.form = AnswerForm(reading, self._keys, self._slot)
        self.card = AssistanceCard(reading.pack.manifest.model)
        self._build_buttons()
        self._presence = qt.QTimer()
        self._presence.timeout.connect(self._check_presence)

    def enter(self) -> None:
        self._keys.set_enabled(True)
        self._presence.start(_PRESENCE_MS)

    def start(self) -> None:
        self._slot(self._present)()

    def exit(self) -> None:
        self._keys.set_enabled(False)
        self._presence.stop()
        self.pause()

    def pause(self) -> None:
        try:
            self._messages.guarded(self.form.save_comment, dismiss=False)()
            self._messages.guarded(self.reading.pause, dismiss=False)()
        finally:
            self._refresh()

    def cleanup(self) -> None:
        self.exit()
        self._keys.remove()

    def _build_buttons(self) -> None:
        reading, key = self.reading, self._key_button
        self.keep_button = key("K", _("Keep my score"), reading.keep)
        self.lock_button = key("Enter", _("Lock"), self._lock, _("After the lock, a score can only be amended."))
        self.contour_box = key("C", _("Contour"), lambda: None, control=qt.QCheckBox())
        self.heat_box = key("H", _("Heat map"), lambda: None, control=qt.QCheckBox())
        for box in (self.contour_box, self.heat_box):
            box.setChecked(True)
        scrolling = _("Up and Down, Left and Right, and Page Up and Page Down scroll the three planes.")
        tools = [
            key("B", _("Back"), partial(reading.move, -1)),
            key("N", _("Next"), partial(reading.move, 1)),
            key("Z", _("Reset view"), self._reset_view, _("Centre the node, in the soft-tissue window.")),
        ]
        self.pause_button = key("P", "", self._toggle_pause)
        self.survey_button = key("V", _("Closing survey…"), partial(ask_survey, reading))
        self.teaching_button = key("L", _("Signs…"), show_teaching_sheet, _("The teaching sheet."))
        self.amend_button = key("X", _("Amend…"), self._amend, _("Correct an answer that is locked."))
        self.note = plain_label()
        self.step_area = column(
            self.table.widget,
            self.form.widget,
            grid([self.keep_button, self.lock_button], 2),
            self.card.widget,
            row(self.contour_box, self.heat_box),
            grid(tools, 3),
        )
        always = grid([self.pause_button, self.teaching_button, self.amend_button], 3)
        parts = self.title, self.progress, self.note, self.survey_button, self.step_area, always
        self.widget = column(*parts, plain_label(scrolling))

    def _key_button(
        self,
        key: str,
        text: str,
        action: Callable[[], object],
        tip: str = "",
        control: qt.QAbstractButton | None = None,
    ) -> qt.QAbstractButton:
        control = button("", tip=tip) if control is None else control
        control.clicked.connect(self._slot(action))
        return self._keys.add_button(key, control, text)

    def _slot(self, action: Callable[[], object]) -> Callable[[], None]:
        def run() -> None:
            try:
                self.form.save_comment()
                action()
            finally:
                self._refresh()

        return self._messages.guarded(run)

    def _row_clicked(self, item: str) -> None:
        self._centred_on = None
        self._slot(partial(self.reading.go_to, item))()

    def _lock(self) -> None:
        self.reading.lock()
        self._present()

    def _present(self) -> None:
        step, on_screen, self._shown = self.reading.step, self._shown, None
        if step is None or self.reading.washout_ends:
            return
        shown = self.reading.present()
        with slicer.util.RenderBlocker():
            if step.case != self._case_shown:
                remove_markups(slicer.mrmlScene)
                self.contour_box.setChecked(True)
            self.heat_box.setChecked(True)
            if not (on_screen and step.case == self._case_shown):
                self._view.show(shown.ct, shown.nodes)
            self._shown, self._case_shown = shown, step.case
            self._refresh()
        self.reading.stopwatch.note_absence()

    def _toggle_pause(self) -> None:
        if self._shown and self.reading.presented:
            self.reading.pause()
        else:
            self._present()

    def _reset_view(self) -> None:
        self._view.reset_window()
        self._centred_on = None

    def _amend(self) -> None:
        saved = ask_amendment(self.reading)
        self.reading.stopwatch.note_absence()
        if saved:
            self._messages.show_note(_("The amendment is saved."))

    def _check_presence(self) -> None:
        """Moving the mouse or the slices shows that the reader is still reading."""
        slices = (slicer.app.layoutManager().sliceWidget(name).mrmlSliceNode().GetMTime() for name in PLANES)
        sign_of_life = qt.QCursor.pos().x(), qt.QCursor.pos().y(), *slices
        if slicer.app.activeWindow() is None:
            self.reading.stopwatch.note_absence()
        elif sign_of_life != self._last_sign_of_life:
            self.reading.stopwatch.note_activity()
        self._last_sign_of_life = sign_of_life

    def _refresh(self) -> None:
        reading = self.reading
        step, washout_ends = reading.step, reading.washout_ends
        if not (reading.presented and self._view.in_scene):
            self._shown = None
        self.progress.setRange(0, len(reading.pack.manifest.steps))
        self.progress.setValue(len(reading.pack.sheet.locks))
        self.title.setText(step_title(reading, step) if step else _("You have read every scan. Thank you."))
        self.step_area.setVisible(self._shown is not None)
        self.note.setVisible(self._shown is None)
        self.survey_button.setVisible(reading.survey_due)
        self.pause_button.setEnabled(step is not None)
        self.pause_button.setText(f"P   {_('Pause') if self._shown else _('Resume')}")
        if self._shown:
            self._show_step(self._shown)
            return
        self._view.blank()
        self.card.show_result(None)
        self.table.show_rows({})
        if washout_ends:
            note = _("The first pass is done. The second opens after the washout, on {date}.")
            self.note.setText(note.format(date=f"{washout_ends.astimezone():%Y-%m-%d %H:%M}"))
        else:
            done = _("Close the pack, and return its folder to the coordinator.")
            self.note.setText(_("Paused. The clock is stopped, and your answers are saved.") if step else done)

    def _show_step(self, shown: Presentation) -> None:
        reading, view, item = self.reading, self._view, self.reading.item
        names = {key: node.name for key, node in shown.nodes.items()} | {WHOLE_SCAN: _("Whole scan")}
        rows = {
            each: (
                names[each],
                _score_text(reading.unaided_answer(each)),
                self.card.brief(shown.assistance.get(each)),
                _score_text(reading.answer(each)),
            )
            for each in reading.items
        }
        self.table.show_rows(rows, item)
        first, result = reading.unaided_answer(item), shown.assistance.get(item)
        aided = reading.step is not None and reading.step.condition is Condition.AIDED
        self.table.widget.setColumnHidden(1, first is None)
        self.table.widget.setColumnHidden(2, not aided)
        self.form.refresh(names[item])
        self.card.show_result(result)
        self.keep_button.setEnabled(first is not None)
        self.heat_box.setEnabled(result is not None)
        set_bold(self.lock_button, reading.can_lock)
        view.outline((shown.nodes if item == WHOLE_SCAN else [item]) if self.contour_box.checked else ())
        view.show_heat(result.heat_map if result and self.heat_box.checked else None)
        if self._centred_on != (reading.step, item):
            if item != WHOLE_SCAN or self._centred_on is None:
                view.centre_on(shown.nodes.get(item, next(iter(shown.nodes.values()))).mask)
            self._centred_on = reading.step, item


def _score_text(answer: Answer | None) -> str:
    if answer is None:
        return ""
    return _("cannot assess") if answer.cannot_assess else str(answer.score or "–")
