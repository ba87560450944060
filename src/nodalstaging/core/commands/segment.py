"""The `segment` command."""

import argparse
from dataclasses import asdict
from pathlib import Path

from nodalstaging.core.cases.node_choice import node_verdict
from nodalstaging.core.commands.options import add_series_option
from nodalstaging.core.commands.output import add_json_option, print_json
from nodalstaging.core.contouring.marks import Edge, Line, check_mark, gap_mm
from nodalstaging.core.contouring.stroke import contour_from_marks
from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.core.imaging.measure import measure_node
from nodalstaging.core.imaging.nodes import read_nodes, write_nodes
from nodalstaging.core.imaging.scans import read_ct
from nodalstaging.core.imaging.volume import Node


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ct", type=Path, help="a NRRD, NIfTI or MHA file, or a DICOM folder")
    parser.add_argument(
        "--diameter",
        type=_line,
        dest="marks",
        action="append",
        required=True,
        metavar="X,Y,Z,X,Y,Z",
        help="the two ends of a line across the node, in LPS mm, as in --diameter=-20,5,40,-2,5,40; may be repeated",
    )
    parser.add_argument(
        "--edge",
        type=_edge,
        dest="marks",
        action="append",
        metavar="X,Y,Z",
        help="a point on the node's surface, in LPS mm, as in --edge=-11,5,52; may be repeated",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="MASK.nrrd", help="a mask on the CT's grid")
    parser.add_argument("--grow", type=float, default=0.0, metavar="MM", help="grow the contour; negative shrinks it")
    parser.add_argument(
        "--avoid",
        type=Path,
        action="append",
        default=[],
        metavar="MASK",
        help="contours to keep out of; may be repeated",
    )
    parser.add_argument("--name", default="Node", help="the segment's name in a .seg.nrrd")
    add_series_option(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    ct = read_ct(arguments.ct, arguments.series)
    first = next(mark for mark in arguments.marks if isinstance(mark, Line))
    check_mark(first, ct)
    others = [node for path in arguments.avoid for node in read_nodes(path, ct)]
    neighbours = [node for node in others if not _encloses(node, first)]
    marks = [first, *(mark for mark in arguments.marks if mark is not first)]
    checked = checked_node(Node(arguments.name, contour_from_marks(ct, marks, neighbours, arguments.grow)), ct)
    write_nodes([checked.node], arguments.out, [arguments.ct, *arguments.avoid], grid=ct)
    size, warnings = measure_node(checked.node, ct), [*ct.facts.warnings, *checked.warnings]
    if arguments.json:
        print_json({"nodes": [{"name": arguments.name, **asdict(size), "warnings": warnings}]})
    else:
        print("\n  ".join([f"Wrote {arguments.out}: {size}", *warnings]))


def _encloses(node: Node, line: Line) -> bool:
    """A structure set's body outline and target volumes hold the node, so it cannot keep out of them."""
    return node.in_set and node_verdict(node) is False and gap_mm(line, node.mask, 0.0) == 0


def _line(text: str) -> Line:
    numbers = _numbers(text, 6, "give six numbers with commas between them: X,Y,Z of each end")
    return Line(numbers[:3], numbers[3:])


def _edge(text: str) -> Edge:
    return Edge(_numbers(text, 3, "give three numbers with commas between them: X,Y,Z"))


def _numbers(text: str, count: int, remedy: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) != count:
        raise argparse.ArgumentTypeError(remedy)
    return numbers
