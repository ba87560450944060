import argparse
from pathlib import Path

from nodalstaging.core.commands.output import TerminalProgress
from nodalstaging.study.commands.options import add_operating_point, add_study_folder
from nodalstaging.study.commands.protocol_options import add_protocol_options, protocol_from_options
from nodalstaging.study.creation import create_study
from nodalstaging.study.plan_text import plan_text
from nodalstaging.study.status import study_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    add = parser.add_argument
    add("--cases", type=Path, help="a spreadsheet with the columns id and ct, or a folder of scans")
    add("--readers", nargs="+", default=[], metavar="NAME")
    add("--coordinator", required=True, metavar="NAME", help="you; you see the truth, so you cannot be a reader")
    add("--model", type=Path, metavar="MODEL.onnx", help="it may also be chosen at the freeze")
    add_operating_point(parser)
    add_protocol_options(parser)


def run(arguments: argparse.Namespace) -> None:
    protocol = protocol_from_options(arguments)
    protocol.check()
    plan = plan_text(protocol, len(arguments.readers) or None)
    create_study(
        arguments.study,
        arguments.cases or [],
        protocol,
        arguments.readers,
        arguments.coordinator,
        arguments.model,
        TerminalProgress(),
        operating_point=arguments.operating_point,
    )
    status = study_status(arguments.study)
    print(f"Created {arguments.study}: {status.summary}", plan, f"Next: {status.next_step}", sep="\n")
