"""What has been measured of a case, kept for as long as each mark stays as it was."""

from collections.abc import Hashable, Iterator

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import corners_lps
from nodalstaging.core.mrml.views import SOFT_TISSUE_WINDOW_HU, WINDOWS_HU
from nodalstaging.core.mrml.volumes import read_volume, volume_around
from nodalstaging.lung.assessment import Assessment
from nodalstaging.lung.case import LUNG, TUMOUR
from nodalstaging.lung.findings import ChestSurvey, Findings, MarkedImages, MarkedRegion, NodeFinding, ball_on
from nodalstaging.lung.lungs import coarse
from nodalstaging.lung.reports.key_image import KeyView
from nodalstaging.lung.scene.marks import placed_points_lps, read_source, source_of
from nodalstaging.lung.scene.pet import counted_pet
from nodalstaging.lung.scene.stored_case import StoredCase

_MARGIN_MM = 6.0
_HOT_SPOT_ENDS_MM = np.array([(-2.0, 0, 0), (2.0, 0, 0)])
_MARKS_AT_ONCE = 4  # copying more from the scene in one go would be felt in the window
_NODE_FIELD_MM, _TUMOUR_FIELD_MM, _RING_ROOM_MM = 110.0, 190.0, 16.0


class Measurements:
    def __init__(self) -> None:
        self.survey: ChestSurvey | None = None
        self._found: dict[str, tuple[Hashable, NodeFinding]] = {}  # by mark, with the stamp that it had then
        self._asked: dict[str, Hashable] = {}

    def forget(self) -> None:
        """For when a scan has changed."""
        self.survey, self._found = None, {}

    def last_centre(self, key: str) -> tuple[float, ...] | None:
        return self._found[key][1].centre_lps if key in self._found else None

    def next_part(self, record: StoredCase) -> MarkedImages:
        """Copy from the scene the next few things to measure."""
        stamps = {key: _stamp(record, key) for key in record.case.marks if key != LUNG}
        known = {key: found for key, (stamp, found) in self._found.items() if stamps.get(key) == stamp}
        regions, lung_mask, ct, pet = {}, None, None, None
        for key in [key for key in stamps if key not in known][:_MARKS_AT_ONCE]:
            try:
                regions[key] = _region(record, key)
            except InputError as refusal:
                known[key] = NodeFinding(notes=refusal.problems)
        if self.survey is None:
            ct = coarse(read_volume(record.ct_node))
            try:
                lung_mask = coarse(read_source(record, LUNG)[0].mask) if LUNG in record.case.marks else None
            except InputError as refusal:
                known[LUNG] = NodeFinding(notes=refusal.problems)
        elif self._lacks_hot_spots(record):
            pet = volume_around(record.get("pet"), self.survey.search_box, _MARGIN_MM)
        self._asked, tumour = stamps, regions.pop(TUMOUR, None)
        hilum = next(iter(placed_points_lps(record.get("hilum"))), None)
        return MarkedImages(regions, tumour, hilum, record.case.own_side, self.survey, lung_mask, ct, pet, known)

    def take(self, record: StoredCase, findings: Findings) -> bool:
        """Keep the findings on the last part, and say whether they complete the case."""
        self._found = {key: (stamp, findings.nodes[key]) for key, stamp in self._asked.items() if key in findings.nodes}
        if LUNG in findings.nodes:  # its segment is gone, and the survey that stands in must not hide that
            return len(self._found) == len(self._asked)
        self.survey = findings.survey
        return len(self._found) == len(self._asked) and not self._lacks_hot_spots(record)

    def _lacks_hot_spots(self, record: StoredCase) -> bool:
        return self.survey is not None and self.survey.hot_spots is None and counted_pet(record) is not None


def key_views(record: StoredCase, assessment: Assessment) -> Iterator[tuple[str, KeyView]]:
    """Copy the scans around the tumour and each abnormal node in turn, for the board's page."""
    pet_node = counted_pet(record)
    for key in (TUMOUR, *assessment.abnormal_nodes):
        found = assessment.findings.nodes.get(key)
        if found is None or found.centre_lps is None:
            continue
        ring_mm = (found.longest_mm or 0) + _RING_ROOM_MM
        field_mm = max(_TUMOUR_FIELD_MM if key == TUMOUR else _NODE_FIELD_MM, 1.2 * ring_mm)
        corners = np.add(found.centre_lps, field_mm / 2 * np.array([(-1, -1, 0), (-1, 1, 0), (1, -1, 0), (1, 1, 0)]))
        ct, pet = volume_around(record.ct_node, corners, 0), volume_around(pet_node, corners, 0) if pet_node else None
        window = WINDOWS_HU["lung"] if key == TUMOUR else SOFT_TISSUE_WINDOW_HU
        yield key, KeyView(found.centre_lps, field_mm, ring_mm, window, ct, pet)


def _stamp(record: StoredCase, key: str) -> Hashable:
    return record.case.marks[key].hot_spot_lps, source_of(record, key).stamp


def _region(record: StoredCase, key: str) -> MarkedRegion:
    mark, pet_node = record.case.marks[key], counted_pet(record) if key != TUMOUR else None
    spot = ball_on(mark.name, _HOT_SPOT_ENDS_MM + mark.hot_spot_lps) if mark.hot_spot_lps else None
    node, ruler_mm = (spot, None) if spot and mark.only_hot_spot else read_source(record, key)
    corners = np.vstack([corners_lps(each.mask) for each in (node, spot) if each])
    pet = volume_around(pet_node, corners, _MARGIN_MM) if pet_node else None
    return MarkedRegion(node, volume_around(record.ct_node, corners, _MARGIN_MM), pet, ruler_mm, spot)
