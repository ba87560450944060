"""The top of the panel: the result, the inputs, and the ways to take them along."""

import qt
import slicer
from slicer.i18n import tr as _

from HALHomerLib.board_page import BoardPageMaker
from HALHomerLib.controller import StagingController
from HALHomerLib.dock import SideDock
from HALHomerLib.inputs import InputsForm
from HALHomerLib.results import Results
from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.dialogs import choose_output, confirm
from nodalstaging.core.ui.forms import Note
from nodalstaging.core.ui.widgets import MessageLine, button, column, row
from nodalstaging.lung.assessment import Assessment
from nodalstaging.lung.case_export import report_text, write_case_row
from nodalstaging.lung.scene import case_marks
from nodalstaging.lung.scene.pet import suv_source


class Calculator:
    def __init__(self, controller: StagingController) -> None:
        self._controller, session = controller, controller.session
        self.messages = MessageLine()
        guarded = self.messages.guarded
        self.inputs, self.results = InputsForm(controller, self.messages), Results(controller, self.messages)
        self.board_button = button(_("Board page…"), guarded(self._board), _("One page to print for the tumour board."))
        self.copy_button = button(_("Copy report"), guarded(self._copy), _("Every input, its origin and the results."))
        self.export_button = button(_("Save CSV…"), guarded(self._export), _("The same, as one row of a table."))
        self.clear_button = button(_("Clear"), guarded(self._clear), _("Start this case again."))
        self.dock_button = button(_("Dock"), tip=_("Keep a small calculator at the side while another module is open."))
        self.dock_button.setCheckable(True)
        self.dock_button.toggled.connect(self._set_docked)
        self._typed = Note()
        self.keep_button = button(_("Keep them"), guarded(session.keep_typed_inputs))
        self.drop_button = button(_("Discard"), guarded(session.drop_typed_inputs))
        self._offer = row(self._typed.label, self.keep_button, self.drop_button, stretch=self._typed.label)
        buttons = row(self.board_button, self.copy_button, self.export_button, self.clear_button, self.dock_button)
        self.widget = column(self.results.widget, self._offer, self.inputs.widget, buttons, self.messages)
        self.widget.layout().setSpacing(4)
        self._case = session.case
        self.dock: SideDock | None = None
        self._page_maker: BoardPageMaker | None = None

    def show(self, assessment: Assessment, new_case: bool) -> None:
        session = self._controller.session
        if new_case or assessment.case != self._case:  # what was saved or copied is no longer this
            self.messages.dismiss()
        self._case = assessment.case
        self.inputs.show(assessment, new_case)
        self.results.show(assessment, new_case)
        self._offer.setVisible(session.typed_earlier is not None)
        self._typed.say(_("You gave inputs before this scan was opened. Are they this patient's?"), urgent=True)
        for each in (self.board_button, self.copy_button, self.export_button):
            each.setEnabled(assessment.staging is not None and not session.measuring)
        if self.dock is not None:
            self.dock.show_case(assessment, new_case)

    def close(self) -> None:
        self.dock_button.setChecked(False)

    def _set_docked(self, docked: bool) -> None:
        if docked:
            self.dock = SideDock(self._controller, self.close)
            self._controller.changed()
        elif self.dock is not None:
            dock, self.dock = self.dock, None
            slicer.util.mainWindow().removeDockWidget(dock)
            dock.deleteLater()

    def _current(self) -> tuple[Assessment, str]:
        assessment, session = self._controller.assessment(), self._controller.session
        if session.measuring:
            raise InputError(_("The images are still being measured. Try again in a moment."))
        return assessment, suv_source(session.record)

    def _board(self) -> None:
        if path := choose_output(_("Save the page under the case's name"), "lung-case.html", "HTML (*.html)"):
            self._page_maker = BoardPageMaker(self._controller, self.messages, self._current()[0], path)

    def _copy(self) -> None:
        qt.QApplication.clipboard().setText(report_text(*self._current()))
        self.messages.show_note(_("The report text is on the clipboard."))

    def _export(self) -> None:
        if path := choose_output(_("Save the case"), "lung-case.csv", "CSV (*.csv)"):
            assessment, pet_source = self._current()
            write_case_row(assessment, path, pet_source)
            self.messages.show_note(_("Saved {name}.").format(name=path.name))

    def _clear(self) -> None:
        session = self._controller.session
        question = _("Clear the inputs, and delete the contours and rulers that were drawn for this case?")
        if not session.case.marks or confirm(question, _("Clear")):
            case_marks.clear_case(session)
