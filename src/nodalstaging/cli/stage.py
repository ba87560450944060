"""`stage`: HAL/HOMER probabilities for one patient."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nodalstaging.cli.output import add_json_option, print_json
from nodalstaging.errors import InputError
from nodalstaging.staging.model_file import with_added_models
from nodalstaging.staging.patient import Patient
from nodalstaging.staging.prediction import stage_patient
from nodalstaging.staging.spellings import read_age, read_ct_stage, read_histology, read_location, read_pet_stage

_INPUTS: dict[str, tuple[Callable[[str], Any], str]] = {
    "age": (read_age, "in years"),
    "histology": (read_histology, "adenocarcinoma, squamous, nsclc (unspecified) or other"),
    "location": (read_location, "of the tumour: central or peripheral"),
    "ct": (read_ct_stage, "N stage on CT: N0 to N3"),
    "pet": (read_pet_stage, "N stage on PET: N0 to N3"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    patient = parser.add_argument_group("one patient")
    for name, (_, meaning) in _INPUTS.items():
        patient.add_argument(f"--{name}", help=meaning)
    parser.add_argument("--sensitivity", type=float, help="of EBUS, 0 to 1 (default: 0.89 if PET is N2 or N3)")
    parser.add_argument("--model", type=Path, action="append", default=[], help="a further model's .json; repeatable")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int | None:
    staging = stage_patient(_patient(arguments), arguments.sensitivity, with_added_models(arguments.model))
    if arguments.json:
        print_json(staging.as_json())
    else:
        print(f"Patient: {staging.patient}", *staging.as_lines(), sep="\n")
    return None


def _patient(arguments: argparse.Namespace) -> Patient:
    values, problems = [], []
    for name, (read, meaning) in _INPUTS.items():
        if (text := getattr(arguments, name)) is None:
            problems.append(f"--{name} is missing. Give it ({meaning}).")
            continue
        try:
            values.append(read(text))
        except InputError as refusal:
            problems.append(f"--{name}: {refusal}")
    if problems:
        raise InputError(*problems)
    return Patient(*values)
