"""The reading itself: it shows what `Reading` presents, and forwards keys and clicks to it."""

from collections.abc import Callable
from functools import partial

import qt
import slicer
from slicer.i18n import tr as _

from ENEScreenLib.study.answer_form import AnswerForm
from ENEScreenLib.study.answer_widgets import SingleClickButton, one_line, packed, scrolling_box, typing_timer
from ENEScreenLib.study.assistance_card import AssistanceCard, brief_result
from ENEScreenLib.study.reader_dialogs import (
    ask_reason,
    ask_survey,
    choose_locked_step,
    save_answers,
    show_teaching_sheet,
    step_title,
    truth_text,
)
from ENEScreenLib.study.reading_cover import ReadingCover
from ENEScreenLib.study.reading_table import ReadingTable
from ENEScreenLib.study.reading_views import ReadingViews
from ENEScreenLib.study.views import StudyViews
from nodalstaging.core.ui.dialogs import confirm
from nodalstaging.core.ui.forms import grid
from nodalstaging.core.ui.keys import Keys
from nodalstaging.core.ui.theme import set_bold
from nodalstaging.core.ui.timers import single_shot
from nodalstaging.core.ui.viewer import PLANES
from nodalstaging.core.ui.widgets import MessageLine, plain_label
from nodalstaging.study.answering import Answering
from nodalstaging.study.looking_back import LookingBack, debriefing
from nodalstaging.study.plan import Step
from nodalstaging.study.reading import Presentation, Reading

_PRESENCE_MS = 1000
_PATIENCE_S = 0.015  # for a scan that was not read ahead; then the cover shows until it has loaded


