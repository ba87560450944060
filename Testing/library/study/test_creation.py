import shutil

import numpy as np
import pytest

from nodalstaging.core.cases.case_list import CaseRow
from nodalstaging.core.cases.pathology import NodeTruth, Pathology, PatientEne
from nodalstaging.core.cases.sameness import scan_fingerprint
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import read_ct, write_volume
from nodalstaging.core.imaging.synthetic_mark import mark_synthetic
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.study.annotation import NodeDraft, annotate_case
from nodalstaging.study.creation import create_study
from nodalstaging.study.protocol import Design, Protocol, Scale, scale_of
from nodalstaging.study.record import Study
from nodalstaging.study.voxels import load_scan
from support.dicom import save, slices_of
from support.dualnet import stored_otherwise, write_narrow_model
from support.study import ball, make_study, tiny_scan, write_cases, write_sheet


def refusal(tmp_path, model, rows, **options):
    with pytest.raises(InputError) as refused:
        make_study(tmp_path, model, rows, frozen=False, **options)
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["source"]
    return refused.value.problems


def truths(study):
    return {(case.id, c.name): case.truth_of(c) for case in Study(study).cases.values() for c in case.contours}


def test_a_study_keeps_each_scan_exactly_with_its_nodes_and_truth(packed):
    study = Study(packed[0])
    case = study.case_named("CASE-000")
    kept, original = load_scan(study.folder, case.code), read_ct(study.folder.parent / "source/hospital-file-0.nrrd")
    assert np.array_equal(kept.voxels, original.voxels)
    assert np.array_equal(kept.affine, original.affine)
    assert (case.patient, case.slice_thickness_mm, case.pixel_mm) == ("MRN-00000", 2.5, 1.0)
    assert [contour.name for contour in case.contours] == ["small reactive", "big one with ENE"]
    assert case.truth_of(case.contours[1]) == NodeTruth("IIA", Pathology.ENE, 2.5, True)
    assert case.contours[1].short_axis_mm == pytest.approx(16, abs=1.5)
    assert study.patients == {"MRN-00000": PatientEne.YES, "MRN-00001": PatientEne.NO, "MRN-00002": PatientEne.YES}


def test_every_problem_is_listed_at_once_and_nothing_is_written(tmp_path, narrow_model):
    rows = write_cases(tmp_path / "source", 8)
    by_case = {row["id"]: row for row in reversed(rows)}
    by_case["CASE-000"]["level"] = "11"
    by_case["CASE-001"]["ct"] = "absent.nrrd"
    by_case["CASE-002"]["node"] = "misspelt"
    by_case["CASE-003"]["extent_mm"] = 2
    by_case["CASE-004"]["pathology"] = "ENE-"
    by_case["CASE-005"]["ct"] = "hospital-file-3.nrrd"
    by_case["CASE-006"]["certain"] = None
    by_case["CASE-007"]["annotator"] = "r 1"
    problems = "\n".join(refusal(tmp_path, narrow_model, rows, scale=Scale(positive_from=9)))
    for expected in (
        "lowest positive score",
        "Row 2, column 'level': '11' is not a neck level",
        "absent.nrrd does not exist",
        'Case CASE-002: Row 5: The mask has no contour "misspelt"',
        "Case CASE-003: 'small reactive': it has an extent of ENE but",
        "'ENE-' could mean no ENE",
        "Case CASE-005: it is the same scan as case CASE-003",
        "column 'certain': the cell is empty",
        "Case CASE-007: r 1 is a reader",
    ):
        assert expected in problems


def test_a_scan_that_trained_the_model_is_refused_in_any_voxel_order(tmp_path):
    rows = write_cases(tmp_path / "source")
    seen = read_ct(tmp_path / "source/hospital-file-1.nrrd")
    model = write_narrow_model(tmp_path / "model.onnx", seen_cases=(scan_fingerprint(seen),))
    write_volume(stored_otherwise(seen, (1, 0, 2), (True, False, True)), tmp_path / "source/hospital-file-1.nrrd")
    assert refusal(tmp_path, model, rows) == (
        "Case CASE-001: this scan trained or calibrated the model. Leave it out of the study.",
    )


def test_the_demo_model_is_refused_unless_every_scan_is_synthetic(tmp_path):
    rows, demo = write_cases(tmp_path / "source", 2), write_narrow_model(tmp_path / "demo.onnx", synthetic=True)
    for number in range(2):
        assert "never seen a patient" in refusal(tmp_path, demo, rows)[0]
        scan = read_ct(path := tmp_path / f"source/hospital-file-{number}.nrrd")
        mark_synthetic(scan.voxels)
        write_volume(scan, path)
    assert Study(make_study(tmp_path, demo, rows)).frozen_model().synthetic


def test_a_model_with_an_hpv_input_needs_each_status(tmp_path):
    rows, model = write_cases(tmp_path / "source", 2), write_narrow_model(tmp_path / "hpv.onnx", uses_hpv=True)
    rows[0]["p16"] = "positive"
    assert refusal(tmp_path, model, rows) == (
        "Case CASE-001: the model needs the HPV/p16 status. Fill in the column 'hpv'.",
    )


@pytest.mark.parametrize(
    ("readers", "expected"), [(("R1", "coordinator"), "is a reader"), (("R1", "r1"), "a name of their own")]
)
def test_readers_are_distinct_and_none_is_the_coordinator(tmp_path, narrow_model, readers, expected):
    assert expected in refusal(tmp_path, narrow_model, write_cases(tmp_path / "source", 1), readers=readers)[0]


