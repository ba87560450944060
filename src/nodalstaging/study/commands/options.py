"""The arguments that the study commands share."""

import argparse
from pathlib import Path

from nodalstaging.study.record import Study


def add_study_folder(parser: argparse.ArgumentParser) -> None:
    """Add the STUDY argument."""
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study's folder")


def add_reason(parser: argparse.ArgumentParser) -> None:
    """Add --reason."""
    parser.add_argument("--reason", default="", help="why; a change after the freeze is logged as a deviation with it")


def add_pack_options(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of a command that writes packs."""
    add_study_folder(parser)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="gets a folder for each reader, or updates it"
    )
    parser.add_argument("--reader", action="append", default=[], metavar="NAME", help="only this reader; repeatable")


def add_operating_point(parser: argparse.ArgumentParser) -> None:
    """Add --operating-point."""
    words = "the model's threshold for this study, as `model info` lists them (default: the model's own)"
    parser.add_argument("--operating-point", default="", metavar="KEY", help=words)


def add_author(parser: argparse.ArgumentParser) -> None:
    """Add --by."""
    parser.add_argument("--by", metavar="NAME", help="who makes the change (default: the coordinator)")


def author(arguments: argparse.Namespace) -> str:
    """Name who makes the change."""
    return arguments.by or Study(arguments.study).coordinator
