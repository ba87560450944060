"""What a pack shows while its clock is stopped: the briefing, and what can be done next."""

import qt
from slicer.i18n import tr as _

from ENEScreenLib.study.answer_widgets import packed
from nodalstaging.core.ui.forms import grid
from nodalstaging.core.ui.widgets import plain_label
from nodalstaging.study.guide import briefing
from nodalstaging.study.reading import Reading


class ReadingCover:
    def __init__(self, reading: Reading, buttons: list[qt.QAbstractButton]) -> None:
        self._reading = reading
        manifest = reading.pack.manifest
        self.note = plain_label(bold=True)
        self.briefing = qt.QTextBrowser()
        self.briefing.setFocusPolicy(qt.Qt.NoFocus)
        self.briefing.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Ignored)
        self.briefing.setHorizontalScrollBarPolicy(qt.Qt.ScrollBarAlwaysOff)
        self.briefing.setHtml(briefing(manifest.protocol, manifest.model_accuracy))
        self.widget = packed(self.note, self.briefing, grid(buttons, len(buttons)))
        self.widget.layout().setStretchFactor(self.briefing, 1)

    def refresh(self, loading: bool) -> None:
        reading = self._reading
        if loading:
            note = _("The scan is loading.")
        elif end := reading.washout_ends:
            note = _(
                "Save the answers file now, and send it to the coordinator. "
                "The second pass opens after the washout, on {date}. If that is wrong, check this computer's clock, "
                "or ask the coordinator to release you."
            ).format(date=f"{end.astimezone():%Y-%m-%d %H:%M}")
        elif reading.survey_due:
            note = _("Please answer the closing survey. Then save the answers file, and send it to the coordinator.")
        elif reading.step is None:
            note = _("Save the answers file, and send it to the coordinator.")
        else:
            note = _("The clock is stopped, and every answer so far is saved.")
        self.note.setText(note)
