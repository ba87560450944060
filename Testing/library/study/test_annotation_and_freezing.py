import shutil
from dataclasses import replace

import numpy as np
import pytest

from nodalstaging.core.cases.pathology import NodeTruth, Pathology
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.nodes import read_nodes, write_nodes
from nodalstaging.core.imaging.scans import read_ct, write_volume
from nodalstaging.core.imaging.volume import Node
from nodalstaging.ene.screener import Screener
from nodalstaging.study.annotation import annotate_case, annotate_from_table, drafts_of, set_exclusion
from nodalstaging.study.collecting import collect
from nodalstaging.study.export import export_contours
from nodalstaging.study.freezing import freeze_study
from nodalstaging.study.outcome import load_results
from nodalstaging.study.pack import Purpose
from nodalstaging.study.packing import pack_study
from nodalstaging.study.record import Study
from nodalstaging.study.review import decide, open_proposals
from nodalstaging.study.reviewing import Reviewing
from support.dualnet import stored_otherwise, write_narrow_model
from support.study import ball, make_study, opened, read_pack, read_steps, tiny_scan, write_cases, write_sheet


def test_frozen_results_and_heat_maps_are_those_of_screening(packed, narrow_model):
    folder, (pack, _) = packed
    with opened(pack) as reading:
        read_steps(reading, 1)
        shown, case = reading.present(), Study(folder).cases[reading.step.case]
    source = folder.parent / "source" / f"hospital-file-{int(case.id[-3:])}"
    ct, screener = read_ct(source.with_suffix(".nrrd")), Screener(narrow_model, "cpu")
    nodes = {node.name: node for node in read_nodes(source.with_suffix(".seg.nrrd"), ct)}
    for contour in case.contours:
        expected, frozen = screener.screen(ct, nodes[contour.name]), shown.assistance[contour.id]
        assert (frozen.p_ene, frozen.ene_call) == (pytest.approx(expected.p_ene, abs=1e-6), expected.ene_call)
        assert frozen.p_ene == case.frozen.predictions[contour.id].p_ene
        assert np.allclose(frozen.heat_map.voxels, expected.heat_map.voxels, atol=1e-3)
        assert np.array_equal(frozen.heat_map.affine, expected.heat_map.affine)
    assert load_results(folder).model.sha256 == screener.card.sha256


@pytest.mark.parametrize("axes", [(0, 1, 2), (2, 1, 0)])
def test_a_frozen_result_has_the_side_and_warnings_of_screening_in_any_voxel_order(tmp_path, narrow_model, axes):
    rows = write_cases(tmp_path / "source", 1, shape=(90, 56, 56))
    ct = stored_otherwise(read_ct(path := tmp_path / "source" / rows[0]["ct"]), axes, (False, False, False))
    write_volume(ct, path)
    (case,) = Study(make_study(tmp_path, narrow_model, rows)).cases.values()
    for contour, mask in zip(case.contours, case.masks, strict=True):
        whole = Screener(narrow_model, "cpu").screen(ct, Node("Node", mask), grid_check=True)
        frozen = case.frozen.predictions[contour.id]
        assert frozen.p_ene == pytest.approx(whole.p_ene, abs=1e-6)
        assert (frozen.side, frozen.grid_flips, frozen.warnings) == (whole.side, whole.grid_flips, whole.warnings)


def test_freezing_lists_what_is_still_to_annotate_and_a_table_fills_it_in(tmp_path, narrow_model):
    rows = write_cases(tmp_path / "source", 2)
    bare = [{key: row[key] for key in ("id", "ct")} for row in rows]
    bare[0]["mask"] = rows[0]["mask"]
    study = make_study(tmp_path, narrow_model, bare, frozen=False)
    with pytest.raises(InputError) as refused:
        freeze_study(study)
    assert len(refused.value.problems) == 5  # two pathologies, a contour, two patients
    with pytest.raises(InputError, match="not frozen yet"):
        pack_study(study, tmp_path / "packs")
    table = write_sheet(tmp_path / "source/truth.csv", rows)
    with pytest.raises(InputError, match="R2 is a reader"):
        annotate_from_table(study, table, "R2")
    assert [annotate_from_table(study, table, "Annotator") for _ in range(2)] == [2, 0]
    assert [freeze_study(study, device="cpu") for _ in range(2)] == [2, 0]
    assert load_results(study).deviations == ()


def test_a_table_with_one_bad_row_changes_nothing(packed, tmp_path):
    rows = [{"id": "CASE-001", "pathology": "metastatic"}, {"id": "CASE-1", "pathology": "benign"}]
    before = load_results(packed[0])
    with pytest.raises(InputError, match="no case 'CASE-1'"):
        annotate_from_table(packed[0], write_sheet(tmp_path / "t.csv", rows), "C", "Second look")
    assert load_results(packed[0]) == before


def test_a_change_after_the_freeze_needs_a_reason_and_is_a_deviation(packed, tmp_path):
    table = write_sheet(tmp_path / "t.csv", [{"id": "CASE-000", "node": "big one with ENE", "pathology": "metastatic"}])
    with pytest.raises(InputError, match="protocol deviation"):
        annotate_from_table(packed[0], table, "Annotator")
    annotate_from_table(packed[0], table, "Annotator", "Slides reviewed")
    results = load_results(packed[0])
    assert [(d.by, d.change, d.reason) for d in results.deviations] == [
        ("Annotator", "Changed the node truth of case CASE-000", "Slides reviewed")
    ]
    node = next(node for node in results.nodes if node.id == "CASE-000/big one with ENE")
    assert (node.pathology, node.extent_mm) == (Pathology.METASTATIC, None)


