import numpy as np
import pytest
import slicer
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import corners_lps, voxel_centres_lps, voxel_volume_mm3
from nodalstaging.core.imaging.nodes import read_nodes
from nodalstaging.core.imaging.scans import read_scan, write_volume
from nodalstaging.core.imaging.volume import Node, ScanFacts, Volume
from nodalstaging.core.mrml import segments, volumes
from nodalstaging.core.mrml.voxel_digest import VoxelDigest
from support import mrml

AFFINE = np.array([[0.8, 0, 0, -20], [0, -0.8, 0, 30], [0, 0, 2.0, 100], [0, 0, 0, 1]])
GRID = Volume(np.zeros((30, 64, 60), np.int16), AFFINE)
CENTRE = np.array([0.3, 8.1, 126.4])
BALL = mrml.ball(GRID, CENTRE, 8)
CT = Volume(np.where(BALL.voxels, 100, -100).astype(np.int16), AFFINE, ScanFacts("CT", "HU"))


@pytest.fixture
def scene():
    return mrml.new_scene()


@pytest.fixture
def ct(scene):
    return volumes.add_volume(scene, CT, "CT")


@pytest.fixture
def contours(scene, ct):
    return segments.add_segmentation(scene, ct, "Nodes")


def points_of(mask):
    return {tuple(point) for point in voxel_centres_lps(mask).round(2)}


def bend(mrml_node):
    """Moves the ball's centre by 4 mm and leaves the scan's corners where they are."""
    corners = corners_lps(GRID, 0)
    mrml.warp(mrml_node, [*corners, CENTRE], [*corners, CENTRE + np.array([4, 0, 0])])


def test_a_volume_comes_back_with_its_place_and_facts(ct):
    back = volumes.read_volume(ct)
    assert np.array_equal(back.voxels, CT.voxels)
    assert np.allclose(back.affine, AFFINE)
    assert back.facts == CT.facts


def test_slicer_and_our_reader_put_a_file_in_the_same_place(scene, tmp_path):
    write_volume(CT, tmp_path / "ct.nrrd")
    volume_node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode")
    storage = scene.AddNewNodeByClass("vtkMRMLVolumeArchetypeStorageNode")
    storage.SetFileName(str(tmp_path / "ct.nrrd"))
    assert storage.ReadData(volume_node)
    assert VoxelDigest.of(volumes.read_volume(volume_node)).matches(VoxelDigest.of(read_scan(tmp_path / "ct.nrrd")))


