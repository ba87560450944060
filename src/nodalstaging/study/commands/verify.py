import argparse
from pathlib import Path

from nodalstaging.core.commands.output import TerminalProgress
from nodalstaging.core.errors import InputError
from nodalstaging.study.commands.options import add_study_folder
from nodalstaging.study.repair import repair_study, verify_study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    parser.add_argument("--repair-from", type=Path, metavar="BACKUP", help="a copy of the study's folder")


def run(arguments: argparse.Namespace) -> None:
    if arguments.repair_from:
        for name in repair_study(arguments.study, arguments.repair_from, TerminalProgress()):
            print(f"Mended {name}.")
    if damage := verify_study(arguments.study, TerminalProgress()):
        raise InputError(*damage)
    print("Every record, scan and result is whole.")
