"""The Study tab: it shows one page at a time, of setting up, running or annotating a study."""

from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from ENEScreenLib.study.annotation_page import AnnotationPage
from ENEScreenLib.study.overview_page import OverviewPage
from ENEScreenLib.study.proposals_page import ProposalsPage
from ENEScreenLib.study.sample import LAST_STUDY, make_sample, remember, remembered
from ENEScreenLib.study.setup_form import SetupForm
from ENEScreenLib.study.views import StudyViews, scene_may_be_closed
from nodalstaging.core.errors import InputError
from nodalstaging.core.mrml.observers import Observers
from nodalstaging.core.ui import runtime
from nodalstaging.core.ui.dialogs import choose_folder, choose_output
from nodalstaging.core.ui.forms import form, grid, text_box
from nodalstaging.core.ui.job_bar import JobBar
from nodalstaging.core.ui.widgets import MessageLine, button, column, plain_label
from nodalstaging.core.ui.worker import Worker
from nodalstaging.core.worker.packages import SCREENING, for_tables
from nodalstaging.study.record import Study, refuse_reader_as_annotator


class CoordinatorPanel:
    def __init__(self) -> None:
        self._worker, self._observers, self.views = Worker(), Observers(), StudyViews()
        self.page: AnnotationPage | ProposalsPage | None = None
        self.messages = MessageLine()
        self.job_bar = JobBar(self.messages)
        guarded = self.messages.guarded
        self.new_button = button(_("New study…"), guarded(lambda: self._show(self._setting_up)))
        self.open_button = button(_("Open…"), guarded(lambda: self.open(choose_folder(_("The study's folder")))))
        self.last_button = button(_("Open last"), guarded(lambda: self.open(remembered(LAST_STUDY))))
        self.sample_button = button(_("Load sample"), guarded(self._load_sample), _("A small synthetic study."))
        self._top = grid([self.new_button, self.open_button, self.last_button, self.sample_button], 4)
        self._welcome = plain_label(_("For the study's coordinator. Readers use the Read tab, and never this one."))

        self.setup = SetupForm()
        self.create_button = button(_("Check the cases and create the study…"), guarded(self._create))
        self._setting_up = column(self.setup.widget, self.create_button)

        self.overview = OverviewPage(self._worker, self.job_bar, self.messages, self._author)
        self.overview.annotate_button.clicked.connect(guarded(lambda: self._begin(AnnotationPage)))
        self.overview.decide_button.clicked.connect(guarded(lambda: self._begin(ProposalsPage)))
        self.name = text_box(_("Recorded with each change"))
        self.reason = text_box(_("Needed for a change after the freeze"))
        self._who = form([(_("Your name"), self.name), (_("Reason"), self.reason)])
        self.done_button = button(_("Save and return to the study"), guarded(self._finish))
        self._working = column(self.done_button)
        self._pages = self._welcome, self._setting_up, self.overview.widget, self._working
        self.widget = column(self._top, self.job_bar, *self._pages, self._who, self.messages, holder=qt.QWidget())
        self.widget.layout().addStretch()
        self._show(self._welcome)

    def enter(self) -> None:
        self.last_button.setEnabled(remembered(LAST_STUDY) is not None)
        if isinstance(self.page, AnnotationPage):
            self.page.enter()

    def exit(self) -> None:
        """The views are given back, unless the case on screen cannot be saved: then it waits for the coordinator."""
        if isinstance(self.page, AnnotationPage):
            self.page.exit()
        if self.page:
            self.messages.guarded(self._finish)()

    def cleanup(self) -> None:
        self._end_page()
        self._worker.stop()

    def open(self, folder: Path | None, note: str = "") -> None:
        def opened() -> None:
            status = self.overview.status
            assert status is not None
            remember(LAST_STUDY, self.overview.folder)
            self.name.setText(status.coordinator)
            self.reason.clear()
            self._show(self.overview.widget)
            self.messages.show_note(note)

        if folder is not None:
            self.overview.load(folder, opened)

    def _author(self) -> tuple[str, str]:
        return self.name.text.strip(), self.reason.text.strip()

    def _load_sample(self) -> None:
        note = _("To read it, go to the Read tab and press Continue. Then collect your answers from {pack}")
        make_sample(self.job_bar, self._worker, lambda study, pack: self.open(study, note.format(pack=pack)))

    def _create(self) -> None:
        creation, cases = self.setup.creation(), Path(self.setup.cases.text.strip())
        if not (folder := choose_output(_("New folder for the study"), "study")):
            return

        def start() -> None:
            activity = _("Checking the cases")
            self.job_bar.run(self._worker, creation(folder), lambda _none: self.open(folder), activity)

        runtime.require((*SCREENING, *for_tables(cases)), self.messages.guarded(start))

    def _begin(self, kind: type[AnnotationPage | ProposalsPage]) -> None:
        if self.job_bar.running:
            raise InputError(_("Another task is still running. Wait for it, or cancel it."))
        study = Study(self.overview.folder)
        refuse_reader_as_annotator(self.name.text, study.readers)
        if not scene_may_be_closed():
            return
        self.views.take_over()
        self.page = page = kind(study, self.views.view, self.messages, self._author)
        self._working.layout().insertWidget(0, page.widget)
        self._observers.add(slicer.mrmlScene, [slicer.vtkMRMLScene.StartCloseEvent], self._scene_closing)
        self._show(self._working)
        self.enter()
        page.start()

    def _scene_closing(self) -> None:
        self.messages.guarded(self._finish)()
        if self.page:
            self._end_page()

    def _finish(self) -> None:
        if isinstance(self.page, AnnotationPage):
            self.page.save()
        self._end_page()
        self.overview.load(self.overview.folder)

    def _end_page(self) -> None:
        page, self.page = self.page, None
        if page is None:
            return
        self._observers.clear()
        if isinstance(page, AnnotationPage):
            page.cleanup()
        page.widget.hide()
        page.widget.deleteLater()
        self.views.give_back()
        self.reason.clear()
        self._show(self.overview.widget)

    def _show(self, shown: qt.QWidget) -> None:
        for page in self._pages:
            page.setVisible(page is shown)
        self._top.setVisible(shown is not self._working)
        self._who.setVisible(shown is self.overview.widget or shown is self._working)
