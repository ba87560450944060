"""Room for the panel, which must fit a laptop's screen without scrolling."""

from collections.abc import Callable

import qt
import slicer

_ROOMY_WINDOW_PX = 980  # from this height on, the fullest step fits with nothing folded


class ExactHeight(qt.QWidget):
    """A page that asks only for the minimum height that `FullHeight` gives it.

    From a module's second visit on, Qt keeps the first height for each width, and would scroll a page that has shrunk.
    """

    def hasHeightForWidth(self) -> bool:
        return False


class Room(qt.QObject):
    """Hides Slicer's furniture while the module is open. `on_change` hears when the window becomes short or tall."""

    def __init__(self, on_change: Callable[[], object]) -> None:
        super().__init__()
        self._on_change = on_change
        self._taken = self._cleared = self.is_short = False
        self._other_title = qt.QWidget()  # an empty one, or the panel's own while that is hidden

    def take(self) -> None:
        self._taken = True
        _show_logo_and_status_bar(False)
        slicer.util.mainWindow().installEventFilter(self)
        self._measure()

    def give_back(self) -> None:
        if self._taken and slicer.util.mainWindow():
            slicer.util.mainWindow().removeEventFilter(self)
            self.clear_panel(False)
            _show_logo_and_status_bar(True)
        self._taken = False

    def clear_panel(self, cleared: bool) -> None:
        """Hide the module's help, the panel's title and the Data Probe too, or bring them back."""
        if not self._taken or cleared == self._cleared:
            return
        self._cleared = cleared
        # Slicer's own functions for this take 30 ms, and would not bring the same title back.
        dock = slicer.util.mainWindow().findChild(qt.QDockWidget, "PanelDockWidget")
        dock.findChild(qt.QWidget, "ModulePanel").helpAndAcknowledgmentVisible = not cleared
        dock.findChild(qt.QWidget, "DataProbeCollapsibleWidget").setVisible(not cleared)
        earlier = dock.titleBarWidget()
        dock.setTitleBarWidget(self._other_title)
        self._other_title = earlier

    def eventFilter(self, _window: qt.QWidget, event: qt.QEvent) -> bool:
        if event.type() == qt.QEvent.Resize:
            self._measure()
        return False

    def _measure(self) -> None:
        if (short := slicer.util.mainWindow().height < _ROOMY_WINDOW_PX) != self.is_short:
            self.is_short = short
            self._on_change()


def _show_logo_and_status_bar(shown: bool) -> None:
    slicer.util.setApplicationLogoVisible(shown)
    slicer.util.setStatusBarVisible(shown)
