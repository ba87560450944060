import argparse
import sys
from dataclasses import asdict
from pathlib import Path

from nodalstaging.core.commands.output import TerminalProgress, add_json_option, print_json
from nodalstaging.core.predictions.result import DEMO_NOTICE
from nodalstaging.ene.cohort.run import screen_cohort
from nodalstaging.ene.commands.model_options import add_screener_options, load_screener


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("manifest", type=Path, metavar="MANIFEST.csv", help="columns id, ct, mask, patient, node")
    parser.add_argument("--model", type=Path, required=True, metavar="MODEL.onnx")
    parser.add_argument("--out", type=Path, required=True, metavar="RESULTS.csv")
    add_screener_options(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> int:
    screener = load_screener(arguments.model, arguments)
    card = screener.card
    print(f"{card.name}, {card.calibration_text}. {screener.device_text}", file=sys.stderr)
    if card.synthetic:
        print(DEMO_NOTICE, file=sys.stderr)
    outcome = screen_cohort(arguments.manifest, screener, arguments.out, TerminalProgress())
    if arguments.json:
        tables = {"nodes_table": str(arguments.out), "patients_table": str(outcome.patients_table)}
        print_json(asdict(outcome) | tables | {"model": card.name, "device": screener.device})
    resumed = f" ({outcome.resumed} cases came from the earlier run)" if outcome.resumed else ""
    print(f"Wrote {arguments.out} and {outcome.patients_table}{resumed}.", file=sys.stderr)
    if outcome.failed:
        print(
            f"{outcome.failed} of {outcome.cases} cases failed. See the error column, mend them and run this again.",
            file=sys.stderr,
        )
    return int(outcome.failed > 0)
