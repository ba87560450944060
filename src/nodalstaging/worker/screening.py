"""ENEScreen's jobs. The model stays loaded from one to the next."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from nodalstaging.ene.card import Calibration, ModelCard
from nodalstaging.ene.model_file import copy_model, read_model
from nodalstaging.ene.preparation import PERTURBATION_MM, prepare_node
from nodalstaging.ene.published import HOW_TO_INSTALL
from nodalstaging.ene.result import NodeResult
from nodalstaging.ene.screening import Screener
from nodalstaging.ene.stability import stability
from nodalstaging.errors import InputError
from nodalstaging.imaging.volume import Node, Volume
from nodalstaging.progress import Progress
from nodalstaging.worker.screening_messages import LoadedModel, ModelChoice, NodeRequest, Trials


@dataclass(frozen=True)
class _Held:
    screener: Screener
    stored_card: ModelCard


_held: dict[tuple[object, ...], _Held] = {}


def load_model(model: ModelChoice) -> LoadedModel:
    """Also scores a block of tissue, so that the reader's first node is as quick as the rest."""
    screener = _screener(model)
    block = Volume(np.ones((12, 12, 12), bool), np.eye(4))
    screener.score(prepare_node(replace(block, voxels=block.voxels.astype(np.int16)), Node("", block)), hpv=False)
    return LoadedModel(replace(screener.card, seen_cases=(), record={}), screener.device_text)


def screen_node(model: ModelChoice, request: NodeRequest) -> NodeResult:
    screener = _screener_for(model, request)
    return screener.score(prepare_node(request.scan.in_place(), request.node), request.layer, request.hpv)


def node_stability(model: ModelChoice, request: NodeRequest) -> Iterator[Trials]:
    screener = _screener_for(model, request)
    prepared = prepare_node(request.scan.in_place(), request.node, PERTURBATION_MM)
    for step in stability(screener, prepared, request.hpv):
        yield Trials(step.trials, step.trials_in_all, step.lowest, step.highest, step.flips > 0, step.summary)


def calibrate(model_path: Path, manifest: Path, out: Path, platt: bool, progress: Progress) -> list[str]:
    from nodalstaging.report.calibration import calibrate_with_report

    run, report = calibrate_with_report(model_path, manifest, out, platt=platt, progress=progress)
    return [*run.summary, f"The reliability diagrams are in {report}"]


def write_with_temperature(model_path: Path, out: Path, calibration: Calibration) -> None:
    copy_model(model_path, replace(read_model(model_path).card, calibration=calibration), out)


def _screener_for(model: ModelChoice, request: NodeRequest) -> Screener:
    screener = _screener(model)
    if screener.card.synthetic and not request.synthetic_scan:
        raise InputError("The chosen model has never seen a patient, and is for synthetic scans only.", HOW_TO_INSTALL)
    return screener


def _screener(model: ModelChoice) -> Screener:
    if not model.path.is_file():
        raise InputError(f"The model {model.path.name} is no longer at {model.path.parent}. Choose it again.")
    status = model.path.stat()
    key = model.path, status.st_mtime_ns, status.st_size
    if key not in _held:
        _held.clear()
        screener = Screener(model.path)
        _held[key] = _Held(screener, screener.card)
    screener, card = _held[key].screener, _held[key].stored_card
    screener.card = card.at_operating_point(model.operating_point or card.operating_point)
    return screener
