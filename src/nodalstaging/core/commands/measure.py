"""The `measure` command."""

import argparse
from dataclasses import asdict
from pathlib import Path

from nodalstaging.core.cases.node_choice import pick_nodes
from nodalstaging.core.commands.options import add_node_option, add_series_option
from nodalstaging.core.commands.output import add_json_option, print_json
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.cleaning import checked_nodes
from nodalstaging.core.imaging.measure import measure_node
from nodalstaging.core.imaging.nodes import read_nodes
from nodalstaging.core.imaging.scans import read_measurable
from nodalstaging.core.imaging.suv import SUV_UNITS, suv_max
from nodalstaging.core.imaging.suv_inputs import MissingSuvInputError, SuvInputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", type=Path, help="a NRRD, NIfTI or MHA file, or a CT or PET DICOM folder")
    parser.add_argument("mask", type=Path, help="a mask, label map, .seg.nrrd, DICOM SEG or RTSTRUCT")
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
    rows, lines = [], []
    for checked in checked_nodes(pick_nodes(read_nodes(arguments.mask, scan), arguments.node), scan):
        node, warnings = checked.node, [*scan.facts.warnings, *checked.warnings]
        size = measure_node(node, scan)
        uptake = suv_max(scan, node) if scan.facts.units == SUV_UNITS else None
        rows.append({"name": node.name, **asdict(size), "suv_max": uptake, "warnings": warnings})
        lines.append(f"{node.name}: {size}" + ("" if uptake is None else f", SUVmax {uptake:.2f}"))
        lines += [f"  {warning}" for warning in warnings]
    if arguments.json:
        print_json({"nodes": rows})
    else:
        print("\n".join(lines))
