"""Marking the tumour, the nodes and the hilum of the open case. A function that adds a mark returns its key."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

import numpy as np
from numpy.typing import ArrayLike, NDArray
from slicer import vtkMRMLMarkupsNode

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import voxel_centres_lps
from nodalstaging.core.imaging.limits import check_node_count
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.strokes import StrokeTarget
from nodalstaging.core.mrml.viewed_scan import goes_with
from nodalstaging.core.mrml.volumes import remove_node
from nodalstaging.lung.case import LUNG, TUMOUR, LungCase, Mark
from nodalstaging.lung.findings import is_near
from nodalstaging.lung.hot_spots import HotSpot
from nodalstaging.lung.scene.marks import (
    DRAWN_FOR_CASE,
    MarkSource,
    add_markup,
    claim_contours,
    mark_role,
    read_source,
    source_of,
    sources_in,
)
from nodalstaging.lung.scene.node_names import with_tag
from nodalstaging.lung.scene.session import LungSession
from nodalstaging.lung.scene.stored_case import StoredCase

NODE = "node"  # with TUMOUR and LUNG, the kinds of mark
TUMOUR_NAME = "Tumour"
COLOURS = {TUMOUR: (0.9, 0.3, 0.25), NODE: (0.35, 0.9, 0.35)}


def stroke_target(session: LungSession, kind: str) -> StrokeTarget:
    """Say where a stroke's contour goes."""
    _check_room(session, kind)
    record = session.record
    if record.get("contours") is None:
        contours = segments.add_segmentation(session.scene, record.ct_node, with_tag("Lung staging"))
        claim_contours(contours)
        record.set("contours", contours)
        session.on_change()
    # An empty name lets each of several quick strokes take the next number when its contour arrives.
    name = TUMOUR_NAME if kind == TUMOUR else ""
    return StrokeTarget(record.ct_node, record.get("contours"), name, None, COLOURS[kind])


def follow_contour(session: LungSession, segment_id: str) -> str | None:
    """Bring the marks into line with a contour that was drawn, undone or redone."""
    source = MarkSource(session.record.get("contours"), segment_id)
    key = _key_of(session.record, source)
    if source.name is None:
        if key:
            mark = session.case.marks[key]
            remove_mark(session, key)
            if mark.hot_spot_lps:
                session.keep(session.case.with_mark(key, replace(mark, segment_id=None, only_hot_spot=True)))
        return None
    if key is None:
        is_tumour = source.name == TUMOUR_NAME and TUMOUR not in session.case.marks
        key = add_mark(session, TUMOUR if is_tumour else NODE, source)
        if segment_id in session.removed_marks:
            mark, centre_lps = session.removed_marks.pop(segment_id)
            if is_near(_points_lps(session.record, key), centre_lps):  # a new contour elsewhere may reuse the ID
                session.keep(session.case.with_mark(key, mark))
    return key


def add_ruler(session: LungSession, kind: str, start_lps: ArrayLike, end_lps: ArrayLike) -> str:
    """Mark the tumour or a node with a new ruler."""
    _check_room(session, kind)
    name = TUMOUR_NAME if kind == TUMOUR else _next_name(session.case, "Ruler")
    ruler = add_markup(session.scene, "vtkMRMLMarkupsLineNode", name, np.array([start_lps, end_lps]))
    ruler.SetAttribute(DRAWN_FOR_CASE, "yes")
    ruler.GetDisplayNode().SetSelectedColor(*COLOURS[kind])
    return add_mark(session, kind, MarkSource(ruler))


def add_mark(session: LungSession, kind: str, source: MarkSource) -> str:
    """Take a segment or a ruler of the scene as a mark."""
    _check_room(session, kind)
    if _key_of(session.record, source):
        raise InputError(f'"{source.name}" is already marked. Choose another.')
    key = _new_key() if kind == NODE else kind
    session.record.set(mark_role(key), source.node)
    session.keep(session.case.with_mark(key, Mark(source.segment_id, source.name or "")))
    session.outdate(scans_too=kind == LUNG)
    if kind == NODE:
        _join_to_hot_spot(session, key)
    return key


def accept_hot_spot(session: LungSession, spot: HotSpot) -> str:
    """Take a hot spot as a node that is not yet measured on the CT."""
    _check_room(session, NODE)
    key, name = _new_key(), _next_name(session.case, "Hot spot")
    session.keep(session.case.with_mark(key, Mark(name=name, hot_spot_lps=spot.centre_lps, only_hot_spot=True)))
    session.outdate()
    return key


