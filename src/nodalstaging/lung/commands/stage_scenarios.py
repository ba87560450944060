"""`stage-scenarios`: the appendix's look-up tables."""

import argparse
from pathlib import Path

from nodalstaging.lung.commands.stage import add_model_option
from nodalstaging.lung.model_file import with_added_models
from nodalstaging.lung.reports.tables import write_scenarios
from nodalstaging.lung.scenarios import AGES_YEARS, INPUT_HEADINGS, scenario_models, scenario_table, scenario_title


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--ages", type=float, nargs="+", default=AGES_YEARS, help="in years (default: 40 50 60 70 80)")
    parser.add_argument("--out", type=Path, help="write an HTML page, with each table as CSV, instead of printing")
    add_model_option(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.out:
        print(f"The tables are in {write_scenarios(arguments.out, arguments.ages, arguments.model)}.")
        return
    for model in scenario_models(with_added_models(arguments.model)):
        headings, rows = scenario_table(model, arguments.ages)
        lines = [[*INPUT_HEADINGS, *headings]]
        lines += [[cell if isinstance(cell, str) else f"{cell:.4f}" for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        print(scenario_title(model))
        for line in lines:
            print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
        print()
