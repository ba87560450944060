"""The scan's nodes, one a row."""

from collections.abc import Callable, Sequence
from typing import Any

import qt
from slicer.i18n import tr as _

from nodalstaging.ene.card import DEMO_NOTICE
from nodalstaging.scene.screening import NodeRow, State
from nodalstaging.ui.theme import RED
from nodalstaging.ui.widgets import fit_rows, plain_tip, row_table

_ROWS_SHOWN = 3, 7  # fewest, most


def _state_text(state: State) -> str:
    return {
        State.EMPTY: _("no contour"),
        State.UNSCREENED: _("not screened"),
        State.STALE: _("stale"),
        State.REFUSED: _("no result"),
    }[state]


class NodeTable:
    def __init__(self, on_choose: Callable[[str], object], on_rename: Callable[[str, str], object]) -> None:
        self._on_choose, self._on_rename = on_choose, on_rename
        self._ids: list[str] = []
        self._shown: list[object] = []
        self._filling = False
        self.widget = table = row_table([_("Node"), _("Short axis"), _("P(ENE)"), _("Call")])
        for column, sample in enumerate((_("Short axis"), "> 0.999", _("not screened")), start=1):
            table.horizontalHeader().setSectionResizeMode(column, qt.QHeaderView.Fixed)
            table.setColumnWidth(column, table.fontMetrics().width(sample) + 24)
        table.setEditTriggers(qt.QAbstractItemView.DoubleClicked | qt.QAbstractItemView.EditKeyPressed)
        table.setToolTip(plain_tip(_("Click a node to go to it. Double-click its name to rename it.")))
        table.connect("cellClicked(int,int)", self._chosen)
        table.connect("currentCellChanged(int,int,int,int)", self._chosen)
        table.connect("cellChanged(int,int)", self._renamed)

    def show_rows(self, rows: Sequence[NodeRow], selected: str | None, is_pending: Callable[[str], bool]) -> None:
        table, self._filling = self.widget, True
        self._ids = [row.segment_id for row in rows]
        table.setRowCount(len(rows))
        wanted = [(_cells(row, is_pending(row.segment_id)), row.colour) for row in rows]
        for index, (row, content) in enumerate(zip(rows, wanted, strict=True)):
            if index >= len(self._shown) or self._shown[index] != content:
                for column, text in enumerate(content[0]):
                    table.setItem(index, column, _item(row, column, text))
        self._shown = list(wanted)
        index = self._ids.index(selected) if selected in self._ids else -1
        if index != table.currentRow():
            table.setCurrentCell(index, 0)
        fit_rows(table, min(max(len(rows), _ROWS_SHOWN[0]), _ROWS_SHOWN[1]))
        self._filling = False

    def _chosen(self, index: int) -> None:
        if not self._filling and 0 <= index < len(self._ids):
            self._on_choose(self._ids[index])

    def _renamed(self, index: int, column: int) -> None:
        if not self._filling and column == 0:
            self._shown[index] = None
            self._on_rename(self._ids[index], self.widget.item(index, 0).text())


def _cells(row: NodeRow, pending: bool) -> tuple[str, ...]:
    if (result := row.result) is None:
        return row.node.name, "", "", _("screening…") if pending else _state_text(row.state)
    call = _("positive") if result.ene_call else _("negative")
    flagged = bool(set(result.warnings) - {DEMO_NOTICE}) or bool(row.stability and row.stability.flips)
    size = _("{size:.1f} mm").format(size=result.short_axis_mm)
    return row.node.name, size, result.probability_texts[0], f"{call} (!)" if flagged else call


def _item(row: NodeRow, column: int, text: str) -> Any:
    item = qt.QTableWidgetItem(text)
    if column == 0:
        item.setData(qt.Qt.DecorationRole, qt.QColor.fromRgbF(*row.colour))
    else:
        item.setFlags(qt.Qt.ItemIsEnabled | qt.Qt.ItemIsSelectable)
        item.setTextAlignment(qt.Qt.AlignCenter)
    if column == 3 and row.saved and row.saved.result.ene_call:
        item.setForeground(qt.QBrush(qt.QColor(RED)))
    return item
