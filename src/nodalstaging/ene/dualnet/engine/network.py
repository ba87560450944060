"""A model's weights, ready to run on one device."""

from collections import ChainMap
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.notices import notify
from nodalstaging.ene.dualnet.architecture import BACKGROUND, DEFAULT_GRADCAM_LAYER, Architecture, Weights
from nodalstaging.ene.dualnet.engine import runtime
from nodalstaging.ene.dualnet.engine.backward import gradcam_rows, plan_gradcam
from nodalstaging.ene.dualnet.engine.forward import ForwardGraph
from nodalstaging.ene.dualnet.engine.plan import Lookup, background_lookup, first_map, plan_branch
from nodalstaging.ene.dualnet.engine.stages import Branch, ready_weights

DEVICES = ("auto", "cpu", "cuda")
_SKIPS_BACKGROUND = ("box", "cpu")
_LOGIT_TOLERANCE = 1e-3
_GRADCAM_TOLERANCE = 0.02  # the gradient jumps where rounding takes a unit across zero


@dataclass(frozen=True, eq=False)
class Output:
    logits: NDArray[np.float32]
    gradcam: NDArray[np.float32] | None  # on the layer's cells, before the ReLU

    def differences(self, other: "Output") -> tuple[float, float]:
        """The largest difference in a logit, and that in the heat map as a share of the other's peak."""
        assert self.gradcam is not None
        assert other.gradcam is not None
        in_map = np.abs(self.gradcam - other.gradcam).max() / (np.abs(other.gradcam).max() or 1)
        return float(np.abs(self.logits - other.logits).max()), float(in_map)

    def agrees_with(self, other: "Output") -> bool:
        in_logits, in_map = self.differences(other)
        return in_logits <= _LOGIT_TOLERANCE and in_map <= _GRADCAM_TOLERANCE


@dataclass(frozen=True, eq=False)
class _ReadyPlan:
    feeds: dict[str, runtime.Value]
    lookups: dict[str, Lookup]


