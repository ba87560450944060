import argparse
from pathlib import Path

from nodalstaging.core.commands.output import TerminalProgress
from nodalstaging.core.errors import InputError
from nodalstaging.study.commands.options import add_author, add_reason, add_study_folder, author
from nodalstaging.study.growth import add_cases
from nodalstaging.study.readers import add_readers, check_new_readers
from nodalstaging.study.record import Study
from nodalstaging.study.status import study_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    add = parser.add_argument
    add("--cases", type=Path, metavar="LIST", help="a spreadsheet or a folder of scans; known cases are passed over")
    add("--readers", nargs="+", default=[], metavar="NAME")
    add_reason(parser)
    add_author(parser)


def run(arguments: argparse.Namespace) -> None:
    if not (arguments.cases or arguments.readers):
        raise InputError("There is nothing to add. Give --cases, --readers or both.")
    study, by = Study(arguments.study), author(arguments)
    check_new_readers(arguments.readers, study.active_readers, {by, *study.saw_the_truth})  # before any case is added
    scans = add_cases(study.folder, arguments.cases, by, arguments.reason, TerminalProgress()) if arguments.cases else 0
    add_readers(study.folder, arguments.readers, by, arguments.reason)
    next_step = study_status(study.folder).next_step
    print(f"Scans added: {scans}. Readers added: {len(arguments.readers)}. Next: {next_step}")
