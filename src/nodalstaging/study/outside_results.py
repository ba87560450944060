"""Another model's results, from a table, so that a site can test its own or a vendor's aid."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.files.tables import CASE_HEADINGS, Row, Table, read_table
from nodalstaging.core.files.text import comparable
from nodalstaging.core.imaging.codec import volume_from_text
from nodalstaging.core.imaging.grids import corners_lps, is_inside, voxel_centres_lps
from nodalstaging.core.imaging.scans import read_scan
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.notices import notify
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study.case import Case, Contour
from nodalstaging.study.freezing import freeze_results, held_key, model_change, refuse_unready, results_key
from nodalstaging.study.record import Study
from nodalstaging.study.results import FrozenModel
from nodalstaging.study.seal import seal

ORIGIN = "Another model, whose results were given as a table."
HEAT_MARGIN_MM = 15.0
_ALIASES = {
    "id": CASE_HEADINGS,
    "node": "(node|segment|structure|roi)(name|label)|segment|structure|roi|name",
    "p_ene": "(ene|ece)?prob(ability)?(of(ene|ece))?|p|prediction",
    "heat_map": "(heatmap|saliency(map)?|gradcam)(path|file)?",
    "model": "modelname",
    "threshold": "cutoff",
}


def freeze_with_results(
    folder: Path,
    table: Path,
    name: str = "",
    threshold: float | None = None,
    reason: str = "",
    progress: Progress = no_progress,
    *,
    accuracy: str = "",
) -> int:
    """Freeze a table's probability for each node, and count the scans whose results are new.

    A scan that is frozen with this model already needs no row. A node at or above the threshold is called positive.
    """
    study = Study(folder)
    refuse_unready(study)
    rows = read_table(table, ("id", "p_ene"), ("node", "heat_map", "model", "threshold"), _ALIASES)
    identity = _identity(study, rows, name.strip(), threshold, accuracy.strip())
    given, problems, keys = _read_results(study, rows, identity, progress), Problems(), {}
    for case in study.included:
        if (results := given.get(case.code)) is None and (held := held_key(study, case, identity)):
            keys[case.code] = held
        elif missing := [f"'{contour.name}'" for contour in case.contours if contour.id not in (results or {})]:
            problems.add(
                [f"Case {case.id}: {table.name} has no result for {', '.join(missing)}. Give each node a row."]
            )
        else:
            content = hashlib.sha256(seal(dict(sorted(given[case.code].items())), "")).hexdigest()
            keys[case.code] = results_key(study, case, identity, content)
    problems.refuse_any()

    def results_of(case: Case) -> Mapping[str, NodeResult]:
        if case.code not in given:
            raise InputError("its frozen results are missing or damaged. Give its rows again.")
        return given[case.code]

    revised = [
        f"case {case.id}" for case in study.included if held_key(study, case, identity) not in ("", keys[case.code])
    ]
    change = f"Changed the model's results for {', '.join(revised)}" if revised else model_change(study, identity)
    return freeze_results(study, identity, keys, results_of, {"model_path": ""}, change, reason, progress)


def _identity(study: Study, rows: Table, name: str, threshold: float | None, accuracy: str) -> FrozenModel:
    names = {name} if name else {row.get("model") for row in rows} - {""}
    thresholds = {row.number("threshold") for row in rows if row.get("threshold")} if threshold is None else {threshold}
    if len(names) > 1 or len(thresholds) > 1:
        raise InputError(f"{rows.path.name} names more than one model or threshold. A study tests one of each.")
    if study.model and study.model.origin == ORIGIN and names <= {study.model.name}:
        names, thresholds = {study.model.name}, thresholds or {study.model.threshold}
        accuracy = accuracy or study.model.accuracy
    if not thresholds or not 0 < min(thresholds) < 1:
        raise InputError(
            "The model needs its threshold, a probability above 0 and below 1. "
            "Give it, or fill in the column 'threshold'."
        )
    name = min(names, default="Another model")
    digest = hashlib.sha256(name.encode()).hexdigest()
    calibration, source = "as its table gave it", "chosen by the coordinator"
    return FrozenModel(name, digest, ORIGIN, False, False, calibration, min(thresholds), source, accuracy)


def _read_results(
    study: Study, rows: Table, identity: FrozenModel, progress: Progress
) -> dict[str, dict[str, NodeResult]]:
    cases, problems = {case.id: case for case in study.cases.values()}, Problems()
    results: dict[str, dict[str, NodeResult]] = {}
    strangers = []
    for done, row in enumerate(rows):
        progress(done, len(rows), "Reading results")
        with problems.noted():
            if (case := cases.get(row.text("id"))) is None:
                strangers.append(row.get("id"))
            elif not case.exclusion:
                contour, p_ene = _contour(row, case), row.number("p_ene")
                if not 0 <= p_ene <= 1:
                    raise row.problem("p_ene", f"{p_ene:g} is not a probability. Give a number from 0 to 1.")
                if contour.id in results.setdefault(case.code, {}):
                    raise row.problem("node", f"'{contour.name}' of case {case.id} has a row already. Keep one.")
                heat = _heat_map(row, volume_from_text(contour.mask)) if row.get("heat_map") else None
                call = p_ene >= identity.threshold
                results[case.code][contour.id] = NodeResult(p_ene=p_ene, ene_call=call, heat_map=heat)
    problems.refuse_any()
    if strangers:
        notify(f"The study has no case {', '.join(dict.fromkeys(strangers))}, so those rows were not used.")
    return results


def _contour(row: Row, case: Case) -> Contour:
    name = row.get("node")
    found = [contour for contour in case.contours if contour.name == name] or [
        contour for contour in case.contours if not name or comparable(contour.name) == comparable(name)
    ]
    if len(found) != 1:
        names = ", ".join(f"'{contour.name}'" for contour in case.contours)
        raise row.problem("node", f"it must name one node of case {case.id}. Choose among {names}.")
    return found[0]


def _heat_map(row: Row, mask: Volume) -> Volume:
    """Only the part around the node is kept. Its values are not rescaled, since that would change the aid."""
    try:
        heat = read_scan(row.path("heat_map"))
    except InputError as refusal:
        raise row.problem("heat_map", str(refusal)) from refusal
    if not is_inside(heat, voxel_centres_lps(mask)).any():
        raise row.problem("heat_map", "the heat map does not cover its node. Save it in the scan's patient space.")
    corners, margin = heat.to_ijk(corners_lps(mask)), HEAT_MARGIN_MM / heat.spacing_mm
    first = np.floor(corners.min(axis=0) - margin).astype(int).clip(0)
    last = np.ceil(corners.max(axis=0) + margin).astype(int)
    near = heat.crop(tuple(slice(low, high + 1) for low, high in zip(first[::-1], last[::-1], strict=True)))
    if not (near.voxels.min() >= 0 and near.voxels.max() <= 1):
        raise row.problem("heat_map", "the heat map has values outside 0 to 1. Scale it to that range.")
    return Volume(near.voxels.astype(np.float32), near.affine)
