import argparse
from pathlib import Path

from nodalstaging.core.commands.output import TerminalProgress
from nodalstaging.study.annotation import annotate_from_table
from nodalstaging.study.commands.options import add_reason, add_study_folder
from nodalstaging.study.status import study_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    columns = "id, and any of mask, node, level, pathology, extent_mm, certain, patient_ene, hpv, context, remove"
    parser.add_argument("table", type=Path, metavar="TABLE", help=f"a spreadsheet with the columns {columns}")
    parser.add_argument("--by", required=True, metavar="NAME", help="who enters the truth; never a reader")
    add_reason(parser)


def run(arguments: argparse.Namespace) -> None:
    changed = annotate_from_table(arguments.study, arguments.table, arguments.by, arguments.reason, TerminalProgress())
    print(f"Cases changed: {changed}. Next: {study_status(arguments.study).next_step}")
