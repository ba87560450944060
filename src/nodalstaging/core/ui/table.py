"""The one table of nodes, readers or cases. It shows plain text, and knows each row by a key."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import qt

from nodalstaging.core.ui.theme import RED
from nodalstaging.core.ui.widgets import plain_tip


@dataclass(frozen=True)
class Cell:
    text: str
    swatch: tuple[float, float, float] | None = None  # RGB from 0 to 1
    abnormal: bool = False


class RowTable:
    """It is as tall as its rows, within `rows_shown`. The first column takes the spare width.

    `on_choose` and `on_rename` get a row's key. `widest` gives a sample text for each column after the first, which
    fixes their widths; otherwise they fit their contents.
    """

    def __init__(
        self,
        headings: Sequence[str],
        rows_shown: tuple[int, int] = (4, 4),
        on_choose: Callable[[str], object] | None = None,
        on_rename: Callable[[str, str], object] | None = None,
        widest: Sequence[str] = (),
    ) -> None:
        self._rows_shown, self._on_choose, self._on_rename = rows_shown, on_choose, on_rename
        self._fits_contents = not widest
        self._keys: list[str] = []
        self._shown: dict[tuple[int, int], Cell | str] = {}
        self.widget = table = qt.QTableWidget(0, len(headings))
        table.setHorizontalHeaderLabels(list(headings))
        rows, header = table.verticalHeader(), table.horizontalHeader()
        rows.hide()
        rows.setMinimumSectionSize(table.fontMetrics().height() + 6)
        rows.setDefaultSectionSize(rows.minimumSectionSize)
        header.setSectionResizeMode(qt.QHeaderView.Fixed)
        header.setSectionResizeMode(0, qt.QHeaderView.Stretch)
        header.setHighlightSections(False)
        for column, sample in enumerate(widest, start=1):
            table.setColumnWidth(column, max(map(table.fontMetrics().width, (sample, headings[column]))) + 16)
        table.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
        table.setSelectionMode(qt.QAbstractItemView.SingleSelection)
        table.setEditTriggers(qt.QAbstractItemView.DoubleClicked | qt.QAbstractItemView.EditKeyPressed)
        table.setWordWrap(False)
        self._filling = False
        table.connect("cellClicked(int,int)", self._chosen)
        table.connect("currentCellChanged(int,int,int,int)", self._chosen)
        table.connect("cellChanged(int,int)", self._renamed)
        self.show_rows({})

    @property
    def selected_keys(self) -> list[str]:
        return [key for row, key in enumerate(self._keys) if self.widget.item(row, 0).isSelected()]

    def show_rows(self, rows: Mapping[str, Sequence[Cell | str]], current: str | None = None) -> None:
        """Redraw only the cells that differ from those on screen."""
        table, self._keys, self._filling = self.widget, list(rows), True
        table.setRowCount(len(rows))
        wanted = {(row, column): cell for row, cells in enumerate(rows.values()) for column, cell in enumerate(cells)}
        changed = [place for place, cell in wanted.items() if self._shown.get(place) != cell]
        for row, column in changed:
            table.setItem(row, column, self._item(wanted[row, column], column))
        self._shown = wanted
        if self._fits_contents and (changed or not rows):
            for column in range(1, table.columnCount):
                table.resizeColumnToContents(column)
        place = self._keys.index(current) if current in self._keys else -1
        if place != table.currentRow() or (place >= 0 and current not in self.selected_keys):
            table.setCurrentCell(place, 0, qt.QItemSelectionModel.ClearAndSelect | qt.QItemSelectionModel.Rows)
        fewest, most = self._rows_shown
        rows_px = min(max(len(rows), fewest), most) * table.verticalHeader().defaultSectionSize
        table.setFixedHeight(rows_px + table.horizontalHeader().sizeHint.height() + 2 * table.frameWidth)
        self._filling = False

    def _item(self, content: Cell | str, column: int) -> qt.QTableWidgetItem:
        cell = content if isinstance(content, Cell) else Cell(content)
        item = qt.QTableWidgetItem(cell.text)
        if column or not self._on_rename:
            item.setFlags(qt.Qt.ItemIsEnabled | qt.Qt.ItemIsSelectable)
        if column:
            item.setTextAlignment(qt.Qt.AlignCenter)
        elif not self._on_rename:
            item.setToolTip(plain_tip(cell.text))
        if cell.swatch:
            item.setData(qt.Qt.DecorationRole, qt.QColor.fromRgbF(*cell.swatch))
        if cell.abnormal:
            font = item.font()
            font.setBold(True)
            item.setFont(font)
            item.setForeground(qt.QBrush(qt.QColor(RED)))
        return item

    def _chosen(self, row: int) -> None:
        if self._on_choose and not self._filling and 0 <= row < len(self._keys):
            self._on_choose(self._keys[row])

    def _renamed(self, row: int, column: int) -> None:
        if self._on_rename and not self._filling:
            del self._shown[row, column]
            self._on_rename(self._keys[row], self.widget.item(row, column).text())
