"""The queue of nodes to score. Each answer is filed under the contour it was asked for, whatever is selected."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from nodalstaging.ene.result import NodeResult
from nodalstaging.errors import InputError
from nodalstaging.scene.imprint import Imprint
from nodalstaging.scene.saved_results import SavedResult
from nodalstaging.scene.screening import NodeRow, ScanNodes
from nodalstaging.scene.segments import segment_names
from nodalstaging.ui.worker import Job, Worker
from nodalstaging.worker.screening_messages import ModelChoice, Trials

_STABILITY_ROOM_MM = 15.0  # more than contours are varied by


@dataclass(frozen=True)
class _Task:
    nodes: ScanNodes
    segment_id: str
    model: ModelChoice
    layer: str
    stability_of: SavedResult | None = None


class Runs:
    def __init__(
        self, worker: Worker, on_change: Callable[[], object], on_refusal: Callable[[InputError], object]
    ) -> None:
        self._worker, self._on_change, self._on_refusal = worker, on_change, on_refusal
        self._waiting: list[_Task] = []
        self._running: tuple[_Task, Imprint, Job] | None = None
        self.done = 0  # nodes, since the queue was last empty
        self.stability: Trials | None = None  # of the running test, so far

    @property
    def busy(self) -> bool:
        return self._running is not None

    @property
    def left(self) -> int:
        return len(self._waiting) + self.busy

    @property
    def testing(self) -> str | None:
        """The segment whose stability is being tested."""
        return self._running[0].segment_id if self._running and self._running[0].stability_of else None

    def is_pending(self, segment_id: str) -> bool:
        tasks = [*self._waiting, *([self._running[0]] if self._running else [])]
        return any(task.segment_id == segment_id and not task.stability_of for task in tasks)

    def screen(self, nodes: ScanNodes, segment_ids: Sequence[str], model: ModelChoice, layer: str) -> None:
        self._waiting = [task for task in self._waiting if task.segment_id not in segment_ids]
        self._waiting += [_Task(nodes, segment_id, model, layer) for segment_id in segment_ids]
        if self._running and self._running[0].segment_id in segment_ids:
            self._stop_running()
        self._advance()

    def test_stability(self, nodes: ScanNodes, segment_id: str, saved: SavedResult, model: ModelChoice) -> None:
        self._waiting.append(_Task(nodes, segment_id, model, saved.layer, saved))
        self._advance()

    def cancel(self) -> None:
        self._waiting.clear()
        self._stop_running()
        self._advance()

    def drop_outdated(self, rows: Sequence[NodeRow]) -> None:
        """Stop working on a node that has since been edited or deleted."""
        if self._running is None:
            return
        task, imprint, _job = self._running
        row = next((row for row in rows if row.segment_id == task.segment_id), None)
        if (
            row is None
            or not imprint.matches(task.nodes.imprint(row.segment_id, row.node))
            or (task.stability_of and row.saved is not task.stability_of)
        ):
            self._stop_running()
            self._advance()

    def _stop_running(self) -> None:
        if self._running:
            self._running[2].cancel()
        self._running = self.stability = None

    def _advance(self) -> None:
        while self._waiting and not self.busy:
            task = self._waiting.pop(0)
            if task.segment_id in segment_names(task.nodes.segmentation_node):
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
        request, imprint = task.nodes.request(task.segment_id, task.layer, room_mm)
        job = self._worker.run(
            f"nodalstaging.worker.screening:{'node_stability' if task.stability_of else 'screen_node'}",
            {"model": task.model, "request": request},
            on_result=lambda result: self._arrived(task, imprint, result),
            on_partial=self._trial_arrived,
            on_refusal=lambda refusal: self._refused(task, imprint, refusal),
        )
        self._running = task, imprint, job

    def _trial_arrived(self, stability: Trials) -> None:
        self.stability = stability
        self._on_change()

    def _arrived(self, task: _Task, imprint: Imprint, result: NodeResult) -> None:
        if task.stability_of:
            saved = replace(task.stability_of, stability=self.stability)
        else:
            saved = SavedResult(result, imprint, task.layer)
        task.nodes.keep(task.segment_id, saved)
        self._finish()

    def _refused(self, task: _Task, imprint: Imprint, refusal: InputError) -> None:
        if task.stability_of:
            self._on_refusal(refusal)
        else:
            task.nodes.keep_refusal(task.segment_id, imprint, refusal)
        self._finish()

    def _finish(self) -> None:
        self._running = self.stability = None
        self.done += 1
        self._advance()
