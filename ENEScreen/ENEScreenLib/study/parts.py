"""Small widgets that the study pages share."""

from collections.abc import Mapping, Sequence
from typing import Any

import qt

from nodalstaging.ui.widgets import fit_rows, plain_tip, row_table


def grid(widgets: Sequence[Any], columns: int) -> Any:
    holder = qt.QWidget()
    layout = qt.QGridLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(3)
    for place, widget in enumerate(widgets):
        layout.addWidget(widget, place // columns, place % columns)
        layout.setColumnStretch(place % columns, 1)
    return holder


def form(rows: Sequence[tuple[Any, Any]]) -> Any:
    holder = qt.QWidget()
    layout = qt.QFormLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for label, widget in rows:
        layout.addRow(label, widget)
    return holder


def text_box(placeholder: str = "") -> Any:
    box = qt.QLineEdit()
    box.setPlaceholderText(placeholder)
    return box


class Choice:
    """A combo box of Python values."""

    def __init__(self, options: Mapping[Any, str] | None = None) -> None:
        self.widget = qt.QComboBox()
        self.widget.setSizeAdjustPolicy(qt.QComboBox.AdjustToMinimumContentsLength)
        self.widget.setMinimumContentsLength(8)
        self.widget.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Fixed)
        self.offer(options or {})

    def offer(self, options: Mapping[Any, str]) -> None:
        self._values = list(options)
        self.widget.clear()
        self.widget.addItems(list(options.values()))

    @property
    def value(self) -> Any:
        return self._values[self.widget.currentIndex] if self._values else None

    def choose(self, value: Any) -> None:
        self.widget.setCurrentIndex(self._values.index(value))


class RowTable:
    """Rows of plain text."""

    def __init__(self, headings: Sequence[str], rows_shown: int = 4) -> None:
        self.widget = row_table(headings)
        fit_rows(self.widget, rows_shown)

    def show_rows(self, rows: Sequence[Sequence[str]], current: int = -1) -> None:
        table = self.widget
        table.blockSignals(True)
        table.setRowCount(len(rows))
        for row, texts in enumerate(rows):
            for column, text in enumerate(texts):
                if table.item(row, column) is None:
                    table.setItem(row, column, qt.QTableWidgetItem())
                item = table.item(row, column)
                item.setText(text)
                item.setToolTip(plain_tip(text))
                item.setTextAlignment(qt.Qt.AlignCenter if column else qt.Qt.AlignLeft | qt.Qt.AlignVCenter)
        table.setCurrentCell(current, 0)
        if current >= 0:
            table.selectRow(current)
        table.blockSignals(False)
