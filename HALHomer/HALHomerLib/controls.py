"""Inputs that can be empty, as every one of this panel's is at first."""

from collections.abc import Callable, Mapping
from typing import Any

import qt

from nodalstaging.errors import InputError
from nodalstaging.ui.theme import AMBER, BLUE, set_style
from nodalstaging.ui.widgets import button, plain_label, row

_CHOICE_STYLE = (
    "QPushButton { border: 1px solid rgba(140, 140, 140, 170); border-radius: 3px; padding: 3px 2px; }"
    f"QPushButton:hover, QPushButton:focus {{ border-color: {BLUE}; }}"
    f"QPushButton:checked {{ background: {BLUE}; border-color: {BLUE}; color: white; font-weight: bold; }}"
)


class Choice:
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

    def _button(self, value: Any, label: str, on_choose: Callable[[Any], object]) -> Any:
        def clicked() -> None:
            self.show(self._value)
            on_choose(value)

        pushed = button(label, clicked)
        pushed.setCheckable(True)
        return pushed


class NumberField:
    """Gives its number at every key, or None while the text is not one. It complains only when the reader leaves."""

    def __init__(self, read: Callable[[str], float], on_change: Callable[[float | None], object], note: "Note") -> None:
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
        set_style(self.label, f"QLabel {{ border-left: 3px solid {AMBER}; padding-left: 3px; }}" * urgent)
        if bool(text) != bool(self.label.text):
            self.label.setVisible(bool(text))
        self.label.setText(text[:1].upper() + text[1:])


class Grid:
    """Labelled rows. A row whose widgets are all hidden takes no room."""

    def __init__(self) -> None:
        self.widget = qt.QWidget()
        self._layout = qt.QGridLayout(self.widget)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setVerticalSpacing(3)
        self._layout.setHorizontalSpacing(8)
        self._layout.setColumnStretch(1, 1)

    def add(self, label: str, field: Any, beside: Any = None) -> None:
        place = self._layout.rowCount()
        if label:
            self._layout.addWidget(plain_label(label, wrap=False), place, 0)
        self._layout.addWidget(field, place, 1, 1, 1 if beside else 2)
        if beside:
            self._layout.addWidget(beside, place, 2)
