"""A finished case as text for a report, and as a CSV row."""

from pathlib import Path

from nodalstaging import __version__
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.lung.assessment import INPUT_NAMES, Assessment, Input
from nodalstaging.lung.prediction import Staging


def report_text(assessment: Assessment, pet_source: str = "") -> str:
    """Word a finished case for pasting into a report."""
    staging = _finished(assessment)
    lines = ["Lung nodal staging"]
    lines += [f"{INPUT_NAMES[name]}: {_described(given)}" for name, given in assessment.inputs.items()]
    if assessment.side.value:
        lines.append(f"Tumour side: {_described(assessment.side)}")
    lines += [*_node_lines(assessment), *_notes(assessment, pet_source), "", *staging.as_lines()]
    return "\n".join([*lines, f"HOMER: {staging.models[0].source} NodalStaging {__version__}."])


def write_case_row(assessment: Assessment, path: Path, pet_source: str = "") -> None:
    """Write the case as a row that `stage --table` reads back. Its ID is the file's name."""
    staging = _finished(assessment)
    inputs = {**assessment.inputs, "tumour_side": assessment.side}
    row: dict[str, object] = {"id": path.stem, **{name: given.value for name, given in inputs.items()}}
    row |= staging.as_row()
    for name, given in inputs.items():
        row |= {f"{name}_origin": str(given.origin), f"{name}_detail": given.detail}
    row |= {
        "segmental_airway": assessment.case.in_segmental_airway,
        "nodes": " | ".join(_node_lines(assessment)),
        "notes": " ".join(_notes(assessment, pet_source)),
        "model": staging.models[0].name,
        "other_models": "; ".join(model.label for model in staging.models[1:]),
        "nodalstaging_version": __version__,
    }
    write_csv(path, list(row), [row])


def _finished(assessment: Assessment) -> Staging:
    if assessment.staging is None:
        raise InputError(f"The case is not complete. Give: {', '.join(assessment.missing)}.")
    return assessment.staging


def _described(given: Input) -> str:
    value = f"{given.value:g}" if isinstance(given.value, float) else given.value
    return f"{value} ({'; '.join(filter(None, (given.origin, given.detail)))})"


def _node_lines(assessment: Assessment) -> list[str]:
    ct, pet = assessment.readings["ct"], assessment.readings["pet"]
    return [
        f"{mark.name} ({'contour' if mark.segment_id else 'ruler'}), station {mark.station or 'not given'}: "
        f"CT {ct[key].evidence}; PET {pet[key].evidence}"
        for key, mark in assessment.case.nodes.items()
    ]


def _notes(assessment: Assessment, pet_source: str) -> list[str]:
    return [*filter(None, [pet_source]), *assessment.warnings, *assessment.findings.location_notes]
