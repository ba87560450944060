"""The Read tab: opening and closing a pack. While one is open, nothing else in the module can be used."""

from collections.abc import Callable
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from ENEScreenLib.study.answer_widgets import GAP_PX, one_line, packed, scrolling_box, text_width
from ENEScreenLib.study.reading_page import ReadingPage
from ENEScreenLib.study.review_page import ReviewPage
from ENEScreenLib.study.sample import LAST_PACK, make_sample, remember, remembered
from ENEScreenLib.study.views import StudyViews, scene_may_be_closed
from nodalstaging.core.mrml.observers import Observers
from nodalstaging.core.ui.dialogs import choose_folder, confirm
from nodalstaging.core.ui.job_bar import JobBar
from nodalstaging.core.ui.thread_turns import thread_turns
from nodalstaging.core.ui.widgets import MessageLine, button, column, plain_label, plain_tip, row
from nodalstaging.core.ui.worker import Worker
from nodalstaging.study.pack import OpenPack, Purpose, read_manifest
from nodalstaging.study.reading import Reading
from nodalstaging.study.reviewing import Reviewing

_WIDTH_IN_LETTERS, _NARROWEST_PX = 72, 500


class ReaderPanel:
    def __init__(self, on_blinding: Callable[[bool], None]) -> None:
        self._on_blinding = on_blinding
        self._entered = False
        self._worker, self._observers, self.views = Worker(), Observers(), StudyViews()
        self.pack: OpenPack | None = None
        self.page: ReadingPage | ReviewPage | None = None
        self.messages = MessageLine()
        self.job_bar = JobBar(self.messages)
        guarded = self.messages.guarded
        self.open_button = button(_("Open pack…"), guarded(self._choose_pack))
        self.continue_button = button(_("Continue…"), guarded(self._continue))
        self.sample_button = button(_("Load sample"), guarded(self._load_sample), _("Read a few synthetic scans."))
        welcome = _("Open the folder that the study's coordinator gave you. Each answer is saved as you give it.")
        needs = _("Your pack needs no add-on packages. Only the sample does, since it runs the demo model.")
        buttons = row(self.open_button, self.continue_button, self.sample_button)
        self._closed = column(plain_label(welcome), buttons, plain_label(needs))
        self.heading = one_line()
        self.close_button = button(_("Close pack"), guarded(self.close))
        self.close_button.setFocusPolicy(qt.Qt.NoFocus)
        self._titles = column(self.heading)
        self._titles.layout().setSpacing(0)
        self._opened = row(self._titles, self.close_button, stretch=self._titles)
        self._holder = column()
        # Messages come last, in room that is kept for them, so that none moves a control.
        message_box = scrolling_box(self.messages, 2.8)
        self.widget = packed(self._closed, self._opened, self.job_bar, self._holder, message_box)
        self.widget.layout().setContentsMargins(GAP_PX, 0, GAP_PX, 0)
        self.widget.layout().setStretchFactor(self._holder, 20)
        self.widget.layout().setStretchFactor(message_box, 1)
        self._yielder = thread_turns(lambda: self.pack is not None and self.pack.prefetching)
        self._show()

    def enter(self) -> None:
        self._entered = True
        self._show()
        if self.page:
            self.views.viewer.take_over(reading_mode=True)
            self.page.enter()

    def exit(self) -> None:
        self._entered = False
        if self.page:
            self.page.exit()
            self.views.viewer.give_back()

    def cleanup(self) -> None:
        self.close()
        self._worker.stop()

    def open(self, folder: Path) -> None:
        """Open a pack on its briefing."""
        if self.pack:
            return
        pack = OpenPack(folder)
        try:
            work = Reading(pack) if pack.manifest.purpose is Purpose.READING else Reviewing(pack)
            if not scene_may_be_closed():
                return
            self.pack = pack
        finally:
            if self.pack is None:
                pack.close()
        self._on_blinding(True)
        self.views.take_over(reading_mode=True)
        if isinstance(work, Reading):
            width_px = max(text_width("x" * _WIDTH_IN_LETTERS), _NARROWEST_PX)
            self._holder.setMinimumWidth(width_px)
            self.page = ReadingPage(work, self.views, self.messages, width_px)
        else:
            self.page = ReviewPage(work, self.views, self.messages)
        self._holder.layout().addWidget(self.page.widget)
        self._titles.layout().addWidget(self.page.title)
        self._observers.add(slicer.mrmlScene, [slicer.vtkMRMLScene.StartCloseEvent], self.page.pause)
        self._yielder.start()
        if self._entered:
            self.enter()
        else:
            self.exit()
        self._show()

    def close(self) -> None:
        if self.pack is None:
            return
        self._yielder.stop()
        self._observers.clear()
        if self.page:
            self.page.cleanup()
            for widget in (self.page.widget, self.page.title):
                widget.hide()
                widget.deleteLater()
        self._holder.setMinimumWidth(0)
        self.views.give_back()
        self.pack.close()
        self.pack = self.page = None
        self._on_blinding(False)
        self._show()

    def _choose_pack(self) -> None:
        """Only a pack that was chosen here is remembered: a sample or a preview must not take a reader's place."""
        if folder := choose_folder(_("Your pack's folder")):
            self.open(folder)
            if self.pack:
                remember(LAST_PACK, folder)

    def _continue(self) -> None:
        if (folder := remembered(LAST_PACK)) is None:
            return
        manifest = read_manifest(folder)
        question = _("The last pack opened here belongs to {name}, in the study '{title}'. Are you {name}?")
        if confirm(question.format(name=manifest.reader, title=manifest.protocol.title), _("&Yes, continue")):
            self.open(folder)

    def _load_sample(self) -> None:
        make_sample(self.job_bar, self._worker, lambda _study, pack: self.open(pack))

    def _show(self) -> None:
        self._closed.setVisible(self.pack is None)
        self._opened.setVisible(self.pack is not None)
        self._holder.setVisible(self.pack is not None)
        last = remembered(LAST_PACK)
        self.continue_button.setEnabled(last is not None)
        self.continue_button.setToolTip(plain_tip(str(last or "")))
        if self.pack:
            manifest = self.pack.manifest
            self.heading.setText(_("{name}: {title}").format(title=manifest.protocol.title, name=manifest.reader))
            self.heading.setToolTip(plain_tip(self.heading.text))
