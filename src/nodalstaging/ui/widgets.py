"""Small widgets that both modules use. None of them reads users' text as HTML."""

import html
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import ctk
import qt
import slicer
from slicer.i18n import tr as _

from nodalstaging.errors import InputError
from nodalstaging.ui.theme import AMBER, BLUE, GREY, RED, set_bold, set_style
from nodalstaging.ui.timers import single_shot
from nodalstaging.worker.faults import Fault


def plain_label(text: str = "", *, bold: bool = False, wrap: bool = True) -> Any:
    label = qt.QLabel()
    label.setTextFormat(qt.Qt.PlainText)
    label.setWordWrap(wrap)
    label.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
    if wrap:  # a long file name must not widen the panel
        label.setMinimumWidth(1)
    if bold:
        set_bold(label)
    label.setText(text)
    return label


def plain_tip(text: str) -> str:
    """Text for a tool tip, which Qt would otherwise read as HTML."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def button(text: str, on_click: Callable[..., object] | None = None, tip: str = "") -> Any:
    result = qt.QPushButton(text)
    result.setToolTip(plain_tip(tip))
    if on_click:
        result.connect("clicked()", on_click)  # this signature has no `checked` flag
    return result


def row(*widgets: Any, stretch: Any = None) -> Any:
    """A widget that holds others side by side; spare width goes to `stretch`."""
    holder = qt.QWidget()
    layout = qt.QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget, int(widget is stretch))
    return holder


def column(*widgets: Any, holder: Any = None) -> Any:
    """A widget that holds others from top to bottom."""
    layout = qt.QVBoxLayout()
    if holder is None:
        holder = qt.QWidget()
        layout.setContentsMargins(0, 0, 0, 0)
    holder.setLayout(layout)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def node_selector(class_name: str, none_text: str) -> Any:
    selector = slicer.qMRMLNodeComboBox()
    selector.nodeTypes = [class_name]
    selector.showChildNodeTypes = selector.addEnabled = selector.removeEnabled = False
    selector.selectNodeUponCreation = False
    selector.noneEnabled, selector.noneDisplay = True, none_text
    selector.setMRMLScene(slicer.mrmlScene)
    return selector


def section(title: str, *contents: Any) -> Any:
    """A titled group that starts folded away."""
    group = ctk.ctkCollapsibleGroupBox()
    group.setTitle(title)
    column(*contents, holder=group)
    group.collapsed = True
    return group


def scroll_into_view(widget: Any) -> None:
    area = widget
    while area is not None and not area.inherits("QScrollArea"):
        area = area.parentWidget()
    if area is not None:
        area.ensureWidgetVisible(widget, 0, 8)


def row_table(headings: Sequence[str]) -> Any:
    """Read-only rows, of which one is selected. The first column takes the spare width."""
    table = qt.QTableWidget(0, len(headings))
    table.setHorizontalHeaderLabels(list(headings))
    rows, header = table.verticalHeader(), table.horizontalHeader()
    rows.hide()
    rows.setMinimumSectionSize(table.fontMetrics().height() + 6)
    rows.setDefaultSectionSize(rows.minimumSectionSize)
    header.setSectionResizeMode(qt.QHeaderView.ResizeToContents)
    header.setSectionResizeMode(0, qt.QHeaderView.Stretch)
    header.setHighlightSections(False)
    table.setSelectionBehavior(qt.QAbstractItemView.SelectRows)
    table.setSelectionMode(qt.QAbstractItemView.SingleSelection)
    table.setEditTriggers(qt.QAbstractItemView.NoEditTriggers)
    table.setWordWrap(False)
    return table


@contextmanager
def filling_cells(table: Any) -> Iterator[None]:
    """Fits the columns once, at the end. Qt would measure every row again for each cell that changes."""
    header = table.horizontalHeader()
    fitted = range(1, table.columnCount)
    for place in fitted:
        header.setSectionResizeMode(place, qt.QHeaderView.Fixed)
    yield
    for place in fitted:
        header.setSectionResizeMode(place, qt.QHeaderView.ResizeToContents)


def fit_rows(table: Any, count: int) -> None:
    rows_px = count * table.verticalHeader().defaultSectionSize
    table.setFixedHeight(rows_px + table.horizontalHeader().sizeHint.height() + 2 * table.frameWidth)


class MessageLine(qt.QLabel):
    """A refusal, warning or note. It takes no room while it is empty."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(qt.Qt.PlainText)
        self.setWordWrap(True)
        self.setMinimumWidth(1)
        self.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
        self.hide()

    def show_error(self, error: InputError | str) -> None:
        self._say(str(error), RED)

    def show_warning(self, text: str) -> None:
        self._say(text, AMBER)

    def show_note(self, text: str) -> None:
        self._say(text, BLUE)

    def dismiss(self) -> None:
        self._say("", GREY)

    def guarded(self, action: Callable[..., object], *, dismiss: bool = True) -> Callable[..., None]:
        """A slot that clears this line, runs `action`, and shows what it refuses.

        The action gets only the arguments that it has no default for, so `lambda score=n:` keeps its score.
        """
        parameters = inspect.signature(action).parameters.values()
        needed = sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)

        def slot(*arguments: Any) -> None:
            if dismiss:
                self.dismiss()
            try:
                action(*arguments[:needed])
            except InputError as error:
                self.show_error(error)
            except Exception as error:
                self.show_error(Fault.of(error).report())

        return slot

    def _say(self, text: str, colour: str) -> None:
        if text:
            tint = qt.QColor(colour)
            background = f"rgba({tint.red()}, {tint.green()}, {tint.blue()}, 40)"
            set_style(self, f"QLabel {{ border-left: 3px solid {colour}; background: {background}; padding: 4px; }}")
        self.setText(text)
        self.setVisible(bool(text))


