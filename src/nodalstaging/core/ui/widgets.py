"""Small widgets that both modules use. None of them reads users' text as HTML."""

import html
import inspect
import re
from collections.abc import Callable
from typing import Any

import ctk
import qt
import slicer

from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.theme import AMBER, BLUE, GREY, RED, set_bold, set_style
from nodalstaging.core.ui.timers import single_shot
from nodalstaging.core.worker.faults import Fault

_LAYOUT_MS = 50
_PANEL_WIDTH_PX = 480
_UNBROKEN = re.compile(r"[^\s/-]{40}(?=\S)")  # as in a Windows path, where Qt finds no place to wrap


def plain_label(text: str = "", *, bold: bool = False, wrap: bool = True) -> qt.QLabel:
    """Make a label whose text can be selected, and is never read as HTML."""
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


def button(text: str, on_click: Callable[..., object] | None = None, tip: str = "") -> qt.QPushButton:
    """Make a push button."""
    result = qt.QPushButton(text)
    result.setToolTip(plain_tip(tip))
    if on_click:
        result.connect("clicked()", on_click)  # this signature has no `checked` flag
    return result


def row(*widgets: qt.QWidget, stretch: qt.QWidget | None = None) -> qt.QWidget:
    """A widget that holds others side by side; spare width goes to `stretch`."""
    holder = qt.QWidget()
    layout = qt.QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget, int(widget is stretch))
    return holder


def column(*widgets: qt.QWidget, holder: qt.QWidget | None = None) -> qt.QWidget:
    """A widget that holds others from top to bottom."""
    layout = qt.QVBoxLayout()
    if holder is None:
        holder = qt.QWidget()
        layout.setContentsMargins(0, 0, 0, 0)
    holder.setLayout(layout)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def node_selector(class_name: str, none_text: str) -> slicer.qMRMLNodeComboBox:
    """Make a list of the scene's nodes of one class."""
    selector = slicer.qMRMLNodeComboBox()
    selector.nodeTypes = [class_name]
    selector.showChildNodeTypes = selector.addEnabled = selector.removeEnabled = False
    selector.selectNodeUponCreation = False
    selector.noneEnabled, selector.noneDisplay = True, none_text
    selector.findChild(ctk.ctkComboBox).scrollWheelEffect = ctk.ctkComboBox.NeverScroll  # it would change the patient
    selector.setMRMLScene(slicer.mrmlScene)
    return selector


def section(title: str, *contents: qt.QWidget) -> ctk.ctkCollapsibleGroupBox:
    """A titled group that starts folded away."""
    group = ctk.ctkCollapsibleGroupBox()
    group.setTitle(title)
    # A folded group hides any child of its own that is shown, and then the whole panel is laid out and painted again.
    column(column(*contents), holder=group)
    group.collapsed = True
    return group


def scroll_into_view(widget: qt.QWidget) -> None:
    """Scroll the panel until the widget shows."""
    area = widget
    while area is not None and not area.inherits("QScrollArea"):
        area = area.parentWidget()
    if area is not None:
        area.ensureWidgetVisible(widget, 0, 8)


class FullHeight(qt.QObject):
    """Keeps a panel as tall as its wrapped text needs, and its width free of that text, for as long as it is held.

    From a module's second visit on, Slicer's scroll area goes by a height that Qt has cached, and cuts lines off. It
    also widens for good to the width that a panel would like, which grows with each long message.
    """

    def __init__(self, panel: qt.QWidget) -> None:
        super().__init__(panel)
        self._least_width = panel.minimumWidth or _PANEL_WIDTH_PX
        _ignore_wanted_width(panel)
        panel.installEventFilter(self)

    def eventFilter(self, panel: qt.QWidget, event: qt.QEvent) -> bool:
        if event.type() in (qt.QEvent.LayoutRequest, qt.QEvent.Resize):
            width = max(panel.minimumSizeHint.width(), self._least_width)
            panel.setMinimumSize(width, max(panel.heightForWidth(panel.width), 0))
        return False


def _ignore_wanted_width(widget: qt.QWidget) -> None:
    policy = widget.sizePolicy
    policy.setHorizontalPolicy(qt.QSizePolicy.Ignored)
    widget.setSizePolicy(policy)


def revealer(widget: qt.QWidget) -> qt.QTimer:
    """Make a timer that scrolls to a widget that has just been shown, once the panel has made room for it."""
    return single_shot(lambda: scroll_into_view(widget) if widget.isVisible() else None, _LAYOUT_MS)


class MessageLine(qt.QLabel):
    """A refusal, warning or note. It takes no room while it is empty.

    With `reveal`, the panel scrolls to whatever it says.
    """

    def __init__(self, *, reveal: bool = False) -> None:
        super().__init__()
        self._reveal = revealer(self) if reveal else None
        self.setTextFormat(qt.Qt.PlainText)
        self.setWordWrap(True)
        _ignore_wanted_width(self)
        self.setTextInteractionFlags(qt.Qt.TextSelectableByMouse)
        self._notices: list[str] = []
        self.hide()

    def show_error(self, error: InputError | str) -> None:
        self._say(str(error), RED)

    def show_warning(self, text: str) -> None:
        self._say(text, AMBER)

    def show_note(self, text: str) -> None:
        self._say(text, BLUE)

    def add_notice(self, text: str) -> None:
        """Show how an input was read. It stays below whatever is said next, until the line is dismissed."""
        if text not in self._notices:
            self._notices.append(text)
        self.show_note("")

    def dismiss(self) -> None:
        self._notices.clear()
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
        if text := _UNBROKEN.sub("\\g<0>\N{ZERO WIDTH SPACE}", "\n".join(filter(None, [text, *self._notices]))):
            tint = qt.QColor(colour)
            background = f"rgba({tint.red()}, {tint.green()}, {tint.blue()}, 40)"
            set_style(self, f"QLabel {{ border-left: 3px solid {colour}; background: {background}; padding: 4px; }}")
        if self._reveal and text not in ("", self.text):
            self._reveal.start()
        self.setText(text)
        self.setVisible(bool(text))


class ProbabilityBar(qt.QWidget):
    """A bar from 0 to 1, with an optional threshold mark and range. With no probability it is empty."""

    def __init__(self, height_px: int = 16) -> None:
        super().__init__()
        self.setFixedHeight(height_px)
        self.setMinimumWidth(60)
        self.setSizePolicy(qt.QSizePolicy.Expanding, qt.QSizePolicy.Fixed)
        self.probability: float | None = None
        self.threshold: float | None = None
        self.span: tuple[float, float] | None = None
        self.colour = BLUE

    def show_probability(
        self,
        probability: float | None,
        *,
        threshold: float | None = None,
        span: tuple[float, float] | None = None,
        colour: str = BLUE,
    ) -> None:
        if (probability, threshold, span, colour) != (self.probability, self.threshold, self.span, self.colour):
            self.probability, self.threshold, self.span, self.colour = probability, threshold, span, colour
            self.update()

    def paintEvent(self, _event: qt.QEvent) -> None:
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
