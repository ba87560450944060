import io
import re
from dataclasses import replace

import numpy as np
import pytest
import slicer
from PIL import Image

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.volume import ScanFacts, Volume
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.views import show_scan
from nodalstaging.core.mrml.volumes import add_volume, remove_node, set_volume
from nodalstaging.lung.assessment import Origin
from nodalstaging.lung.case import LUNG, TUMOUR, LungCase
from nodalstaging.lung.case_export import report_text, write_case_row
from nodalstaging.lung.findings import read_images
from nodalstaging.lung.patient import Patient
from nodalstaging.lung.pet_match import ScanIdentity
from nodalstaging.lung.reports.board import write_board_page
from nodalstaging.lung.reports.key_image import KeyView, key_pictures
from nodalstaging.lung.scene import case_marks, case_pet
from nodalstaging.lung.scene import pet as lung_pet
from nodalstaging.lung.scene.case_marks import NODE
from nodalstaging.lung.scene.marks import MarkSource, source_of
from nodalstaging.lung.scene.measurements import key_views
from nodalstaging.lung.scene.session import LungSession
from nodalstaging.samples.chest import chest_case
from nodalstaging.samples.scene.chest import open_sample, open_sample_scans
from support import mrml
from support.lung import rows_of


@pytest.fixture(scope="module")
def sample():
    return chest_case()


@pytest.fixture
def empty():
    scene = mrml.new_scene()
    for kind in ("Line", "Fiducial", "Display", "FiducialDisplay"):
        if not scene.IsNodeClassRegistered(f"vtkMRMLMarkups{kind}Node"):
            scene.RegisterNodeClass(getattr(slicer, f"vtkMRMLMarkups{kind}Node")())
    view = slicer.vtkMRMLSliceCompositeNode()
    view.SetSingletonTag("Red")
    scene.AddNode(view)
    session = LungSession(scene, lambda: None)
    yield session
    session.close()


@pytest.fixture
def session(empty, sample):
    open_sample(empty, sample)
    measured(empty)
    return empty


def measured(session):
    session.update()
    while session.measuring:
        session.take_findings(read_images(session.marked()), session.revision)
    return session.assessment()


def stages(assessment):
    return [assessment.inputs[name].value for name in ("ct", "pet")]


def key_at(session, station):
    return next(key for key, mark in session.case.nodes.items() if mark.station == station)


def another_ct(sample):
    return replace(sample.ct, voxels=sample.ct.voxels + 3)


def test_the_sample_is_staged_from_its_images(session):
    found = session.assessment()
    assert found.staging.patient == Patient(67, "adenocarcinoma", "peripheral", "N2", "N2")
    assert (found.side.value, stages(found), found.warnings) == ("right", ["N2a", "N2a"], [])
    assert found.inputs["ct"].detail.startswith("Node 1 at 4R")
    hot_only = key_at(session, "11R")
    assert [found.readings[scan][hot_only].abnormal for scan in ("ct", "pet")] == [False, True]
    assert session.boundary.node.GetPolyData().GetNumberOfPolys()


def test_an_edit_drops_the_numbers_at_once_and_a_late_answer_is_ignored(session, sample):
    late, revision = read_images(session.marked()), session.revision
    source = source_of(session.record, key_at(session, "4R"))
    segments.set_segment_mask(source.node, source.segment_id, mrml.ball(sample.ct, sample.nodes[0].centre_lps_mm, 3))
    session.take_findings(late, revision)
    assert session.assessment().staging is None
    assert stages(measured(session)) == ["N0", "N2a"]


def test_a_deleted_contour_holds_the_stage_back_instead_of_lowering_it(session):
    source = source_of(session.record, key := key_at(session, "4R"))
    source.node.RemoveSegment(source.segment_id)
    found = measured(session)
    assert (stages(found), "has been deleted" in found.warnings[0]) == ([None, None], True)
    case_marks.remove_mark(session, key)
    assert stages(measured(session)) == ["N0", "N1"]


