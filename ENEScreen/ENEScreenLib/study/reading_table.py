"""The table of a scan's items, with all that has been answered for each."""

from collections.abc import Callable, Mapping

import qt
from slicer.i18n import tr as _

from ENEScreenLib.study.answer_widgets import line_height, text_width
from nodalstaging.core.ui.table import RowTable
from nodalstaging.study.answering import Answering
from nodalstaging.study.answers import Answer
from nodalstaging.study.questions import reply_text

_FEWEST_ROWS, _MOST_ROWS = 3, 11


class ReadingTable:
    """Its height follows the window and never the scan. Each row is as tall as its answers."""

    def __init__(self, on_choose: Callable[[str], object]) -> None:
        self._table = RowTable(("",) * 4, on_choose=on_choose, widest=("cannot", "0.00 no ENE", ""))
        self.widget = table = self._table.widget
        table.setFocusPolicy(qt.Qt.NoFocus)
        table.setWordWrap(True)
        table.setHorizontalScrollBarPolicy(qt.Qt.ScrollBarAlwaysOff)
        table.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)
        table.horizontalHeader().setSectionResizeMode(0, qt.QHeaderView.Fixed)
        table.horizontalHeader().setSectionResizeMode(3, qt.QHeaderView.Stretch)
        table.verticalHeader().setSectionResizeMode(qt.QHeaderView.ResizeToContents)
        table.setColumnWidth(0, text_width(_("Whole scan")) + line_height())
        self.clear()

    def clear(self) -> None:
        self._show_rows({}, None)

    def show_work(
        self, work: Answering, names: Mapping[str, str], headings: tuple[str, str], beside: Mapping[str, str]
    ) -> None:
        """Show the answers. `headings` names the earlier score, and what `beside` holds: the model or the truth."""
        rows = {
            item: (
                names[item],
                _score_text(work.earlier_answer(item)),
                beside.get(item, ""),
                _answers_text(work, item, headings[0]),
            )
            for item in work.items
        }
        self.widget.setHorizontalHeaderLabels(["", *headings, _("Your answers")])
        for column in (1, 2):
            self.widget.setColumnHidden(column, not any(cells[column] for cells in rows.values()))
        self._show_rows(rows, work.item)
        for place in range(len(rows)):
            self.widget.item(place, 3).setTextAlignment(qt.Qt.AlignLeft | qt.Qt.AlignVCenter)

    def _show_rows(self, rows: Mapping[str, tuple[str, ...]], current: str | None) -> None:
        self._table.show_rows(rows, current)
        row_px = self.widget.verticalHeader().defaultSectionSize
        self.widget.setMinimumHeight((_FEWEST_ROWS + 1) * row_px + 4)
        self.widget.setMaximumHeight((_MOST_ROWS + 1) * row_px)


def _score_text(answer: Answer | None) -> str:
    if answer is None:
        return ""
    return _("cannot assess") if answer.cannot_assess else "–" if answer.score is None else str(answer.score)


def _answers_text(work: Answering, item: str, earlier_heading: str) -> str:
    """All of an item's answers, and after them each earlier reply that differs."""
    answer, earlier = work.answer(item), work.earlier_answer(item) or Answer()
    gap = "" if answer.score is None else "–"  # until the score is given, its own dash says enough
    replies = (reply_text(answer.replies.get(each.key)) or gap * each.required for each in work.questions(item))
    text = " · ".join(filter(None, (_score_text(answer), *replies)))
    before = (earlier.replies.get(each.key) for each in work.questions(item))
    now = (answer.replies.get(each.key) for each in work.questions(item))
    differing = [reply_text(was) for was, reply in zip(before, now, strict=True) if was not in (None, reply)]
    return f"{text}  ({earlier_heading.lower()}: {' · '.join(differing)})" if differing else text
