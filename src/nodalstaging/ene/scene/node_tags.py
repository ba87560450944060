"""What the reader says of a segment, as tags that are saved with it: whether it is a node, its side and its level."""

from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache

import vtk
from slicer import vtkSegment, vtkSegmentation

from nodalstaging.core.cases.node_choice import UndecidedNodesError, default_nodes, node_verdict
from nodalstaging.core.imaging.volume import Node
from nodalstaging.core.mrml.segments import NO_MASK

IS_NODE, SIDE, LEVEL = "NodalStaging.IsNode", "NodalStaging.Side", "NodalStaging.Level"
SIDES = ("right", "left", "midline")
LEVELS = ("Ia", "Ib", "II", "IIa", "IIb", "III", "IV", "V", "Va", "Vb", "VI", "VII", "retropharyngeal", "parotid")


def tag_of(segment: vtkSegment, tag: str) -> str:
    """Read a tag, or nothing if the segment lacks it."""
    value = vtk.reference("")
    segment.GetTag(tag, value)
    return str(value)


def set_is_node(segment: vtkSegment, is_node: bool) -> None:
    """Overrule what the segment's name says."""
    segment.SetTag(IS_NODE, "yes" if is_node else "no")


def rename_node(segment: vtkSegment, name: str) -> None:
    """Rename a node, which stays one whatever its new name says."""
    segment.SetName(name)
    set_is_node(segment, True)


def node_segment_ids(segmentation: vtkSegmentation, screened: Collection[str]) -> list[str]:
    """List the segments that are nodes: by the reader's word, or else by the rule for files. No mask is read."""
    segments = {segment_id: segmentation.GetSegment(segment_id) for segment_id in segmentation.GetSegmentIDs()}
    verdicts = _verdicts(tuple((segment.GetName() or "", _kind(segment)) for segment in segments.values()))
    nodes = []
    for (segment_id, segment), verdict in zip(segments.items(), verdicts, strict=True):
        by_rule = segment_id in screened if verdict is None else verdict
        if {"yes": True, "no": False}.get(tag_of(segment, IS_NODE), by_rule):
            nodes.append(segment_id)
    return nodes


@lru_cache(maxsize=1)
def _verdicts(names_and_kinds: tuple[tuple[str, str], ...]) -> list[bool | None]:
    """None for a contour that is passed over only because others are known to be organs or tumours."""
    entries, taken = [Node(name, NO_MASK, codes=(kind,)) for name, kind in names_and_kinds], set()
    with suppress(UndecidedNodesError):
        taken = set(map(id, default_nodes(entries)))
    return [id(entry) in taken or node_verdict(entry) for entry in entries]


def _kind(segment: vtkSegment) -> str:
    """A DICOM SEG's coded type: Slicer stores context~category~type~..., with each code as scheme^value^meaning."""
    parts = tag_of(segment, vtkSegment.GetTerminologyEntryTagName()).split("~")
    return parts[2].split("^")[-1] if len(parts) > 2 else ""
