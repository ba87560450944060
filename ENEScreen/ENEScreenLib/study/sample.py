"""The sample study behind both tabs' "Load sample", and the folders that the tabs remember."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import qt
from slicer.i18n import tr as _

from nodalstaging.ui import runtime
from nodalstaging.ui.packages_folder import data_folder
from nodalstaging.ui.widgets import JobBar
from nodalstaging.ui.worker import Worker
from nodalstaging.worker.packages import SCREENING

LAST_STUDY, LAST_PACK = "ENEScreen/LastStudy", "ENEScreen/LastPack"


def remembered(key: str) -> Path | None:
    text = qt.QSettings().value(key)
    return Path(text) if text else None


def remember(key: str, folder: Path) -> None:
    qt.QSettings().setValue(key, str(folder))


def make_sample(job_bar: JobBar, worker: Worker, then: Callable[[Path, Path], object]) -> None:
    """`then` gets the study and the newcomer's pack. Each sample is new, so none overwrites answers."""

    def made(folders: Any) -> None:
        remember(LAST_STUDY, folders.study)
        remember(LAST_PACK, folders.packs[0])
        then(folders.study, folders.packs[0])

    def start() -> None:
        folder = data_folder() / "sample studies" / f"{datetime.now():%Y-%m-%d %H.%M.%S}"
        arguments = {"folder": folder, "simulate_readers": True}
        job_bar.run(
            worker, "nodalstaging.samples.study:write_sample_study", arguments, made, _("Making a sample study")
        )

    runtime.require(SCREENING, start)
