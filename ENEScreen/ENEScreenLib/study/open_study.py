"""The study that the tab has open, and the one way in which its pages change it."""

from collections.abc import Callable, Iterable
from pathlib import Path

import qt
from slicer.i18n import tr as _

from nodalstaging.core.errors import InputError
from nodalstaging.core.ui import runtime
from nodalstaging.core.ui.dialogs import ask_text, choose_output
from nodalstaging.core.ui.job_bar import JobBar
from nodalstaging.core.ui.widgets import MessageLine
from nodalstaging.core.ui.worker import Worker
from nodalstaging.core.worker.calls import Call, Result, call
from nodalstaging.study.case_table import StudyHome, study_home

HIDE_PATHOLOGY = "ENEScreen/HidePathology"


class OpenStudy:
    """Every step runs in the worker, through the same functions as the commands. `on_load` gets each new state."""

    def __init__(
        self,
        folder: Path,
        by: str,
        worker: Worker,
        job_bar: JobBar,
        messages: MessageLine,
        on_load: Callable[[StudyHome], object],
    ) -> None:
        self.folder, self.by, self.messages = folder, by, messages
        self._worker, self._job_bar, self._on_load = worker, job_bar, on_load
        self.forgotten = False
        self.home: StudyHome

    @property
    def hide_pathology(self) -> bool:
        return str(qt.QSettings().value(HIDE_PATHOLOGY)) == "true"

    def load(self, then: Callable[[], object] = lambda: None) -> None:
        def loaded(home: StudyHome) -> None:
            self.home = home
            self._on_load(home)
            then()

        self.fetch(call(study_home, self.folder, self.hide_pathology), _("Opening the study"), loaded)

    def fetch(
        self, job: Call[Result], activity: str, then: Callable[[Result], object], needs: Iterable[str] = ()
    ) -> None:
        """Run a job, once its add-on packages are there."""

        def start() -> None:
            if not self.forgotten:
                self._job_bar.run(self._worker, job, then, activity)

        runtime.require(needs, self.messages.guarded(start, dismiss=False))

    def change(self, job: Call[Result], activity: str, say: Callable[[Result], str], needs: Iterable[str] = ()) -> None:
        """Run a job, show the study as it then is, and say what was done."""
        self.fetch(job, activity, lambda result: self.load(lambda: self.messages.show_note(say(result))), needs)

    def cancel(self) -> None:
        self._job_bar.cancel()

    def check_idle(self) -> None:
        """Refuse before anything is asked, so that no answer is typed in vain."""
        if self._job_bar.running:
            raise InputError(_("Another task is still running. Wait for it, or cancel it."))

    def choose_output(self, title: str, name: str, name_filter: str = "") -> Path | None:
        """Ask where to write, starting beside the study."""
        return choose_output(title, str(self.folder.with_name(name)), name_filter)

    def reason_for(self, change: str) -> str | None:
        """Ask why, if the study has been frozen. Each change has a reason of its own. None if the user cancels."""
        if not self.home.status.ever_frozen:
            return ""
        question = _("The study is frozen, so the report lists this as a protocol deviation. Why is it needed?")
        return ask_text(change, question, _("Record it"))