def dismiss_hot_spots(session: LungSession, spots: Sequence[HotSpot]) -> None:
    """Take the reader's word that these are no nodes."""
    session.change(dismissed_hot_spots=(*session.case.dismissed_hot_spots, *(spot.centre_lps for spot in spots)))


def new_hilum(session: LungSession, point_lps: ArrayLike = ()) -> vtkMRMLMarkupsNode:
    """Replace the hilum by a markup with that one point, or with none for the reader to place."""
    session.ct_node()
    remove_node(session.record.get("hilum"))
    hilum = add_markup(session.scene, "vtkMRMLMarkupsFiducialNode", "Hilum", point_lps)
    hilum.SetControlPointLabelFormat("Hilum")
    hilum.SetMaximumNumberOfControlPoints(1)
    session.record.set("hilum", hilum)
    session.outdate()
    return hilum


def remove_mark(session: LungSession, key: str) -> None:
    """Remove a mark. What was drawn here is deleted; a segment or ruler from elsewhere is only let go."""
    source, own = source_of(session.record, key), is_drawn_here(session.record, key)
    if source.segment_id and (centre := session.measurements.last_centre(key)):
        session.removed_marks[source.segment_id] = session.case.marks[key], centre
    session.keep(session.case.without_mark(key))
    session.record.set(mark_role(key), None)
    session.outdate(scans_too=key == LUNG)
    if own and source.segment_id:
        source.node.RemoveSegment(source.segment_id)
    elif own:
        remove_node(source.node)


def clear_case(session: LungSession) -> None:
    """Empty the case, and delete what was drawn for it."""
    for key in list(session.case.marks):
        remove_mark(session, key)
    record = session.record
    session.open(StoredCase(session.scene, record.ct_node))
    contours = record.get("contours")
    unused = contours if contours and not segments.segment_names(contours) else None
    for node in (record.get("hilum"), unused, record.node):
        remove_node(node)


def is_drawn_here(record: StoredCase, key: str) -> bool:
    """Say whether a mark's segment or ruler was drawn for this case."""
    source = source_of(record, key)
    return source.name is not None and bool(
        source.node is record.get("contours") or source.node.GetAttribute(DRAWN_FOR_CASE)
    )


def unmarked_sources(session: LungSession, kind: str) -> list[MarkSource]:
    """List the segments and rulers that could become such a mark, without any that may be another patient's."""
    ct_node = session.ct_node()

    def suits(source: MarkSource) -> bool:
        if source.segment_id:
            return goes_with(ct_node, segments.scan_of(source.node))
        return kind != LUNG and not source.node.GetAttribute(DRAWN_FOR_CASE)

    return [source for source in sources_in(session.scene) if suits(source) and not _key_of(session.record, source)]


def _join_to_hot_spot(session: LungSession, key: str) -> None:
    """A node that is measured at an accepted hot spot is that hot spot, and takes its station and calls."""
    case = session.case
    spots = {other: mark for other, mark in case.nodes.items() if mark.only_hot_spot}
    if not spots:
        return
    with suppress(InputError):
        points = _points_lps(session.record, key)
        if same := next((other for other, spot in spots.items() if is_near(points, spot.hot_spot_lps or ())), None):
            new = case.marks[key]
            joined = replace(spots[same], segment_id=new.segment_id, name=new.name, only_hot_spot=False)
            session.keep(case.without_mark(same).with_mark(key, joined))


def _check_room(session: LungSession, kind: str) -> None:
    session.ct_node()
    if kind == TUMOUR and TUMOUR in session.case.marks:
        raise InputError("The tumour is already marked. Remove it to mark it again, or go to Nodes to mark a node.")
    check_node_count(len(session.case.nodes) + 1, "The case")


def _key_of(record: StoredCase, source: MarkSource) -> str | None:
    return next((key for key in record.case.marks if source_of(record, key) == source), None)


def _points_lps(record: StoredCase, key: str) -> NDArray[np.float64]:
    return voxel_centres_lps(read_source(record, key)[0].mask)


def _next_name(case: LungCase, word: str) -> str:
    taken = {mark.name for mark in case.marks.values()}
    return next(name for number in count(1) if (name := f"{word} {number}") not in taken)


def _new_key() -> str:
    return uuid.uuid4().hex[:8]
