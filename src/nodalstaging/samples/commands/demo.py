import argparse
from itertools import count
from pathlib import Path

from nodalstaging.core.commands.output import TerminalProgress, add_json_option, print_json
from nodalstaging.core.files.writing import whole_folder
from nodalstaging.core.predictions.result import DEMO_NOTICE
from nodalstaging.samples.demo import run_demo
from nodalstaging.samples.demo_report import write_demo_report

_USUAL_FOLDER = "nodalstaging-demo"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help=f"a new or empty folder; by default {_USUAL_FOLDER}")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    out = arguments.out or _unused_folder()
    with whole_folder(out) as draft:
        demo = run_demo(draft, TerminalProgress())
        report = out / write_demo_report(demo, draft).name
    staging = demo.lung.staging
    assert staging is not None
    if arguments.json:
        nodes = [{"id": each.case, "planted": each.planted.label} | each.result.to_json() for each in demo.screened]
        print_json({"nodes": nodes, "model": demo.card.name, "lung": staging.as_json(), "report": str(report)})
        return
    print(DEMO_NOTICE)
    for each in demo.screened:
        call = "positive" if each.result.ene_call else "negative"
        probability = each.result.probability_texts[0]
        print(f"{each.case}, {each.result.name}: ENE probability {probability}, {call} (planted: {each.planted.label})")
    print("\nA synthetic lung case:", *staging.as_lines(), f"\nOpen {report}", sep="\n")


def _unused_folder() -> Path:
    """An earlier demo's folder is left alone: its study may hold the user's answers."""
    names = (_USUAL_FOLDER if number == 1 else f"{_USUAL_FOLDER}-{number}" for number in count(1))
    return next(Path(name) for name in names if not Path(name).exists())
