"""The three ways to mark the tumour or a node: a stroke, a ruler, or something that is already in the scene."""

from collections.abc import Callable

import qt
import slicer
from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.contour_editor import ContourEditor
from nodalstaging.core.ui.dialogs import confirm
from nodalstaging.core.ui.line_tool import LineTool
from nodalstaging.core.ui.widgets import button, column, row
from nodalstaging.lung.assessment import Assessment
from nodalstaging.lung.case import TUMOUR
from nodalstaging.lung.scene import case_marks


class Marking:
    """`kind` says what the next mark is, and `on_mark` hears of each by its key."""

    def __init__(
        self, controller: StagingController, kind: Callable[[], str], on_mark: Callable[[str], object]
    ) -> None:
        self._controller, self._kind, self._on_mark = controller, kind, on_mark
        session, guarded = controller.session, controller.messages.guarded
        self.editor = ContourEditor(
            controller.messages,
            lambda: case_marks.stroke_target(session, kind()),
            self._follow,
            self._follow,
            self._follow,
            on_escape=self.disarm,
        )
        self.draw_button = self.editor.stroke.draw_button
        self.draw_button.toggled.connect(lambda on: self._armed(on, self.ruler_button))
        self._ruler = LineTool(guarded(lambda start, end: on_mark(case_marks.add_ruler(session, kind(), start, end))))
        tip = _("Drag along a node's short axis, or across the tumour. No contour is made.")
        self.ruler_button: qt.QPushButton = button(_("Just a ruler"), tip=tip)
        self.ruler_button.setCheckable(True)
        self.ruler_button.toggled.connect(self._ruler_toggled)
        self.existing_button: qt.QPushButton = button(
            _("Existing segment or ruler…"), guarded(lambda: self.offer_existing(kind(), self.existing_button))
        )
        self.menu = qt.QMenu()
        self.short_of_room = False
        self._hint = column(self.editor.stroke.hint)  # the tool shows and hides the hint itself
        self.widget = self.editor.widget
        # The folded section would take two lines of the panel, where a button takes none.
        self.editor_button: qt.QPushButton = button(_("Segment Editor"))
        self.editor_button.setCheckable(True)
        self.editor_button.toggled.connect(lambda shown: setattr(self.editor.section, "collapsed", not shown))
        self.editor.section.toggled.connect(self._editor_toggled)
        self._editor_toggled(False)
        self.widget.layout().insertWidget(1, row(self.ruler_button, self.existing_button, self.editor_button))
        self.widget.layout().insertWidget(2, self._hint)
        self.widget.layout().setSpacing(2)

    def show(self, _assessment: Assessment, new_case: bool) -> None:
        record = self._controller.session.record
        if new_case:
            self.editor.stroke.forget()
            self.disarm()
        self.editor.show_contours(record.ct_node, record.get("contours"))
        tumour = record.case.marks.get(TUMOUR)
        if tumour and self._kind() != TUMOUR and self.editor.stroke.selected == tumour.segment_id:
            self.select(None)  # as after an undo; a line across a node beside the tumour would reshape the tumour
        self.draw_button.setText(_("Draw across the tumour") if self._kind() == TUMOUR else _("Draw across a node"))
        self.widget.setEnabled(record.ct_node is not None)
        self._hint.setVisible(not (self.short_of_room and record.case.nodes))  # the station map takes its place

    def select(self, key: str | None) -> None:
        """For refining, which is only for the contours that were drawn here."""
        session = self._controller.session
        drawn_here = key in session.case.marks and case_marks.is_drawn_here(session.record, str(key))
        self.editor.select(session.case.marks[str(key)].segment_id if drawn_here else None)

    def remove(self, key: str) -> None:
        session = self._controller.session
        mark = session.case.marks[key]
        question = _("Delete the contour of '{name}'?").format(name=mark.name)
        if not (mark.segment_id and case_marks.is_drawn_here(session.record, key)) or confirm(question, _("Delete")):
            case_marks.remove_mark(session, key)

    def offer_existing(self, kind: str, below: qt.QWidget) -> None:
        session = self._controller.session
        if not (sources := case_marks.unmarked_sources(session, kind)):
            raise InputError(_("The scene has no other segment or ruler for this scan. Load one, or draw it."))
        self.menu.clear()
        for source in sources:
            owner = source.node.GetName() if source.segment_id else _("Ruler")
            action = self.menu.addAction(f"{owner}: {source.name}".replace("&", "&&"))
            take = self._controller.messages.guarded(
                lambda source=source: self._on_mark(case_marks.add_mark(session, kind, source))
            )
            action.triggered.connect(take)
        self.menu.popup(below.mapToGlobal(qt.QPoint(0, below.height)))

    def stop_placing_hilum(self) -> None:
        """Or a later click, meant for something else, would put the hilum there."""
        hilum, app = self._controller.session.record.get("hilum"), slicer.app.applicationLogic()
        if hilum and app.GetSelectionNode().GetActivePlaceNodeID() == hilum.GetID():
            app.GetInteractionNode().SwitchToViewTransformMode()

    def disarm(self) -> None:
        self.stop_placing_hilum()
        self.draw_button.setChecked(False)
        self.ruler_button.setChecked(False)

    def enter(self) -> None:
        self.editor.enter()

    def exit(self) -> None:
        self.disarm()
        self.editor.exit()

    def cleanup(self) -> None:
        self.disarm()
        self.editor.cleanup()

    def _editor_toggled(self, shown: bool) -> None:
        self.editor_button.setChecked(shown)
        self.editor.section.setVisible(shown)

    def _ruler_toggled(self, on: bool) -> None:
        self._armed(on, self.draw_button)
        self._ruler.set_active(on)

    def _armed(self, on: bool, other_button: qt.QPushButton) -> None:
        if on:
            other_button.setChecked(False)
            self._controller.warm_up()

    def _follow(self, segment_id: str) -> None:
        if key := case_marks.follow_contour(self._controller.session, segment_id):
            self._on_mark(key)
