"""The study's readers: how far each is, and adding, replacing, withdrawing and releasing them."""

import qt
from slicer.i18n import tr as _

from ENEScreenLib.study.open_study import OpenStudy
from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.dialogs import ask, ask_text, confirm
from nodalstaging.core.ui.editable_table import EditableTable, Flagged
from nodalstaging.core.ui.forms import names_in, packed_left, text_box
from nodalstaging.core.ui.widgets import button, column, plain_label
from nodalstaging.core.worker.calls import call
from nodalstaging.study.case_table import StudyHome
from nodalstaging.study.protocol import Design
from nodalstaging.study.readers import add_readers, release_reader, withdraw_reader


class ReadersPage:
    def __init__(self, study: OpenStudy) -> None:
        self._study = study
        guarded = study.messages.guarded
        headings = _("Reader"), _("Code"), _("State"), _("Contours reviewed"), _("Reads"), _("Last answer"), _("Pack")
        self.table = EditableTable(headings)
        self.add_button = button(_("Add readers…"), guarded(self._add))
        self.replace_button = button(_("Replace…"), guarded(self._replace))
        self.withdraw_button = button(_("Withdraw…"), guarded(self._withdraw))
        tip = _("Ends this reader's washout now, as when a wrong clock has locked them out.")
        self.release_button = button(_("Release from the washout…"), guarded(self._release), tip)
        self._buttons = packed_left(self.add_button, self.replace_button, self.withdraw_button, self.release_button)
        note = plain_label(_("This is what has been collected so far. The report names readers by their codes."))
        self.widget = column(note, self.table.widget, self._buttons, holder=qt.QWidget())

    def show_study(self, home: StudyHome) -> None:
        status = home.status
        self._buttons.setEnabled(not status.closed)
        self.release_button.setVisible(status.design == Design.CROSSOVER)
        self.table.show_rows(
            {
                reader.name: (
                    reader.name,
                    reader.code,
                    _(reader.state),
                    str(reader.contours_reviewed),
                    f"{reader.reads_done} / {reader.reads_planned}",
                    reader.last_answer_day,
                    Flagged(_("Out of date. Pack again.") if reader.name in status.outdated_packs else ""),
                )
                for reader in status.readers
            }
        )

    def _selected(self) -> str:
        self._study.check_idle()
        if not self.table.selected_keys:
            raise InputError(_("No reader is selected. Click their row first."))
        return self.table.selected_keys[0]

    def _add(self) -> None:
        study, box = self._study, text_box()
        study.check_idle()
        if not ask(_("Add readers"), _("Their names, separated by commas"), box, _("Add")) or not names_in(box):
            return
        names = names_in(box)
        if (reason := study.reason_for(_("Add readers"))) is not None:
            job = call(add_readers, study.folder, names, study.by, reason)
            study.change(job, _("Saving"), lambda _none: _("Added {names}.").format(names=", ".join(names)))

    def _replace(self) -> None:
        name = self._selected()
        question = _("Who reads in place of {name}? The answers that {name} gave are kept.").format(name=name)
        if replacement := ask_text(_("Replace a reader"), question, _("Replace")):
            self._leave(name, replacement, _("{new} replaces {old}.").format(new=replacement, old=name))

    def _withdraw(self) -> None:
        name = self._selected()
        question = _("Withdraw {name}? Their answers are kept, and adding the name again takes them back.").format(
            name=name
        )
        if confirm(question, _("Withdraw")):
            self._leave(name, "", _("{name} is withdrawn.").format(name=name))

    def _leave(self, name: str, replacement: str, done: str) -> None:
        study = self._study
        if (reason := study.reason_for(name)) is not None:
            job = call(withdraw_reader, study.folder, name, study.by, reason, replacement)
            study.change(job, _("Saving"), lambda _none: done)

    def _release(self) -> None:
        study, name = self._study, self._selected()
        question = _("The report gives the washout that really happened, and your reason. Why is it ended early?")
        if reason := ask_text(name, question, _("Release")):
            done = _("{name} is released. Pack again, so that their pack knows it.").format(name=name)
            study.change(call(release_reader, study.folder, name, study.by, reason), _("Saving"), lambda _none: done)
