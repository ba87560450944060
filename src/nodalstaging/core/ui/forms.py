"""The one kit of forms and their fields."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import ctk
import qt

from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.theme import AMBER, BLUE, set_style
from nodalstaging.core.ui.widgets import button, column, plain_label, row


def grid(widgets: Sequence[qt.QWidget], columns: int) -> qt.QWidget:
    """Lay widgets out in columns of equal width."""
    holder = qt.QWidget()
    layout = qt.QGridLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(3)
    for place, widget in enumerate(widgets):
        layout.addWidget(widget, place // columns, place % columns)
        layout.setColumnStretch(place % columns, 1)
    return holder


def form(rows: Iterable[Sequence[str | qt.QWidget]]) -> qt.QWidget:
    """Lay out rows of a label, a field and perhaps a widget beside it. A row that is all hidden takes no room."""
    holder = qt.QWidget()
    layout = qt.QGridLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(3)
    layout.setHorizontalSpacing(8)
    layout.setColumnStretch(1, 1)
    for place, (label, field, *beside) in enumerate(rows):
        if label:
            layout.addWidget(plain_label(label, wrap=False), place, 0)
        layout.addWidget(field, place, 1, 1, 1 if beside else 2)
        if beside:
            layout.addWidget(beside[0], place, 2)
    return holder


def text_box(placeholder: str = "") -> qt.QLineEdit:
    """Make a field for one line of text."""
    box = qt.QLineEdit()
    box.setPlaceholderText(placeholder)
    return box


def lines_box(lines: int, placeholder: str = "") -> qt.QPlainTextEdit:
    """Make a field that is this many lines high, and that Tab leaves."""
    box = qt.QPlainTextEdit()
    box.setPlaceholderText(placeholder)
    box.setTabChangesFocus(True)
    box.setFixedHeight(lines * box.fontMetrics().height() + 12)
    return box


def lines_of(box: qt.QPlainTextEdit) -> list[str]:
    """Read a field's lines, without the empty ones."""
    return [line.strip() for line in box.toPlainText().splitlines() if line.strip()]


def packed_left(*widgets: qt.QWidget) -> qt.QWidget:
    """Lay widgets out side by side at their own widths, with the spare room on the right."""
    holder = row(*widgets)
    holder.layout().addStretch(1)
    return holder


def packed_up(*widgets: qt.QWidget) -> qt.QWidget:
    """Lay widgets out from the top at their own heights, with the spare room below."""
    holder = column(*widgets, holder=qt.QWidget())
    holder.layout().addStretch(1)
    return holder


def menu_button(text: str, actions: Mapping[str, Callable[[], object]]) -> qt.QPushButton:
    """Make a button that drops a menu, for the actions that are seldom needed."""
    result = button(text)
    menu = qt.QMenu(result)
    for label, action in actions.items():
        menu.addAction(label).connect("triggered()", action)
    result.setMenu(menu)
    return result


class _NoWheel(qt.QObject):
    """Scrolling the panel must change no number."""

    def eventFilter(self, _watched: qt.QObject, event: qt.QEvent) -> bool:
        if event.type() != qt.QEvent.Wheel:
            return False
        event.ignore()
        return True


class _EitherDecimalMark(qt.QObject):
    """Qt drops the mark that is not its own, and any in a whole number, which turns 2,5 into 25."""

    def eventFilter(self, box: qt.QDoubleSpinBox, event: qt.QEvent) -> bool:
        if event.type() != qt.QEvent.KeyPress:
            return False
        edit, is_mark = box.findChild(qt.QLineEdit), event.text() in (".", ",")
        if box.decimals:
            if is_mark:
                edit.insert(box.textFromValue(0).strip("0"))
            return is_mark
        in_fraction = is_mark or (box.property("inFraction") and event.text().isdigit() and not edit.hasSelectedText)
        box.setProperty("inFraction", bool(in_fraction))
        return bool(in_fraction)


class _EnterEndsInTheList(qt.QObject):
    """Qt lets the Enter that chooses from an open list go on to a page's own Enter, such as "Save and next"."""

    def eventFilter(self, _watched: qt.QObject, event: qt.QEvent) -> bool:
        if event.type() == qt.QEvent.ShortcutOverride and event.key() in (qt.Qt.Key_Return, qt.Qt.Key_Enter):
            event.accept()
        return False


@cache
def _shared(event_filter: type[qt.QObject]) -> qt.QObject:
    return event_filter()


class ComboChoice:
    """A combo box of Python values."""

    def __init__(self, options: Mapping[Any, str] | None = None) -> None:
        self.widget = ctk.ctkComboBox()
        self.widget.scrollWheelEffect = ctk.ctkComboBox.NeverScroll  # scrolling the panel must change no answer
        self.widget.setSizeAdjustPolicy(qt.QComboBox.AdjustToMinimumContentsLength)
        self.widget.setMinimumContentsLength(8)
        self.widget.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Fixed)
        self.widget.view().installEventFilter(_shared(_EnterEndsInTheList))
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


