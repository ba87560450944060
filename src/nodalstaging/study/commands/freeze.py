import argparse
from pathlib import Path

from nodalstaging.core.commands.options import add_device_option
from nodalstaging.core.commands.output import TerminalProgress
from nodalstaging.study.commands.options import add_reason, add_study_folder
from nodalstaging.study.freezing import freeze_study
from nodalstaging.study.status import study_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    parser.add_argument("--model", type=Path, metavar="MODEL.onnx", help="if the study's model has moved or changes")
    add_device_option(parser)
    add_reason(parser)


def run(arguments: argparse.Namespace) -> None:
    computed = freeze_study(arguments.study, arguments.model, arguments.reason, arguments.device, TerminalProgress())
    status = study_status(arguments.study)
    print(f"Frozen with model {status.model_sha256[:12]}. Scans computed: {computed}. Next: {status.next_step}")
