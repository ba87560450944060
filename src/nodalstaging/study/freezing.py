"""The model's results for the final contours, computed once, so that every reader sees the same."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.files.writing import whole_file
from nodalstaging.core.imaging.volume import Node
from nodalstaging.core.notices import notify
from nodalstaging.core.predictions.result import DEMO_NOTICE, NodeResult
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study import dualnet
from nodalstaging.study.case import Case, FrozenCase
from nodalstaging.study.journal import Event
from nodalstaging.study.model import ModelRequirements, StudyModel
from nodalstaging.study.record import Study, frozen_path
from nodalstaging.study.results import FrozenModel
from nodalstaging.study.review import open_proposals, unfinished_reviewers
from nodalstaging.study.seal import seal, unseal
from nodalstaging.study.status import freeze_gaps
from nodalstaging.study.voxels import load_scan


def freeze_study(
    folder: Path,
    model: Path | None = None,
    reason: str = "",
    device: str = "auto",
    progress: Progress = no_progress,
    *,
    operating_point: str = "",
) -> int:
    """Compute the results of the scans that lack them, as after a change or an interruption, and count those."""
    study = Study(folder)
    refuse_unready(study)
    if (path := model or study.model_path) is None:
        raise InputError("The study has no model file. Choose one, or give a table of another model's results.")
    same_model = not model or dualnet.read_requirements(model).sha256 == study.model_sha256
    loaded = dualnet.load_model(path, device, operating_point or (study.operating_point if same_model else ""))
    _refuse_model(study, loaded.requirements, chosen=model is not None)
    identity = loaded.identity
    keys = {case.code: held_key(study, case, identity) or results_key(study, case, identity) for case in study.included}
    source = {"model_path": str(path.resolve()), "operating_point": loaded.requirements.operating_point}
    change = model_change(study, identity)
    return freeze_results(
        study, identity, keys, lambda case: _scored(study, case, loaded), source, change, reason, progress
    )


def refuse_unready(study: Study) -> None:
    """Refuse a study that cannot be frozen yet, and name the reviewers who have not finished."""
    study.check_open()
    problems = Problems()
    problems.add(freeze_gaps(study))
    if not study.frozen_at and (undecided := len(open_proposals(study))):
        problems.add([f"Readers' proposals still to be decided: {undecided}. Accept or reject each first."])
    problems.refuse_any()
    if reviewers := unfinished_reviewers(study):
        notify(f"The freeze ends the review of contours, which these have not finished: {', '.join(reviewers)}.")


def results_key(study: Study, case: Case, identity: FrozenModel, *given: str) -> str:
    """Name a scan's results after all that decides them."""
    parts = [study.seed, identity.sha256, repr(identity.threshold), case.code, *case.digests, *given]
    return hashlib.sha256("/".join(parts).encode()).hexdigest()[:32]


def held_key(study: Study, case: Case, identity: FrozenModel) -> str:
    """Give the key of the results that the case has, if they are this model's for today's contours."""
    same = study.model and (study.model.sha256, study.model.threshold) == (identity.sha256, identity.threshold)
    return case.frozen.key if same and case.frozen and case.is_frozen else ""


def model_change(study: Study, identity: FrozenModel) -> str:
    """Say how this model differs from the one that is frozen; empty if it does not, or none is."""
    if study.model is None:
        return ""
    if identity.sha256 != study.model.sha256:
        return f"Changed the model from {study.model.sha256[:12]} to {identity.name} ({identity.sha256[:12]})"
    if identity.threshold != study.model.threshold:
        return f"Changed the model's threshold from {study.model.threshold:.3g} to {identity.threshold:.3g}"
    return ""


