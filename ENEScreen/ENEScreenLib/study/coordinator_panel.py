"""The Study tab. It shows one page at a time: in the panel, and on the desk where the page is wide."""

from collections.abc import Callable
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from ENEScreenLib.study.annotation_page import AnnotationPage
from ENEScreenLib.study.desk import Desk
from ENEScreenLib.study.found_page import FoundPage
from ENEScreenLib.study.open_study import HIDE_PATHOLOGY, OpenStudy
from ENEScreenLib.study.overview_page import OtherPages, OverviewPage
from ENEScreenLib.study.passphrase_page import PassphrasePage
from ENEScreenLib.study.proposals_page import ProposalsPage
from ENEScreenLib.study.sample import LAST_STUDY, make_sample, remember, remembered
from ENEScreenLib.study.scan_pages import DiscordantPage, ReaderScansPage, ScanPage
from ENEScreenLib.study.setup_form import SetupForm
from ENEScreenLib.study.views import StudyViews, scene_may_be_closed
from nodalstaging.core.mrml.observers import Observers
from nodalstaging.core.ui import runtime
from nodalstaging.core.ui.dialogs import choose_folder, choose_output, confirm
from nodalstaging.core.ui.forms import grid, packed_left
from nodalstaging.core.ui.job_bar import JobBar
from nodalstaging.core.ui.widgets import FullHeight, MessageLine, button, column, plain_label, plain_tip, row
from nodalstaging.core.ui.worker import Worker
from nodalstaging.core.worker.calls import Call, call
from nodalstaging.core.worker.packages import SCREENING
from nodalstaging.study.case_table import StudyHome
from nodalstaging.study.discordance import DiscordantNode, discordant_nodes
from nodalstaging.study.found_scans import FoundScan
from nodalstaging.study.jobs import StudyCover, study_cover
from nodalstaging.study.repair import repair_study


