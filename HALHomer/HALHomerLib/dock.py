"""A small calculator at the side, which stays while another module is open."""

from collections.abc import Callable

import qt
import slicer
from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from HALHomerLib.inputs import InputsForm
from HALHomerLib.results import Results
from nodalstaging.core.ui.widgets import MessageLine, column, plain_label
from nodalstaging.lung.assessment import Assessment

_WIDEST_PX, _MARGIN_PX = 330, 8


class SideDock(qt.QDockWidget):
    def __init__(self, controller: StagingController, on_close: Callable[[], object]) -> None:
        super().__init__(_("HAL/HOMER"), slicer.util.mainWindow())
        self._controller, self._on_close, self._messages = controller, on_close, MessageLine()
        self._whose = plain_label(bold=True)
        self.inputs = InputsForm(controller, self._messages, compact=True)
        self.results = Results(controller, self._messages, compact=True)
        page = column(self._whose, self.inputs.widget, self.results.widget, self._messages, holder=qt.QWidget())
        page.layout().addStretch(1)
        page.setMaximumWidth(max(_WIDEST_PX, page.minimumSizeHint.width()))
        self.setObjectName("HALHomerDock")
        self.setWidget(page)
        self.toggleViewAction().setVisible(False)
        window = slicer.util.mainWindow()
        screen = qt.QApplication.desktop().availableGeometry(window)
        fits = window.minimumSizeHint.width() + page.maximumWidth <= screen.width()
        window.addDockWidget(qt.Qt.RightDockWidgetArea, self)
        if not fits:  # it would push the window's edge, and itself, off the screen
            self.setFloating(True)
            self.resize(page.maximumWidth, page.sizeHint.height())
            self.move(screen.right() - self.width - _MARGIN_PX, screen.center().y() - self.height // 2)

    def show_case(self, assessment: Assessment, new_case: bool) -> None:
        if new_case:
            self._messages.dismiss()
        ct_node = self._controller.session.record.ct_node
        self._whose.setText(ct_node.GetName() if ct_node else _("No scan"))
        self.inputs.show(assessment, new_case)
        self.results.show(assessment, new_case)
        page = self.widget()
        page.setMinimumHeight(page.heightForWidth(page.width))  # a floating dock does not grow with wrapped text

    def closeEvent(self, event: qt.QEvent) -> None:
        event.accept()
        self._on_close()
