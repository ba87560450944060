"""The options of every command that reads a scan and its contours."""

import argparse


def add_series_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--series", metavar="NUMBER", help="which series to read, if a DICOM folder holds several")


def add_node_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--node", action="append", default=[], metavar="NAME", help="use only this contour of the mask; may be repeated"
    )
