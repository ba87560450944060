import argparse
from pathlib import Path

from nodalstaging.core.commands.output import add_json_option, print_json
from nodalstaging.ene.dualnet.model_file import read_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL.onnx")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    card = read_model(arguments.model).card
    if arguments.json:
        print_json(card.describe())
    else:
        print(card.description())
