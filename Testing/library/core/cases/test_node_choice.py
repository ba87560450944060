from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import dcmread

from nodalstaging.core.cases.case_list import CaseRow
from nodalstaging.core.cases.measuring import measured_contours
from nodalstaging.core.cases.node_choice import (
    UndecidedNodesError,
    choose_nodes,
    described_node,
    pick_nodes,
    read_listed_contours,
)
from nodalstaging.core.cases.node_names import says_node
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.core.imaging.dicom import contours
from nodalstaging.core.imaging.listed_contour import ListedContour
from nodalstaging.core.imaging.nodes import list_contours, write_nodes
from nodalstaging.core.imaging.pieces import volume_ml
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.core.imaging.volume import Node, ScanFacts, Volume, identity_digest
from nodalstaging.core.notices import showing_notices
from support.dicom import FRAME_OF_REFERENCE, ORGANS, ball_outlines, circle, item, structure_set, whole_plan
from support.images import AXIS_ORDERS, CENTRE, ct_with, ellipsoid, grid, places, restored

GRID = grid()
LARGE, SMALL = ellipsoid(GRID, offset_mm=(-12, 0, 0)), ellipsoid(GRID, (5, 5, 5), (14, 0, 0))
BOTH = Volume(LARGE.mask.voxels | SMALL.mask.voxels, GRID.affine)
CT = replace(ct_with(LARGE), facts=ScanFacts(frame_digest=identity_digest(FRAME_OF_REFERENCE)))
LEFT, RIGHT = (ball_outlines(CT, np.add(CENTRE, (x, 0, 0)), radius) for x, radius in ((-12, 9), (14, 6)))


def chosen(path, *wanted):
    notices = []
    with showing_notices(notices.append):
        return choose_nodes(list_contours(path, CT), wanted), " ".join(notices)


def names(nodes):
    return [node.name for node in nodes]


NODES = (
    "GTVn|GTVn1|GTVn_2|GTV_N|GTV-N2|GTV n|gtvnd|GTV_LN|GTVln|GTV node|GTV_Nodal|nGTV|GTVnL|GTVn_L_7000|GTV70_N|GTV_L_N|"
    "GTVN01|GTVn_PET|LN|LN_1|LN2_c00|Node 3|node|Nodes_L|LymphNode|Lymph node level II|Parotid node|"
    "External iliac node|Adénopathie|Lymphknoten links|GTV LK"
)
OTHERS = (
    "BODY|External|Skin|GTVp|GTV_P|GTVt|GTV primary|GTVp+n|Tumor|CTVn|CTV_N|CTVn_5400|nCTV|PTVn|PTV_node|PTV_GTVn|ITVn|"
    "GTVn+5mm|GTVn_exp|zGTVn|Lung_L-GTVn|Body - GTVn|LN_Neck_II_L|LN_Sclav_R|Elective nodes|Node_SA|AV node"
)


def test_names_are_told_apart():
    assert [name for name in NODES.split("|") if says_node(name) is not True] == []
    assert [name for name in (*OTHERS.split("|"), *ORGANS) if says_node(name) is not False] == []
    assert [name for name in ("GTV", "GTV-2", "Segment_1", "IIa", "Nodule") if says_node(name) is not None] == []


@pytest.mark.parametrize(
    ("name", "codes", "verdict"),
    [
        ("Lesion 2", ("Neoplasm, Secondary", "lymph node of head and neck"), True),
        ("GTV2", ("GTV", "GTVn", "Nodal Gross Tumor Volume"), True),
        ("Nodes_L", ("CTV",), False),
        ("Haut", ("EXTERNAL",), False),
        ("PTV2", ("lymph node",), False),
        ("node", ("ORGAN",), True),
    ],
)
def test_codes_decide_where_the_name_does_not(name, codes, verdict):
    assert says_node(name, codes) is verdict