def test_a_redrawn_contour_is_frozen_again_and_its_old_scores_do_not_pass_to_it(packed, tmp_path):
    folder, (pack, _) = packed
    read_pack(pack)
    collect(folder, [pack])
    study, before = Study(folder), load_results(folder)
    case = study.case_named("CASE-001")
    redrawn = replace(drafts_of(case)[0], node=ball(tiny_scan(1), (12, 4, 10), 7, "renamed"))
    annotate_case(study, case.code, [redrawn], None, "Coordinator", "Too tight")
    for blocked in (lambda: pack_study(folder, tmp_path / "again"), lambda: load_results(folder)):
        with pytest.raises(InputError, match="CASE-001 changed after the freeze"):
            blocked()
    assert freeze_study(folder, device="cpu") == 1
    after = load_results(folder)
    assert after.reads == tuple(read for read in before.reads if not read.node.startswith("CASE-001"))
    assert (after.readers[0].reads_done, after.readers[0].finished) == (4, False)
    assert [d.change for d in after.deviations] == ["Changed the contours of case CASE-001"]


def test_another_model_is_never_frozen_silently(tmp_path, narrow_model):
    model = shutil.copy(narrow_model, tmp_path / "model.onnx")
    study = make_study(tmp_path, model, write_cases(tmp_path / "source", 1))
    write_narrow_model(model, seed=1)
    with pytest.raises(InputError, match="no longer the study's model"):
        freeze_study(study)
    with pytest.raises(InputError, match="protocol deviation"):
        freeze_study(study, model)
    assert freeze_study(study, model, "Recalibrated", "cpu") == 1
    assert "Changed the model" in load_results(study).deviations[0].change


def test_uncertain_nodes_and_excluded_cases_stay_out_of_the_analysis(packed):
    study = Study(packed[0])
    case = study.case_named("CASE-001")
    uncertain = replace(drafts_of(case)[0], truth=NodeTruth(certain=False))
    annotate_case(study, case.code, [uncertain], None, "Coordinator", "Two nodes at this level")
    set_exclusion(study, study.case_named("CASE-002").code, True, "Coordinator", "No contrast")
    results = load_results(packed[0])
    assert {node.case for node in results.nodes} == {"CASE-000"}
    assert [node.id for node in results.uncertain_nodes] == ["CASE-001/small reactive"]
    assert [(each.case, each.reason) for each in results.exclusions] == [("CASE-002", "No contrast")]
    assert [reader.reads_planned for reader in results.readers] == [4, 4]


def test_readers_review_contours_the_coordinator_decides_and_every_version_is_kept(tmp_path, narrow_model):
    folder = make_study(tmp_path, narrow_model, write_cases(tmp_path / "source", 1), frozen=False)
    packs = pack_study(folder, tmp_path / "review", purpose=Purpose.REVIEW)
    for pack, radius_mm in zip(packs, (6, 7), strict=True):
        assert not (pack / "sealed").exists()
        with opened(pack, Reviewing) as review:
            ct, node = review.present()
            assert node.name == "Node 1"
            review.decide(ball(ct, (12, 4, 10), radius_mm), "Wider")
        with opened(pack, Reviewing) as review:
            assert review.present()[1].name == "Node 2"
            review.decide(ball(ct, (-12, 0, -12), 8))
            assert review.finished
    collect(folder, [tmp_path / "review"])
    with pytest.raises(InputError, match="still to be decided: 2"):
        freeze_study(folder)
    study = Study(folder)
    first, second = open_proposals(study)
    decide(study, first, True, "Coordinator")
    decide(study, second, False, "Coordinator")
    freeze_study(folder, device="cpu")
    case = Study(folder).case_named("CASE-000")
    assert [version.by for version in case.versions] == ["Coordinator", "R1"]
    assert case.truth_of(case.contours[0]).pathology is Pathology.BENIGN
    export_contours(folder, tmp_path / "contours")
    scan = tiny_scan(0)
    kept = [read_nodes(path, scan)[0].mask.voxels.sum() for path in sorted((tmp_path / "contours").iterdir())]
    assert sorted(kept) == [ball(scan, (12, 4, 10), radius).mask.voxels.sum() for radius in (5, 6, 6, 7)]
    with pytest.raises(InputError, match="review round is over"):
        pack_study(folder, tmp_path / "late", purpose=Purpose.REVIEW)


def test_a_table_adds_and_removes_nodes_and_leaves_the_others(tmp_path, narrow_model):
    folder = make_study(tmp_path, narrow_model, write_cases(tmp_path / "source", 1), frozen=False)
    write_nodes([ball(tiny_scan(0), (0, 15, 0), 4)], tmp_path / "third.nrrd")
    rows = [
        {"id": "CASE-000", "mask": "third.nrrd", "node": "third", "pathology": "NM"},
        {"id": "CASE-000", "node": "small reactive", "remove": "yes"},
    ]
    annotate_from_table(folder, write_sheet(tmp_path / "t.csv", rows), "Coordinator")
    assert [contour.name for contour in Study(folder).case_named("CASE-000").contours] == ["third", "big one with ENE"]