class Network:
    """Empties `weights` as it converts them, so that a large model is never in memory twice."""

    def __init__(self, architecture: Architecture, weights: Weights, device: str = "auto", threads: int = 0) -> None:
        if device not in DEVICES:
            raise InputError(f"There is no device '{device}'. Choose one of: {', '.join(DEVICES)}.")
        self._architecture, self._threads = architecture, threads
        self._sessions: dict[str | None, runtime.Session] = {}
        self._whole_plans: dict[tuple[str, str | None], _ReadyPlan] = {}
        self.branches = tuple(Branch.of(*branch) for branch in architecture.branches())
        stages = {stage.name: stage for branch in self.branches for stage in branch.stages}
        self._arrays = {
            name: array
            for layer in sorted(architecture.layers, key=lambda layer: layer.name in stages)
            for name, array in ready_weights(layer, stages.get(layer.name), weights)
        }
        self._fill_background({name: stage.layer.outputs for name, stage in stages.items()})
        self._use("cpu", "it was asked for")
        if device != "cpu":
            self._try_cuda(insist=device == "cuda")

    def run(self, box: np.ndarray, small: np.ndarray, layer: str | None = None, hpv: bool = False) -> Output:
        """Run on the device in use. If CUDA fails, as when another program takes its memory, the CPU takes over."""
        if self.device == "cuda":
            try:
                return self._output(box, small, layer, hpv)
            except Exception as error:  # ONNX Runtime's errors share no base class
                self._use("cpu", f"CUDA failed during a run ({runtime.cudas_words(error)})")
                notify(f"The CPU has taken over: {self.device_reason}.")
        return self._output(box, small, layer, hpv)

    def _output(self, box: np.ndarray, small: np.ndarray, layer: str | None, hpv: bool = False) -> Output:
        maps = {"box": first_map(box), "small": first_map(small)}
        plans = [self._plan(branch, maps[branch.name], layer) for branch in self.branches]
        logits, *rows = self._run(self._session(layer), plans, maps, hpv)
        if not layer:
            return Output(logits[0], None)
        lookups = ChainMap(*(plan.lookups for plan in plans))
        return Output(logits[0], rows[0][lookups[f"{layer}.map"]])

    def _plan(self, branch: Branch, cells: np.ndarray, layer: str | None) -> _ReadyPlan:
        """Skipping cells pays only in the box and on a CPU. A node fills the small input, and a GPU outruns NumPy."""
        layer = layer if any(stage.name == layer for stage in branch.stages) else None

        def planned(changed: np.ndarray) -> _ReadyPlan:
            plan = plan_branch(branch, changed)
            if layer:
                plan_gradcam(plan, branch, layer)
            return _ReadyPlan(_on_device(plan.feeds, self.device), plan.lookups)

        if (branch.name, self.device) == _SKIPS_BACKGROUND:
            return planned(cells != np.float32(BACKGROUND))
        if (branch.name, layer) not in self._whole_plans:
            self._whole_plans[branch.name, layer] = planned(np.ones(cells.shape, bool))
        return self._whole_plans[branch.name, layer]

    def _run(
        self, session: runtime.Session, plans: list[_ReadyPlan], maps: dict[str, np.ndarray], hpv: bool = False
    ) -> list[np.ndarray]:
        inputs = {name: np.pad(cells, 1).ravel() for name, cells in maps.items()}
        if self._architecture.uses_hpv:
            inputs["hpv"] = np.full((1, 1), hpv, np.float32)
        feeds = self._values | _on_device(inputs, "cpu")
        for plan in plans:
            feeds |= plan.feeds
        return [value.numpy().copy() for value in session.run_with_ort_values(None, feeds)]

    def _session(self, layer: str | None) -> runtime.Session:
        if layer not in self._sessions:
            graph = ForwardGraph(self.branches, self._architecture.head)
            outputs = {"logits": graph.logits} | ({"gradcam": gradcam_rows(graph, layer)} if layer else {})
            # Each session keeps its own working memory, so only the latest GradCAM layer stays.
            self._sessions = {key: kept for key, kept in self._sessions.items() if not (key and layer)}
            self._sessions[layer] = runtime.open_session(graph.finish(outputs), self.device, self._threads)
        return self._sessions[layer]

    def _use(self, device: str, reason: str) -> None:
        self.device, self.device_reason = device, reason
        self._sessions, self._whole_plans = {}, {}
        if device == "cuda":
            self._session(None)  # says why CUDA is unusable more clearly than a failed copy would
        self._values = _on_device(self._arrays, device)

    def _fill_background(self, channels: dict[str, int]) -> None:
        """One run on empty inputs gives the rows of the cells that no node reaches."""
        maps = {name: first_map(image) for name, image in self._empty_inputs().items()}
        plans = [
            plan_branch(each, np.zeros(maps[each.name].shape, bool), for_background=True) for each in self.branches
        ]
        lookups = ChainMap(*(plan.lookups for plan in plans))
        for table in lookups:
            self._arrays[f"{table}.background"] = np.zeros((1, channels[table.partition(".")[0]]), np.float32)
        self._use("cpu", "")
        graph = ForwardGraph(self.branches, self._architecture.head)
        session = runtime.open_session(graph.finish(graph.tables), "cpu", self._threads)
        ready = [_ReadyPlan(_on_device(plan.feeds, "cpu"), plan.lookups) for plan in plans]
        for table, rows in zip(graph.tables, self._run(session, ready, maps), strict=True):
            lookup = lookups[table]
            self._arrays[f"{table}.background"] = rows[np.r_[0, lookup[background_lookup(lookup.shape)[1]]]]

    def _empty_inputs(self) -> dict[str, np.ndarray]:
        return {name: np.full(shape, BACKGROUND, np.float32) for name, shape, _ in self._architecture.branches()}

    def _try_cuda(self, insist: bool) -> None:
        """CUDA can be listed and still fail, so it has to reproduce the CPU's answer before it is used."""
        complaint = ""
        try:
            complaint = runtime.prepare_cuda()
            probe = self._empty_inputs()
            for image in probe.values():
                image[8:24, 8:24, 8:24] = np.random.default_rng(0).random((16, 16, 16))
            on_cpu = self._output(probe["box"], probe["small"], DEFAULT_GRADCAM_LAYER)
            self._use("cuda", "CUDA passed a test run")
            if not self._output(probe["box"], probe["small"], DEFAULT_GRADCAM_LAYER).agrees_with(on_cpu):
                raise runtime.CudaUnavailableError("CUDA gave another answer than the CPU in a test run")
        except Exception as error:  # ONNX Runtime's errors share no base class
            known = isinstance(error, runtime.CudaUnavailableError)
            reason = str(error) if known else f"CUDA failed in a test run ({runtime.cudas_words(error)})"
            if complaint:
                reason += f" ({complaint})"
            if insist:
                raise InputError(f"CUDA cannot be used: {reason}. Run on the CPU instead.") from error
            self._use("cpu", reason)


def _on_device(arrays: dict[str, np.ndarray], device: str) -> dict[str, runtime.Value]:
    return {name: runtime.Value.ortvalue_from_numpy(array, device) for name, array in arrays.items()}
