"""The place of the slice views, which the Study tab borrows for its wide pages while it shows no scan."""

import qt
import slicer

from nodalstaging.core.ui.widgets import column

_PANEL_PX = 440


class Desk:
    """It changes neither the scene nor the layout, so the user's own work is still there afterwards."""

    def __init__(self) -> None:
        centre = slicer.util.mainWindow().centralWidget()
        self._views = slicer.app.layoutManager().viewport()
        self._probe = slicer.util.findChild(slicer.util.mainWindow(), "DataProbeCollapsibleWidget")
        self.page: qt.QWidget | None = None
        self.widget = column(holder=qt.QWidget())
        self.widget.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)  # a page never widens the window
        self.widget.hide()
        centre.layout().addWidget(self.widget)

    def show(self, page: qt.QWidget | None) -> None:
        """Show this page, or with None the slice views."""
        if self.page is not None and self.page is not page:
            self.page.hide()
        if (page is None) != (self.page is None):
            self._probe.setVisible(page is None)  # without views it has nothing to say, and messages need its room
            self._views.setVisible(page is None)
            if page is not None:
                qt.QTimer.singleShot(0, _narrow_the_panel)  # once the panel has its new layout
        self.page = page
        if page is not None:
            self.widget.layout().addWidget(page, 1)
            page.show()
        self.widget.setVisible(page is not None)


def _narrow_the_panel() -> None:
    window = slicer.util.mainWindow()
    panel = window.findChild(qt.QDockWidget, "PanelDockWidget")
    window.resizeDocks([panel], [min(panel.width, max(_PANEL_PX, window.width // 3))], qt.Qt.Horizontal)
