import argparse

from nodalstaging.core.commands.output import add_json_option, print_json
from nodalstaging.ene.device_check import check_computer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    found = check_computer()
    if arguments.json:
        print_json(found.to_json())
    else:
        print(*found.lines, sep="\n")
