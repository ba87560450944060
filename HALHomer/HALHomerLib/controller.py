"""What the panel's parts share: the open case, the models, the viewer, and the background work."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import qt
import slicer
from numpy.typing import ArrayLike

from nodalstaging.core.errors import InputError
from nodalstaging.core.mrml.geometry import flipped
from nodalstaging.core.mrml.views import nodes_of_class
from nodalstaging.core.ui.job_bar import JobBar
from nodalstaging.core.ui.timers import single_shot
from nodalstaging.core.ui.viewer import Viewer
from nodalstaging.core.ui.widgets import MessageLine
from nodalstaging.core.ui.worker import Job, Worker
from nodalstaging.core.worker.calls import call
from nodalstaging.lung import jobs
from nodalstaging.lung.assessment import Assessment
from nodalstaging.lung.findings import Findings, read_images
from nodalstaging.lung.model_file import published_models, with_added_models
from nodalstaging.lung.scene.session import LungSession

_MODELS_SETTING = "HALHomer/ModelPaths"
_QUIET_MS = 40  # a brush or a dragged ruler fires many events; measure when they pause


class StagingController:
    def __init__(self, show: Callable[[Assessment], object]) -> None:
        self._show = show
        self.messages = MessageLine()
        self.job_bar = JobBar(self.messages)
        self.worker, self.viewer = Worker(), Viewer()
        self.models = published_models()
        self.model_paths: list[Path] = []
        self.measurer = Worker()  # its own, so that a long report never holds up a measurement
        self._job: Job | None = None
        self._asked_revision = -1
        self._refresh_timer = single_shot(self.messages.guarded(self.refresh, dismiss=False))
        self._measure_timer = single_shot(self.messages.guarded(self._measure, dismiss=False))
        self.session = LungSession(slicer.mrmlScene, self.changed)

    def changed(self) -> None:
        self._refresh_timer.start(0)

    def refresh(self) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            self._refresh_timer.start(50)
            return
        try:
            self.session.update()
        finally:
            if self.session.measuring and self._asked_revision != self.session.revision:
                self._measure_timer.start(_QUIET_MS)
            self._show(self.session.assessment(self.models))

    def assessment(self) -> Assessment:
        """As of this moment, for a decision or an export."""
        self.session.update()
        return self.session.assessment(self.models)

    def for_this_case(self, then: Callable[[Any], object]) -> Callable[[Any], None]:
        """A callback for background work, which does nothing if another case has been opened meanwhile."""
        record = self.session.record

        def deliver(result: Any) -> None:
            self.session.update()
            if self.session.record is record:
                then(result)

        return deliver

    def go_to(self, point_lps: ArrayLike, marked: bool = False) -> None:
        """Bring every view to the slice through a point. `marked` points out what has no outline."""
        for slice_node in nodes_of_class(slicer.mrmlScene, "vtkMRMLSliceNode"):
            slice_node.JumpSliceByOffsetting(*flipped(point_lps))
        self.viewer.point_at(point_lps if marked else None)

    def warm_up(self) -> None:
        self.measurer.run(call(jobs.warm_up), on_refusal=self.messages.show_error)

    def use_models(self, paths: list[Path]) -> None:
        self.models, self.model_paths = with_added_models(paths), paths
        qt.QSettings().setValue(_MODELS_SETTING, "\n".join(map(str, paths)))
        self.changed()

    def use_remembered_models(self) -> None:
        """One that cannot be read, as on a share that is offline, is left out for today and stays remembered."""
        for path in map(Path, str(qt.QSettings().value(_MODELS_SETTING) or "").splitlines()):
            try:
                self.models = with_added_models([*self.model_paths, path])
                self.model_paths.append(path)
            except InputError as refusal:
                self.messages.show_error(refusal)

    def close(self) -> None:
        self.session.close()
        for stop in (self._refresh_timer.stop, self._measure_timer.stop, self.worker.stop, self.measurer.stop):
            stop()

    def _measure(self) -> None:
        session = self.session
        if slicer.mrmlScene.IsBatchProcessing():
            self.changed()
            return
        session.update()
        if not session.measuring or self._asked_revision == session.revision:
            return
        if self._job:
            self._job.cancel()
        self._asked_revision = revision = session.revision
        self._job = self.measurer.run(
            call(read_images, session.marked()),
            on_result=partial(self._take, revision),
            on_refusal=self.messages.show_error,
        )

    def _take(self, revision: int, findings: Findings) -> None:
        if revision == self.session.revision:
            self.session.take_findings(findings, revision)
            self._measure()  # the next part of a large case, which need not wait for a pause
