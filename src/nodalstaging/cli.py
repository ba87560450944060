"""Finds the command, and turns a refusal into sentences on standard error."""

import argparse
import importlib
import io
import os
import re
import sys
from collections.abc import Sequence
from functools import partial

from nodalstaging import __version__
from nodalstaging.core.errors import InputError
from nodalstaging.core.notices import showing_notices

# A feature lists its commands in FEATURE/commands/__init__.py. "model import" lives beside it in model_import.py, and
# "study create" in create.py; each has add_arguments(parser) and run(arguments). Only the chosen command's module is
# imported, so that no command pays for another's libraries.
COMMANDS = {
    command: (feature, summary)
    for feature in ("samples", "ene", "core", "study", "lung")
    for command, summary in importlib.import_module(f"nodalstaging.{feature}.commands").COMMANDS.items()
}
GROUPS = {"model": "import, describe, calibrate, train and evaluate models", "study": "run a reader study"}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that the words name, and return its exit code."""
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may hold letters that the console lacks
    try:
        arguments = _parser(words).parse_args(words)
        with showing_notices(partial(print, file=sys.stderr)):
            code = arguments.run(arguments) or 0
        sys.stdout.flush()
        return code
    except InputError as refusal:
        print(refusal, file=sys.stderr)
        return 1
    except BrokenPipeError:  # as when piped to `head`; Python would complain again as it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except MemoryError:
        print("Memory ran out. Close other programs, or crop the scan, and try again.", file=sys.stderr)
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
    for command, (feature, summary) in COMMANDS.items():
        group, _, name = command.rpartition(" ")
        if group not in levels:
            levels[group] = (
                levels[""].add_parser(group, help=GROUPS[group]).add_subparsers(required=True, metavar="COMMAND")
            )
        command_parser = levels[group].add_parser(name, help=summary, description=summary)
        if words[: len(command.split())] == command.split():
            file = re.sub("[ -]", "_", command.removeprefix(f"{feature} "))
            module = importlib.import_module(f"nodalstaging.{feature}.commands.{file}")
            module.add_arguments(command_parser)
            command_parser.set_defaults(run=module.run)
    return parser
