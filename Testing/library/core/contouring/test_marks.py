import numpy as np
import pytest
from scipy import ndimage

from nodalstaging.core.contouring.marks import Brush, Edge, Line, distance_mm, node_meant
from nodalstaging.core.contouring.stroke import contour_from_marks, refined_contour
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import IN_PLANE, tight_mask
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import read_scan, write_volume
from nodalstaging.core.imaging.volume import Volume
from support import reader_marks
from support.images import CENTRE, ct_with, ellipsoid, grid, places, points_lps, restored
from support.stroke_nodes import KINDS, dice, hard_node

NODE = ellipsoid(grid())
CT = ct_with(NODE)
MUSCLE = Volume(np.full(CT.voxels.shape, 50, np.int16), CT.affine)  # no edge, so only the marks count
MUSCLE.voxels[:, :2] = CT.voxels[:, :2] - 900


def at(*offset_mm):
    return CENTRE + np.array(offset_mm)


LINE = Line(at(0, -9, 0), at(0, 9, 0))


def off_surface_mm(mask, point):
    wide = Volume(np.pad(mask.voxels, 8), mask.affine @ np.vstack([np.c_[np.eye(3), [-8] * 3], [0, 0, 0, 1]]))
    return max(distance_mm(wide, point, 20), distance_mm(Volume(~wide.voxels, wide.affine), point, 20))


def changes(before, after):
    return np.array(list(places(before) ^ places(after))).reshape(-1, 3)


def test_real_nodes_improve_with_each_kind_of_mark(shared_data, unpacked):
    nodes = reader_marks.real_nodes(shared_data, unpacked("neck/dicom"))
    scores = [
        [dice(truth, mask) for mask in reader_marks.contours_mark_by_mark(ct, truth, np.random.default_rng(seed))]
        for ct, truth in nodes.values()
        for seed in (1000, 1001)
    ]
    assert (np.median(scores, axis=0) > [0.63, 0.78, 0.82]).all()


@pytest.mark.parametrize("shape", reader_marks.SHAPES)
@pytest.mark.parametrize("line", [reader_marks.longest_line, reader_marks.short_line])
def test_one_line_finds_the_whole_of_an_irregular_node_in_fat(shape, line):
    nodes = [reader_marks.irregular_node(seed, shape) for seed in range(1000, 1003)]
    rng = np.random.default_rng(0)
    assert np.median([dice(truth, contour_from_marks(ct, [line(truth, rng)])) for ct, truth in nodes]) >= 0.92


@pytest.mark.parametrize("seed", range(12))
def test_any_click_ends_on_the_surface_of_one_clean_piece_and_leaves_the_far_side_alone(seed):
    rng = np.random.default_rng(seed)
    ct, marks = MUSCLE if seed % 2 else CT, [LINE]
    mask = contour_from_marks(ct, marks)
    for _ in range(3):
        towards = rng.normal(size=3)
        towards /= np.linalg.norm(towards)
        marks.append(Edge(CENTRE + towards * rng.uniform(5, 13)))
        before, mask = mask, refined_contour(ct, mask, marks, [], drawn=seed % 3 == 0)
        assert off_surface_mm(mask, marks[-1].point_lps) <= 1.5
        assert ndimage.label(mask.voxels)[1] == 1
        assert np.bincount(ndimage.label(mask.voxels, IN_PLANE)[0][mask.voxels])[1:].min() > 1
        if seed % 3:
            assert ((changes(before, mask) - CENTRE) @ towards > -5).all()


def test_a_click_at_an_end_sweeps_the_drawn_slice_there_and_leaves_the_other_half():
    before = contour_from_marks(MUSCLE, [LINE])
    after = contour_from_marks(MUSCLE, [LINE, Edge(at(8, 0, 18))])
    assert (changes(before, after)[:, 2] > CENTRE[2]).all()
    halfway = np.array([place for place in places(after) if abs(place[2] - CENTRE[2] - 9) <= 1])
    assert halfway.mean(axis=0)[:2] == pytest.approx(at(4, 0, 0)[:2], abs=1)
    assert np.ptp(halfway[:, 1]) > 15


def test_a_second_line_sets_the_width_and_keeps_the_first():
    second = Line(at(-4, 0, 0), at(4, 0, 0))
    mask = contour_from_marks(MUSCLE, [LINE, second])
    assert max(off_surface_mm(mask, point) for point in (*LINE.points_lps, *second.points_lps)) <= 1.5


def test_a_line_just_beyond_the_contour_is_taken_in():
    mask = contour_from_marks(MUSCLE, [LINE, Line(at(0, -5, 13), at(0, 5, 13))])
    assert distance_mm(mask, at(0, 0, 13), 0) == 0


@pytest.mark.parametrize("hu", [-1000, 220, 900], ids=["air", "vessel", "bone"])
def test_clicks_on_either_side_do_not_pull_the_contour_into(hu):
    tube = np.hypot(*(points_lps(CT) - at(11, 0, 0))[..., :2].transpose(3, 0, 1, 2)) < 5
    ct = Volume(np.where(tube, hu, MUSCLE.voxels), CT.affine)
    mask = contour_from_marks(ct, [LINE, Edge(at(0, 0, 14)), Edge(at(7, 8, 0)), Edge(at(7, -8, 0))])
    assert not places(mask) & places(Volume(ndimage.binary_erosion(tube, IN_PLANE), CT.affine))


