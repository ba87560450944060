"""Makes the board's page: copies the key images' scans a few at a time, and has the worker write it."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.dialogs import open_in_browser
from nodalstaging.core.ui.timers import single_shot
from nodalstaging.core.ui.widgets import MessageLine
from nodalstaging.core.worker.calls import call
from nodalstaging.lung.assessment import Assessment
from nodalstaging.lung.reports.board import write_board_page
from nodalstaging.lung.reports.key_image import KeyView
from nodalstaging.lung.scene.measurements import key_views
from nodalstaging.lung.scene.pet import suv_source

_VIEWS_AT_ONCE = 8


class BoardPageMaker:
    """It starts at once. Hold it until the page is open."""

    def __init__(
        self, controller: StagingController, messages: MessageLine, assessment: Assessment, path: Path
    ) -> None:
        self._controller, self._messages, self._assessment, self._path = controller, messages, assessment, path
        self._revision = controller.session.revision
        self._left: Iterator[tuple[str, KeyView]] = key_views(controller.session.record, assessment)
        self._views: dict[str, KeyView] = {}
        self._timer = single_shot(messages.guarded(self._go_on, dismiss=False), 1)
        self._timer.start()

    def _go_on(self) -> None:
        controller, record = self._controller, self._controller.session.record
        if controller.session.revision != self._revision:
            raise InputError(_("The case changed while its page was being made. Make it again."))
        if more := dict(islice(self._left, _VIEWS_AT_ONCE)):
            self._views |= more
            self._timer.start()
            return
        scan_name = record.ct_node.GetName() if record.ct_node else ""
        job = call(write_board_page, self._path, self._assessment, self._views, scan_name, suv_source(record))
        # The measurer is running already, and has nothing else to do for a finished case.
        controller.job_bar.run(controller.measurer, job, self._open, _("Making the page"))

    def _open(self, path: Path) -> None:
        self._messages.show_note(_("Saved {name}. Print it from your browser.").format(name=path.name))
        open_in_browser(path)
