import argparse
from pathlib import Path

from nodalstaging.study.collecting import collect
from nodalstaging.study.commands.options import add_study_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    parser.add_argument(
        "packs", type=Path, nargs="+", metavar="PACK", help="a reader's folder or file, or a folder of them"
    )


def run(arguments: argparse.Namespace) -> None:
    print(*collect(arguments.study, arguments.packs), sep="\n")
