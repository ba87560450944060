"""The Python interface, on the same code as the panels and the commands. Every refusal is an `InputError`."""

from collections.abc import Sequence
from pathlib import Path

from nodalstaging.core.cases.measuring import measured_contours
from nodalstaging.core.cases.node_choice import choose_nodes
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.measure import NodeSize
from nodalstaging.core.imaging.nodes import list_contours, read_nodes
from nodalstaging.core.imaging.scans import open_ct, read_ct, read_scan
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.ene.cohort.run import screen_cohort
from nodalstaging.ene.dualnet.architecture import DEFAULT_GRADCAM_LAYER
from nodalstaging.ene.dualnet.card import Calibration, ModelCard
from nodalstaging.ene.dualnet.keras_import import import_keras
from nodalstaging.ene.preparation import prepare_nodes
from nodalstaging.ene.screener import Screener
from nodalstaging.lung.patient import Patient
from nodalstaging.lung.population import DiseaseExtent
from nodalstaging.lung.prediction import Staging, stage_patient

__all__ = [
    "Calibration",
    "DiseaseExtent",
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
    nodes: str | Sequence[str] = (),
) -> list[NodeResult]:
    """Screen each node in the mask. For more than one scan, pass a `Screener`, which loads the model once."""
    scan = open_ct(ct, series)
    chosen = choose_nodes(list_contours(mask, scan.grid), _names(nodes))
    prepared = prepare_nodes(scan.near(chosen), chosen)
    screener = model if isinstance(model, Screener) else Screener(model)
    return [screener.score(node, layer, hpv) for node in prepared]


def measure(
    image: Path | str, mask: Path | str, *, series: str | None = None, nodes: str | Sequence[str] = ()
) -> list[tuple[str, NodeSize]]:
    """Measure each contour in the mask, or those that `nodes` names."""
    scan = read_scan(image, series)
    return [(one.name, one.size) for one in measured_contours(list_contours(mask, scan), scan, _names(nodes))]


def _names(nodes: str | Sequence[str]) -> Sequence[str]:
    return [nodes] if isinstance(nodes, str) else nodes
