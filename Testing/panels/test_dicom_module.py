"""A series with gaps, loaded through Slicer's own DICOM module, follows the commands' rule."""

import copy

import numpy as np
import pytest
import slicer
from DICOMLib import DICOMUtils
from pydicom import uid

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import corners_lps, in_lps_order
from nodalstaging.core.imaging.scans import read_ct
from nodalstaging.core.mrml.volumes import add_volume, read_volume, scan_part, world_grid
from nodalstaging.ene.preparation import prepare_node
from nodalstaging.ene.scene.captions import caption_of
from support.dicom import enhanced, save, slices_of
from support.images import ct_with, ellipsoid, grid

NODE = ellipsoid(grid((1, 1, 2), (48, 48, 100)), offset_mm=(0, 0, 20))
CT = ct_with(NODE)
AT_NODE, FAR = 35, 6


@pytest.fixture
def load(tmp_path, slicer_may_complain):
    def loaded(slices):
        folder = save(slices, tmp_path / uid.generate_uid())
        DICOMUtils.importDicom(str(folder))
        added = map(slicer.mrmlScene.GetNodeByID, DICOMUtils.loadSeriesByUID([slices[0].SeriesInstanceUID]))
        (volume_node,) = (node for node in added if node.IsA("vtkMRMLScalarVolumeNode"))
        return volume_node, folder

    with DICOMUtils.TemporaryDICOMDatabase(str(tmp_path / "database")):
        yield loaded
    slicer.mrmlScene.Clear()


def without(*missing, ct=CT):
    return [one for k, one in enumerate(slices_of(ct)) if k not in missing]


def repeated(k):
    slices = slices_of(CT)
    other = copy.deepcopy(slices[k])
    other.PixelData, other.SOPInstanceUID = slices[k + 9].PixelData, uid.generate_uid()
    return [*slices, other]


def prepared(volume_node):
    return prepare_node(scan_part(volume_node, corners_lps(NODE.mask), 12).in_place(), NODE)


def test_a_gap_or_a_repeat_far_from_the_node_gives_the_commands_voxels_and_warning(load):
    for slices in (without(FAR), without(FAR, FAR + 1, FAR + 2), repeated(FAR)):
        volume_node, folder = load(slices)
        ours, commands = prepared(volume_node), prepare_node(read_ct(folder), NODE)
        np.testing.assert_array_equal(ours.region.hu, prepare_node(CT, NODE).region.hu)
        assert ours.warnings == commands.warnings != ()


def test_the_patient_and_the_series_are_known(load):
    tags = {"PatientName": "Müller^Anna", "PatientID": "0048213", "StudyDate": "20240307", "SeriesNumber": 4}
    caption = caption_of(load(slices_of(CT, SpecificCharacterSet="ISO_IR 192", **tags))[0])
    assert (caption.patient, caption.series) == ("Müller, Anna, ID 0048213", "2024-03-07, series 4")


def test_a_gap_or_a_repeat_at_the_node_is_refused(load):
    for slices, cause in ((without(AT_NODE), "missing slices"), (repeated(AT_NODE), "repeated slices")):
        with pytest.raises(InputError, match=cause):
            prepared(load(slices)[0])


def test_a_gap_is_still_known_after_hardening_and_in_a_saved_scene(load, tmp_path):
    volume_node, _ = load(without(AT_NODE))
    volume_node.SetName("gapped")
    slicer.util.saveScene(str(tmp_path / "scene.mrb"))
    volume_node.HardenTransform()
    with pytest.raises(InputError, match="missing slices"):
        prepared(volume_node)
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(tmp_path / "scene.mrb"))
    reopened = slicer.util.getFirstNodeByClassByName("vtkMRMLScalarVolumeNode", "gapped")
    reopened.RemoveAttribute("DICOM.instanceUIDs")  # as on another computer
    with pytest.raises(InputError, match="missing slices"):
        prepared(reopened)


def test_gantry_tilt_and_a_change_of_thickness_are_no_gaps(load):
    tilted = slices_of(ct_with(ellipsoid(grid((1, 1, 2), (48, 48, 40), tilt_degrees=15))))
    mixed = slices_of(CT)
    for one in mixed[31::3]:
        one.SliceThickness = 6
    for slices in (tilted, [*mixed[:30], *mixed[31::3]]):
        volume_node, folder = load(slices)
        ours, commands = in_lps_order(read_volume(volume_node)), in_lps_order(read_ct(folder))
        assert (ours.facts.gaps, ours.facts.frame_digest) == ((), commands.facts.frame_digest)
        np.testing.assert_allclose(ours.affine, commands.affine, atol=1e-3)
        np.testing.assert_allclose(ours.voxels, commands.voxels, atol=1)


def test_a_slice_without_its_intercept_is_refused(load):
    slices = slices_of(CT)
    del slices[AT_NODE].RescaleIntercept
    with pytest.raises(InputError, match="Rescale Intercept"):
        prepared(load(slices)[0])


def test_a_scan_that_we_read_keeps_its_gaps_in_the_scene(tmp_path):
    ct = read_ct(save(without(AT_NODE), tmp_path))
    volume_node = add_volume(slicer.mrmlScene, ct, "CT")
    assert world_grid(volume_node).facts.frame_digest == ct.facts.frame_digest
    with pytest.raises(InputError, match="missing slices"):
        prepared(volume_node)


def test_a_multi_frame_file_is_refused_only_if_it_has_a_gap(load):
    assert prepared(load([enhanced(without())])[0]).warnings == prepare_node(CT, NODE).warnings
    with pytest.raises(InputError, match="missing slices"):
        prepared(load([enhanced(without(FAR))])[0])
