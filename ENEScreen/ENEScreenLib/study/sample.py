"""The sample study behind both tabs' "Load sample", and the folders that the tabs remember."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import qt
from slicer.i18n import tr as _

from nodalstaging.core.ui import runtime
from nodalstaging.core.ui.job_bar import JobBar
from nodalstaging.core.ui.packages_folder import data_folder
from nodalstaging.core.ui.worker import Worker
from nodalstaging.core.worker.calls import call
from nodalstaging.core.worker.packages import SCREENING
from nodalstaging.samples.jobs import sample_study

if TYPE_CHECKING:
    from nodalstaging.samples.study import SampleStudy

LAST_STUDY, LAST_PACK = "ENEScreen/LastStudy", "ENEScreen/LastPack"


def remembered(key: str) -> Path | None:
    """Read a remembered folder."""
    text = qt.QSettings().value(key)
    return Path(text) if text else None


def remember(key: str, folder: Path) -> None:
    """Remember a folder for the next day."""
    qt.QSettings().setValue(key, str(folder))


def make_sample(job_bar: JobBar, worker: Worker, then: Callable[[Path, Path], object]) -> None:
    """Make a new sample study, which overwrites no answers. `then` gets the study and the newcomer's pack."""

    def made(folders: "SampleStudy") -> None:
        remember(LAST_STUDY, folders.study)
        then(folders.study, folders.packs[0])

    def start() -> None:
        folder = data_folder() / "sample studies" / f"{datetime.now():%Y-%m-%d %H.%M.%S}"
        # Its notices are about files that the user never sees.
        job_bar.run(worker, call(sample_study, folder), made, _("Making a sample study"), notices=False)

    runtime.require(SCREENING, start)
