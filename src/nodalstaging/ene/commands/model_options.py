"""The options of every command that loads a model."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from nodalstaging.core.commands.options import add_device_option
from nodalstaging.core.errors import InputError
from nodalstaging.ene.dualnet.card import Calibration

if TYPE_CHECKING:
    from nodalstaging.ene.screener import Screener


def add_temperature_options(parser: argparse.ArgumentParser) -> None:
    """Add --temperature and its source."""
    parser.add_argument("--temperature", type=float, help="a temperature that you know for these weights")
    parser.add_argument("--temperature-source", metavar="TEXT", help="who fitted that temperature, on which patients")


def add_screener_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that `load_screener` reads."""
    add_device_option(parser)
    parser.add_argument("--operating-point", metavar="KEY", help="another of the thresholds that 'model info' lists")
    add_temperature_options(parser)


def entered_calibration(arguments: argparse.Namespace) -> Calibration | None:
    """Read the temperature that the options give, if any."""
    if (arguments.temperature is None) != (arguments.temperature_source is None):
        raise InputError("A temperature needs its source. Give both --temperature and --temperature-source.")
    return None if arguments.temperature is None else Calibration(arguments.temperature, arguments.temperature_source)


def load_screener(model: Path, arguments: argparse.Namespace) -> "Screener":
    """Load the model as the options say."""
    from nodalstaging.ene.screener import Screener

    return Screener(model, arguments.device, entered_calibration(arguments), arguments.operating_point)
