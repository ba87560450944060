import argparse
from pathlib import Path

from nodalstaging.core.commands.options import add_device_option
from nodalstaging.core.commands.output import TerminalProgress
from nodalstaging.core.errors import InputError
from nodalstaging.study.commands.options import add_operating_point, add_reason, add_study_folder
from nodalstaging.study.freezing import freeze_study
from nodalstaging.study.outside_results import freeze_with_results
from nodalstaging.study.status import study_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    parser.add_argument(
        "--model", type=Path, metavar="MODEL.onnx", help="if the study has none, or it moved or changes"
    )
    add_operating_point(parser)
    add_device_option(parser)
    add_reason(parser)
    add = parser.add_argument_group("another model's results").add_argument
    add("--results", type=Path, metavar="TABLE", help="a spreadsheet with the columns id, node, p_ene and heat_map")
    add("--name", "--model-name", default="", help="that model's (default: the column 'model')")
    add("--threshold", type=float, help="the lowest probability that is called ENE (default: the column 'threshold')")
    add("--accuracy", default="", metavar="TEXT", help="what readers are told of its accuracy")


def run(arguments: argparse.Namespace) -> None:
    study, reason, progress = arguments.study, arguments.reason, TerminalProgress()
    own = arguments.model or arguments.operating_point
    outside = arguments.name or arguments.accuracy or arguments.threshold is not None
    if (own and arguments.results) or (outside and not arguments.results):
        raise InputError(
            "The options mix two kinds of model. Give --results with --name, --threshold and --accuracy, "
            "or --model with --operating-point."
        )
    if arguments.results:
        about = arguments.name, arguments.threshold
        computed = freeze_with_results(study, arguments.results, *about, reason, progress, accuracy=arguments.accuracy)
    else:
        point = arguments.operating_point
        computed = freeze_study(study, arguments.model, reason, arguments.device, progress, operating_point=point)
    status = study_status(study)
    print(f"Frozen with model {status.model_sha256[:12]}. Scans computed: {computed}. Next: {status.next_step}")
