import argparse

from nodalstaging.study.closing import close_study, reopen_study
from nodalstaging.study.commands.options import add_author, add_reason, add_study_folder, author
from nodalstaging.study.status import study_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    parser.add_argument("--undo", action="store_true", help="reopen the study, which needs a reason")
    add_reason(parser)
    add_author(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.undo:
        reopen_study(arguments.study, author(arguments), arguments.reason)
    else:
        close_study(arguments.study, author(arguments))
    print(
        f"The study is {'open again' if arguments.undo else 'closed'}. Next: {study_status(arguments.study).next_step}"
    )
