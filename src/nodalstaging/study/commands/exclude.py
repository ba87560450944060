import argparse

from nodalstaging.study.annotation import set_exclusion
from nodalstaging.study.commands.options import add_reason, add_study_folder
from nodalstaging.study.record import Study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    parser.add_argument("case", metavar="CASE", help="its id")
    parser.add_argument("--undo", action="store_true", help="take the case back")
    add_reason(parser)


def run(arguments: argparse.Namespace) -> None:
    study = Study(arguments.study)
    case = study.case_named(arguments.case)
    set_exclusion(study, case.code, not arguments.undo, study.coordinator, arguments.reason)
    print(f"Case {case.id} is {'excluded' if case.exclusion else 'back in the study'}.")
