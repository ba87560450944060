"""`stage`: HAL/HOMER probabilities for one patient or a table."""

import argparse
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nodalstaging.core.commands.output import TerminalProgress, add_json_option, print_json
from nodalstaging.core.errors import InputError, all_or_refuse
from nodalstaging.core.files.writing import refuse_overwriting
from nodalstaging.lung.model_file import with_added_models
from nodalstaging.lung.patient import Patient
from nodalstaging.lung.population import DiseaseExtent
from nodalstaging.lung.prediction import stage_patient
from nodalstaging.lung.spellings import READERS, read_m_stage, read_size_cm, read_t_stage

_MEANINGS = {
    "age": "in years",
    "histology": "adenocarcinoma, squamous, nsclc (unspecified), other, or unknown for the range over these",
    "location": "of the tumour: central or peripheral",
    "ct": "N stage on CT: N0 to N3",
    "pet": "N stage on PET: N0 to N3",
}
# By the fields of DiseaseExtent.
_EXTENT: dict[str, tuple[Callable[[str], Any], str]] = {
    "tumour_size_cm": (read_size_cm, "optional: the tumour's greatest dimension"),
    "t_stage": (read_t_stage, "optional: T1 to T4"),
    "m_stage": (read_m_stage, "optional: M0 or M1"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    patient = parser.add_argument_group("one patient")
    for name, meaning in _MEANINGS.items():
        patient.add_argument(f"--{name}", help=meaning)
    for name, (_read, meaning) in _EXTENT.items():
        patient.add_argument(_option(name), help=f"{meaning}, to say whether the models hold")
    table = parser.add_argument_group("a table of patients")
    table.add_argument("--table", type=Path, help="CSV or .xlsx with id, age, histology, location, ct, pet")
    table.add_argument("--out", type=Path, help="the CSV file of probabilities")
    table.add_argument("--report", type=Path, help="an HTML validation against the table's column 'ebus'")
    parser.add_argument("--sensitivity", type=float, help="of EBUS, 0 to 1 (default: 0.89 if PET is N2 or N3)")
    add_model_option(parser)
    add_json_option(parser)


def add_model_option(parser: argparse.ArgumentParser) -> None:
    """Add --model."""
    parser.add_argument("--model", type=Path, action="append", default=[], help="a further model's .json; repeatable")


def run(arguments: argparse.Namespace) -> int | None:
    if arguments.table:
        return _run_table(arguments)
    if arguments.out or arguments.report:
        raise InputError("--out and --report are for a table of patients. Give --table, or leave them out.")
    patient, extent = _patient(arguments)
    staging = stage_patient(patient, arguments.sensitivity, with_added_models(arguments.model), extent)
    if arguments.json:
        print_json(staging.as_json())
    else:
        print(f"Patient: {staging.patient}", *staging.as_lines(), sep="\n")
    return None


def _option(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _patient(arguments: argparse.Namespace) -> tuple[Patient, DiseaseExtent]:
    readers = READERS | {name: read for name, (read, _meaning) in _EXTENT.items()}

    def value(name: str) -> Any:
        text = getattr(arguments, name)
        if text is None and name in READERS:
            raise InputError(f"--{name} is missing. Give it ({_MEANINGS[name]}).")
        try:
            return None if text is None else readers[name](text)
        except InputError as refusal:
            raise InputError(f"{_option(name)}: {refusal}") from refusal

    values = all_or_refuse(value, readers)
    return Patient(*values[: len(READERS)]), DiseaseExtent(*values[len(READERS) :])


def _run_table(arguments: argparse.Namespace) -> int:
    # Imported here, so that one patient does not wait for NumPy.
    from nodalstaging.lung.jobs import validate
    from nodalstaging.lung.list_scores import score_table

    if given := [_option(name) for name in (*READERS, *_EXTENT) if getattr(arguments, name) is not None]:
        raise InputError(f"With --table, each patient's inputs come from the table. Leave out {', '.join(given)}.")
    if not arguments.out:
        raise InputError("--out is missing. Name the CSV file for the table's probabilities.")
    scored = score_table(arguments.table, arguments.out, arguments.sensitivity, arguments.model)
    report = None
    if arguments.report:
        refuse_overwriting(arguments.report, [arguments.out])
        report, left_out = validate(arguments.table, arguments.report, arguments.model, TerminalProgress())
        print(f"The validation is in {report}.", *left_out[:1], file=sys.stderr)
    elif scored.has_ebus:
        hint = "The table has EBUS results: add --report REPORT.html to validate the models on them."
        print(scored.ebus_query or hint, file=sys.stderr)
    if arguments.json:
        print_json({**asdict(scored), "out": str(arguments.out), "report": report and str(report)})
    print(*scored.first_errors, scored, sep="\n", file=sys.stderr)
    return 1 if scored.failed else 0