def test_a_volume_with_no_image_is_refused(scene):
    with pytest.raises(InputError, match="holds no image"):
        volumes.read_volume(scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode"))


def test_a_part_is_a_small_copy_that_goes_back_in_its_place(ct):
    part = volumes.scan_part(ct, CENTRE, 9)
    assert part.crop.voxels.size < CT.voxels.size / 8
    assert not np.shares_memory(part.crop.voxels, volumes.read_volume(ct).voxels)
    assert np.array_equal(part.in_place().voxels > 0, BALL.voxels)
    assert np.allclose(part.in_place().affine, AFFINE)
    assert volumes.volume_around(ct, CENTRE + 500, 9).voxels.size == 0


@given(st.tuples(*[st.floats(-3, 3)] * 3), st.tuples(*[st.floats(-50, 50)] * 3))
def test_a_linear_transform_moves_scan_and_contour_exactly(rotation, translation):
    scene = mrml.new_scene()
    ct = volumes.add_volume(scene, CT, "CT")
    contours = segments.add_segmentation(scene, ct, "Nodes")
    segment_id = segments.add_segment(contours, Node("a", BALL))
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_rotvec(rotation).as_matrix(), translation
    for mrml_node in (ct, contours):
        mrml.transform(mrml_node, matrix)
    mask = segments.read_segment(contours, segment_id).mask
    assert np.allclose(volumes.read_volume(ct).affine, matrix @ AFFINE)
    assert mask.voxels.sum() == BALL.voxels.sum()
    assert np.allclose(mrml.centroid(mask), (matrix @ [*mrml.centroid(BALL), 1])[:3])


def test_a_non_linear_transform_moves_scan_and_contour_together(ct, contours):
    segment_id = segments.add_segment(contours, Node("a", BALL))
    bend(ct)
    bend(contours)
    whole, mask = volumes.read_volume(ct), segments.read_segment(contours, segment_id).mask
    bright = Volume(whole.voxels > 0, whole.affine)
    assert mrml.centroid(mask)[0] - CENTRE[0] > 3
    assert np.allclose(mrml.centroid(mask), mrml.centroid(bright), atol=0.3)
    part = volumes.scan_part(ct, mrml.centroid(mask), 12)
    assert np.abs(part.crop.voxels - whole.voxels[part.box]).max() <= 1


@pytest.mark.parametrize("move", [lambda node: mrml.shift(node, [5, -7, 4]), bend])
def test_a_contour_written_under_a_transform_is_read_where_it_was_put(contours, move):
    move(contours)
    mask = segments.read_segment(contours, segments.add_segment(contours, Node("a", BALL))).mask
    assert np.allclose(mrml.centroid(mask), mrml.centroid(BALL), atol=0.4)
    assert mask.voxels.sum() == pytest.approx(BALL.voxels.sum(), rel=0.05)


def test_overlapping_segments_keep_every_voxel(contours):
    masks = [BALL, mrml.ball(GRID, CENTRE + 4, 7), mrml.ball(GRID, CENTRE - 14, 4)]
    ids = [segments.add_segment(contours, Node(str(index), mask)) for index, mask in enumerate(masks)]
    contours.GetSegmentation().CollapseBinaryLabelmaps(False)
    assert contours.GetSegmentation().GetNumberOfLayers() == 2
    masks[2] = mrml.ball(GRID, CENTRE - 6, 5)
    segments.set_segment_mask(contours, ids[2], masks[2])
    read = segments.read_segments(contours)
    assert [points_of(read[each].mask) for each in ids] == [points_of(mask) for mask in masks]


def test_a_contour_on_a_coarser_grid_leaves_its_neighbour_alone(contours):
    first = segments.add_segment(contours, Node("a", BALL))
    coarse = Volume(np.ones((2, 2, 2), bool), np.diag([4.0, 4, 4, 1]))
    second = contours.GetSegmentation().AddEmptySegment()  # which shares the first one's layer
    segments.set_segment_mask(contours, second, coarse)
    assert points_of(segments.read_segment(contours, first).mask) == points_of(BALL)
    assert points_of(segments.read_segment(contours, second).mask) == points_of(coarse)


def test_an_empty_segment_has_an_empty_mask_and_a_deleted_one_is_refused(contours):
    segments.add_segment(contours, Node("a", BALL))
    segment_id = segments.add_segment(contours, "empty")
    assert not segments.read_segment(contours, segment_id).mask.voxels.any()
    contours.RemoveSegment(segment_id)
    with pytest.raises(InputError, match="deleted"):
        segments.read_segment(contours, segment_id)


def test_a_surface_is_sampled_on_the_scan_and_stays_a_surface(scene, ct):
    surface = mrml.sphere_surface(scene, CENTRE - [5, 0, 0], 8)
    mrml.shift(surface, [5, 0, 0])
    (node,) = segments.read_segments(surface, ct).values()
    assert np.allclose(node.mask.spacing_mm, [0.8, 0.8, 2])
    assert np.allclose(mrml.centroid(node.mask), CENTRE, atol=0.3)
    assert node.mask.voxels.sum() * voxel_volume_mm3(node.mask) == pytest.approx(4 / 3 * np.pi * 8**3, rel=0.04)
    assert not surface.GetSegmentation().ContainsRepresentation("Binary labelmap")
    with pytest.raises(InputError, match="surfaces"):
        segments.add_segment(surface, "another")


def test_a_segmentation_saved_by_slicer_reads_as_from_its_file(scene, shared_data):
    path = shared_data / "segmentations" / "SegmentationOverlapping.seg.nrrd"
    contours = scene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    storage = scene.AddNode(slicer.vtkMRMLSegmentationStorageNode())
    storage.SetFileName(str(path))
    assert storage.ReadData(contours)
    expected = read_nodes(path, read_scan(path.with_name("CTChest4.nrrd")))
    found = list(segments.read_segments(contours).values())
    assert [node.name for node in found] == [node.name for node in expected]
    assert all(VoxelDigest.of(a.mask).matches(VoxelDigest.of(b.mask)) for a, b in zip(found, expected, strict=True))


def test_removing_a_node_leaves_nothing_behind(scene):
    volumes.remove_node(volumes.add_volume(scene, CT, "first"))
    before = scene.GetNumberOfNodes()
    ct = volumes.add_volume(scene, CT, "CT")
    ct.AddDefaultStorageNode()
    volumes.remove_node(segments.add_segmentation(scene, ct, "Nodes"))
    volumes.remove_node(ct)
    assert scene.GetNumberOfNodes() == before
