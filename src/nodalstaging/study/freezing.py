"""The model's results for the final contours, computed once, so that every reader sees the same."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from nodalstaging.ene.card import DEMO_NOTICE, ModelCard
from nodalstaging.ene.screening import Screener
from nodalstaging.errors import InputError
from nodalstaging.files.writing import whole_file
from nodalstaging.imaging.volume import Node
from nodalstaging.progress import Progress, no_progress
from nodalstaging.study.journal import Event
from nodalstaging.study.model_rules import model_problems
from nodalstaging.study.problems import Problems
from nodalstaging.study.record import Case, FrozenCase, Study, frozen_path
from nodalstaging.study.results import FrozenModel, Prediction
from nodalstaging.study.review import open_proposals
from nodalstaging.study.seal import Assistance, seal
from nodalstaging.study.status import annotation_gaps
from nodalstaging.study.voxels import load_scan, mask_from


def freeze_study(
    folder: Path, model: Path | None = None, reason: str = "", device: str = "auto", progress: Progress = no_progress
) -> int:
    """Returns the number of scans computed: after a change, only those that it touched."""
    study = Study(folder)
    _refuse_unready(study)
    screener = Screener(model or study.model_path, device)
    card = screener.card
    _refuse_model(study, card, chosen=model is not None, reason=reason)
    frozen = {case.code: case.frozen for case in study.cases.values() if _still_holds(study, case, card)}
    due = [case for case in study.included if case.code not in frozen]
    if not due and study.model is not None:
        return 0
    problems = Problems()
    for done, case in enumerate(due):
        progress(done, len(due), "Freezing results")
        with problems.noted(f"Case {case.id}: "):
            frozen[case.code] = _freeze_case(study, case, screener)
    problems.refuse_any()
    progress(len(due), len(due), "Freezing results")
    study.refresh()
    data = {
        "model": asdict(_identity(card)),
        "model_path": str(screener.path.resolve()),
        "cases": {code: asdict(case) for code, case in frozen.items() if case},
        "aided_first": _halves(study, study.included),
    }
    event = Event("frozen", study.coordinator, data, card.sha256)
    if card.sha256 == study.model_sha256:
        study.record(event)
    else:
        change = f"Changed the model from {study.model_sha256[:12]} to {card.name} ({card.sha256[:12]})"
        study.change([event], study.coordinator, change, reason)
    return len(due)


def _refuse_unready(study: Study) -> None:
    problems = Problems()
    problems.add(annotation_gaps(study))
    if not study.frozen_at and (undecided := len(open_proposals(study))):
        problems.add([f"Readers' proposals still to be decided: {undecided}. Accept or reject each first."])
    problems.refuse_any()


def _refuse_model(study: Study, card: ModelCard, chosen: bool, reason: str) -> None:
    problems = Problems()
    if card.sha256 != study.model_sha256 and not chosen:
        problems.add([f"{study.model_path} is no longer the study's model. Choose the model file to freeze with."])
    elif card.sha256 != study.model_sha256 and study.frozen_at and not reason.strip():
        problems.add(["The study is frozen with another model, so this is a protocol deviation. Give a reason for it."])
    problems.add(model_problems(card, study.included))
    problems.refuse_any()


def _key(study: Study, case: Case, card: ModelCard) -> str:
    parts = [study.seed, card.sha256, case.code, *case.digests]
    return hashlib.sha256("/".join(parts).encode()).hexdigest()[:32]


def _still_holds(study: Study, case: Case, card: ModelCard) -> bool:
    key = _key(study, case, card)
    return case.frozen is not None and case.frozen.key == key and frozen_path(study.folder, key).is_file()


def _freeze_case(study: Study, case: Case, screener: Screener) -> FrozenCase:
    ct, key = load_scan(study.folder, case.code), _key(study, case, screener.card)
    predictions, assistance = {}, {}
    for contour in case.contours:
        # A neutral name, since a warning may quote it to a reader.
        result = screener.screen(ct, Node("Node", mask_from(contour.mask)), hpv=case.hpv)
        if result.heat_map is None:
            raise InputError("the model gave no heat map. Import or train the model again.")
        all_warnings = dict.fromkeys((*case.warnings, *contour.warnings, *result.warnings))
        warnings = tuple(warning for warning in all_warnings if warning != DEMO_NOTICE)
        predictions[contour.id] = Prediction(
            result.p_ene, result.p_ene_raw, result.p_metastasis, result.ene_call, warnings
        )
        assistance[contour.id] = Assistance(
            result.p_ene, result.p_metastasis, result.ene_call, warnings, result.heat_map
        )
    with whole_file(frozen_path(study.folder, key)) as draft:
        draft.write_bytes(seal(assistance, key))
    return FrozenCase(key, case.digests, predictions)


def _identity(card: ModelCard) -> FrozenModel:
    calibration = card.calibration is not None, card.calibration_text
    threshold = card.threshold, card.chosen_point.label
    return FrozenModel(card.name, card.sha256, card.origin, card.synthetic, *calibration, *threshold)


def _halves(study: Study, cases: Sequence[Case]) -> dict[str, bool]:
    """Two halves for a crossover, alike in their share of ENE. A scan never changes half."""
    halves = dict(study.aided_first)
    new = [case for case in cases if not case.practice and case.code not in halves]
    for case in sorted(new, key=lambda case: (study.patients.get(case.patient, ""), case.code)):
        halves[case.code] = len(halves) % 2 == 1
    return halves
