import argparse
from pathlib import Path

from nodalstaging.core.commands.options import add_device_option
from nodalstaging.core.commands.output import TerminalProgress, add_json_option, print_json
from nodalstaging.ene.commands.cohort_options import MANIFEST_HELP
from nodalstaging.ene.reports.calibration import calibrate_with_report
from nodalstaging.ene.training.calibration_fit import FITTED_POINTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("manifest", type=Path, metavar="MANIFEST.csv", help=MANIFEST_HELP)
    parser.add_argument("--model", type=Path, required=True, metavar="MODEL.onnx")
    parser.add_argument("--out", type=Path, required=True, metavar="CALIBRATED.onnx", help="a report goes beside it")
    scaling = parser.add_mutually_exclusive_group().add_argument
    scaling("--platt", dest="scaling", action="store_const", const="platt", default="auto", help="always fit an offset")
    paper = "fit a temperature alone, as the paper does; by default an offset is added where it helps"
    scaling("--temperature-only", dest="scaling", action="store_const", const="temperature", help=paper)
    points = ", ".join(FITTED_POINTS)
    parser.add_argument("--operating-point", metavar="KEY", help=f"{points}; by default the calls stay as they were")
    add_device_option(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    calibrated, report = calibrate_with_report(
        arguments.model,
        arguments.manifest,
        arguments.out,
        scaling=arguments.scaling,
        operating_point=arguments.operating_point,
        device=arguments.device,
        progress=TerminalProgress(),
    )
    if arguments.json:
        findings = calibrated.fit.to_json()
        print_json({"model": calibrated.card.describe(), **findings, "notes": calibrated.notes, "report": str(report)})
    else:
        print(*calibrated.summary, f"Wrote {arguments.out} and {report}", sep="\n")
