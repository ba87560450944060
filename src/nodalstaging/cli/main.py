"""Finds the command, and turns a refusal into sentences on standard error."""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence

from nodalstaging import __version__
from nodalstaging.errors import InputError

# "model import" lives in cli/model_import.py, which has add_arguments(parser) and run(arguments).
# Only the chosen command's module is imported, so that no command pays for another's libraries.
COMMANDS = {
    "demo": "run the whole product on synthetic cases and write a report",
    "screen": "ENE probability and heat map for the nodes of one CT",
    "cohort": "screen every scan of a manifest into one table",
    "segment": "contour a node from one line across it",
    "measure": "short axis, long axis, volume and SUVmax of nodes",
    "stage": "HAL/HOMER probabilities for one patient or a table",
    "stage-fit": "fit a site's own HOMER intercepts and compare them on later patients",
    "stage-scenarios": "HAL/HOMER look-up tables of every scenario",
    "model import": "turn DualNet's Keras weights into a model file",
    "model info": "describe a model file",
    "model calibrate": "calibrate a model and choose its thresholds",
    "model train": "train a DualNet on labelled nodes",
    "model evaluate": "ROC, calibration and robustness on a labelled cohort",
    "study create": "create a reader study",
    "study annotate": "add contours and pathology from a spreadsheet",
    "study exclude": "leave a case out, with a reason",
    "study review": "pack the contours for the readers to review",
    "study decide": "list, accept or reject the readers' corrections",
    "study freeze": "compute and freeze the model's results",
    "study pack": "pack a blinded folder for each reader",
    "study collect": "bring readers' answers back into the study",
    "study status": "show each reader's progress",
    "study export": "write the answers as tables",
    "study report": "analyse a study into an HTML report",
    "analyze": "multi-reader analysis of ratings collected elsewhere",
    "sample-size": "cases needed to test an AUC, or to reach a lower limit",
}
GROUPS = {"model": "import, describe, calibrate, train and evaluate models", "study": "run a reader study"}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may hold letters that the console lacks
    try:
        arguments = _parser(words).parse_args(words)
        return arguments.run(arguments) or 0
    except InputError as refusal:
        print(refusal, file=sys.stderr)
        return 1
    except OSError as error:
        print(f"{error}. Check the path, its permissions and the free disk space.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 130


def _parser(words: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="nodalstaging", description="Lymph-node reading. Research use only.")
    parser.add_argument("--version", action="version", version=__version__)
    levels = {"": parser.add_subparsers(required=True, metavar="COMMAND")}
    for command, summary in COMMANDS.items():
        group, _, name = command.rpartition(" ")
        if group not in levels:
            levels[group] = (
                levels[""].add_parser(group, help=GROUPS[group]).add_subparsers(required=True, metavar="COMMAND")
            )
        command_parser = levels[group].add_parser(name, help=summary, description=summary)
        if words[: len(command.split())] == command.split():
            module = importlib.import_module(f"nodalstaging.cli.{command.replace(' ', '_').replace('-', '_')}")
            module.add_arguments(command_parser)
            command_parser.set_defaults(run=module.run)
    return parser
