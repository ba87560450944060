"""A folder's scan reaches the scene in two steps, and no slice is used before it is there."""

import numpy as np
import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import corners_lps
from nodalstaging.core.imaging.scans import read_ct
from nodalstaging.core.mrml import segments, volumes
from nodalstaging.ene.case_reading import FirstLook, read_folder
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


def test_there_is_no_first_look_where_the_user_must_choose_the_contours(tmp_path):
    patients_folder(tmp_path)
    dicom.structure_set({"GTVn": dicom.ball_outlines(CT, CENTRE, 6)}, tmp_path / "other.dcm")
    (tmp_path / "notes.txt").write_text("no image")
    contents, *rest = read_folder(tmp_path, None)
    assert [file.name for file in contents.contour_files] == ["RS.dcm", "other.dcm"]
    assert not any(isinstance(part, FirstLook) for part in rest)
