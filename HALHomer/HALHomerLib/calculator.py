"""The inputs and the probabilities, which can leave the module for a dock at the side."""

from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from HALHomerLib.inputs import InputsForm
from HALHomerLib.results import Results
from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.dialogs import choose_output, confirm
from nodalstaging.core.ui.forms import Note
from nodalstaging.core.ui.widgets import MessageLine, button, column, plain_label, row
from nodalstaging.lung.assessment import Assessment
from nodalstaging.lung.case_export import report_text, write_case_row
from nodalstaging.lung.scene.pet import suv_source


class SideDock(qt.QDockWidget):
    def closeEvent(self, event: qt.QEvent) -> None:
        event.accept()
        self.on_close()


class Calculator:
    def __init__(self, controller: StagingController) -> None:
        self._controller = controller
        self.messages = MessageLine()
        guarded = self.messages.guarded
        self.inputs, self.results = InputsForm(controller, self.messages), Results(controller, self.messages)
        self.copy_button = button(_("Copy report"), guarded(self._copy), _("Every input, its origin and the results."))
        self.export_button = button(_("Save CSV…"), guarded(self._export), _("The same, as one row of a table."))
        self.clear_button = button(_("Clear"), guarded(self._clear), _("Start this case again."))
        self.dock_button = button(_("Dock"), tip=_("Keep this at the side, also while another module is open."))
        self.dock_button.setCheckable(True)
        self.dock_button.toggled.connect(self._set_docked)
        scope = _(
            "What EBUS-TBNA will find in non-small cell lung cancer, T1-3 N0-3 M0, with a PET scan. Research use only."
        )
        self._whose = plain_label(bold=True)
        buttons = row(self.copy_button, self.export_button, self.clear_button, self.dock_button)
        parts = Note(scope).label, self.inputs.widget, self.results.widget, buttons, self.messages
        self.content = column(*parts)
        self.widget = column(self.content)
        self.dock: Any = None

    def show(self, assessment: Assessment, new_case: bool) -> None:
        if new_case:
            self.messages.dismiss()
        self.inputs.show(assessment, new_case)
        self.results.show(assessment, new_case)
        for each in (self.copy_button, self.export_button):
            each.setEnabled(assessment.staging is not None and not self._controller.session.measuring)
        ct_node = self._controller.session.record.ct_node
        self._whose.setText(ct_node.GetName() if ct_node else _("No scan"))

    def close(self) -> None:
        self.dock_button.setChecked(False)
        if self.dock is not None:
            slicer.util.mainWindow().removeDockWidget(self.dock)
            self.dock.deleteLater()

    def _set_docked(self, docked: bool) -> None:
        if self.dock is None:
            self._build_dock()
        if docked:
            self._dock_page.layout().insertWidget(1, self.content)
        else:
            self.widget.layout().addWidget(self.content)
        self.widget.setVisible(not docked)
        self.dock.setVisible(docked)

    def _build_dock(self) -> None:
        self._dock_page = column(self._whose, holder=qt.QWidget())
        self._dock_page.layout().addStretch(1)
        scroll = qt.QScrollArea()
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(qt.QFrame.NoFrame)
        scroll.setMinimumWidth(self.content.minimumSizeHint.width() + 40)
        scroll.setWidget(self._dock_page)
        self.dock = SideDock(_("HAL/HOMER"), slicer.util.mainWindow())
        self.dock.on_close = lambda: self.dock_button.setChecked(False)
        self.dock.setObjectName("HALHomerDock")
        self.dock.setWidget(scroll)
        self.dock.toggleViewAction().setVisible(False)
        slicer.util.mainWindow().addDockWidget(qt.Qt.RightDockWidgetArea, self.dock)

    def _current(self) -> tuple[Assessment, str]:
        assessment, session = self._controller.assessment(), self._controller.session
        if session.measuring:
            raise InputError(_("The images are still being measured. Try again in a moment."))
        return assessment, suv_source(session.record.get("pet"))

    def _copy(self) -> None:
        slicer.app.clipboard().setText(report_text(*self._current()))
        self.messages.show_note(_("The report text is on the clipboard."))

    def _export(self) -> None:
        assessment, pet_source = self._current()
        if path := choose_output(_("Save the case"), "lung-case.csv", "CSV (*.csv)"):
            write_case_row(assessment, path, pet_source)
            self.messages.show_note(_("Saved {name}.").format(name=path.name))

    def _clear(self) -> None:
        session = self._controller.session
        question = _("Clear the inputs, and delete the contours and rulers that were drawn for this case?")
        if not session.case.marks or confirm(question, _("Clear")):
            session.clear()
