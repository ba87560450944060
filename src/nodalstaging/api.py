"""The Python interface, on the same code as the panels and the commands. Every refusal is an `InputError`."""

from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.cleaning import checked_nodes
from nodalstaging.core.imaging.measure import NodeSize, measure_node
from nodalstaging.core.imaging.nodes import read_nodes
from nodalstaging.core.imaging.scans import read_ct, read_scan
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.ene.cohort.run import screen_cohort
from nodalstaging.ene.dualnet.architecture import DEFAULT_GRADCAM_LAYER
from nodalstaging.ene.dualnet.card import Calibration, ModelCard
from nodalstaging.ene.dualnet.keras_import import import_keras
from nodalstaging.ene.preparation import prepare_nodes
from nodalstaging.ene.screener import Screener
from nodalstaging.lung.patient import Patient
from nodalstaging.lung.prediction import Staging, stage_patient

__all__ = [
    "Calibration",
    "InputError",
    "ModelCard",
    "Node",
    "NodeResult",
    "NodeSize",
    "Patient",
    "Screener",
    "Staging",
    "Volume",
    "import_keras",
    "measure",
    "read_ct",
    "read_nodes",
    "screen",
    "screen_cohort",
    "stage_patient",
]


def screen(
    ct: Path | str,
    mask: Path | str,
    model: Screener | Path | str,
    *,
    layer: str | None = DEFAULT_GRADCAM_LAYER,
    hpv: bool | None = None,
    series: str | None = None,
) -> list[NodeResult]:
    """A result for each node in the mask. For more than one scan, pass a `Screener`, which loads the model once."""
    scan = read_ct(ct, series)
    nodes = prepare_nodes(scan, read_nodes(mask, scan))
    screener = model if isinstance(model, Screener) else Screener(model)
    return [screener.score(node, layer, hpv) for node in nodes]


def measure(image: Path | str, mask: Path | str, *, series: str | None = None) -> list[tuple[str, NodeSize]]:
    """Each node's name and size."""
    scan = read_scan(image, series)
    return [(one.node.name, measure_node(one.node, scan)) for one in checked_nodes(read_nodes(mask, scan), scan)]
