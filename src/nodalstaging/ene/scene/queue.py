"""The queue of nodes to score. Each answer is filed under the contour it was asked for, whatever is selected."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.cleaning import SeparateNodesError
from nodalstaging.core.mrml.segments import has_segment
from nodalstaging.core.mrml.voxel_digest import VoxelDigest
from nodalstaging.core.worker.calls import JobRunner, PendingJob, call
from nodalstaging.ene.jobs import ModelChoice, grid_trials, node_stability, screen_node
from nodalstaging.ene.scene.saved_results import SavedResult
from nodalstaging.ene.scene.scan_nodes import NodeRow, ScanNodes
from nodalstaging.ene.stability import Stability, with_grid_check

_STABILITY_ROOM_MM = 15.0  # more than contours are varied by


@dataclass(frozen=True)
class _Task:
    nodes: ScanNodes
    segment_id: str
    model: ModelChoice
    layer: str
    stability_of: SavedResult | None = None
    may_split: bool = False


class ScreeningQueue:
    def __init__(
        self, worker: JobRunner, on_change: Callable[[], object], on_refusal: Callable[[InputError], object]
    ) -> None:
        self._worker, self._on_change, self._on_refusal = worker, on_change, on_refusal
        self._waiting: list[_Task] = []
        self._running: tuple[_Task, VoxelDigest, PendingJob] | None = None
        self._grid_job: PendingJob | None = None
        self.done = 0  # nodes, since the queue was last empty
        self.stability: Stability | None = None  # of the running test, so far

    @property
    def busy(self) -> bool:
        return self._running is not None

    @property
    def idle(self) -> bool:
        """Not even the other grid positions are being tried."""
        return not (self.busy or (self._grid_job and self._grid_job.active))

    @property
    def left(self) -> int:
        return len(self._waiting) + self.busy

    @property
    def testing(self) -> str | None:
        """The segment whose stability is being tested."""
        return self._running[0].segment_id if self._running and self._running[0].stability_of else None

    @property
    def pending(self) -> set[str]:
        """The segments that are waiting for a result."""
        tasks = [*self._waiting, *([self._running[0]] if self._running else [])]
        return {task.segment_id for task in tasks if not task.stability_of}

    def screen(
        self, nodes: ScanNodes, segment_ids: Sequence[str], model: ModelChoice, layer: str, may_split: bool = False
    ) -> None:
        """With `may_split`, a contour that holds several nodes is split, and each is scored."""
        self._waiting = [task for task in self._waiting if task.segment_id not in segment_ids]
        self._waiting += [_Task(nodes, segment_id, model, layer, may_split=may_split) for segment_id in segment_ids]
        if self._running and self._running[0].segment_id in segment_ids:
            self._stop_running()
        self._advance()

    def test_stability(self, nodes: ScanNodes, segment_id: str, saved: SavedResult, model: ModelChoice) -> None:
        self._waiting.append(_Task(nodes, segment_id, model, saved.layer, saved))
        self._advance()

    def check_grid(self, nodes: ScanNodes, segment_id: str, saved: SavedResult, model: ModelChoice) -> None:
        """Try the other grid positions while the queue is empty. Any other work cancels this."""
        steps: list[Stability] = []

        def keep(_end: object) -> None:
            nodes.keep(segment_id, replace(saved, result=with_grid_check(saved.result, steps[-1] if steps else None)))
            self._on_change()

        job = call(grid_trials, model, nodes.request(segment_id, saved.layer)[0], saved.result.ene_logit)
        self._grid_job = self._worker.run(job, on_result=keep, on_partial=steps.append, on_refusal=self._on_refusal)

    def cancel(self) -> None:
        self._waiting.clear()
        self._stop_running()
        self._advance()

    def drop_outdated(self, rows: Sequence[NodeRow]) -> None:
        """Stop working on a node that has since been edited or deleted."""
        if self._running is None:
            return
        task, digest, _job = self._running
        row = next((row for row in rows if row.segment_id == task.segment_id), None)
        if (
            row is None
            or not digest.matches(task.nodes.digest(row.segment_id, row.node))
            or (task.stability_of and row.saved is not task.stability_of)
        ):
            self._stop_running()
            self._advance()

    def _stop_running(self) -> None:
        if self._running:
            self._running[2].cancel()
        self._running = self.stability = None

    def stop_grid_check(self) -> None:
        if self._grid_job:
            self._grid_job.cancel()
        self._grid_job = None

    def _advance(self) -> None:
        self.stop_grid_check()
        while self._waiting and not self.busy:
            task = self._waiting.pop(0)
            if has_segment(task.nodes.segmentation_node, task.segment_id):
                try:
                    self._start(task)
                except InputError as refusal:
                    self._waiting.clear()
                    self._on_refusal(refusal)
        if not self.busy:
            self.done = 0
        self._on_change()

    def _start(self, task: _Task) -> None:
        room_mm = _STABILITY_ROOM_MM if task.stability_of else 0.0
        request, digest = task.nodes.request(task.segment_id, task.layer, room_mm)
        refused = partial(self._refused, task, digest)
        if saved := task.stability_of:
            job = self._worker.run(
                call(node_stability, task.model, request),
                on_result=lambda _end: self._keep(task, replace(saved, stability=self.stability)),
                on_partial=self._trial_arrived,
                on_refusal=refused,
            )
        else:
            job = self._worker.run(
                call(screen_node, task.model, request),
                on_result=lambda result: self._keep(task, SavedResult(result, digest, task.layer)),
                on_refusal=refused,
            )
        self._running = task, digest, job

    def _trial_arrived(self, stability: Stability) -> None:
        self.stability = stability
        self._on_change()

    def _keep(self, task: _Task, saved: SavedResult) -> None:
        task.nodes.keep(task.segment_id, saved)
        self._finish()

    def _refused(self, task: _Task, digest: VoxelDigest, refusal: InputError) -> None:
        if task.stability_of:
            self._on_refusal(refusal)
        else:
            task.nodes.keep_refusal(task.segment_id, digest, refusal)
        if task.may_split and isinstance(refusal, SeparateNodesError):
            try:
                parts = task.nodes.split(task.segment_id)
                self._waiting[:0] = [replace(task, segment_id=part, may_split=False) for part in parts]
            except InputError as cannot_split:
                self._on_refusal(cannot_split)
        self._finish()

    def _finish(self) -> None:
        self._running = self.stability = None
        self.done += 1
        self._advance()
