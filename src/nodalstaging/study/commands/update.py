import argparse
from pathlib import Path

from nodalstaging.core.commands.output import TerminalProgress
from nodalstaging.study.commands.options import add_study_folder
from nodalstaging.study.packing import update_packs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    parser.add_argument("packs", type=Path, nargs="+", metavar="PACK", help="a reader's folder, or a folder of them")


def run(arguments: argparse.Namespace) -> None:
    print(*update_packs(arguments.study, arguments.packs, TerminalProgress()), sep="\n")
