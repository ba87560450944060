"""Asking who opens a study, and for its passphrase."""

from collections.abc import Callable
from pathlib import Path

import qt
from slicer.i18n import tr as _

from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.dialogs import ask
from nodalstaging.core.ui.forms import Note, form, grid, text_box
from nodalstaging.core.ui.widgets import MessageLine, button, column
from nodalstaging.core.worker.calls import Call, call
from nodalstaging.study.jobs import StudyCover, open_study, open_with_new_passphrase


def what_it_stops() -> str:
    """Say plainly what a passphrase does, and what it does not."""
    return _(
        "The passphrase stops a reader at this computer from opening the study in this tab, and every opening is "
        "recorded. It encrypts nothing: whoever can read the study's folder can find the truth. Only the folder's "
        "permissions stop that, so keep it where readers have no access."
    )


def _secret_box(placeholder: str = "") -> qt.QLineEdit:
    box = text_box(placeholder)
    box.setEchoMode(qt.QLineEdit.Password)
    return box


class NewPassphrase:
    def __init__(self) -> None:
        self.first, self.again = _secret_box(), _secret_box(_("The same again"))
        self.widget = grid([self.first, self.again], 2)

    def read(self) -> str:
        if not self.first.text.strip():
            raise InputError(_("The study needs a passphrase. Type one, twice."))
        if self.first.text != self.again.text:
            raise InputError(_("The two passphrases differ. Type the same one twice."))
        return str(self.first.text)


class PassphrasePage:
    """`on_open` gets the folder, the person's name, and the job that opens the study or refuses."""

    def __init__(self, messages: MessageLine, on_open: Callable[[Path, str, Call[None]], object]) -> None:
        self._on_open = on_open
        self._folder, self._has_passphrase = Path(), True
        self.name, self.passphrase = text_box(_("Recorded with each change")), _secret_box()
        self.open_button = button(_("Open the study"), messages.guarded(self._open))
        self.lost_button = button(_("I have lost it…"), messages.guarded(self._replace_passphrase))
        for box in (self.name, self.passphrase):
            box.returnPressed.connect(self.open_button.click)
        self.widget = column(
            form([(_("Your name"), self.name), (_("Passphrase"), self.passphrase)]),
            grid([self.open_button, self.lost_button], 2),
            Note(what_it_stops()).label,
        )

    def show_study(self, folder: Path, cover: StudyCover) -> None:
        self._folder, self._has_passphrase = folder, cover.has_passphrase
        self.clear()
        self.passphrase.setPlaceholderText("" if cover.has_passphrase else _("None yet: you will be asked for one"))
        for control in (self.passphrase, self.lost_button):
            control.setEnabled(cover.has_passphrase)
        self.name.setFocus()

    def clear(self) -> None:
        self.name.clear()
        self.passphrase.clear()

    def _open(self) -> None:
        if not self._has_passphrase:
            self._replace_passphrase()
            return
        by, passphrase = self._name(), self.passphrase.text
        self.passphrase.setFocus()
        if not passphrase:  # no attempt is recorded, since what stands as the name may well be the passphrase
            raise InputError(_("The passphrase is empty. Type it under your name."))
        self.passphrase.clear()
        self._on_open(self._folder, by, call(open_study, self._folder, passphrase, by))

    def _replace_passphrase(self) -> None:
        by = self._name()
        if chosen := ask_new_passphrase(self._has_passphrase):
            self._on_open(self._folder, by, call(open_with_new_passphrase, self._folder, chosen[0], by, chosen[1]))

    def _name(self) -> str:
        if not self.name.text.strip():
            raise InputError(_("The study records who opens it. Give your name."))
        return str(self.name.text.strip())


def ask_new_passphrase(replacing: bool) -> tuple[str, str] | None:
    """Ask for a passphrase, and for the reason if it replaces one. None if the user cancels."""
    new, reason = NewPassphrase(), text_box()
    rows = [(_("New passphrase"), new.widget)]
    words = _("This study has no passphrase yet. Choose one.")
    if replacing:
        rows.append((_("Reason"), reason))
        words = _("No data is lost. The reset is recorded under your name, and the report lists it as a deviation.")

    def check() -> None:
        new.read()
        if replacing and not reason.text.strip():
            raise InputError(_("The reset is recorded with its reason. Give one."))

    return (new.read(), reason.text.strip()) if ask(_("Passphrase"), words, form(rows), _("Set it"), check) else None
