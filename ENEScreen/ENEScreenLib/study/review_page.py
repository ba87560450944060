"""A reader's review of the contours, one node at a time."""

from slicer.i18n import tr as _

from ENEScreenLib.study.answer_widgets import SingleClickButton, one_line, typing_timer
from ENEScreenLib.study.reader_dialogs import save_answers
from ENEScreenLib.study.views import StudyViews
from nodalstaging.core.errors import InputError
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.strokes import StrokeTarget
from nodalstaging.core.ui.contour_editor import ContourEditor
from nodalstaging.core.ui.dialogs import confirm
from nodalstaging.core.ui.forms import grid, text_box
from nodalstaging.core.ui.keys import Keys
from nodalstaging.core.ui.widgets import MessageLine, button, column, plain_label
from nodalstaging.study.reviewing import Reviewing

_KEY = "under review"


class ReviewPage:
    def __init__(self, reviewing: Reviewing, views: StudyViews, messages: MessageLine) -> None:
        self.reviewing, self._view, self._messages = reviewing, views.view, messages
        self._viewer = views.viewer
        self._keys, guarded = Keys(), messages.guarded
        self.title = one_line(bold=True)
        self.editor = ContourEditor(messages, self._redraw_target)
        self.comment = text_box(_("Comment for the coordinator"))
        self._typing = typing_timer([self.comment], guarded(self._store_comment))
        confirm_button = SingleClickButton("", guarded(self._confirm))
        self.confirm_button = self._keys.add_button("Enter", confirm_button, _("Confirm contour"))
        self.reset_button = button(_("Discard my changes"), guarded(self._reset))
        self.back_button = self._keys.add_button("B", SingleClickButton("", guarded(self._back)), _("Back"))
        self.retry_button = SingleClickButton(_("Show the scan"), guarded(self._present))
        how = _("If the contour is right, confirm it. If not, draw across the node or edit it, and confirm that.")
        buttons = grid([self.confirm_button, self.reset_button], 2)
        self.work_area = column(plain_label(how), buttons, self.comment, self.editor.widget)
        self.save_button = SingleClickButton(_("Save answers file…"), guarded(self._save_answers))
        self.widget = column(self.retry_button, self.work_area, grid([self.back_button, self.save_button], 2))
        self.widget.layout().addStretch()
        guarded(self._present)()

    def enter(self) -> None:
        self._keys.set_enabled(True)
        self.editor.enter()

    def exit(self) -> None:
        self._keys.set_enabled(False)
        self.editor.exit()

    def pause(self) -> None:
        self.editor.show_contours(None, None)
        self._view.blank()
        self.work_area.hide()
        self.retry_button.setVisible(not self.reviewing.finished)

    def cleanup(self) -> None:
        self._messages.guarded(self._store_comment)()
        self.editor.cleanup()
        self._keys.remove()

    def _store_comment(self) -> None:
        self._typing.stop()
        if self.comment.isModified():
            self.reviewing.save_comment(self.comment.text)
            self.comment.setModified(False)

    def _present(self) -> None:
        reviewing, view = self.reviewing, self._view
        self.pause()
        self.back_button.setEnabled(reviewing.place > 0)
        if reviewing.finished:
            self.title.setText(_("Every contour is reviewed."))
            self._messages.show_note(_("Save the answers file, and send it to the coordinator."))
            return
        self.title.setText(_("Contour {n} of {count}").format(n=reviewing.place + 1, count=len(reviewing.queue)))
        ct, node = reviewing.present()
        self._viewer.new_patient()
        view.show(ct, {_KEY: node})
        view.centre_on(node.mask)
        self.editor.show_contours(view.volume_node, view.segmentation_node)
        self.editor.select(view.segment_ids[_KEY])
        self.comment.setText(reviewing.comment)
        self.work_area.show()
        self.retry_button.hide()

    def _redraw_target(self) -> StrokeTarget:
        """A stroke replaces the contour under review."""
        view = self._view
        return StrokeTarget(view.volume_node, view.segmentation_node, replaced_segment_id=view.segment_ids[_KEY])

    def _reset(self) -> None:
        segments.set_segment_mask(self._view.segmentation_node, self._view.segment_ids[_KEY], self.reviewing.original)
        self.editor.stroke.forget()

    def _confirm(self) -> None:
        if self.editor.stroke.busy:
            raise InputError(_("The contour is still being drawn. Confirm it once you have seen it."))
        contour = segments.read_segment(self._view.segmentation_node, self._view.segment_ids[_KEY])
        question = _("Your contour does not overlap the coordinator's, so it may be of another node. Propose it?")
        if self.reviewing.is_elsewhere(contour) and not confirm(question, _("Propose it")):
            return
        self._store_comment()
        self.reviewing.decide(contour, self.comment.text)
        self._present()

    def _save_answers(self) -> None:
        self._messages.show_note(save_answers(self.reviewing.pack))

    def _back(self) -> None:
        self._store_comment()
        self.reviewing.back()
        self._present()
