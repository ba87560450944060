"""The Read tab: opening and closing a pack. While one is open, nothing else in the module can be used."""

import time
from collections.abc import Callable
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from ENEScreenLib.study.reading_page import ReadingPage
from ENEScreenLib.study.review_page import ReviewPage
from ENEScreenLib.study.sample import LAST_PACK, make_sample, remember, remembered
from ENEScreenLib.study.views import StudyViews, scene_may_be_closed
from nodalstaging.core.mrml.observers import Observers
from nodalstaging.core.ui.dialogs import choose_folder
from nodalstaging.core.ui.job_bar import JobBar
from nodalstaging.core.ui.widgets import MessageLine, button, column, plain_label, plain_tip, row
from nodalstaging.core.ui.worker import Worker
from nodalstaging.study.pack import OpenPack, Purpose
from nodalstaging.study.reading import Reading
from nodalstaging.study.reviewing import Reviewing

_YIELD_EVERY_MS, _YIELD_SECONDS = 10, 0.005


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
        self.continue_button = button(_("Continue"), guarded(lambda: self.open(remembered(LAST_PACK))))
        self.sample_button = button(_("Load sample"), guarded(self._load_sample), _("Read a few synthetic scans."))
        welcome = _("Open the folder that the study's coordinator gave you. Each answer is saved as you give it.")
        self._closed = column(plain_label(welcome), row(self.open_button, self.continue_button, self.sample_button))
        self.heading = plain_label()
        self.close_button = button(_("Close pack"), guarded(self.close))
        self.close_button.setFocusPolicy(qt.Qt.NoFocus)
        self._opened = row(self.heading, self.close_button, stretch=self.heading)
        self._holder = column()
        self.widget = column(self._closed, self._opened, self.job_bar, self.messages, self._holder, holder=qt.QWidget())
        self.widget.layout().addStretch()
        self._yielder = qt.QTimer()
        self._yielder.timeout.connect(self._let_prefetch_run)
        self._show()

    def enter(self) -> None:
        self._entered = True
        self._show()
        if self.page:
            self.page.enter()

    def exit(self) -> None:
        self._entered = False
        if self.page:
            self.page.exit()

    def cleanup(self) -> None:
        self.close()
        self._worker.stop()

    def open(self, folder: Path | None) -> None:
        if folder is None or self.pack:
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
        remember(LAST_PACK, folder)
        self.views.take_over()
        parts = self.views.view, self.messages
        self.page = page = ReadingPage(work, *parts) if isinstance(work, Reading) else ReviewPage(work, *parts)
        self._holder.layout().addWidget(page.widget)
        self._observers.add(slicer.mrmlScene, [slicer.vtkMRMLScene.StartCloseEvent], page.pause)
        self._yielder.start(_YIELD_EVERY_MS)
        self._show()
        if self._entered:
            page.enter()
            page.start()
        else:
            page.pause()

    def close(self) -> None:
        if self.pack is None:
            return
        self._yielder.stop()
        self._observers.clear()
        if self.page:
            self.page.cleanup()
            self.page.widget.hide()
            self.page.widget.deleteLater()
        self.views.give_back()
        self.pack.close()
        self.pack = self.page = None
        self._on_blinding(False)
        self._show()

    def _choose_pack(self) -> None:
        self.open(choose_folder(_("Your pack's folder")))

    def _load_sample(self) -> None:
        make_sample(self.job_bar, self._worker, lambda _study, pack: self.open(pack))

    def _let_prefetch_run(self) -> None:
        """Slicer keeps Python's lock while it is idle, so another thread runs only when this one sleeps."""
        if self.pack and self.pack.prefetching:
            time.sleep(_YIELD_SECONDS)

    def _show(self) -> None:
        self._closed.setVisible(self.pack is None)
        self._opened.setVisible(self.pack is not None)
        last = remembered(LAST_PACK)
        self.continue_button.setEnabled(last is not None)
        self.continue_button.setToolTip(plain_tip(str(last or "")))
        if self.pack:
            manifest = self.pack.manifest
            self.heading.setText(
                _("{title}. Reader: {name}").format(title=manifest.protocol.title, name=manifest.reader)
            )
