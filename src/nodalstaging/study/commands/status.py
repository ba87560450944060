import argparse
from dataclasses import asdict

from nodalstaging.core.commands.output import add_json_option, print_json
from nodalstaging.core.pages.cells import counted
from nodalstaging.study.commands.options import add_study_folder
from nodalstaging.study.status import study_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    status = study_status(arguments.study)
    if arguments.json:
        print_json(asdict(status))
        return
    print(f"{status.title}: {status.summary}\nPrimary endpoint: {status.endpoint}.")
    width = max((len(reader.name) for reader in status.readers), default=0)
    for reader in status.readers:
        reads = f"{reader.reads_done} of {counted(reader.reads_planned, 'read')}"
        reviewed = f"{counted(reader.contours_reviewed, 'contour')} reviewed"
        last = f"last answer {reader.last_answer_day or 'never'}"
        print(f"  {reader.name:{width}}  {reader.state:10}  {reads}, {reviewed}, {last}")
    print(*status.to_do, f"Next: {status.next_step}", sep="\n")
