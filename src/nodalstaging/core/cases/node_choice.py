"""The one rule for which contours are nodes: in commands, in lists of cases and in the panels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from nodalstaging.core.cases.case_list import CaseRow
from nodalstaging.core.cases.node_names import says_node
from nodalstaging.core.errors import InputError, Problems, all_or_refuse
from nodalstaging.core.files.text import comparable
from nodalstaging.core.imaging.listed_contour import ListedContour, empty_contour
from nodalstaging.core.imaging.nodes import list_contours
from nodalstaging.core.imaging.pieces import separate_nodes
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.notices import notify

_BINARY_VALUES = (1, 255)
_PART_NUMBER = re.compile(r" \(\d+\)$")


class UndecidedNodesError(InputError):
    """No name says which contours are nodes. Choose again, with some of `names` wanted."""

    def __init__(self, *problems: str, names: tuple[str, ...] = ()) -> None:
        super().__init__(*problems)
        self.names = names


def choose_nodes(nodes: Sequence[Node | ListedContour], wanted: Iterable[str] = (), source: str = "") -> list[Node]:
    """Return the wanted names, label values and patterns, or else the contours that are nodes, each split into nodes.

    Only the chosen contours are filled. What is passed over is told through `notify`, after the name of its `source`.
    """
    contours, names = _as_listed(nodes), [name for name in wanted if name]
    if names:
        return _wanted_nodes(contours, names, source)
    taken = set(map(id, default_nodes([contour.entry for contour in contours])))
    if others := [contour.entry for contour in contours if id(contour.entry) not in taken]:
        _tell(source, f"Passed over, because neither name nor code says that they are nodes: {_listed(others)}.")
    usable = _usable([contour for contour in contours if id(contour.entry) in taken], source)
    return _without_repeats([part for node in usable for part in separate_nodes(node)], source)


def default_nodes(entries: Sequence[Node]) -> list[Node]:
    """Return the contours that are taken when none is named, from their names and codes. No mask is looked at."""
    verdicts = [node_verdict(entry) for entry in entries]
    if False not in verdicts and not any(entry.in_set for entry in entries):
        return list(entries)
    if True not in verdicts:
        raise UndecidedNodesError(
            f"No contour's name says that it is a lymph node. Choose among {_listed(entries)}, "
            "with --node or in the column 'node'.",
            names=tuple(entry.name for entry in entries),
        )
    return [entry for entry, verdict in zip(entries, verdicts, strict=True) if verdict]


def node_verdict(entry: Node) -> bool | None:
    """Say whether a contour's name or codes make it a node, something else, or neither."""
    return says_node(entry.part_of or entry.name, entry.codes) if entry.named else None


def pick_nodes(nodes: Sequence[Node], wanted: Iterable[str]) -> list[Node]:
    """Return those with these names, label values or patterns, in their own order; with none wanted, all of them."""
    picked = {id(node) for name in wanted if name for node in _matching(nodes, name)}
    return [node for node in nodes if id(node) in picked or not picked]


def read_listed_contours(rows: Sequence[CaseRow], scan: Volume) -> dict[Path, list[Node]]:
    """Read each of the rows' masks once, and give the nodes that `pick_nodes` and `described_node` then choose from."""

    def read(mask: Path) -> tuple[Path, list[Node]]:
        own_rows = [row for row in rows if row.mask == mask]
        contours = named_by_rows(list_contours(mask, scan), own_rows)
        entries = [contour.entry for contour in contours]
        names = [row.node for row in own_rows if row.node]
        names += [row.node for row in rows if row.node and not row.mask and _found(entries, _whole(entries, row.node))]
        wanted = [_whole(entries, name) for name in names]
        if not all(_found(entries, name) for name in wanted):
            return mask, entries  # unfilled, for `pick_nodes` to list when it refuses that row
        if not all(row.node for row in own_rows):
            nodes = choose_nodes(contours, (), str(mask)) if not wanted or _decides(entries) else []
            others = [name for name in wanted if not _found(nodes, name)]
            return mask, nodes + (choose_nodes(contours, others, str(mask)) if others else [])
        nodes = choose_nodes(contours, wanted, str(mask))
        if left := [entry for entry in entries if all(entry.name not in (n.name, n.part_of) for n in nodes)]:
            notify(f"Case {own_rows[0].id}: no row names {_listed(left)}, which the list leaves out.")
        return mask, nodes

    return dict(all_or_refuse(read, dict.fromkeys(row.mask for row in rows if row.mask)))


def named_by_rows(contours: Sequence[ListedContour], rows: Sequence[CaseRow]) -> list[ListedContour]:
    """Give a plain mask with one contour the name that its rows give it."""
    first, *others = (contour.entry for contour in contours)
    name, *other_names = {row.node for row in rows}
    other_label = name.isdecimal() and first.label not in _BINARY_VALUES
    is_its_part = _PART_NUMBER.sub("", name) == first.name
    if name and not (others or other_names or first.named or other_label or is_its_part or _is_pattern(name)):
        return [ListedContour.of(replace(first, name=name))]
    return list(contours)


