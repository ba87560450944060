"""A table that fills its page, with cells to type in, tick, or choose for. It shows plain text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import qt

from nodalstaging.core.ui.theme import AMBER
from nodalstaging.core.ui.widgets import plain_tip

_GAP_PX = 6
_LAST_COLUMN_PX = 90  # at least


@dataclass(frozen=True)
class Typed:
    text: str


@dataclass(frozen=True)
class Ticked:
    on: bool


@dataclass(frozen=True)
class Picked:
    """A click drops a menu. A combo box would change under the wheel that scrolls the table."""

    options: tuple[str, ...]
    place: int


@dataclass(frozen=True)
class Flagged:
    text: str


EditableCell = str | Typed | Ticked | Picked | Flagged


class EditableTable:
    """The last column takes the spare width. `on_edit` gets the row's key, the column, and the text, tick or place."""

    def __init__(
        self, headings: Sequence[str], on_edit: Callable[[str, int, Any], object] | None = None, widest_px: int = 300
    ) -> None:
        self._on_edit, self._widest_px = on_edit, widest_px
        self._keys: list[str] = []
        self._cells: dict[tuple[int, int], EditableCell] = {}
        self._filling = False
        self.widget = table = qt.QTableWidget(0, len(headings))
        table.setHorizontalHeaderLabels(list(headings))
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + 10)
        header = table.horizontalHeader()
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setDefaultAlignment(qt.Qt.AlignLeft | qt.Qt.AlignVCenter)
        table.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
        table.setSelectionMode(qt.QAbstractItemView.SingleSelection)
        table.setEditTriggers(qt.QAbstractItemView.DoubleClicked | qt.QAbstractItemView.EditKeyPressed)
        table.setHorizontalScrollMode(qt.QAbstractItemView.ScrollPerPixel)
        table.setWordWrap(False)
        table.setShowGrid(False)
        table.setAlternatingRowColors(True)
        self.menu = qt.QMenu(table)
        table.connect("cellChanged(int,int)", self._changed)
        table.connect("cellClicked(int,int)", self._clicked)

    @property
    def selected_keys(self) -> list[str]:
        return [self._keys[row] for row in sorted(index.row() for index in self.widget.selectionModel().selectedRows())]

    def show_rows(self, rows: Mapping[str, Sequence[EditableCell]]) -> None:
        """Redraw only the cells that differ from those on screen."""
        table, self._filling = self.widget, True
        if list(rows) != self._keys:
            table.clearSelection()
        self._keys = list(rows)
        table.setRowCount(len(rows))
        wanted = {(row, column): cell for row, cells in enumerate(rows.values()) for column, cell in enumerate(cells)}
        for place, cell in wanted.items():
            if self._cells.get(place) != cell:
                table.setItem(*place, _item(cell))
        self._cells = wanted
        for column in range(table.columnCount - 1):
            table.resizeColumnToContents(column)
            table.setColumnWidth(column, min(table.columnWidth(column) + _GAP_PX, self._widest_px))
        table.setColumnWidth(table.columnCount - 1, _LAST_COLUMN_PX)
        self._filling = False

    def _changed(self, row: int, column: int) -> None:
        if self._filling:
            return
        item, ticked = self.widget.item(row, column), isinstance(self._cells[row, column], Ticked)
        value = item.checkState() == qt.Qt.Checked if ticked else item.text()
        self._cells[row, column] = Ticked(value) if ticked else Typed(value)
        # Later, since the answer may replace the item that Qt is still changing.
        qt.QTimer.singleShot(0, partial(self._edited, self._keys[row], column, value))

    def _clicked(self, row: int, column: int) -> None:
        cell, table = self._cells.get((row, column)), self.widget
        if isinstance(cell, Picked) and len(cell.options) > 1:
            self.menu.clear()
            for place, option in enumerate(cell.options):
                action = self.menu.addAction(option.replace("&", "&&"))
                action.setCheckable(True)
                action.setChecked(place == cell.place)
                action.connect("triggered()", partial(self._edited, self._keys[row], column, place))
            self.menu.popup(table.viewport().mapToGlobal(table.visualItemRect(table.item(row, column)).bottomLeft()))

    def _edited(self, key: str, column: int, value: object) -> None:
        if self._on_edit and key in self._keys:
            self._on_edit(key, column, value)


def _item(cell: EditableCell) -> qt.QTableWidgetItem:
    item, flags, text = qt.QTableWidgetItem(), qt.Qt.ItemIsEnabled | qt.Qt.ItemIsSelectable, ""
    match cell:
        case Typed(text):
            flags |= qt.Qt.ItemIsEditable
        case Ticked(on):
            flags |= qt.Qt.ItemIsUserCheckable
            item.setCheckState(qt.Qt.Checked if on else qt.Qt.Unchecked)
        case Picked(options, place):
            text = f"▾ {options[place]}" if len(options) > 1 else options[place]
        case Flagged(text) if text:
            tint = qt.QColor(AMBER)
            tint.setAlpha(70)
            item.setBackground(qt.QBrush(tint))
        case str():
            text = cell
    item.setText(text)
    item.setToolTip(plain_tip(text))
    item.setFlags(flags)
    return item
