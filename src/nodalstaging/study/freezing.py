"""The model's results for the final contours, computed once, so that every reader sees the same."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.files.writing import whole_file
from nodalstaging.core.imaging.codec import volume_from_text
from nodalstaging.core.imaging.volume import Node
from nodalstaging.core.predictions.result import DEMO_NOTICE
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study import dualnet
from nodalstaging.study.journal import Event
from nodalstaging.study.model import ModelRequirements, StudyModel
from nodalstaging.study.record import Case, FrozenCase, Study, frozen_path
from nodalstaging.study.results import FrozenModel
from nodalstaging.study.review import open_proposals
from nodalstaging.study.seal import seal
from nodalstaging.study.status import annotation_gaps
from nodalstaging.study.voxels import load_scan


def freeze_study(
    folder: Path, model: Path | None = None, reason: str = "", device: str = "auto", progress: Progress = no_progress
) -> int:
    """Compute the results, and return the number of scans computed: after a change, only those that it touched."""
    study = Study(folder)
    _refuse_unready(study)
    path = model or study.model_path
    loaded = dualnet.load_model(path, device)
    identity = loaded.identity
    _refuse_model(study, loaded.requirements, chosen=model is not None, reason=reason)
    frozen = {case.code: case.frozen for case in study.cases.values() if _still_holds(study, case, identity)}
    due = [case for case in study.included if case.code not in frozen]
    if not due and study.model is not None:
        return 0
    problems = Problems()
    for done, case in enumerate(due):
        progress(done, len(due), "Freezing results")
        with problems.noted(f"Case {case.id}: "):
            frozen[case.code] = _freeze_case(study, case, loaded)
    problems.refuse_any()
    progress(len(due), len(due), "Freezing results")
    study.refresh()
    data = {
        "model": asdict(identity),
        "model_path": str(path.resolve()),
        "cases": {code: case.stored() for code, case in frozen.items() if case},
        "aided_first": _halves(study, study.included),
    }
    event = Event("frozen", study.coordinator, data, identity.sha256)
    if identity.sha256 == study.model_sha256:
        study.record(event)
    else:
        change = f"Changed the model from {study.model_sha256[:12]} to {identity.name} ({identity.sha256[:12]})"
        study.change([event], study.coordinator, change, reason)
    return len(due)


def _refuse_unready(study: Study) -> None:
    problems = Problems()
    problems.add(annotation_gaps(study))
    if not study.frozen_at and (undecided := len(open_proposals(study))):
        problems.add([f"Readers' proposals still to be decided: {undecided}. Accept or reject each first."])
    problems.refuse_any()


def _refuse_model(study: Study, model: ModelRequirements, chosen: bool, reason: str) -> None:
    problems = Problems()
    if model.sha256 != study.model_sha256 and not chosen:
        problems.add([f"{study.model_path} is no longer the study's model. Choose the model file to freeze with."])
    elif model.sha256 != study.model_sha256 and study.frozen_at and not reason.strip():
        problems.add(["The study is frozen with another model, so this is a protocol deviation. Give a reason for it."])
    problems.add(model.problems(study.included))
    problems.refuse_any()


def _key(study: Study, case: Case, identity: FrozenModel) -> str:
    parts = [study.seed, identity.sha256, case.code, *case.digests]
    return hashlib.sha256("/".join(parts).encode()).hexdigest()[:32]


def _still_holds(study: Study, case: Case, identity: FrozenModel) -> bool:
    key = _key(study, case, identity)
    return case.frozen is not None and case.frozen.key == key and frozen_path(study.folder, key).is_file()


def _freeze_case(study: Study, case: Case, model: StudyModel) -> FrozenCase:
    ct, key = load_scan(study.folder, case.code), _key(study, case, model.identity)
    results = {}
    for contour in case.contours:
        # A neutral name, since a warning may quote it to a reader.
        result = model.score(ct, Node("Node", volume_from_text(contour.mask)), case.hpv)
        if result.heat_map is None:
            raise InputError("the model gave no heat map. Import or train the model again.")
        all_warnings = dict.fromkeys((*case.warnings, *contour.warnings, *result.warnings))
        warnings = tuple(warning for warning in all_warnings if warning != DEMO_NOTICE)
        results[contour.id] = replace(result, warnings=warnings)
    with whole_file(frozen_path(study.folder, key)) as draft:
        draft.write_bytes(seal(results, key))
    return FrozenCase(key, case.digests, {node: replace(result, heat_map=None) for node, result in results.items()})


def _halves(study: Study, cases: Sequence[Case]) -> dict[str, bool]:
    """Two halves for a crossover, alike in their share of ENE. A scan never changes half."""
    halves = dict(study.aided_first)
    new = [case for case in cases if not case.practice and case.code not in halves]
    for case in sorted(new, key=lambda case: (study.patients.get(case.patient, ""), case.code)):
        halves[case.code] = len(halves) % 2 == 1
    return halves
