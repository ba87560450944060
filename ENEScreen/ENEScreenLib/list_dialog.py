"""Asking the user to choose from a list."""

from collections.abc import Collection, Sequence

import qt
import slicer
from slicer.i18n import tr as _

from nodalstaging.core.ui.widgets import column, plain_label


def choose_one(question: str, labels: Sequence[str], suggested: int = 0) -> int | None:
    """Ask for one of the labels, and return its place."""
    dialog, choices = _dialog(question, labels)
    choices.setCurrentRow(suggested)
    choices.connect("itemDoubleClicked(QListWidgetItem*)", lambda _item: dialog.accept())
    chosen = choices.currentRow if dialog.exec_() else None
    dialog.deleteLater()
    return chosen


def tick_some(question: str, labels: Sequence[str], ticked: Collection[int]) -> set[int] | None:
    """Ask for any of the labels, and return their places."""
    dialog, choices = _dialog(question, labels)
    items = [choices.item(place) for place in range(len(labels))]
    for place, item in enumerate(items):
        item.setCheckState(qt.Qt.Checked if place in ticked else qt.Qt.Unchecked)
    agreed = dialog.exec_()
    chosen = {place for place, item in enumerate(items) if item.checkState() == qt.Qt.Checked}
    dialog.deleteLater()
    return chosen if agreed else None


def _dialog(question: str, labels: Sequence[str]) -> tuple[qt.QDialog, qt.QListWidget]:
    dialog, choices = qt.QDialog(slicer.util.mainWindow()), qt.QListWidget()
    dialog.setWindowTitle(_("ENEScreen"))
    dialog.setMinimumWidth(520)
    choices.addItems(list(labels))
    buttons = qt.QDialogButtonBox()
    buttons.setStandardButtons(qt.QDialogButtonBox.Ok | qt.QDialogButtonBox.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    column(plain_label(question), choices, buttons, holder=dialog)
    return dialog, choices
