import argparse

from nodalstaging.core.commands.output import TerminalProgress
from nodalstaging.study.commands.options import add_pack_options
from nodalstaging.study.pack import Purpose
from nodalstaging.study.packing import pack_study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_pack_options(parser)


def run(arguments: argparse.Namespace) -> None:
    print(*pack_study(arguments.study, arguments.out, arguments.reader, Purpose.REVIEW, TerminalProgress()), sep="\n")
