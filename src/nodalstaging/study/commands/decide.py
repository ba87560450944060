import argparse

from nodalstaging.core.errors import InputError
from nodalstaging.study.commands.options import add_reason, add_study_folder
from nodalstaging.study.record import Study
from nodalstaging.study.review import decide, open_proposals


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    for verb in ("accept", "reject"):
        parser.add_argument(f"--{verb}", nargs="+", default=[], metavar="ID", help=f"the proposals to {verb}")
    add_reason(parser)


def run(arguments: argparse.Namespace) -> None:
    study = Study(arguments.study)
    undecided = {proposal.id: proposal for proposal in open_proposals(study)}
    named = [*arguments.accept, *arguments.reject]
    if wrong := [name for name in dict.fromkeys(named) if name not in undecided or named.count(name) > 1]:
        raise InputError(*(f"'{name}' is not an open proposal, or is named twice. Check the list." for name in wrong))
    for name in named:
        decide(study, undecided[name], name in arguments.accept, study.coordinator, arguments.reason)
    remaining = open_proposals(study)
    print(
        *(f"{proposal.id}  {proposal.summary}" for proposal in remaining), f"Open proposals: {len(remaining)}", sep="\n"
    )