def described_node(row: CaseRow, nodes: Sequence[Node]) -> Node:
    """Return the one contour whose pathology the row gives."""
    if not nodes:
        raise InputError("it describes a node, but the case has no contour. Give its file in the column 'mask'.")
    first, *others = pick_nodes(nodes, [row.node])
    if others:
        raise InputError(f"the column 'node' must name one of this case's contours: {_listed(nodes)}.")
    return first


def _as_listed(nodes: Sequence[Node | ListedContour]) -> list[ListedContour]:
    return [ListedContour.of(node) if isinstance(node, Node) else node for node in nodes]


def _decides(entries: Sequence[Node]) -> bool:
    try:
        return bool(default_nodes(entries))
    except UndecidedNodesError:
        return False


def _wanted_nodes(contours: Sequence[ListedContour], names: Sequence[str], source: str) -> list[Node]:
    """A contour that is asked for by name must be usable. Of those that a pattern finds, one must be."""
    entries = [contour.entry for contour in contours]
    places = {id(entry): place for place, entry in enumerate(entries)}
    chosen: dict[tuple[int, int], Node] = {}
    for name in names:
        whole = _whole(entries, name)
        found = [places[id(entry)] for entry in _matching(entries, whole)]
        filled = _usable_by_place({place: contours[place] for place in found}, source)
        for place, node in filled.items():
            parts = separate_nodes(node)
            asked = parts if whole == name else _matching(parts, name)
            chosen |= {(place, n): part for n, part in enumerate(parts) if any(part is one for one in asked)}
    return [chosen[place] for place in sorted(chosen)]


def _whole(entries: Sequence[Node], name: str) -> str:
    """'GTVn (2)' is found by splitting 'GTVn'."""
    whole = _PART_NUMBER.sub("", name)
    return whole if not _found(entries, name) and _found(entries, whole) else name


def _usable(contours: Sequence[ListedContour], source: str) -> list[Node]:
    return list(_usable_by_place(dict(enumerate(contours)), source).values())


def _usable_by_place(contours: dict[int, ListedContour], source: str) -> dict[int, Node]:
    """An empty, unreadable or foreign contour blocks no other."""
    usable, problems = {}, Problems()
    for place, contour in contours.items():
        with problems.noted():
            node = contour.filled()
            if not node.mask.voxels.any():
                raise empty_contour(node.name)
            usable[place] = node
    if not usable:
        problems.refuse_any()
    for sentence in problems.sentences:
        _tell(source, f"Passed over: {sentence}")
    return usable


def _without_repeats(nodes: Sequence[Node], source: str) -> list[Node]:
    """A plan often holds each node on its own, and again in a sum such as GTVn_all."""
    kept: list[Node] = []
    for node in sorted(nodes, key=lambda node: bool(node.part_of)):
        if node.in_set and (twin := next((other for other in kept if _is_same(node.mask, other.mask)), None)):
            _tell(source, f'Passed over: "{node.name}" is the same contour as "{twin.name}".')
        else:
            kept.append(node)
    return [node for node in nodes if any(node is one for one in kept)]


def _is_same(mask: Volume, other: Volume) -> bool:
    return np.array_equal(mask.voxels, other.voxels) and np.allclose(mask.affine, other.affine, atol=0.01)


def _matching(nodes: Sequence[Node], name: str) -> list[Node]:
    found = _found(nodes, name)
    if not found:
        raise InputError(f'The mask has no contour "{name}". Choose among {_listed(nodes)}.')
    if comparable(name).isdecimal() and len({node.part_of or node.name for node in found}) > 1:
        raise InputError(f'"{name}" could be any of {_listed(found)}. Give the contour\'s name.')
    return found


def _found(nodes: Sequence[Node], name: str) -> list[Node]:
    wanted = comparable(name)
    found = [node for node in nodes if name in (node.name, node.part_of)]
    found = found or [node for node in nodes if wanted in (comparable(node.name), comparable(node.part_of))]
    if not found and wanted.isdecimal():
        # The segment "Node 2" need not have the label value 2, and either could be meant.
        return [n for n in nodes if n.label == int(wanted) or (n.part_of or n.name).endswith(f" {wanted}")]
    if not found and _is_pattern(wanted):
        return [node for node in nodes if fnmatchcase(comparable(node.part_of or node.name), wanted)]
    return found


def _is_pattern(name: str) -> bool:
    return bool(re.search(r"[*?]|\[.+\]", name))


def _tell(source: str, sentence: str) -> None:
    notify(f"{source}: {sentence}" if source else sentence)


def _listed(nodes: Sequence[Node]) -> str:
    return ", ".join(f'"{node.name}"' for node in nodes)