def test_a_ruler_gives_its_length_and_the_uptake_around_it(session, sample):
    centre = sample.nodes[0].centre_lps_mm
    key = case_marks.add_ruler(session, NODE, *np.add(centre, [(-6, 0, 0), (6, 0, 0)]))
    found = measured(session)
    assert stages(found) == [None, None]
    contoured = found.findings.nodes[key_at(session, "4R")]
    assert (found.findings.nodes[key].short_axis_mm, found.findings.nodes[key].suv_max) == pytest.approx(
        (12, contoured.suv_max), rel=0.05
    )
    source_of(session.record, key).node.SetNthControlPointPositionWorld(0, *(centre * (-1, -1, 1)))
    assert session.measuring
    assert measured(session).findings.nodes[key].short_axis_mm == pytest.approx(6)


def test_the_pet_is_matched_in_the_world_so_moving_it_changes_the_uptake(session):
    mrml.shift(session.record.get("pet"), (0, -45, 0))
    assert stages(measured(session)) == ["N2a", "N0"]


def test_a_pet_of_unknown_units_gives_no_suv_until_the_reader_vouches_for_it(session, sample):
    pet_node = add_volume(session.scene, replace(sample.pet, facts=ScanFacts()), "PET")
    case_pet.choose_pet(session, pet_node)
    case_pet.confirm_pet(session)
    found = measured(session)
    assert (found.inputs["pet"].value, {node.suv_max for node in found.findings.nodes.values()}) == (None, {None})
    lung_pet.declare_suv(pet_node)
    assert session.measuring
    assert stages(measured(session))[1] == "N2a"
    assert "reader's word" in lung_pet.suv_source(session.record)
    with pytest.raises(InputError, match="not SUVs"):
        lung_pet.declare_suv(add_volume(session.scene, Volume(sample.pet.voxels * 4000, sample.pet.affine), "Bq/ml"))


def test_a_confirmation_lapses_when_the_proposal_changes(session):
    session.change(in_segmental_airway=True)
    found = session.assessment()
    assert (found.proposal.value, found.inputs["location"].value, found.staging) == ("central", None, None)
    session.keep(found.choosing_location("peripheral"))
    assert session.assessment().inputs["location"].origin is Origin.OVERRIDE


def test_the_readers_side_decides_the_categories(session):
    session.change(own_side="left")
    found = measured(session)
    assert (stages(found), found.side.origin, found.proposal.value) == (["N3", "N3"], Origin.OVERRIDE, None)


def test_a_lung_segment_can_stand_in_for_the_cts_outline(session, sample):
    before = session.assessment().findings
    other = segments.add_segmentation(session.scene, session.record.ct_node, "Organs")
    segment_id = segments.add_segment(other, replace(sample.tumour, name="Lungs", mask=sample.lungs))
    assert case_marks.unmarked_sources(session, LUNG) == [MarkSource(other, segment_id)]
    case_marks.add_mark(session, LUNG, MarkSource(other, segment_id))
    after = measured(session).findings
    assert after.survey.lungs is not before.survey.lungs
    assert after.centrality.share == pytest.approx(before.centrality.share, abs=0.03)
    case_marks.clear_case(session)
    assert (session.case, list(segments.segment_names(other))) == (LungCase(), [segment_id])


def test_n0_needs_the_readers_word_and_a_new_node_withdraws_it(empty, sample):
    empty.choose_ct(add_volume(empty.scene, sample.ct, "CT"))
    assert stages(measured(empty)) == [None, None]
    empty.change(n0_confirmed=True)
    assert stages(measured(empty)) == ["N0", "N0"]
    case_marks.remove_mark(empty, case_marks.add_ruler(empty, NODE, (0, 0, 0), (12, 0, 0)))
    assert stages(measured(empty)) == [None, None]


