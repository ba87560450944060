"""Whether this computer screens rightly, and how fast, on each of its devices. It needs no model and no scan."""

import platform
import statistics
import time
from dataclasses import asdict, dataclass
from importlib import metadata
from typing import Any

import numpy as np

from nodalstaging import __version__
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.core.worker.graphics_card import find_graphics_card
from nodalstaging.ene.dualnet.architecture import DEFAULT_GRADCAM_LAYER, Architecture, Weights, dualnet
from nodalstaging.ene.dualnet.engine import runtime
from nodalstaging.ene.dualnet.engine.network import Network, Output
from nodalstaging.ene.dualnet.inputs import NetworkInputs, network_inputs, node_region

_PACKAGES = ("numpy", "scipy", "SimpleITK", "pydicom", "onnx")
_TIMED_RUNS = 7


@dataclass(frozen=True)
class DeviceResult:
    works: bool
    why_not: str = ""
    logit_difference: float | None = None  # the largest, from the CPU's
    heat_map_difference: float | None = None  # the largest, as a share of the peak of the CPU's
    node_ms: float | None = None  # for the probabilities and the heat map


@dataclass(frozen=True)
class ComputerCheck:
    versions: dict[str, str]
    graphics_card: str
    devices: dict[str, DeviceResult]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def lines(self) -> list[str]:
        lines = [", ".join(f"{name} {version}" for name, version in self.versions.items()), self.graphics_card]
        for device, found in self.devices.items():
            name = "GPU" if device == "cuda" else "CPU"
            if not found.works:
                lines.append(f"The {name} cannot be used: {found.why_not}.")
                continue
            lines.append(f"The {name} works, and takes {found.node_ms:.0f} ms for a node with its heat map.")
            if device == "cuda":
                lines[-1] += (
                    f" It differs from the CPU by at most {found.logit_difference:.1e} in a logit, and by "
                    f"{found.heat_map_difference:.1e} of the peak in the heat map."
                )
        return lines


def check_computer(progress: Progress = no_progress, width: float = 1.0) -> ComputerCheck:
    """Run a network of the published size, with seeded weights, on a 20 mm ball."""
    card, architecture, inputs = find_graphics_card(), dualnet(width, False), _ball()
    progress(0, 2, "Checking the CPU")
    on_cpu, node_ms = _timed(Network(architecture, seeded_weights(architecture), "cpu"), inputs)
    devices = {"cpu": DeviceResult(True, "", 0.0, 0.0, node_ms)}
    progress(1, 2, "Checking the GPU")
    devices["cuda"] = _check_cuda(architecture, inputs, on_cpu)
    progress(2, 2, "Checking the GPU")

    versions = {"NodalStaging": __version__, platform.system(): platform.release(), "Python": platform.python_version()}
    versions |= {
        "ONNX Runtime": runtime.onnxruntime.__version__,
        **{name: metadata.version(name) for name in _PACKAGES},
    }
    advice = ""
    if card.requirement and not devices["cuda"].works:
        advice = f' Install the add-on packages again with the card ticked, or run: pip install "{card.requirement}"'
    return ComputerCheck(versions, card.description + advice, devices)


def seeded_weights(architecture: Architecture, seed: int = 2) -> Weights:
    """Draw weights under which every layer carries a signal."""
    rng, weights = np.random.default_rng(seed), {}
    for name, shape in architecture.weight_shapes.items():
        if name.endswith(".kernel"):
            weights[name] = rng.standard_normal(shape, np.float32)
            weights[name] *= np.sqrt(2 / np.prod(shape[1:]))
        elif name.endswith((".gamma", ".variance")) or name in ("box_out.bias", "joint_dense.bias"):
            weights[name] = rng.uniform(0.7, 1.3, shape).astype(np.float32)  # also keeps the narrow ReLUs alive
        else:
            weights[name] = rng.normal(0, 0.1, shape).astype(np.float32)
    return weights


def _check_cuda(architecture: Architecture, inputs: NetworkInputs, on_cpu: Output) -> DeviceResult:
    try:
        runtime.prepare_cuda()  # spares a computer without a card the second network
    except runtime.CudaUnavailableError as error:
        return DeviceResult(False, str(error))
    network = Network(architecture, seeded_weights(architecture), "auto")
    on_gpu, node_ms = _timed(network, inputs)
    if network.device != "cuda":
        return DeviceResult(False, network.device_reason)
    agrees = on_gpu.agrees_with(on_cpu)
    return DeviceResult(
        agrees, "" if agrees else "it gave another answer than the CPU", *on_gpu.differences(on_cpu), node_ms
    )


def _timed(network: Network, inputs: NetworkInputs) -> tuple[Output, float]:
    seconds = []
    for _ in range(_TIMED_RUNS):
        start = time.perf_counter()
        output = network.run(inputs.box, inputs.small, DEFAULT_GRADCAM_LAYER)
        seconds.append(time.perf_counter() - start)
    return output, 1000 * statistics.median(seconds)


def _ball() -> NetworkInputs:
    inside = np.linalg.norm(np.indices((60, 60, 60)) - 30, axis=0) <= 10
    hu = np.where(inside, 80, -80) + np.random.default_rng(0).normal(0, 10, inside.shape)
    return network_inputs(node_region(Volume(hu.astype(np.int16), np.eye(4)), Node("", Volume(inside, np.eye(4)))))
