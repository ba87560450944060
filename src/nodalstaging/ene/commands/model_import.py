import argparse
from pathlib import Path

from nodalstaging.core.commands.output import add_json_option, print_json
from nodalstaging.ene.commands.model_options import add_temperature_options, entered_calibration
from nodalstaging.ene.dualnet.keras_import import import_keras


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("weights", type=Path, metavar="WEIGHTS.h5")
    parser.add_argument("--out", type=Path, required=True, metavar="MODEL.onnx")
    parser.add_argument("--name", help="the name shown beside every result; by default the file's")
    add_temperature_options(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    card = import_keras(arguments.weights, arguments.out, arguments.name, entered_calibration(arguments))
    if arguments.json:
        print_json(card.describe())
    else:
        print(f"Wrote {arguments.out}\n{card.description()}")