class ReadingPage:
    """It shows the cover, a step, an amendment, or the truth of a practice scan."""

    def __init__(self, reading: Reading, views: StudyViews, messages: MessageLine, width_px: int) -> None:
        self.reading, self._views, self._messages = reading, views, messages
        self._images = ReadingViews(views, reading.protocol.node_marker)
        self._shown: Presentation | None = None
        self._back: LookingBack | None = None
        self._amending = False
        self._last_item: object = None
        self._last_sign_of_life: object = None
        self._keys = Keys()
        self.title, self.context = one_line(bold=True), plain_label()
        self.progress = qt.QProgressBar()
        self.progress.setTextVisible(False)
        self.progress.setFixedHeight(5)
        self.table = ReadingTable(self._row_clicked)
        self.card = AssistanceCard()
        self.form = AnswerForm(reading.protocol, width_px, self._answer)
        fields = [row.field for row in self.form.rows.values() if row.field is not None]
        self._typing = typing_timer(fields, messages.guarded(lambda: self.form.store_text_so_far(self.work)))
        self._build()
        self._presence = qt.QTimer()
        self._presence.timeout.connect(self._check_presence)
        # Keys that were pressed while a scan loaded are delivered within two turns, and were not meant for that scan.
        self._scan_unseen = False
        self._second_turn = single_shot(lambda: setattr(self, "_scan_unseen", False))
        self._first_turn = single_shot(self._second_turn.start)
        self.awaiting_scan = single_shot(messages.guarded(self._present_when_loaded, dismiss=False), 10)
        if reading.step:  # while the briefing is read
            reading.pack.prefetch(reading.step.case)
        self._refresh()

    @property
    def work(self) -> Reading | LookingBack:
        return self._back or self.reading

    def enter(self) -> None:
        self._keys.set_enabled(True)
        self._presence.start(_PRESENCE_MS)

    def exit(self) -> None:
        self._keys.set_enabled(False)
        self._presence.stop()
        self._typing.stop()
        self.pause()

    def pause(self) -> None:
        self.awaiting_scan.stop()
        try:
            self._messages.guarded(partial(self.form.store_typing, self.work), dismiss=False)()
            self._messages.guarded(self.reading.pause, dismiss=False)()
        finally:
            self._shown = None
            self._refresh()

    def cleanup(self) -> None:
        self.exit()
        self._keys.remove()

    def _build(self) -> None:
        reading, key = self.reading, self._key_button
        for name in self.form.keys.names:
            self._keys.add(name, partial(self._answer, partial(self.form.press, key=name), by_key=True))
        for name in ("Return", "Enter"):
            self._keys.add(name, self._enter_pressed)
        self._keys.add("Escape", self._slot(lambda: None))
        keep = SingleClickButton("", partial(self._answer, lambda work: work.keep()))
        self.keep_button = self._keys.add_button("K", keep, "")
        self.lock_button = SingleClickButton("", self._slot(self._finish))
        self.start_button = SingleClickButton(f"{_('Enter')}   {_('Start reading')}", self._slot(self._present))
        self.save_button = key("G", _("Save answers file…"), self._save_answers)
        self.survey_button = key("V", _("Closing survey…"), partial(ask_survey, reading))
        mark = _("Outline") if self._images.outlined else _("Marker")
        self.contour_box = self._keys.add_button("C", qt.QCheckBox(), mark)
        self.heat_box = self._keys.add_button("H", qt.QCheckBox(), _("Heat map"))
        for box in (self.contour_box, self.heat_box):
            box.setChecked(True)
            box.connect("clicked()", self._slot(lambda: None))
        tools = [
            key("B", _("Back"), lambda: self.work.move(-1)),
            key("N", _("Next"), lambda: self.work.move(1)),
            key("Z", _("Reset"), self._images.reset, _("Centre the node, with the first window and zoom.")),
        ]
        self.pause_button = key("P", "", self._toggle_pause)
        self.teaching_button = key("L", _("Teaching sheet…"), partial(show_teaching_sheet, reading.protocol))
        self.amend_button = key("X", "", self._toggle_amending, _("Correct an answer that is locked."))
        context = scrolling_box(self.context, 2)
        context.setFixedHeight(context.minimumHeight)
        context.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        self.step_area = packed(
            context,
            self.table.widget,
            self.card.widget,
            self.form.score_area,
            self.form.question_area,
            grid([self.keep_button, self.lock_button], 2),
            grid([*tools, self.contour_box, self.heat_box], 5),
        )
        context.setVisible(any(reading.pack.manifest.contexts.values()))
        for part, share in ((self.form.question_area, 100), (self.table.widget, 3), (self.card.widget, 1)):
            self.step_area.layout().setStretchFactor(part, share)
        self.step_area.layout().addStretch()
        self.cover = ReadingCover(reading, [self.start_button, self.survey_button, self.save_button])
        always = grid([self.pause_button, self.teaching_button, self.amend_button], 3)
        self.widget = packed(self.progress, self.cover.widget, self.step_area, always)

    def _key_button(self, key: str, text: str, action: Callable[[], object], tip: str = "") -> qt.QAbstractButton:
        control = SingleClickButton("", self._slot(action), tip)
        control.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
        return self._keys.add_button(key, control, text)

    def _slot(self, action: Callable[[], object], by_key: bool = False) -> Callable[[], None]:
        def run() -> None:
            try:
                if not by_key:
                    self.form.keys.waiting = None
                self.form.store_typing(self.work)
                action()
            finally:
                self._refresh()

        return self._messages.guarded(run)

    def _answer(self, action: Callable[[Answering], object], by_key: bool = False) -> None:
        if self._shown and not self._scan_unseen and (self._amending or not self._back):
            self._slot(lambda: action(self.work), by_key)()
        else:
            self._refresh()

    def _enter_pressed(self) -> None:
        if self.form.typing:
            self._messages.guarded(partial(self.form.store_typing, self.work, stay=False))()
            self._refresh()
        elif (box := slicer.app.focusWidget()) is not None and box.inherits("QAbstractSpinBox"):
            box.clearFocus()  # a view's slice position, where Enter only ends the typing
        elif not self._scan_unseen:
            (self.lock_button if self._shown else self.start_button).click()

    def _row_clicked(self, item: str) -> None:
        self._images.recentre()
        self._slot(partial(self.work.go_to, item))()

    def _finish(self) -> None:
        reading, step = self.reading, self.reading.step
        if self._back is None and step:
            if (doubts := reading.doubts()) and not confirm("\n".join([*doubts, _("Lock all the same?")]), _("&Lock")):
                return
            reading.lock()
            self._back = debriefing(reading, step)
        elif self._back and self._amending:
            if not ask_reason(self._back):
                return
            self._back, self._amending = None, False
            self._messages.show_note(_("The amendment is saved."))
        else:
            self._back = None
        self._present()

    def _present(self) -> None:
        work, self._shown = self.work, None
        self.awaiting_scan.stop()
        if work.step is None or (self._back is None and self.reading.washout_ends):
            return
        if not self.reading.pack.arrives_within(work.step.case, _PATIENCE_S):
            self.awaiting_scan.start()
            return
        shown = work.present()
        with slicer.util.RenderBlocker():
            if self._images.show_scan(work.step.case, shown):
                self.contour_box.setChecked(True)
                self._scan_unseen = True
                self._first_turn.start()
            self.heat_box.setChecked(True)
            self._shown = shown
            self._refresh()
        self.reading.stopwatch.note_absence()

    def _present_when_loaded(self) -> None:
        try:
            self._present()
        finally:
            self._refresh()

    def _toggle_pause(self) -> None:
        if self._shown:
            self.pause()
        else:
            self._present()

    def _toggle_amending(self) -> None:
        if self._amending:
            self._back, self._amending = None, False
        elif step := choose_locked_step(self.reading):
            self._back, self._amending = LookingBack(self.reading, step), True
        else:
            return
        self._present()

    def _save_answers(self) -> None:
        self._messages.show_note(save_answers(self.reading.pack))

    def _check_presence(self) -> None:
        """Moving the mouse or the slices shows that the reader is still reading."""
        slices = (slicer.app.layoutManager().sliceWidget(name).mrmlSliceNode().GetMTime() for name in PLANES)
        sign_of_life = qt.QCursor.pos().x(), qt.QCursor.pos().y(), *slices
        if slicer.app.activeWindow() is None or slicer.app.activeModalWidget() is not None:
            self.reading.stopwatch.note_absence()
        elif sign_of_life != self._last_sign_of_life:
            self.reading.stopwatch.note_activity()
        self._last_sign_of_life = sign_of_life

    def _refresh(self) -> None:
        reading, step = self.reading, self.work.step
        if not (self._views.view.in_scene and (reading.presented or self._back)):
            self._shown = None
        steps = len(reading.pack.manifest.steps)
        self.progress.setRange(0, steps)
        self.progress.setValue(steps - reading.steps_left)
        title = step_title(reading, step) if step else _("You have read every scan. Thank you.")
        self.title.setText(_("Amending: {step}").format(step=title) if self._amending else title)
        can_start = self._back is not None or (step is not None and not reading.washout_ends)
        self.pause_button.setEnabled(can_start)
        self.pause_button.setText(f"P   {_('Pause') if self._shown else _('Resume')}")
        self.amend_button.setText(f"X   {_('Cancel amending') if self._amending else _('Amend…')}")
        self.step_area.setVisible(self._shown is not None)
        self.cover.widget.setVisible(self._shown is None)
        if self._shown and step:
            self._show_step(self._shown, step)
            return
        self._images.blank()
        self.card.show_words()
        self.table.clear()
        self.cover.refresh(loading=self.awaiting_scan.isActive())
        self.start_button.setEnabled(can_start)
        self.survey_button.setEnabled(reading.survey_due)

    def _show_step(self, shown: Presentation, step: Step) -> None:
        work, names = self.work, self.reading.names(step.case)
        item, learning = work.item, self._back is not None and not self._amending
        if self._last_item != (step, item) and not self._images.outlined:
            self.contour_box.setChecked(True)  # each node is pointed out, whatever was hidden on the last
        self._last_item = step, item
        if self._back:
            truths = {node: truth_text(truth) for node, truth in self._back.truth.items()}
            self.table.show_work(work, names, (_("Locked"), _("Truth")), truths)
            self._explain_look_back(truths.get(item, ""))
        else:
            results = {node: brief_result(result) for node, result in shown.assistance.items()}
            self.table.show_work(work, names, (_("Unaided"), _("Model")), results)
            self._explain_step(shown)
        self.context.setText(self.reading.pack.manifest.contexts.get(step.case, ""))
        self.form.refresh(work, names[item] + self._axes_text(step, item))
        self.form.score_area.setEnabled(not learning)
        self.form.question_area.setEnabled(not learning)
        self.keep_button.setEnabled(work.earlier_answer(item) is not None and not learning)
        self.keep_button.setText(f"K   {_('Return to locked answers') if self._amending else self._keep_text()}")
        finish = _("Continue") if learning else _("Save amendment…") if self._amending else _("Lock")
        self.lock_button.setText(f"{_('Enter')}   {finish}")
        set_bold(self.lock_button, self._back is not None or self.reading.can_lock)
        self.heat_box.setEnabled(item in shown.assistance and shown.assistance[item].heat_map is not None)
        self._images.show_item(shown, item, self.contour_box.checked, self.heat_box.checked)

    def _keep_text(self) -> str:
        begun = self.work.answer(self.work.item).score is not None
        return _("Keep the rest as unaided") if begun else _("Keep unaided answers")

    def _explain_step(self, shown: Presentation) -> None:
        if result := shown.assistance.get(self.work.item):
            self.card.show_result(result)
        elif self.reading.is_reread:
            self.card.show_words("", _("You have read this scan before. These nodes were added or changed since."))
        else:
            self.card.show_words()

    def _explain_look_back(self, truth: str) -> None:
        if self._amending:
            note = _("Your locked answer stays, and is the one analysed. The report lists the amendment beside it.")
            self.card.show_words(_("Change what was wrong, and save the amendment."), note)
        else:
            note = _("This scan was for practice, and is not analysed. Choose a row to look at its node again.")
            self.card.show_words(_("Pathology: {truth}").format(truth=truth) if truth else "", note)

    def _axes_text(self, step: Step, item: str) -> str:
        for node in self.reading.pack.manifest.nodes[step.case] if self.reading.protocol.show_axes else ():
            if node.id == item and node.short_axis_mm is not None:
                text = _(" (short axis {short:.0f} mm, long {long:.0f} mm)")
                return text.format(short=node.short_axis_mm, long=node.long_axis_mm)
        return ""
