"""What the readers of a new study are told and shown."""

import base64

import qt
from slicer.i18n import tr as _

from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.dialogs import ask, choose_file
from nodalstaging.core.ui.forms import ComboChoice, form, lines_box, packed_left, packed_up, picture_of, text_box
from nodalstaging.core.ui.widgets import MessageLine, button, column
from nodalstaging.study.protocol import NodeMarker, TeachingPicture
from nodalstaging.study.teaching import teaching_picture

_THUMBNAIL_PX = 96


class BriefingForm:
    def __init__(self, messages: MessageLine) -> None:
        self.pictures: list[TeachingPicture] = []
        self.instructions = lines_box(6, _("A pack opens on these words, with the clock stopped."))
        self.marker = ComboChoice(
            {
                NodeMarker.OUTLINE: _("Its outline"),
                NodeMarker.MARKER: _("A neutral marker: an outline by someone who knew the pathology hints at it"),
            }
        )
        self.show_axes = qt.QCheckBox(_("Show each node's short and long axis"))
        self.gallery = qt.QListWidget()
        self.gallery.setViewMode(qt.QListView.IconMode)
        self.gallery.setMovement(qt.QListView.Static)
        self.gallery.setIconSize(qt.QSize(_THUMBNAIL_PX, _THUMBNAIL_PX))
        self.gallery.setGridSize(qt.QSize(_THUMBNAIL_PX + 40, _THUMBNAIL_PX + 30))
        self.gallery.setFixedHeight(_THUMBNAIL_PX + 40)
        self.add_button = button(_("Add a picture…"), messages.guarded(self._add))
        self.remove_button = button(_("Remove"), messages.guarded(self._remove))
        rows = [
            (_("Instructions"), self.instructions),
            (_("A node is shown by"), self.marker.widget),
            ("", self.show_axes),
            (_("Teaching pictures"), self.gallery),
            ("", packed_left(self.add_button, self.remove_button)),
        ]
        self.widget = packed_up(form(rows))

    def _add(self) -> None:
        if not (file := choose_file(_("Picture for the teaching sheet"), "Pictures (*.png *.jpg *.jpeg *.tif *.bmp)")):
            return
        jpeg = teaching_picture(file).jpeg
        picture, shown, caption = picture_of(base64.b64decode(jpeg), 300), qt.QLabel(), text_box(_("Caption"))
        shown.setPixmap(picture)
        words = _("Every reader gets this picture. Check that it shows no patient's name, and no scan of this study.")
        if ask(_("Teaching picture"), words, column(shown, caption), _("Add")):
            self.pictures.append(TeachingPicture(caption.text.strip(), jpeg))
            self.gallery.addItem(qt.QListWidgetItem(qt.QIcon(picture), caption.text.strip()))

    def _remove(self) -> None:
        if (place := self.gallery.currentRow) < 0:
            raise InputError(_("No picture is selected. Click it first."))
        del self.pictures[place]
        self.gallery.takeItem(place)
