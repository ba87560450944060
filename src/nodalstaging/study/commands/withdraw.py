import argparse

from nodalstaging.core.errors import InputError
from nodalstaging.study.commands.options import add_author, add_reason, add_study_folder, author
from nodalstaging.study.readers import withdraw_reader
from nodalstaging.study.status import study_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    parser.add_argument("name", nargs="?", metavar="READER")
    parser.add_argument("--reader", "--readers", metavar="NAME", help="the same as READER")
    parser.add_argument("--replacement", default="", metavar="NAME", help="a new reader who takes their place")
    add_reason(parser)
    add_author(parser)


def run(arguments: argparse.Namespace) -> None:
    if bool(arguments.name) == bool(arguments.reader):
        raise InputError("One reader is withdrawn at a time. Name them once.")
    name = arguments.name or arguments.reader
    withdraw_reader(arguments.study, name, author(arguments), arguments.reason, arguments.replacement)
    print(f"{name} is withdrawn, and their answers are kept. Next: {study_status(arguments.study).next_step}")
