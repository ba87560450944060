"""Asking the user for a file, a yes or a few fields, and showing them a report."""

from collections.abc import Callable
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.widgets import MessageLine, column, plain_label

TABLES = "CSV, Excel (*.csv *.tsv *.txt *.xlsx *.xlsm *.ods)"


def choose_file(title: str, name_filter: str = "", start: Path | None = None) -> Path | None:
    """Ask for a file to read."""
    chosen = qt.QFileDialog.getOpenFileName(slicer.util.mainWindow(), title, str(start or ""), name_filter)
    return Path(chosen) if chosen else None


def choose_output(title: str, name: str, name_filter: str = "") -> Path | None:
    """Ask for a file to write, with the suffix of `name`. The dialog asks before it replaces one."""
    dialog = qt.QFileDialog(slicer.util.mainWindow(), title, "", name_filter)
    dialog.setAcceptMode(qt.QFileDialog.AcceptSave)
    suffix = Path(name).suffix
    dialog.setDefaultSuffix(suffix.lstrip("."))
    dialog.selectFile(name)
    chosen = Path(dialog.selectedFiles()[0]) if dialog.exec_() else None
    dialog.deleteLater()
    if chosen is None or chosen.name.lower().endswith(suffix.lower()):
        return chosen
    chosen = chosen.with_name(chosen.name + suffix)  # Qt adds none to a name with a dot in it, such as "Dr. Li"
    question = _("{name} exists already. Do you want to replace it?").format(name=chosen.name)
    return chosen if not chosen.exists() or confirm(question, _("Replace")) else None


def choose_folder(title: str, start: Path | None = None) -> Path | None:
    """Ask for a folder."""
    chosen = qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title, str(start or ""))
    return Path(chosen) if chosen else None


def confirm(question: str, yes: str) -> bool:
    """Ask a question, with Cancel as the default. `yes` is the text of the button that agrees."""
    box = qt.QMessageBox(slicer.util.mainWindow())
    box.setTextFormat(qt.Qt.PlainText)
    box.setText(question)
    agree = box.addButton(yes, qt.QMessageBox.AcceptRole)
    box.setDefaultButton(box.addButton(qt.QMessageBox.Cancel))
    box.exec_()
    agreed = box.clickedButton() == agree
    box.deleteLater()
    return bool(agreed)


def open_in_browser(page: Path) -> None:
    """Show a page in the user's browser."""
    qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(page)))


def show_dialog(title: str, content: qt.QWidget) -> None:
    """Show something until the user closes it."""
    dialog, buttons = qt.QDialog(slicer.util.mainWindow()), qt.QDialogButtonBox(qt.QDialogButtonBox.Close)
    dialog.setWindowTitle(title)
    buttons.connect("rejected()", dialog.reject)
    column(content, buttons, holder=dialog)
    _run(dialog)


def ask(title: str, question: str, fields: qt.QWidget, yes: str, check: Callable[[], object] = lambda: None) -> bool:
    """Ask for what `fields` holds. What `check` refuses is shown, and the dialog stays open with all that was typed."""
    dialog = qt.QDialog(slicer.util.mainWindow())
    dialog.setWindowTitle(title)
    fields.setMinimumWidth(max(fields.minimumWidth, 520))
    messages = MessageLine()

    def agree() -> None:
        check()
        dialog.accept()

    def make_room() -> None:
        """Qt's least height takes no account of wrapped lines, so a refusal would squash the fields."""
        dialog.layout().activate()
        dialog.resize(dialog.width, dialog.layout().totalHeightForWidth(dialog.width))

    buttons = qt.QDialogButtonBox(qt.QDialogButtonBox.Cancel)
    yes_button = buttons.addButton(yes, qt.QDialogButtonBox.AcceptRole)
    buttons.connect("accepted()", messages.guarded(agree))
    buttons.connect("accepted()", make_room)
    buttons.connect("rejected()", dialog.reject)
    column(plain_label(question), fields, messages, buttons, holder=dialog)
    buttons.button(qt.QDialogButtonBox.Cancel).setAutoDefault(False)
    yes_button.setDefault(True)  # only now that it is in the dialog; otherwise Enter cancels
    dialog.layout().setSizeConstraint(qt.QLayout.SetMinimumSize)
    return _run(dialog)


def ask_text(title: str, question: str, yes: str, text: str = "", may_be_empty: bool = False) -> str | None:
    """Ask for one line. None if the user cancels."""
    box = qt.QLineEdit(text)

    def check() -> None:
        if not (box.text.strip() or may_be_empty):
            raise InputError(_("The field is empty. Fill it in, or press Cancel."))

    return box.text.strip() if ask(title, question, box, yes, check) else None


def _run(dialog: qt.QDialog) -> bool:
    agreed = bool(dialog.exec_())
    dialog.deleteLater()
    slicer.util.mainWindow().activateWindow()  # or a page's keys stay dead until the next click
    return agreed
