"""Options that the commands of several features share."""

import argparse


def add_series_option(parser: argparse.ArgumentParser) -> None:
    """Add --series."""
    parser.add_argument("--series", metavar="NUMBER", help="which series to read, if a DICOM folder holds several")


def add_node_option(parser: argparse.ArgumentParser) -> None:
    """Add --node."""
    parser.add_argument(
        "--node",
        action="append",
        default=[],
        metavar="NAME",
        help="use only the contours with this name, label value or pattern, such as 'GTVn*'; may be repeated",
    )


def add_device_option(parser: argparse.ArgumentParser) -> None:
    """Add --device."""
    parser.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto", help="auto takes CUDA if it works")
