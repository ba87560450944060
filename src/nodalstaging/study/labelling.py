"""What helps an annotator to match a contour with the pathology report, and to label it by keys."""

import re
from collections.abc import Sequence

from nodalstaging.core.cases.pathology import LEVELS, PatientEne, parse_level
from nodalstaging.core.imaging.body import axial_section, side_of
from nodalstaging.core.imaging.grids import voxel_centres_lps
from nodalstaging.core.imaging.measure import measure_node
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.study.annotation import CaseSnapshot, NodeDraft
from nodalstaging.study.voxels import same_mask


def side_and_size(node: Node, ct: Volume) -> tuple[str, str]:
    """Give a node's side, and its long and short axis in centimetres, as a pathology report would."""
    if not node.mask.voxels.any():
        return "", ""
    centre, size = voxel_centres_lps(node.mask).mean(axis=0), measure_node(node, ct)
    side = side_of(axial_section(ct, float(centre[2])), centre)
    return side, f"{size.long_axis_mm / 10:.1f} × {size.short_axis_mm / 10:.1f} cm"


def neutral_name(name: str, place: int) -> str:
    """Give a name that cannot tell the pathology. A name that the product gave stays, so that it stays taken."""
    return name if re.fullmatch(r"Node \d+", name) else f"Contour {place}"


def level_after_key(level: str, digit: int) -> str:
    """Give the neck level that a digit chooses. The same digit again steps through its sublevels: II, IIA, IIB."""
    whole = parse_level(str(digit))
    family = [each for each in LEVELS if each.rstrip("AB") == whole]
    return family[(family.index(level) + 1) % len(family)] if level in family else whole


def is_edited(opened: CaseSnapshot, drafts: Sequence[NodeDraft], patient_ene: PatientEne | None) -> bool:
    """Say whether a case's form differs from what it was opened with."""
    before = {draft.id: draft for draft in opened.drafts}
    if patient_ene not in (None, opened.patient_ene) or sorted(before) != sorted(draft.id for draft in drafts):
        return True
    return any(
        (draft.truth, draft.node.name) != (before[draft.id].truth, before[draft.id].node.name)
        or not same_mask(before[draft.id].node.mask, draft.node.mask)
        for draft in drafts
    )