def test_each_ct_keeps_its_own_case_and_marks(session, sample):
    first, case, contours = session.record.ct_node, session.case, session.record.get("contours")
    show_scan(add_volume(session.scene, another_ct(sample), "Another patient"))
    session.update()
    assert (session.case, case_marks.unmarked_sources(session, TUMOUR), contours.GetDisplayVisibility()) == (
        LungCase(),
        [],
        0,
    )
    show_scan(first)
    assert (measured(session).case, contours.GetDisplayVisibility()) == (case, 1)


def test_looking_at_the_pet_alone_keeps_the_case(session):
    show_scan(session.record.get("pet"), None)
    assert measured(session).staging is not None


@pytest.mark.parametrize(
    "leave",
    [
        lambda session, _: session.scene.Clear(False),
        lambda session, _: remove_node(session.record.ct_node),
        lambda session, sample: set_volume(session.record.ct_node, another_ct(sample)),
    ],
)
def test_no_input_outlives_its_scan(session, sample, leave):
    leave(session, sample)
    assert measured(session).case == LungCase()


def test_inputs_typed_without_a_scan_pass_to_it_only_on_the_readers_word(empty, sample):
    empty.change(age_years=70.0)
    show_scan(add_volume(empty.scene, sample.ct, "CT"))
    empty.update()
    assert empty.case == LungCase()
    empty.keep_typed_inputs()
    assert (empty.case, empty.typed_earlier) == (LungCase(age_years=70.0), None)
    show_scan(add_volume(empty.scene, another_ct(sample), "The next patient"))
    empty.update()
    assert (empty.case, empty.typed_earlier) == (LungCase(), None)
    empty.choose_ct(None)
    empty.update()
    assert (empty.case, empty.record.ct_node) == (LungCase(), None)


def pet_of(session, sample, patient, frame):
    facts = replace(sample.pet.facts, patient_digest=patient, frame_digest=frame, age_years=55.0)
    return lung_pet.add_pet(session.scene, replace(sample.pet, facts=facts), "PET")


def test_another_patients_pet_is_refused_and_the_case_keeps_its_own(session, sample):
    before = session.case, session.record.get("pet")
    with pytest.raises(InputError, match="another patient's"):
        case_pet.choose_pet(session, pet_of(session, sample, "other", "synthetic"))
    assert (session.case, session.record.get("pet")) == before


@pytest.mark.parametrize(("patient", "frame"), [("ours", "other"), (None, "ours"), (None, None)])
def test_a_pet_that_its_files_do_not_tie_to_the_ct_gives_nothing_until_confirmed(session, sample, patient, frame):
    case_pet.identify(session, session.record.ct_node, ScanIdentity("ours", "ours"))
    case_pet.choose_pet(session, pet_of(session, sample, patient, frame))
    found = measured(session)
    assert (stages(found), found.hot_spots, session.case.dicom_age_years) == (["N2a", None], [], None)
    assert lung_pet.views_showing(session.record.get("pet"))
    case_pet.confirm_pet(session)
    assert (stages(measured(session)), session.case.dicom_age_years) == (["N2a", "N2a"], 55)
    session.keep(session.case.with_dicom_age())
    case_pet.choose_pet(session, None)
    assert measured(session).inputs["age"].value is None


def test_a_confirmed_pet_stops_counting_when_the_ct_turns_out_to_be_anothers(session, sample):
    case_pet.identify(session, session.record.ct_node, ScanIdentity("other", "other"))
    case_pet.confirm_pet(session)
    assert stages(measured(session)) == ["N2a", None]


def test_a_station_that_cannot_be_right_holds_the_stage_until_the_reader_keeps_it(session):
    key = key_at(session, "4R")
    session.keep(session.case.with_mark_changed(key, station="11L"))
    found = session.assessment()
    assert (stages(found), found.inputs["ct"].detail) == ([None, None], "Node 1 needs its station checked")
    session.keep(session.case.with_mark_changed(key, kept_station="11L"))
    found = session.assessment()
    assert stages(found) == ["N3", "N3"]
    assert "right of the trachea's centre and 40 mm above the hilum; the reader kept station 11L" in report_text(found)