_CHOICE_STYLE = (
    "QPushButton { border: 1px solid rgba(140, 140, 140, 170); border-radius: 3px; padding: 3px 2px; }"
    f"QPushButton:hover, QPushButton:focus {{ border-color: {BLUE}; }}"
    f"QPushButton:checked {{ background: {BLUE}; border-color: {BLUE}; color: white; }}"
)


class ButtonChoice:
    """A row of buttons. A click only asks for a value; what is shown as chosen always comes from the case."""

    def __init__(self, labels: Mapping[Any, str], on_choose: Callable[[Any], object]) -> None:
        self._value: Any = None
        self.buttons = {value: self._button(value, label, on_choose) for value, label in labels.items()}
        self.widget = row(*self.buttons.values())
        self.widget.layout().setSpacing(3)
        set_style(self.widget, _CHOICE_STYLE)

    def show(self, value: Any) -> None:
        self._value = value
        for each, pushed in self.buttons.items():
            pushed.setChecked(each == value)

    def _button(self, value: Any, label: str, on_choose: Callable[[Any], object]) -> qt.QPushButton:
        def clicked() -> None:
            self.show(self._value)
            on_choose(value)

        pushed = button(label, clicked)
        pushed.setCheckable(True)
        return pushed


# Qt draws no border without a background.
_URGENT_STYLE = f"QLabel {{ border-left: 3px solid {AMBER}; background: rgba(217, 154, 27, 30); padding-left: 3px; }}"


class Note:
    """A line of small print that takes no room while it is empty."""

    def __init__(self, text: str = "") -> None:
        self.label = plain_label()
        font = self.label.font
        font.setPointSizeF(font.pointSizeF() * 0.92)
        self.label.setFont(font)
        if text:
            self.label.setText(text)
        else:
            self.label.hide()

    def say(self, text: str, urgent: bool = False) -> None:
        set_style(self.label, _URGENT_STYLE if urgent else "")
        if bool(text) != bool(self.label.text):
            self.label.setVisible(bool(text))
        self.label.setText(text[:1].upper() + text[1:])


class NumberField:
    """Gives its number at every key, or None while the text is not one. It complains only when the reader leaves."""

    def __init__(self, read: Callable[[str], float], on_change: Callable[[float | None], object], note: Note) -> None:
        self._read, self._note = read, note
        self.edit = qt.QLineEdit()
        self.edit.setMaximumWidth(70)
        self.edit.setMaxLength(12)
        self.edit.textEdited.connect(lambda _text: on_change(self._parsed()[0]))
        self.edit.editingFinished.connect(lambda: note.say(self._parsed()[1], urgent=True))

    def show(self, value: float | None, new_case: bool) -> None:
        if new_case or value != self._parsed()[0]:
            self.edit.setText("" if value is None else f"{value:g}")
        if not self._parsed()[1]:
            self._note.say("")

    def _parsed(self) -> tuple[float | None, str]:
        try:
            return (self._read(self.edit.text) if self.edit.text.strip() else None), ""
        except InputError as refusal:
            return None, str(refusal)


def number_box(value: float, lowest: float, highest: float, decimals: int = 2) -> qt.QDoubleSpinBox:
    """Make a field for a number within limits, which takes a decimal point or a decimal comma.

    Without decimals, it leaves out a fraction that is typed.
    """
    box = qt.QDoubleSpinBox()
    box.setDecimals(decimals)
    box.setRange(lowest, highest)
    box.setSingleStep(10**-decimals)
    box.setValue(value)
    box.setFocusPolicy(qt.Qt.StrongFocus)
    box.installEventFilter(_shared(_NoWheel))
    box.installEventFilter(_shared(_EitherDecimalMark))
    return box


def picture_of(encoded: bytes, longest_side_px: int) -> qt.QPixmap:
    """Decode a PNG or JPEG picture, at this size."""
    picture = qt.QPixmap()
    picture.loadFromData(qt.QByteArray(encoded))
    return picture.scaled(longest_side_px, longest_side_px, qt.Qt.KeepAspectRatio, qt.Qt.SmoothTransformation)


def reading_pane() -> qt.QPlainTextEdit:
    """Make a pane for a long text that can be scrolled and copied, but not changed."""
    pane = qt.QPlainTextEdit()
    pane.setReadOnly(True)
    return pane


def names_in(box: qt.QLineEdit) -> list[str]:
    """Read the names in a field, which semicolons separate, or else commas."""
    return [name.strip() for name in box.text.split(";" if ";" in box.text else ",") if name.strip()]