@pytest.mark.parametrize("kind", KINDS)
def test_right_clicks_do_not_spoil_a_good_contour(kind):
    ct, truth = hard_node(1000, kind)
    first, *later = (dice(truth, m) for m in reader_marks.contours_mark_by_mark(ct, truth, np.random.default_rng(0), 1))
    assert min(later) > first - 0.04


def test_a_brush_adds_and_cuts_on_several_slices_and_nowhere_else():
    before = tight_mask(NODE.mask)
    for path, cuts in (([at(9, -3, 0), at(9, 3, 0)], False), ([at(5, -6, 0), at(5, 6, 0)], True)):
        after = refined_contour(CT, before, [Brush(path, cuts)], [], drawn=False)
        assert places(after) < places(before) if cuts else places(after) > places(before)
        changed = changes(before, after) - CENTRE
        assert len(set(changed[:, 2])) >= 3
        assert changed[:, 0].min() > 1


def test_a_loaded_contour_keeps_its_other_piece():
    other = ellipsoid(grid(), (4, 4, 4), (-20, 0, 0)).mask
    both = tight_mask(Volume(NODE.mask.voxels | other.voxels, CT.affine))
    after = refined_contour(CT, both, [Edge(at(3, 0, 0))], [], drawn=False)
    assert places(other) < places(after) < places(both)


def test_marks_give_the_same_contour_in_any_storage_order():
    marks = [LINE, Edge(at(2, 1, 14)), Edge(at(9, 0, 0))]
    assert places(contour_from_marks(restored(CT, (2, 0, 1), (1, 0, 1)), marks)) == places(
        contour_from_marks(CT, marks)
    )


@pytest.mark.parametrize(
    ("mark", "meant"),
    [
        (Line(at(-6, 0, 0), at(6, 0, 0)), "selected"),
        (Line(at(0, -5, 11), at(0, 5, 11)), "selected"),
        (Line(at(-10, -4, 0), at(-10, 4, 0)), None),
        (Line(at(12, -5, 0), at(12, 5, 0)), "other"),
        (Edge(at(0, 0, 20)), "selected"),
        (Edge(at(7, 0, 0)), "selected"),
        (Edge(at(13, 0, 0)), "other"),
        (Edge(at(0, 0, 90)), None),
        (Brush([at(13, 0, 0)], cuts=True), "selected"),
    ],
)
def test_a_mark_is_for_the_node_that_it_is_on_or_near(mark, meant):
    masks = {"selected": tight_mask(NODE.mask), "other": tight_mask(ellipsoid(grid(), offset_mm=(12, 0, 0)).mask)}
    assert node_meant(mark, masks, "selected") == meant


@pytest.mark.parametrize(
    ("marks", "cause"),
    [
        ([Edge(CENTRE)], "starts with a line"),
        ([LINE, Edge(at(0, 0, 500))], "outside the scan"),
        ([LINE, Edge(at(0, np.nan, 0))], "outside the scan"),
        ([Line(at(-22, -22, -16), at(-16, -22, -16)), Edge(at(28, 25, 20))], "too far"),
    ],
)
def test_marks_that_cannot_be_meant_are_refused(marks, cause):
    with pytest.raises(InputError, match=cause):
        contour_from_marks(MUSCLE, marks)


def test_a_huge_line_on_a_very_fine_grid_is_refused_before_any_voxel_is_read():
    fine = Volume(np.broadcast_to(np.int16(50), (600, 600, 600)), np.diag([0.3, 0.3, 0.3, 1]))
    with pytest.raises(InputError, match="too many voxels"):
        contour_from_marks(fine, [Line((15, 90, 90), (165, 90, 90))])


def test_the_command_takes_repeated_lines_and_edges_in_any_order(cli, tmp_path):
    write_volume(MUSCLE, tmp_path / "ct.nrrd")
    marks = [Edge(at(0, 0, 15)), LINE, Line(at(-4, 0, 0), at(4, 0, 0)), Edge(at(0, 0, -5))]
    options = [
        ("--edge=" if isinstance(mark, Edge) else "--diameter=") + ",".join(map(str, mark.points_lps.ravel()))
        for mark in marks
    ]
    assert cli("segment", tmp_path / "ct.nrrd", *options, "--out", tmp_path / "mask.nrrd", "--json").json
    mask = tight_mask(read_scan(tmp_path / "mask.nrrd"))
    assert max(off_surface_mm(mask, point) for mark in marks for point in mark.points_lps) <= 1.5


def test_avoiding_a_folder_of_structures_keeps_out_of_its_nodes_but_not_of_the_body(cli, tmp_path):
    write_volume(MUSCLE, tmp_path / "ct.nrrd")
    (folder := tmp_path / "structures").mkdir()
    neighbour = ellipsoid(grid(), offset_mm=(9, 0, 0))
    write_nodes([neighbour], folder / "GTVn.nrrd")
    write_nodes([ellipsoid(grid(), (25, 22, 20))], folder / "BODY.nrrd")
    line = "--diameter=" + ",".join(map(str, LINE.points_lps.ravel()))
    assert cli("segment", tmp_path / "ct.nrrd", line, "--avoid", folder, "--out", tmp_path / "mask.nrrd", "--json").json
    assert places(tight_mask(read_scan(tmp_path / "mask.nrrd"))).isdisjoint(places(neighbour.mask))