def freeze_results(
    study: Study,
    identity: FrozenModel,
    keys: Mapping[str, str],
    results_of: Callable[[Case], Mapping[str, NodeResult]],
    source: Mapping[str, str],
    change: str,
    reason: str,
    progress: Progress,
) -> int:
    """Seal the results that are missing, then freeze them all. `keys` name each included case's, by its code."""
    if change:
        study.check_changeable(reason)
    # Copies, since another window may change a contour meanwhile, and the keys name the contours as they are now.
    due = [
        replace(case, versions=case.versions[-1:])
        for case in study.included
        if not has_sealed_results(study, keys[case.code])
    ]
    problems = Problems()
    for done, case in enumerate(due):
        progress(done, len(due), "Freezing results")
        with problems.noted(f"Case {case.id}: "):
            _seal_case(study, case, keys[case.code], results_of, identity)
    problems.refuse_any()
    progress(len(due), len(due), "Freezing results")
    study.refresh()
    study.check_open()
    all_keys = {case.code: keys.get(case.code) or held_key(study, case, identity) for case in study.cases.values()}
    halves = _halves(study, study.included)
    unchanged = all((case.frozen.key if case.frozen else "") == all_keys[case.code] for case in study.cases.values())
    same_source = source["model_path"] == str(study.model_path or "")
    if unchanged and same_source and study.is_frozen and halves == study.aided_first:
        return len(due)
    cases = {code: study.results[key].stored() for code, key in all_keys.items() if key}
    data = {"model": asdict(identity), **source, "cases": cases, "aided_first": halves}
    event = Event("frozen", study.coordinator, data, identity.sha256)
    if change:
        study.change([event], study.coordinator, change, reason)
    else:
        study.record(event)
    return len(due)


def has_sealed_results(study: Study, key: str) -> bool:
    """Tell whether the results with this key are on disk, and whole."""
    with suppress(OSError, ValueError):
        unseal(frozen_path(study.folder, key).read_bytes(), key)
        return key in study.results
    return False


def _refuse_model(study: Study, model: ModelRequirements, chosen: bool) -> None:
    problems = Problems()
    if model.sha256 != study.model_sha256 and not chosen:
        problems.add([f"{study.model_path} is no longer the study's model. Choose the model file to freeze with."])
    problems.add(model.cohort_problems(study.included))
    problems.add(f"Case {case.id}: {problem}" for case in study.included for problem in model.case_problems(case))
    problems.refuse_any()


def _scored(study: Study, case: Case, model: StudyModel) -> dict[str, NodeResult]:
    nodes = [Node("Node", mask) for mask in case.masks]  # a neutral name, since a warning may quote it to a reader
    ct, results = load_scan(study.folder, case.code, near=case.masks), {}
    for contour, node in zip(case.contours, nodes, strict=True):
        results[contour.id] = model.score(ct, node, case.hpv)
        if results[contour.id].heat_map is None:
            raise InputError("the model gave no heat map. Import or train the model again.")
    return results


def _seal_case(
    study: Study, case: Case, key: str, results_of: Callable[[Case], Mapping[str, NodeResult]], identity: FrozenModel
) -> None:
    """Each scan's results are recorded as they come, so that an interrupted freeze resumes."""
    results = dict(results_of(case))
    for contour in case.contours:
        warnings = dict.fromkeys((*case.warnings, *contour.warnings, *results[contour.id].warnings))
        results[contour.id] = replace(results[contour.id], warnings=tuple(w for w in warnings if w != DEMO_NOTICE))
    with whole_file(frozen_path(study.folder, key)) as draft:
        draft.write_bytes(seal(results, key))
    study.refresh()
    study.record(Event("scored", study.coordinator, FrozenCase(key, case.digests, results).stored(), identity.sha256))


def _halves(study: Study, cases: Sequence[Case]) -> dict[str, bool]:
    """Two halves for a crossover, alike in their share of ENE. A scan never changes half."""
    halves = dict(study.aided_first)
    new = [case for case in cases if not case.practice and case.code not in halves]
    for case in sorted(new, key=lambda case: (study.patients.get(case.patient, ""), case.code)):
        halves[case.code] = len(halves) % 2 == 1
    return halves
