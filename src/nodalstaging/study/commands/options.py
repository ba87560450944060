"""The arguments that the study commands share."""

import argparse
from pathlib import Path


def add_study_folder(parser: argparse.ArgumentParser) -> None:
    """Add the STUDY argument."""
    parser.add_argument("study", type=Path, metavar="STUDY", help="the study's folder")


def add_reason(parser: argparse.ArgumentParser) -> None:
    """Add --reason."""
    parser.add_argument("--reason", default="", help="why; a change after the freeze is logged as a deviation with it")


def add_pack_options(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of a command that writes packs."""
    add_study_folder(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets one new folder for each reader")
    parser.add_argument("--reader", action="append", default=[], metavar="NAME", help="only this reader; repeatable")