def test_of_a_whole_plan_only_the_nodes_are_filled_and_the_rest_is_named(tmp_path, monkeypatch):
    filled, fill = [], contours.filled_structure
    monkeypatch.setattr(contours, "filled_structure", lambda name, *rest: filled.append(name) or fill(name, *rest))
    nodes, told = chosen(structure_set(whole_plan(CT, {"GTVn1": LEFT, "GTVn2": RIGHT}), tmp_path / "rs"))
    assert names(nodes) == filled == ["GTVn1", "GTVn2"]
    assert all(f'"{name}"' in told for name in ("BODY", "GTVp", "CTVn_6000", "PTV_7000", *ORGANS))


def test_a_structures_code_makes_it_a_node(tmp_path):
    plan = dcmread(structure_set({"A": LEFT, "B": RIGHT}, tmp_path / "rs"))
    code = item(CodeValue="59441001", CodingSchemeDesignator="SCT", CodeMeaning="Lymfknoop")
    plan.RTROIObservationsSequence = [item(ReferencedROINumber=2, RTROIIdentificationCodeSequence=[code])]
    plan.save_as(tmp_path / "rs")
    assert names(chosen(tmp_path / "rs")[0]) == ["B"]


@pytest.mark.parametrize("listed", [("BODY", "GTV-1", "GTV-2"), ("GTV",)])
def test_names_that_do_not_decide_are_listed(tmp_path, listed):
    path = structure_set(dict.fromkeys(listed, LEFT), tmp_path / "rs")
    with pytest.raises(UndecidedNodesError, match="--node") as refusal:
        chosen(path)
    assert refusal.value.names == listed
    assert names(chosen(path, listed[-1].lower())[0]) == [listed[-1]]


def test_patterns_names_and_parts_pick_in_the_files_order(tmp_path):
    path = structure_set({"GTVp": LEFT, "GTVn1": LEFT + RIGHT, "GTVn2": [], "x[1]": RIGHT}, tmp_path / "rs")
    assert names(chosen(path, "gtvn*", "GTVp")[0]) == ["GTVp", "GTVn1 (1)", "GTVn1 (2)"]
    assert names(chosen(path, "GTVn1 (2)", "x[1]", "x*")[0]) == ["GTVn1 (2)", "x[1]"]
    for name, cause in (("GTVn2", "is empty"), ("PTV*", "no contour"), ("GTVn1 (3)", "no contour")):
        with pytest.raises(InputError, match=cause):
            chosen(path, name)


def test_no_bad_structure_blocks_or_changes_a_node(tmp_path):
    (alone,), _ = chosen(structure_set({"GTVn": LEFT}, tmp_path / "alone"))
    bad = {
        "LN empty": [],
        "LN point": [[CENTRE]],
        "LN warped": [RIGHT[0], RIGHT[1][:, ::-1]],
        "LN elsewhere": [circle(CENTRE + 900, 5)],
        "LN garbled": RIGHT,
        "LN foreign": RIGHT,
        "Cord": [outline + np.array([0, 0, 0.5]) for outline in RIGHT],
    }
    plan = dcmread(structure_set({"GTVn": LEFT, **bad}, tmp_path / "rs"))
    plan.StructureSetROISequence[6].ReferencedFrameOfReferenceUID = "1.2.3"
    plan.ROIContourSequence[2].ContourSequence[1].ContourData = [1, 2, 3, 4]
    plan.save_as(tmp_path / "rs")
    (node,), told = chosen(tmp_path / "rs")
    assert places(node.mask) == places(alone.mask)
    assert all(f'"{name}"' in told for name in bad)
    assert names(measured_contours(list_contours(tmp_path / "rs", CT), CT)) == ["GTVn", "Cord"]
    with pytest.raises(InputError, match="another scan"):
        chosen(tmp_path / "rs", "LN foreign")


def test_a_node_that_is_also_in_a_sum_counts_once(tmp_path):
    nodes, _ = chosen(structure_set({"GTVn_all": LEFT + RIGHT, "GTVn1": LEFT, "GTVn2": RIGHT}, tmp_path / "rs"))
    assert names(nodes) == ["GTVn1", "GTVn2"]