def test_a_patients_status_is_never_derived_from_nodes_but_must_not_contradict_them(tmp_path, narrow_model):
    rows = write_cases(tmp_path / "source", 2)
    assert (
        "patient is recorded as having none"
        in refusal(tmp_path, narrow_model, [row | {"patient_ene": "no"} for row in rows])[0]
    )
    assert "different ENE status" in refusal(tmp_path, narrow_model, [row | {"patient": "one"} for row in rows])[0]
    study = make_study(tmp_path, narrow_model, [row | {"patient_ene": None} for row in rows], frozen=False)
    assert Study(study).patients == {}


def test_a_sheet_as_a_spreadsheet_saves_it_reads_like_the_clean_one(packed, tmp_path, narrow_model):
    source = packed[0].parent / "source"
    (source / "typed.csv").write_text(
        "Neck trial;;;\r\n\r\nCase ID;CT;Mask;Node;Neck level;Pathology;Extent (mm);Certainty;Patient ENE\r\n"
        "CASE-000;.\\hospital-file-0.nrrd;hospital-file-0.seg.nrrd;Big one with ENE;Level 2a;ENE+;2,5;certain;Yes\r\n"
        "CASE-000;;;small reactive;IIa;Benign;0;Y;\r\n;;;\r\n",
        encoding="utf-8-sig",
    )
    create_study(tmp_path / "typed", source / "typed.csv", Protocol("T"), ["R1"], "C", narrow_model)
    assert truths(tmp_path / "typed") == {key: truth for key, truth in truths(packed[0]).items() if "000" in key[0]}


def test_a_folder_of_scans_pairs_each_with_its_contours(packed, tmp_path, narrow_model):
    source, folder = packed[0].parent / "source", tmp_path / "scans"
    (folder / "c").mkdir(parents=True)
    for old, new in {
        "0.nrrd": "a_ct.nrrd",
        "0.seg.nrrd": "a_nodes.seg.nrrd",
        "1.nrrd": "007.nrrd",
        "2.nrrd": "c/ct.nrrd",
        "2.seg.nrrd": "c/drawn.seg.nrrd",
    }.items():
        shutil.copy(source / f"hospital-file-{old}", folder / new)
    create_study(tmp_path / "new", folder, Protocol("T"), ["R1"], "C", narrow_model)
    cases = Study(tmp_path / "new").cases.values()
    assert {case.id: len(case.contours) for case in cases} == {"a": 2, "007": 0, "c": 2}


def test_an_existing_study_is_never_overwritten(packed, narrow_model):
    sheet = write_sheet(packed[0].parent / "source/other.csv", [{"id": "x", "ct": "hospital-file-0.nrrd"}])
    with pytest.raises(InputError, match="already exists"):
        create_study(packed[0], sheet, Protocol("T"), ["R1"], "C", narrow_model)
    assert len(Study(packed[0]).cases) == 3


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"design": Design.CROSSOVER, "washout_days": 0}, "needs a washout"),
        ({"design": Design.CROSSOVER, "assist_uncertain_only": True}, "needs the sequential"),
        ({"design": Design.UNAIDED}, "no aided reading"),
        ({"scale": scale_of(["only"])}, "2 to 9 points"),
        ({"scale": scale_of(["same", "same"])}, "repeats"),
        ({"scale": Scale(uncertain=(5,))}, "not on the scale"),
    ],
)
def test_an_impossible_protocol_is_refused(options, expected):
    with pytest.raises(InputError, match=expected):
        Protocol("T", **options).check()


def test_a_scale_defaults_to_the_papers_cut_offs():
    assert scale_of(Scale().wording) == Scale(positive_from=3, uncertain=(2, 3))
    assert scale_of("abcde") == Scale(tuple("abcde"), 4, (2, 3, 4))


def test_a_node_that_is_drawn_later_at_a_gap_in_the_series_is_refused(tmp_path):
    scan = tiny_scan(0)
    save([each for number, each in enumerate(slices_of(scan)) if number != 17], tmp_path / "dicom")
    create_study(tmp_path / "study", [CaseRow(id="a", ct=tmp_path / "dicom")], Protocol("T"), [], "C")
    study = Study(tmp_path / "study")
    (code,) = study.cases
    annotate_case(study, code, [NodeDraft(ball(scan, (0, 0, -15), 5), NodeTruth())], None, "C")
    with pytest.raises(InputError, match="Export the whole series again"):
        annotate_case(study, code, [NodeDraft(ball(scan, (0, 0, 12), 5), NodeTruth())], None, "C")


def test_a_label_with_two_nodes_is_split_and_its_name_reaches_no_reader(tmp_path):
    scan = tiny_scan(0)
    both = ball(scan, (-12, 0, -12), 6).mask.voxels | ball(scan, (12, 4, 10), 5).mask.voxels
    write_volume(scan, tmp_path / "ct.nrrd")
    nodes = [Node("GTVn with ENE", Volume(both, scan.affine)), ball(scan, (0, 15, 0), 4, "GTVp")]
    write_nodes(nodes, tmp_path / "plan.seg.nrrd")
    row = CaseRow(id="a", ct=tmp_path / "ct.nrrd", mask=tmp_path / "plan.seg.nrrd")
    create_study(tmp_path / "study", [row], Protocol("T"), [], "C")
    contours = Study(tmp_path / "study").case_named("a").contours
    assert sorted(contour.name for contour in contours) == ["GTVn with ENE (1)", "GTVn with ENE (2)"]
    assert not [warning for contour in contours for warning in contour.warnings if "ENE" in warning]