def test_a_hilum_clicked_far_too_high_is_named_and_queries_no_station(session, sample):
    case_marks.new_hilum(session, np.add(sample.hilum_lps_mm, (0, 0, 50)))
    found = measured(session)
    assert "above the carina" in found.findings.location_notes[0]
    assert stages(found) == ["N2a", "N2a"]


def test_a_hot_spot_counts_only_once_accepted_and_has_no_size_until_it_is_measured(empty, sample):
    open_sample_scans(empty, sample)
    empty.change(own_side="right")
    found = measured(empty)
    paratracheal, hilar = found.hot_spots
    assert (stages(found), "2 hot spots" in found.cautions[0]) == ([None, None], True)
    case_marks.dismiss_hot_spots(empty, [hilar])
    key = case_marks.accept_hot_spot(empty, paratracheal)
    empty.keep(empty.case.with_mark_changed(key, station="4R"))
    found = measured(empty)
    assert (stages(found), found.hot_spots, found.cautions) == ([None, "N2a"], [], [])
    assert found.findings.nodes[key].suv_max == pytest.approx(paratracheal.suv_max)
    assert LungCase.from_json(empty.case.to_json()) == empty.case
    contours = case_marks.stroke_target(empty, NODE).segmentation_node
    case_marks.follow_contour(empty, segment_id := segments.add_segment(contours, sample.nodes[0].node))
    assert (stages(measured(empty)), len(empty.case.nodes)) == (["N2a", "N2a"], 1)
    contours.RemoveSegment(segment_id)
    case_marks.follow_contour(empty, segment_id)
    assert stages(measured(empty)) == [None, "N2a"]
    case_pet.choose_pet(empty, None)
    assert (empty.case.nodes, empty.case.dismissed_hot_spots) == ({}, ())


@pytest.mark.parametrize(("shift_mm", "said"), [(2000, "does not cover"), (120, "covers only")])
def test_a_pet_that_misses_the_chest_never_passes_for_one_without_hot_spots(empty, sample, shift_mm, said):
    open_sample_scans(empty, sample)
    assert measured(empty).pet_gap == ""
    pet_node = empty.record.get("pet")
    pet_node.SetOrigin(*np.add(pet_node.GetOrigin(), (0, 0, shift_mm)))
    empty.change(age_years=60, histology="squamous", own_location="central", n0_confirmed=True)
    found = measured(empty)
    assert said in found.cautions[0]
    assert said in report_text(found, "")


def test_nothing_that_is_added_for_one_patient_has_the_file_name_of_the_next_ones(empty, sample):
    names = []
    for ct in (sample.ct, another_ct(sample)):
        empty.choose_ct(add_volume(empty.scene, ct, "CT"))
        added = [
            lung_pet.add_pet(empty.scene, sample.pet, "PET"),
            case_marks.stroke_target(empty, NODE).segmentation_node,
        ]
        case_marks.new_hilum(empty, sample.hilum_lps_mm)
        for kind in (TUMOUR, NODE):
            case_marks.add_ruler(empty, kind, (0, 0, 0), (12, 0, 0))
        assert [mark.name for mark in empty.case.marks.values()] == ["Tumour", "Ruler 1"]
        for node in [*added, *empty.scene.GetNodesByClass("vtkMRMLMarkupsNode")]:
            names.append(node.GetName())
            remove_node(node)  # as when the scene is closed, so that its names are free again
    assert len(set(names)) == len(names) == 10


def test_a_contour_that_undo_brings_back_keeps_its_station(session, sample):
    source = source_of(session.record, key := key_at(session, "4R"))
    case_marks.remove_mark(session, key)
    assert stages(measured(session)) == ["N0", "N1"]
    segments.add_segment(source.node, sample.nodes[0].node, None, source.segment_id)
    case_marks.follow_contour(session, source.segment_id)
    assert stages(measured(session)) == ["N2a", "N2a"]


