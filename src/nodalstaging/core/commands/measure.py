"""The `measure` command."""

import argparse
from dataclasses import asdict
from pathlib import Path

from nodalstaging.core.cases.measuring import MeasuredContour, measured_contours
from nodalstaging.core.commands.options import add_node_option, add_series_option
from nodalstaging.core.commands.output import add_json_option, print_json
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.nodes import list_contours
from nodalstaging.core.imaging.scans import read_measurable
from nodalstaging.core.imaging.suv_inputs import MissingSuvInputError, SuvInputs
from nodalstaging.core.notices import showing_notices


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", type=Path, help="a NRRD, NIfTI or MHA file, or a CT or PET DICOM folder")
    parser.add_argument("mask", type=Path, help="a mask, label map, .seg.nrrd, folder of masks, SEG or RTSTRUCT")
    add_series_option(parser)
    add_node_option(parser)
    add_json_option(parser)
    pet = parser.add_argument_group("for a PET whose header lacks them")
    pet.add_argument("--weight-kg", type=float, metavar="KG")
    pet.add_argument("--dose-mbq", type=float, metavar="MBQ")
    pet.add_argument("--injection-time", metavar="HH:MM", help="by the scanner's clock; or '2025-01-31 09:45'")
    pet.add_argument("--height-cm", type=float, metavar="CM")


def run(arguments: argparse.Namespace) -> None:
    supplied = SuvInputs(arguments.weight_kg, arguments.dose_mbq, arguments.injection_time, arguments.height_cm)
    try:
        scan = read_measurable(arguments.image, arguments.series, supplied)
    except MissingSuvInputError as refusal:
        options = (f"--{name.replace('_', '-')}" for name in refusal.missing)
        raise InputError(*map("{} Use {}.".format, refusal.problems, options)) from refusal
    contours = list_contours(arguments.mask, scan)
    notices: list[str] = []
    with showing_notices(notices.append):
        rows = measured_contours(contours, scan, arguments.node)
    if arguments.json:
        print_json({"nodes": [_json_row(row) for row in rows], "notices": notices})
        return
    for row in rows:
        uptake = "" if row.suv_max is None else f", SUVmax {row.suv_max:.2f}"
        print(f"{row.name}: {row.size}{uptake}", *row.warnings, sep="\n  ")


def _json_row(row: MeasuredContour) -> dict[str, object]:
    return {"name": row.name, **asdict(row.size), "suv_max": row.suv_max, "warnings": row.warnings}
