import argparse

from nodalstaging.study.commands.options import add_author, add_reason, add_study_folder, author
from nodalstaging.study.readers import release_reader


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    parser.add_argument("reader", metavar="READER")
    add_reason(parser)
    add_author(parser)


def run(arguments: argparse.Namespace) -> None:
    release_reader(arguments.study, arguments.reader, author(arguments), arguments.reason)
    print(f"{arguments.reader} is released from the washout. Next: Bring their pack up to date.")
