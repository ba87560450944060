"""`stage-fit`: a site's own intercepts."""

import argparse
from pathlib import Path

from nodalstaging.core.commands.output import TerminalProgress
from nodalstaging.lung.jobs import fit_intercepts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", type=Path, help="the site's patients, with the column 'ebus'")
    parser.add_argument("--out", type=Path, required=True, help="the model's .json file")
    parser.add_argument("--name", help="the model's name (default: c-HOMER, after the base model)")
    parser.add_argument("--later", type=Path, help="later patients, on whom to compare it with the base model")
    parser.add_argument("--report", type=Path, help="an HTML validation on the later patients")
    parser.add_argument("--centre", help="use only this centre's rows")
    parser.add_argument("--base", type=Path, help="the .json of the model to adjust (default: HOMER)")


def run(arguments: argparse.Namespace) -> None:
    files = arguments.table, arguments.out, arguments.later, arguments.report
    print(*fit_intercepts(*files, arguments.name, arguments.centre, arguments.base, TerminalProgress()), sep="\n")
