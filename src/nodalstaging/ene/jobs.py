"""ENEScreen's jobs for the worker, where the model stays loaded. Slicer imports this file without ONNX Runtime."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.scan_part import ScanPart
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.ene.dualnet.card import ModelCard
from nodalstaging.ene.dualnet.published import HOW_TO_INSTALL
from nodalstaging.ene.preparation import PERTURBATION_MM, PreparedNode, prepare_node
from nodalstaging.ene.stability import Stability

if TYPE_CHECKING:
    from nodalstaging.ene.screener import Screener


@dataclass(frozen=True)
class ModelChoice:
    path: Path
    operating_point: str | None = None  # by default, the file's own
    device: str = "auto"


@dataclass(frozen=True)
class LoadedModel:
    card: ModelCard
    device_text: str


@dataclass(frozen=True)
class NodeRequest:
    scan: ScanPart
    node: Node
    synthetic_scan: bool
    hpv: bool | None
    layer: str
    section: Volume  # the scan's whole width at the node, coarsely

    def prepared(self, margin_mm: float = 0.0, other_grids: bool = False) -> PreparedNode:
        return prepare_node(self.scan.in_place(), self.node, margin_mm, other_grids, self.section)


@dataclass(frozen=True)
class _LoadedScreener:
    screener: "Screener"
    stored_card: ModelCard


_loaded: dict[tuple[object, ...], _LoadedScreener] = {}


def load_model(model: ModelChoice) -> LoadedModel:
    """Load the model and score a block of tissue, so that the reader's first node is as quick as the rest."""
    screener = _screener(model)
    block = Volume(np.ones((12, 12, 12), bool), np.eye(4))
    screener.score(prepare_node(replace(block, voxels=block.voxels.astype(np.int16)), Node("", block)), hpv=False)
    return LoadedModel(replace(screener.card, seen_cases=(), record={}), screener.device_text)


def screen_node(model: ModelChoice, request: NodeRequest) -> NodeResult:
    """Score one node, with its heat map."""
    screener = _screener_for(model, request)
    return screener.score(request.prepared(), request.layer, request.hpv)


def node_stability(model: ModelChoice, request: NodeRequest) -> Iterator[Stability]:
    """Yield the node's stability after each trial."""
    from nodalstaging.ene.perturbations import stability_trials

    screener = _screener_for(model, request)
    yield from stability_trials(screener, request.prepared(PERTURBATION_MM), request.hpv)


def grid_trials(model: ModelChoice, request: NodeRequest, own_logit: float) -> Iterator[Stability]:
    """Yield the node's stability after each other position of the grid."""
    regions = request.prepared(other_grids=True).on_other_grids
    yield from _screener_for(model, request).trials(own_logit, regions, len(regions), request.hpv)


def _screener_for(model: ModelChoice, request: NodeRequest) -> "Screener":
    screener = _screener(model)
    if screener.card.synthetic and not request.synthetic_scan:
        raise InputError("The chosen model has never seen a patient, and is for synthetic scans only.", HOW_TO_INSTALL)
    return screener


def _screener(model: ModelChoice) -> "Screener":
    from nodalstaging.ene.screener import Screener

    if not model.path.is_file():
        raise InputError(f"The model {model.path.name} is no longer at {model.path.parent}. Choose it again.")
    status = model.path.stat()
    key = model.path, status.st_mtime_ns, status.st_size, model.device
    if key not in _loaded:
        _loaded.clear()
        screener = Screener(model.path, model.device)
        _loaded[key] = _LoadedScreener(screener, screener.card)
    screener, card = _loaded[key].screener, _loaded[key].stored_card
    screener.card = card.at_operating_point(model.operating_point or card.operating_point)
    return screener
