import argparse

from nodalstaging.core.commands.output import TerminalProgress
from nodalstaging.study.commands.options import add_pack_options
from nodalstaging.study.packing import pack_study


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_pack_options(parser)


def run(arguments: argparse.Namespace) -> None:
    print(*pack_study(arguments.study, arguments.out, arguments.reader, progress=TerminalProgress()), sep="\n")
