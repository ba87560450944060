"""The controls of a question. Each shows what is stored, never just what was clicked, and none changes its size."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import qt
import slicer
from slicer.i18n import tr as _

from nodalstaging.core.ui.forms import text_box
from nodalstaging.core.ui.theme import BLUE, GREY, set_style
from nodalstaging.core.ui.timers import single_shot
from nodalstaging.core.ui.widgets import column, plain_label, plain_tip, row
from nodalstaging.study.questions import Question, QuestionKind, Reply, reply_text

GAP_PX = 3
ANSWER_STYLE = f"""
QPushButton {{ border: 1px solid rgba(140, 140, 140, 170); border-radius: 3px; padding: 2px 4px; }}
QPushButton:hover {{ border-color: {BLUE}; }}
QPushButton:checked {{ background: {BLUE}; border-color: {BLUE}; color: white; }}
"""
_PADDING_PX = 14
_TYPING_MS = 1000


def text_width(text: str) -> int:
    """Measure text in the application's font."""
    return int(qt.QFontMetrics(slicer.app.font()).width(text))


def line_height() -> int:
    """Measure a line in the application's font."""
    return int(qt.QFontMetrics(slicer.app.font()).lineSpacing())


def wrapped(text: str, width_px: int) -> str:
    """Break text into lines, which a button cannot do by itself."""
    lines: list[str] = []
    for word in text.split(" "):
        if lines and text_width(f"{lines[-1]} {word}") <= width_px - _PADDING_PX:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return "\n".join(lines)


def packed(*widgets: qt.QWidget) -> qt.QWidget:
    """Stack widgets with little room between them."""
    holder = column(*widgets)
    holder.layout().setSpacing(GAP_PX)
    return holder


def scrolling_box(content: qt.QWidget, lines: float) -> qt.QScrollArea:
    """Give content a box of at least so many lines, whose size does not depend on it."""
    box = qt.QScrollArea()
    box.setFrameShape(qt.QFrame.NoFrame)
    box.setFocusPolicy(qt.Qt.NoFocus)
    box.setWidgetResizable(True)
    box.setHorizontalScrollBarPolicy(qt.Qt.ScrollBarAlwaysOff)
    box.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)
    box.setMinimumHeight(round(lines * line_height()))
    holder = packed(content)
    holder.layout().setSpacing(0)
    holder.layout().addStretch()
    box.setWidget(holder)
    return box


def typing_timer(fields: Iterable[qt.QLineEdit], store: Callable[[], object]) -> qt.QTimer:
    """Make a timer that calls `store` within a second of each key in these fields, so that a crash loses no text."""
    timer = single_shot(store, _TYPING_MS)
    for field in fields:
        field.textEdited.connect(lambda _text: None if timer.isActive() else timer.start())
    return timer


def one_line(bold: bool = False) -> qt.QLabel:
    """Make a label whose text cannot move its neighbours."""
    label = plain_label(bold=bold, wrap=False)
    label.setTextInteractionFlags(qt.Qt.NoTextInteraction)
    label.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)
    label.setFixedHeight(line_height() + GAP_PX)
    return label


class SingleClickButton(qt.QPushButton):
    """A double click counts once, since its second half would act on a screen that the reader has not seen."""

    def __init__(self, text: str, on_click: Callable[[], object], tip: str = "") -> None:
        super().__init__()
        self.setText(text.replace("&", "&&"))
        self.setToolTip(plain_tip(tip))
        self.setFocusPolicy(qt.Qt.NoFocus)
        self.connect("clicked()", on_click)

    def mouseDoubleClickEvent(self, _event: qt.QMouseEvent) -> None:
        """Drop the second click, also where the first went to a button that was here before."""


class AnswerButton(SingleClickButton):
    """It stays down while its answer is the stored one."""

    def __init__(self, text: str, on_click: Callable[[], object], tip: str = "") -> None:
        super().__init__(text, on_click, tip)
        self.setCheckable(True)
        self.setMinimumWidth(1)