def test_only_a_changed_mark_is_measured_again(session):
    key = case_marks.add_ruler(session, NODE, (0, 0, 0), (12, 0, 0))
    session.update()
    part = session.marked()
    assert (list(part.nodes), part.tumour, part.ct, part.pet) == ([key], None, None, None)


def test_a_tumour_that_is_long_from_head_to_foot_is_t4(session, sample):
    assert (session.assessment().size.value, session.assessment().cautions) == (pytest.approx(3, abs=0.15), [])
    rod = Volume(np.ones((39, 20, 20), bool), sample.tumour.mask.affine @ np.diag([1, 1, -1, 1]))
    source = source_of(session.record, TUMOUR)
    segments.set_segment_mask(source.node, source.segment_id, rod)
    assert "a tumour of 9.9 cm is T4" in measured(session).cautions[0]


def test_the_boards_page_has_the_case_and_nothing_meant_for_the_panel(session, tmp_path):
    source_of(session.record, TUMOUR).node.GetSegmentation().GetNthSegment(1).SetName("<b>mine</b>")
    session.change(histology="unknown", m1=True)
    found = measured(session)
    views = dict(key_views(session.record, found))
    page = write_board_page(tmp_path / "A & B.html", found, views, "CT", lung_pet.suv_source(session.record))
    text = page.read_text(encoding="utf-8")
    for words in (
        "A &amp; B",
        "&lt;b&gt;mine&lt;/b&gt; at 4R",
        "the patient is M1",
        "Not yet known",
        "4R: abnormal on CT and PET",
        "11R: abnormal on PET",
        "7: normal",
        found.staging.texts(found.staging.models[0])["n23"],
        found.staging.negative_ebus.headline,
    ):
        assert words in text
    assert text.count("<img") == 6
    assert not re.search(r"(?i)\b(click|choose|drag|set a|treat\w*|surgery)\b", re.sub(r"<[^>]*>", " ", text))


def test_a_key_image_has_the_patients_right_on_the_left():
    affine = np.diag([-2.0, 2, 2, 1])  # stored from the left to the right
    voxels = np.full((3, 50, 50), -1000)
    voxels[:, :25, 25:] = 1000  # right and front
    (png,) = key_pictures(KeyView((-49, 49, 2), 90, 10, (350, 40), Volume(voxels, affine), None))
    picture = Image.open(io.BytesIO(png))
    assert [picture.getpixel(at)[0] for at in ((80, 80), (240, 80), (80, 240))] == [255, 0, 0]


def test_a_case_from_a_newer_version_is_refused():
    with pytest.raises(InputError, match="newer NodalStaging"):
        LungCase.from_json('{"format_version": 3}')


def test_the_export_has_every_input_with_its_origin_and_scores_the_same_again(session, cli, tmp_path):
    session.change(own_ct="N1", dicom_age_years=71.0)
    session.keep(session.case.with_dicom_age())
    found = session.assessment()
    assert "CT stage: N1 (the reader's call, overriding the images; the images give N2a: Node 1" in report_text(found)
    write_case_row(found, tmp_path / "case.csv")
    (row,) = rows_of(tmp_path / "case.csv")
    origins = [row[f"{name}_origin"] for name in ("age", "histology", "location", "ct", "pet")]
    assert origins == [Origin.DICOM, Origin.READER, Origin.CONFIRMED, Origin.OVERRIDE, Origin.NODES]
    assert row["model"] == "HOMER"
    assert cli("stage", "--table", tmp_path / "case.csv", "--out", tmp_path / "again.csv").code == 0
    assert np.isclose(float(rows_of(tmp_path / "again.csv")[0]["homer_n23"]), float(row["homer_n23"]))