class ProbabilityBar(qt.QWidget):
    """A bar from 0 to 1, with an optional threshold mark and range. With no probability it is empty."""

    def __init__(self, height_px: int = 16) -> None:
        super().__init__()
        self.setFixedHeight(height_px)
        self.setMinimumWidth(60)
        self.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Fixed)
        self.show_probability(None)

    def show_probability(
        self,
        probability: float | None,
        *,
        threshold: float | None = None,
        span: tuple[float, float] | None = None,
        colour: str = BLUE,
    ) -> None:
        self.probability, self.threshold, self.span, self.colour = probability, threshold, span, colour
        self.update()

    def paintEvent(self, _event: Any) -> None:
        width, height = self.width - 1, self.height
        ink, track = self.palette.color(qt.QPalette.WindowText), qt.QColor(GREY)
        track.setAlpha(60)
        painter = qt.QPainter(self)
        painter.fillRect(0, 2, width, height - 4, track)
        if self.probability is not None:
            painter.fillRect(0, 2, round(width * self.probability), height - 4, qt.QColor(self.colour))
        if self.span is not None:
            low, high = (round(width * end) for end in self.span)
            painter.fillRect(low, height // 2, high - low, 1, ink)
            for end in (low, high):
                painter.fillRect(end, height // 2 - 3, 1, 7, ink)
        if self.threshold is not None:
            painter.fillRect(round(width * self.threshold) - 1, 0, 2, height, ink)
        painter.end()


class JobBar(qt.QWidget):
    """Progress of a worker's job, with a Cancel button. It shows while the job runs, once `quiet_ms` have passed."""

    def __init__(self, messages: MessageLine, quiet_ms: int = 0) -> None:
        super().__init__()
        self._appear = single_shot(self.show, quiet_ms)
        self._messages = messages
        self._on_cancel: Callable[[], object] | None = None
        self.activity = plain_label()
        self.bar = qt.QProgressBar()
        self.bar.setTextVisible(False)
        self.cancel_button = button(_("Cancel"), self.cancel)
        column(self.activity, row(self.bar, self.cancel_button, stretch=self.bar), holder=self)
        self.layout().setContentsMargins(0, 0, 0, 0)
        self.hide()

    @property
    def running(self) -> bool:
        return self._on_cancel is not None

    def run(
        self,
        worker: Any,
        function: str,
        arguments: dict[str, Any],
        on_result: Callable[[Any], object],
        activity: str = "",
        on_end: Callable[[], object] = lambda: None,
    ) -> Any:
        """`Worker.run`, with progress shown here and a refusal on the message line. `on_end` follows any ending."""
        if self.running:
            raise InputError(_("Another task is still running. Wait for it, or cancel it."))

        def ending(then: Callable[[Any], object]) -> Callable[[Any], None]:
            def end(value: Any) -> None:
                self.end()
                on_end()
                then(value)

            return end

        job = worker.run(
            function,
            arguments,
            on_result=ending(on_result),
            on_refusal=ending(self._messages.show_error),
            on_progress=self.show_progress,
        )
        self.begin(activity, lambda: (job.cancel(), on_end()))
        return job

    def begin(self, activity: str, on_cancel: Callable[[], object]) -> None:
        self._on_cancel = on_cancel
        self.show_progress(0, 0, activity)
        self._appear.start()

    def show_progress(self, done: int, total: int, activity: str) -> None:
        """A total of 0 shows that something is going on, without a share."""
        self.bar.setRange(0, total)
        self.bar.setValue(done)
        self.activity.setText(activity)

    def end(self) -> None:
        self._on_cancel = None
        self._appear.stop()
        self.hide()

    def cancel(self) -> None:
        on_cancel = self._on_cancel
        self.end()
        if on_cancel:
            on_cancel()
