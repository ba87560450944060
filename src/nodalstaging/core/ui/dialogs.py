"""Asking the user for a file or a yes, and showing them a report."""

from pathlib import Path

import qt
import slicer

TABLES = "CSV, Excel (*.csv *.tsv *.txt *.xlsx *.xlsm *.ods)"


def choose_file(title: str, name_filter: str = "") -> Path | None:
    """Ask for a file to read."""
    chosen = qt.QFileDialog.getOpenFileName(slicer.util.mainWindow(), title, "", name_filter)
    return Path(chosen) if chosen else None


def choose_output(title: str, name: str, name_filter: str = "") -> Path | None:
    """A file to write, with the suffix of `name`. The dialog asks before it replaces one."""
    dialog = qt.QFileDialog(slicer.util.mainWindow(), title, "", name_filter)
    dialog.setAcceptMode(qt.QFileDialog.AcceptSave)
    dialog.setDefaultSuffix(Path(name).suffix.lstrip("."))
    dialog.selectFile(name)
    chosen = Path(dialog.selectedFiles()[0]) if dialog.exec_() else None
    dialog.deleteLater()
    return chosen


def choose_folder(title: str) -> Path | None:
    """Ask for a folder."""
    chosen = qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), title)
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
