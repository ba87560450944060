"""A folder's scan reaches the scene in two steps, and no slice is used before it is there."""

import numpy as np
import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import corners_lps
from nodalstaging.core.imaging.scans import read_ct
from nodalstaging.core.imaging.series_choice import SeveralSeriesError
from nodalstaging.core.mrml import segments, volumes
from nodalstaging.ene.case_reading import FirstLook, read_folder, series_labels
from nodalstaging.ene.scene.arriving_scan import ArrivingScan
from nodalstaging.ene.scene.scan_nodes import ScanNodes
from support import dicom, mrml
from support.images import CENTRE, ct_with, ellipsoid, grid

CT = ct_with(ellipsoid(grid((1, 1, 2), (48, 48, 160))))


def patients_folder(folder):
    dicom.save(dicom.slices_of(CT), folder / "CT")
    dicom.structure_set({"GTVn": dicom.ball_outlines(CT, CENTRE, 8)}, folder / "RS.dcm")
    return folder


def test_the_first_look_gives_a_node_what_the_whole_scan_does_and_refuses_other_slices(tmp_path):
    contents, look, *slabs = read_folder(patients_folder(tmp_path), None)
    scene = mrml.new_scene()
    scan = ArrivingScan(scene, "CT")
    scan.contents = contents
    volume_node = scan.show_first_look(look)
    contours = segments.add_segmentation(scene, volume_node, "Nodes", look.nodes.nodes)
    nodes, (segment_id,) = ScanNodes(volume_node, contours), segments.segment_names(contours)
    early, early_digest = nodes.request(segment_id, "")
    assert not volume_node.GetSaveWithScene()
    with pytest.raises(InputError, match="still being read"):
        volumes.volume_around(volume_node, corners_lps(early.node.mask), 40)
    with pytest.raises(InputError, match="still being read"):
        volumes.read_volume(volume_node)

    for slab in slabs:
        scan.add(slab)
    assert scan.show_whole() is volume_node
    late, late_digest = nodes.request(segment_id, "")
    assert early_digest == late_digest
    assert volume_node.GetSaveWithScene()
    np.testing.assert_array_equal(early.section.voxels, late.section.voxels)
    np.testing.assert_array_equal(volumes.read_volume(volume_node).voxels, read_ct(tmp_path).voxels)


@pytest.mark.parametrize(
    ("other", "starts"),
    [
        ({}, ["1: CT", "2: CT"]),
        ({"StudyDate": "20240301"}, ["2023-01-02 - 1: CT", "2024-03-01 - 2: CT"]),
        ({"PatientName": "Doe^Jo", "PatientID": "8"}, ["Roe, Jane, ID 7 - 1: CT", "Doe, Jo, ID 8 - 2: CT"]),
    ],
)
def test_series_to_choose_from_are_told_apart_by_patient_and_date(tmp_path, other, starts):
    first = {"PatientName": "Roe^Jane", "PatientID": "7", "StudyDate": "20230102"}
    for number, tags in enumerate((first, first | other), 1):
        slices = dicom.slices_of(CT.crop(np.s_[:3, :, :]), SeriesNumber=number, SeriesInstanceUID=f"1.{number}", **tags)
        dicom.save(slices, tmp_path / str(number))
    parts = read_folder(tmp_path, None)
    captions = next(parts)
    with pytest.raises(SeveralSeriesError) as refusal:
        next(parts)
    labels = series_labels(refusal.value.choices, captions)
    assert [label[: len(start)] for label, start in zip(labels, starts, strict=True)] == starts
    assert "Roe" not in str(refusal.value)


def test_there_is_no_first_look_where_the_user_must_choose_the_contours(tmp_path):
    patients_folder(tmp_path)
    dicom.structure_set({"GTVn": dicom.ball_outlines(CT, CENTRE, 6)}, tmp_path / "other.dcm")
    (tmp_path / "notes.txt").write_text("no image")
    contents, *rest = read_folder(tmp_path, None)
    assert [file.name for file in contents.contour_files] == ["RS.dcm", "other.dcm"]
    assert not any(isinstance(part, FirstLook) for part in rest)
