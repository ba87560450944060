"""Keys that work anywhere in Slicer's window, while one of our pages is on screen."""

from collections.abc import Callable

import qt
import slicer


class Keys:
    def __init__(self) -> None:
        self._shortcuts: list[qt.QShortcut] = []
        self._enabled = False
        self._window = slicer.util.mainWindow()  # slow to find

    def add(self, key: str, action: Callable[[], object], *, repeats: bool = False) -> None:
        """A held key does not repeat unless asked to: it would score the next node unseen."""
        shortcut = qt.QShortcut(qt.QKeySequence(key), self._window)
        shortcut.setAutoRepeat(repeats)
        shortcut.setEnabled(self._enabled)
        shortcut.connect("activated()", action)
        self._shortcuts.append(shortcut)

    def add_button(self, key: str, control: qt.QAbstractButton, text: str) -> qt.QAbstractButton:
        """The key clicks the button, and the button shows its key, so the two cannot disagree."""
        control.setText(f"{key}   {text}".replace("&", "&&"))
        control.setFocusPolicy(qt.Qt.NoFocus)

        def click() -> None:
            if control.isVisible():
                control.click()

        def enter() -> None:
            typing = slicer.app.focusWidget()
            if typing is not None and (typing.inherits("QLineEdit") or typing.inherits("QAbstractSpinBox")):
                typing.clearFocus()  # there, Enter only ends the typing
            else:
                click()

        for name in ("Return", "Enter") if key == "Enter" else (key,):
            self.add(name, enter if key == "Enter" else click)
        return control

    def set_enabled(self, enabled: bool) -> None:
        self._enabled = enabled
        for shortcut in self._shortcuts:
            shortcut.setEnabled(enabled)

    def remove(self) -> None:
        self.set_enabled(False)
        while self._shortcuts:
            self._shortcuts.pop().deleteLater()
