"""The one rule by which `--node` and the column `node` pick contours."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from nodalstaging.core.cases.case_list import CaseRow
from nodalstaging.core.errors import InputError, all_or_refuse
from nodalstaging.core.files.text import comparable
from nodalstaging.core.imaging.nodes import read_nodes
from nodalstaging.core.imaging.volume import Node, Volume

_BINARY_VALUES = (1, 255)


def pick_nodes(nodes: Sequence[Node], wanted: Iterable[str]) -> list[Node]:
    """Return the contours with these names or label values, in their own order; with none wanted, all of them."""
    picked = {id(node) for name in wanted if name for node in _matching(nodes, name)}
    return [node for node in nodes if id(node) in picked or not picked]


def read_listed_contours(rows: Sequence[CaseRow], scan: Volume) -> dict[Path, list[Node]]:
    """Read each of the rows' masks once. A plain mask with one contour takes the name that its row gives it."""

    def read(mask: Path) -> tuple[Path, list[Node]]:
        first, *others = nodes = read_nodes(mask, scan)
        name, *other_names = {row.node for row in rows if row.mask == mask}
        other_label = name.isdecimal() and first.label not in _BINARY_VALUES
        if name and not (others or other_names or first.named or other_label):
            return mask, [replace(first, name=name)]
        return mask, nodes

    return dict(all_or_refuse(read, dict.fromkeys(row.mask for row in rows if row.mask)))


def described_node(row: CaseRow, nodes: Sequence[Node]) -> Node:
    """Return the one contour whose pathology the row gives."""
    if not nodes:
        raise InputError("it describes a node, but the case has no contour. Give its file in the column 'mask'.")
    first, *others = pick_nodes(nodes, [row.node])
    if others:
        raise InputError(f"the column 'node' must name one of this case's contours: {_listed(nodes)}.")
    return first


def _matching(nodes: Sequence[Node], name: str) -> list[Node]:
    wanted = comparable(name)
    found = [node for node in nodes if node.name == name] or [node for node in nodes if comparable(node.name) == wanted]
    if not found and wanted.isdecimal():
        # The segment "Node 2" need not have the label value 2, and either could be meant.
        found = [node for node in nodes if node.label == int(wanted) or node.name.endswith(f" {wanted}")]
        if len(found) > 1:
            raise InputError(f'"{name}" could be any of {_listed(found)}. Give the contour\'s name.')
    if not found:
        raise InputError(f'The mask has no contour "{name}". Choose among {_listed(nodes)}.')
    return found


def _listed(nodes: Sequence[Node]) -> str:
    return ", ".join(f'"{node.name}"' for node in nodes)
