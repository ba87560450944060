import argparse
import sys
from pathlib import Path

from nodalstaging.core.commands.output import TerminalProgress
from nodalstaging.study.commands.options import add_study_folder
from nodalstaging.study.export import export_contours, export_study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--scans", action="store_true", help="also write scans/ID.nrrd, each exactly as readers see it")
    add("--contours", action="store_true", help="write every version of the contours instead")


def run(arguments: argparse.Namespace) -> None:
    if arguments.contours:
        export_contours(arguments.study, arguments.out, TerminalProgress())
    else:
        for note in export_study(arguments.study, arguments.out, TerminalProgress(), scans=arguments.scans):
            print(note, file=sys.stderr)
    print(arguments.out)