class PercentSlider(qt.QWidget):
    """A click or a drag gives 0 to 100. Until then it has no handle, which would suggest an answer."""

    def __init__(self, on_set: Callable[[int], object], width_px: int) -> None:
        super().__init__()
        self._on_set = on_set
        self.shown: float | None = None
        self.setFixedHeight(line_height() + 6)
        self.setMinimumWidth(width_px)
        self.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Fixed)

    def show_value(self, value: float | None) -> None:
        self.shown = value
        self.update()

    def mousePressEvent(self, event: qt.QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: qt.QMouseEvent) -> None:
        self.show_value(self._value_at(event))

    def mouseReleaseEvent(self, event: qt.QMouseEvent) -> None:
        self._on_set(self._value_at(event))

    def paintEvent(self, _event: qt.QEvent) -> None:
        painter, span, middle = qt.QPainter(self), self.width - _PADDING_PX, self.height // 2
        left = _PADDING_PX // 2
        painter.fillRect(left, middle - 1, span, 3, qt.QColor(GREY))
        for quarter in range(5):
            painter.fillRect(left + span * quarter // 4, middle - 5, 1, 11, qt.QColor(GREY))
        if self.shown is not None:
            painter.fillRect(left + round(span * self.shown / 100) - 4, 1, 9, self.height - 2, qt.QColor(BLUE))
        painter.end()

    def _value_at(self, event: qt.QMouseEvent) -> int:
        return min(max(round(100 * (event.pos().x() - _PADDING_PX // 2) / (self.width - _PADDING_PX)), 0), 100)


class QuestionRow:
    """One question, on as few lines of `width_px` as it takes. What is typed in `field` is for the owner to store."""

    def __init__(
        self,
        question: Question,
        width_px: int,
        on_option: Callable[[str], object],
        on_slide: Callable[[int], object],
        key: str = "",
        option_keys: Sequence[str] = (),
    ) -> None:
        self.question = question
        several = _(" (any)") if question.kind is QuestionKind.SEVERAL else ""
        self.title = plain_label(wrapped(f"{key}  {question.text}{several}".strip(), width_px), wrap=False)
        self.options: dict[str, qt.QPushButton] = {}
        for place, option in enumerate(question.options):
            text = wrapped(f"{option_keys[place] if option_keys else ''}  {option}".strip(), width_px)
            tip = question.definitions[place] if question.definitions else ""
            self.options[option] = AnswerButton(text, partial(on_option, option), tip)
        self.slider = PercentSlider(on_slide, width_px // 2) if question.kind is QuestionKind.SLIDER else None
        self.field = None if question.has_options else _field(question)
        parts = [self.title, *self.options.values()]
        if self.field is not None:
            parts.append(row(self.slider, self.field) if self.slider is not None else self.field)
        self.widget = _flowing(parts, width_px)

    def show_reply(self, reply: Reply | None, waiting: bool = False) -> None:
        for option, control in self.options.items():
            control.setChecked(option in reply if isinstance(reply, tuple) else option == reply)
        if self.slider is not None:
            self.slider.show_value(reply if isinstance(reply, int | float) else None)
        if self.field is not None and not self.field.isModified():
            self.field.setText(reply_text(reply))
        set_style(self.title, f"QLabel {{ background: {BLUE}; color: white; }}" if waiting else "")


def _field(question: Question) -> qt.QLineEdit:
    span = _("{lowest:g} to {highest:g}").format(lowest=question.lowest, highest=question.highest)
    field = text_box(span if question.is_numeric else _("Nothing that identifies a patient"))
    field.setToolTip(plain_tip(question.text))
    if question.is_numeric:
        field.setFixedWidth(text_width(span) + 2 * _PADDING_PX)
    return field


def _flowing(parts: Sequence[qt.QWidget], width_px: int) -> qt.QWidget:
    """Lay parts out on as few lines as they take, and about as full as each other."""
    needs = [
        max(map(text_width, part.text.split("\n"))) + _PADDING_PX
        if isinstance(part, qt.QPushButton)
        else part.sizeHint.width()
        for part in parts
    ]

    def lines_of(width: int) -> list[list[qt.QWidget]]:
        lines: list[list[qt.QWidget]] = []
        room = -1
        for part, needed in zip(parts, needs, strict=True):
            if needed > room:
                lines.append([])
                room = width
            lines[-1].append(part)
            room -= needed + GAP_PX
        return lines

    evenest = min(map(lines_of, range(width_px % 10, width_px + 1, 10)), key=len)
    rows = [row(*line) for line in evenest]
    for each in rows:
        each.layout().setSpacing(GAP_PX)
    return packed(*rows)
