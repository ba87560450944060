"""A reader's review of the contours, one node at a time."""

from slicer.i18n import tr as _

from ENEScreenLib.study.keys import Keys
from nodalstaging.core.errors import InputError
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.strokes import StrokeTarget
from nodalstaging.core.ui.contour_editor import ContourEditor
from nodalstaging.core.ui.forms import grid, text_box
from nodalstaging.core.ui.widgets import MessageLine, button, column, plain_label
from nodalstaging.study.reviewing import Reviewing
from nodalstaging.study.scene.view import StudyView

_KEY = "under review"


class ReviewPage:
    def __init__(self, reviewing: Reviewing, view: StudyView, messages: MessageLine) -> None:
        self.reviewing, self._view, self._messages = reviewing, view, messages
        self._keys, guarded = Keys(), messages.guarded
        self._keys.add_scrolling()
        self.title = plain_label(bold=True)
        self.editor = ContourEditor(messages, self._redraw_target, on_undo=lambda _segment_id: self._reset())
        self.comment = text_box(_("Comment for the coordinator"))
        self.confirm_button = self._keys.add_button("Enter", button("", guarded(self._confirm)), _("Confirm contour"))
        self.reset_button = button(_("Discard my changes"), guarded(self._reset))
        self.back_button = self._keys.add_button("B", button("", guarded(self._back)), _("Back"))
        self.retry_button = button(_("Show the scan"), guarded(self._present))
        how = _("If the contour is right, confirm it. If not, draw across the node or edit it, and confirm that.")
        buttons = grid([self.confirm_button, self.reset_button], 2)
        self.work_area = column(plain_label(how), buttons, self.comment, self.editor.widget)
        self.widget = column(self.title, self.retry_button, self.work_area, self.back_button)

    def enter(self) -> None:
        self._keys.set_enabled(True)
        self.editor.enter()

    def start(self) -> None:
        self._messages.guarded(self._present)()

    def exit(self) -> None:
        self._keys.set_enabled(False)
        self.editor.exit()

    def pause(self) -> None:
        self.editor.show_contours(None, None)
        self._view.blank()
        self.work_area.hide()
        self.retry_button.setVisible(not self.reviewing.finished)

    def cleanup(self) -> None:
        self.editor.cleanup()
        self._keys.remove()

    def _present(self) -> None:
        reviewing, view = self.reviewing, self._view
        self.pause()
        self.back_button.setEnabled(reviewing.place > 0)
        if reviewing.finished:
            self.title.setText(_("Every contour is reviewed. Close the pack, and return it to the coordinator."))
            return
        self.title.setText(_("Contour {n} of {count}").format(n=reviewing.place + 1, count=len(reviewing.queue)))
        ct, node = reviewing.present()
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
        segments.set_segment_mask(view.segmentation_node, view.segment_ids[_KEY], segments.NO_MASK)
        return StrokeTarget(view.volume_node, view.segmentation_node, empty_segment_id=view.segment_ids[_KEY])

    def _reset(self) -> None:
        self.editor.stroke.forget()
        segments.set_segment_mask(self._view.segmentation_node, self._view.segment_ids[_KEY], self.reviewing.original)

    def _confirm(self) -> None:
        if self.editor.stroke.busy:
            raise InputError(_("The contour is still being drawn. Confirm it once you have seen it."))
        contour = segments.read_segment(self._view.segmentation_node, self._view.segment_ids[_KEY])
        self.reviewing.decide(contour, self.comment.text)
        self._present()

    def _back(self) -> None:
        self.reviewing.back()
        self._present()
