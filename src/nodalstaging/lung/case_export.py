"""A finished case as text for a report, and as a CSV row."""

from pathlib import Path

from nodalstaging import __version__
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.lung.assessment import INPUT_NAMES, Assessment, Input
from nodalstaging.lung.patient import HISTOLOGIES
from nodalstaging.lung.prediction import Staging


def report_text(assessment: Assessment, pet_source: str = "") -> str:
    """Word a finished case for pasting into a report."""
    staging = finished(assessment)
    lines = ["Lung nodal staging", *(f"{name}: {value} ({origin})" for name, value, origin in input_rows(assessment))]
    lines += [*_node_lines(assessment), *_notes(assessment, pet_source), "", *staging.as_lines()]
    return "\n".join([*lines, f"HOMER: {staging.models[0].source} NodalStaging {__version__}."])


def write_case_row(assessment: Assessment, path: Path, pet_source: str = "") -> None:
    """Write the case as a row that `stage --table` reads back. Its ID is the file's name."""
    staging = finished(assessment)
    inputs = {**assessment.inputs, "tumour_side": assessment.side, "tumour_size_cm": assessment.size}
    row: dict[str, object] = {"id": path.stem, **{name: given.value for name, given in inputs.items()}}
    row |= staging.as_row()
    for name, given in inputs.items():
        row |= {f"{name}_origin": str(given.origin), f"{name}_detail": given.detail}
    row |= {
        "segmental_airway": assessment.case.in_segmental_airway,
        "t_stage": staging.extent.t_stage,
        "m_stage": staging.extent.m_stage,
        "outside_population": "yes" if staging.extent.outside else "",
        "nodes": " | ".join(_node_lines(assessment)),
        "notes": " ".join([staging.extent.outside, *_notes(assessment, pet_source)]).strip(),
        "model": staging.models[0].name,
        "other_models": "; ".join(model.label for model in staging.models[1:]),
        "nodalstaging_version": __version__,
    }
    write_csv(path, list(row), [row])


def finished(assessment: Assessment) -> Staging:
    """Give the case's staging, or refuse with what it lacks."""
    if assessment.staging is None:
        raise InputError(f"The case is not complete. Give: {', '.join(assessment.missing)}.")
    return assessment.staging


def input_rows(assessment: Assessment) -> list[tuple[str, str, str]]:
    """Word each input's name, value and origin, and then those of the tumour's side and size."""
    inputs = assessment.inputs
    texts = {
        "age": f"{inputs['age'].value:g}",
        "histology": HISTOLOGIES.get(inputs["histology"].value, "Not yet known"),
    }
    rows = [(INPUT_NAMES[name], texts.get(name, given.value), _origin(given)) for name, given in inputs.items()]
    if assessment.side.value:
        rows.append(("Tumour side", assessment.side.value, _origin(assessment.side)))
    if assessment.size.value:
        rows.append(("Tumour size", assessment.size_text, _origin(assessment.size)))
    return rows


def case_notes(assessment: Assessment, pet_source: str) -> list[str]:
    """List what a later reader should know of how the images were read."""
    findings = assessment.findings
    about_location = findings.location_notes if findings.centrality else ()  # otherwise they say what to click
    return [*filter(None, [pet_source]), *assessment.remarks, *about_location]


def _origin(given: Input) -> str:
    return "; ".join(filter(None, (given.origin, given.detail)))


def _node_lines(assessment: Assessment) -> list[str]:
    return [
        f"{mark.name} ({mark.kind}), station {mark.station or 'not given'}: {assessment.evidence(key)}"
        for key, mark in assessment.case.nodes.items()
    ]


def _notes(assessment: Assessment, pet_source: str) -> list[str]:
    return [*filter(None, [assessment.hot_spot_caution]), *case_notes(assessment, pet_source)]