def test_a_folder_of_masks_is_a_set_and_a_plain_mask_is_taken_whatever_its_name(tmp_path):
    for name, mask in (("GTVn", LARGE.mask), ("Body", BOTH), ("LN_2", GRID), ("ct", CT)):
        write_volume(mask, tmp_path / f"{name}.nii.gz")
    (tmp_path / "LN_3.nrrd").write_text("cut")
    nodes, told = chosen(tmp_path)
    assert (names(nodes), places(nodes[0].mask)) == (["GTVn"], places(LARGE.mask))
    assert all(name in told for name in ("Body", "LN_2", "LN_3"))
    assert names(chosen(tmp_path / "Body.nii.gz")[0]) == ["Body (1)", "Body (2)"]


def test_a_segmentation_is_taken_whole_unless_it_holds_other_anatomy(tmp_path):
    for listed, taken in ((("IIa", "Node 2"), ["IIa", "Node 2"]), (("Tumour", "Node 2"), ["Node 2"])):
        write_nodes([Node(listed[0], LARGE.mask), Node(listed[1], SMALL.mask)], tmp_path / "a.seg.nrrd")
        assert names(chosen(tmp_path / "a.seg.nrrd")[0]) == taken


def test_a_list_names_a_split_node_and_is_told_when_it_must(tmp_path):
    path = structure_set(whole_plan(CT, {"GTVn": LEFT + RIGHT}), tmp_path / "rs")
    blank, whole, part = (CaseRow(id="a", mask=path, node=name) for name in ("", "GTVn", "GTVn (2)"))
    for rows in ([blank], [whole], [blank, part]):
        assert names(pick_nodes(read_listed_contours(rows, CT)[path], [rows[0].node])) == ["GTVn (1)", "GTVn (2)"]
    nodes = read_listed_contours([whole, part], CT)[path]
    assert volume_ml(described_node(part, nodes).mask) < 1
    with pytest.raises(InputError, match=r'"GTVn \(1\)", "GTVn \(2\)"'):
        described_node(whole, nodes)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.sampled_from(AXIS_ORDERS), st.tuples(*[st.booleans()] * 3), st.integers(1, 8))
def test_a_skipped_slice_is_bridged_and_nodes_are_split_in_any_voxel_order(order, flips, skipped):
    voxels = BOTH.voxels.copy()
    k = np.flatnonzero(LARGE.mask.voxels.any(axis=(1, 2)))[skipped]
    voxels[k] &= SMALL.mask.voxels[k]
    large, small = choose_nodes([Node("n", restored(Volume(voxels, GRID.affine), order, flips))])
    assert (large.name, places(small.mask)) == ("n (1)", places(SMALL.mask))
    assert volume_ml(large.mask) == pytest.approx(volume_ml(LARGE.mask), rel=0.03)
    assert "skipped slice" in " ".join(checked_node(large, CT).warnings)


def test_two_nodes_one_slice_apart_stay_two():
    lower, upper = (ellipsoid(GRID, (7, 7, 8), (0, 0, z)).mask.voxels for z in (-9, 9))
    assert np.count_nonzero(np.diff(np.flatnonzero((lower | upper).any(axis=(1, 2)))) == 2) == 1
    assert len(choose_nodes([Node("n", Volume(lower | upper, GRID.affine))])) == 2


def test_a_whole_body_is_refused_as_a_node_and_still_measured():
    on = grid((4, 4, 4), (280, 200, 400))
    body = ellipsoid(on, (120, 80, 900), name="mask")
    with pytest.raises(InputError, match="far more than a node"):
        checked_node(choose_nodes([body])[0], ct_with(body))
    (row,) = measured_contours([ListedContour.of(body)], ct_with(body))
    assert (row.size.long_axis_mm, row.size.short_axis_mm) == pytest.approx((240, 160), abs=4)