class CoordinatorPanel:
    """`open_pack` opens a pack in the Read tab, for a preview."""

    def __init__(self, open_pack: Callable[[Path], object] = lambda _pack: None) -> None:
        self._open_pack = open_pack
        self._worker, self._observers, self.views, self.desk = Worker(), Observers(), StudyViews(), Desk()
        self._entered = False
        self.study: OpenStudy | None = None
        self.setup: SetupForm | None = None
        self.overview: OverviewPage | None = None
        self.found: FoundPage | None = None
        self.page: ScanPage | None = None
        self._asking = False  # for the passphrase
        self.messages = MessageLine()
        self.job_bar = JobBar(self.messages)
        guarded = self.messages.guarded

        self.new_button = button(_("New study…"), guarded(self._set_up))
        self.open_button = button(_("Open…"), guarded(lambda: self.open(choose_folder(_("The study's folder")))))
        self.last_button = button(_("Open last"), guarded(lambda: self.open(remembered(LAST_STUDY))))
        self.sample_button = button(_("Load sample"), guarded(self._load_sample), _("A small synthetic study."))
        self._start = grid([self.new_button, self.open_button, self.last_button, self.sample_button], 4)
        self._welcome = plain_label(_("For the study's coordinator. Readers use the Read tab, and never this one."))
        self.repair_button = button(_("Repair a study from a copy…"), guarded(self._repair))
        self._repairing = packed_left(self.repair_button)
        self.gate = PassphrasePage(self.messages, self._open_after)

        self.create_button = button(_("Create the study…"), guarded(self._create))
        advice = _(
            "Go through the six tabs on the right. They are the protocol, which cannot be changed afterwards. "
            "Scans and readers can be added at any time."
        )
        self._setting_up = column(plain_label(advice), self.create_button)

        self.title = plain_label(bold=True)
        self.lock_button = button(_("Lock"), guarded(self._lock), _("Puts the study away. Do it when you leave."))
        self.hide_box = qt.QCheckBox(_("Hide the pathology"))
        self.hide_box.setToolTip(plain_tip(_("For contouring blind. Tick it before you open the study.")))
        self.hide_box.setChecked(str(qt.QSettings().value(HIDE_PATHOLOGY)) == "true")
        self.hide_box.connect("clicked(bool)", guarded(self._hide_pathology))
        self._heading = row(self.title, self.hide_box, self.lock_button, stretch=self.title)
        self.done_button = button(_("Return to the study"), guarded(self._finish))
        self._pages = column()
        fixed = self._start, self._welcome, self._heading, self.gate.widget, self._setting_up, self._repairing
        self.widget = column(*fixed, self._pages, self.done_button, self.job_bar, self.messages, holder=qt.QWidget())
        self.widget.layout().addStretch()
        self._full_height = FullHeight(self.widget)
        self._show()

    def enter(self) -> None:
        self._entered = True
        self._show()
        if self.page:
            self.views.viewer.take_over(reading_mode=True)
            self.page.enter()

    def exit(self) -> None:
        """The views are given back. A case that cannot be saved waits in the scene for the coordinator."""
        self._entered = False
        if self.page:
            self.page.exit()
            self.messages.guarded(self._finish_at_once)()
        self.views.viewer.give_back()
        self._show()

    def cleanup(self) -> None:
        self._entered = False
        self.forget_study()
        self._worker.stop()

    def forget_study(self) -> None:
        """Drop all that was shown of the study, so that it takes the passphrase to see it again."""
        self.job_bar.cancel()
        self._end_page()
        self._end_found()
        if self.study:
            self.study.forgotten = True
        if self.overview:
            _discard(self.desk, self.overview.widget, self.overview.tabs)
        self.study = self.overview = None
        self._asking = False
        self.title.clear()
        self.gate.clear()
        self.messages.dismiss()
        self._show()

    def open(self, folder: Path | None) -> None:
        """Ask for the name and the passphrase that open this study."""

        def ask(cover: StudyCover) -> None:
            assert folder is not None
            self._asking = True
            self.title.setText(cover.title)
            self._show()
            self.gate.show_study(folder, cover)

        if folder is not None:
            self.job_bar.run(self._worker, call(study_cover, folder), ask, _("Opening the study"))

    def _set_up(self) -> None:
        self._asking = False
        self.setup = self.setup or SetupForm(self._worker, self.job_bar, self.messages)
        self._show()
        self.setup.title.setFocus()

    def _create(self) -> None:
        setup = self.setup
        assert setup is not None
        creation, by = setup.creation(), setup.coordinator.text.strip()
        proposed = Path.home() / "study"
        if not (folder := choose_output(_("New folder for the study"), str(proposed))):
            return

        def created(_none: None) -> None:
            _discard(self.desk, setup.widget)
            self.setup = None
            self._show()
            self._load(folder, by)

        def start() -> None:
            self.job_bar.run(self._worker, creation(folder), created, _("Creating the study"))

        runtime.require(SCREENING if setup.model_path else (), self.messages.guarded(start))

    def _repair(self) -> None:
        """Before any passphrase, since a damaged study may not open. Nothing of the study is shown."""

        def say(mended: list[str]) -> None:
            self.messages.show_note(_("Records repaired: {count}.").format(count=len(mended)))

        folder = choose_folder(_("The damaged study"), remembered(LAST_STUDY))
        if folder and (copy := choose_folder(_("An intact copy of it"), folder.parent)):
            self.job_bar.run(self._worker, call(repair_study, folder, copy), say, _("Repairing"))

    def _load_sample(self) -> None:
        def made(folder: Path, pack: Path) -> None:
            self._load(folder, _("Coordinator"), note.format(pack=pack))

        note = _("To read it, open this pack in the Read tab. Then collect your answers from it: {pack}")
        self.forget_study()
        make_sample(self.job_bar, self._worker, made)

    def _open_after(self, folder: Path, by: str, job: Call[None]) -> None:
        self.job_bar.run(self._worker, job, lambda _none: self._load(folder, by), _("Opening the study"))

    def _load(self, folder: Path, by: str, note: str = "") -> None:
        def loaded(home: StudyHome) -> None:
            if self.overview is None:
                self.study, self.overview = study, self._new_overview(study)
                remember(LAST_STUDY, folder)
            self.title.setText(home.status.title)
            self.overview.show_study(home)
            self._show()

        study = OpenStudy(folder, by, self._worker, self.job_bar, self.messages, loaded)
        study.load(lambda: self.messages.show_note(note))

    def _new_overview(self, study: OpenStudy) -> OverviewPage:
        self._asking = False
        pages = OtherPages(
            offer=self._offer,
            annotate=lambda code: self._begin(lambda: AnnotationPage(study, self.views, code)),
            decide=lambda: self._begin(lambda: ProposalsPage(study, self.views)),
            check_scans=lambda: self._begin(lambda: ReaderScansPage(study, self.views)),
            discordant=lambda: study.fetch(call(discordant_nodes, study.folder), _("Analysing"), self._discordant),
            open_pack=self._open_pack,
        )
        overview = OverviewPage(study, pages)
        self._pages.layout().addWidget(overview.widget)
        return overview

    def _lock(self) -> None:
        if not self.job_bar.running or confirm(_("Locking stops the task that is running."), _("Lock")):
            self.forget_study()

    def _hide_pathology(self, hidden: bool) -> None:
        if self.study:
            self.hide_box.setChecked(not hidden)
            self.study.check_idle()
            self.hide_box.setChecked(hidden)
        qt.QSettings().setValue(HIDE_PATHOLOGY, "true" if hidden else "false")
        if self.study:
            self.study.load()

    def _offer(self, scans: list[FoundScan]) -> None:
        assert self.study is not None
        self.found = FoundPage(self.study, scans, self._end_found)
        self._pages.layout().addWidget(self.found.widget)
        self._show()

    def _end_found(self) -> None:
        if self.found:
            _discard(self.desk, self.found.widget, self.found.table_page)
            self.found = None
            self._show()

    def _discordant(self, nodes: list[DiscordantNode]) -> None:
        study = self.study
        assert study is not None
        if nodes:
            self._begin(lambda: DiscordantPage(study, self.views, nodes))
        else:
            self.messages.show_note(_("Every reader and the model agreed with pathology on every node."))

    def _begin(self, new_page: Callable[[], ScanPage]) -> None:
        assert self.study is not None
        self.study.check_idle()
        if not (self._entered and scene_may_be_closed()):
            return
        self.page = page = new_page()
        self._pages.layout().addWidget(page.widget)
        self._show()
        self.views.take_over(reading_mode=True)
        self._observers.add(slicer.mrmlScene, [slicer.vtkMRMLScene.StartCloseEvent], self._scene_closing)
        page.enter()
        page.start()

    def _scene_closing(self) -> None:
        self.messages.guarded(self._finish_at_once)()
        self._end_page()

    def _finish(self) -> None:
        def leave() -> None:
            self._end_page()
            if self.study:
                self.study.load()

        if self.page:
            self.page.background.wait()
        if self.page:  # unless it was being left already
            self.page.save(leave)

    def _finish_at_once(self) -> None:
        """For when the views or the scene are about to go."""
        self._finish()
        if self.page:
            self.page.background.wait()

    def _end_page(self) -> None:
        page, self.page = self.page, None
        if page:
            self._observers.clear()
            page.cleanup()
            _discard(self.desk, page.widget)
            self.views.give_back()
            self._show()

    def _show(self) -> None:
        overview = self.overview if not (self.page or self.found) else None
        setup = self.setup if not (self.study or self._asking) else None
        self.last_button.setEnabled(remembered(LAST_STUDY) is not None)
        self._start.setVisible(self.study is None)
        self._welcome.setVisible(not (self.study or setup or self._asking))
        self.gate.widget.setVisible(self._asking)
        self._repairing.setVisible(not (self.study or setup))
        self._setting_up.setVisible(setup is not None)
        self._heading.setVisible(overview is not None or self._asking)
        self.lock_button.setVisible(overview is not None)
        self.done_button.setVisible(self.page is not None)
        if self.overview:
            self.overview.widget.setVisible(overview is not None)
        wide = setup.widget if setup else overview.tabs if overview else self.found.table_page if self.found else None
        self.desk.show(wide if self._entered else None)


def _discard(desk: Desk, *widgets: qt.QWidget) -> None:
    desk.show(None)
    for widget in widgets:
        widget.hide()
        widget.deleteLater()
