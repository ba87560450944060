import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import voxel_centres_lps
from nodalstaging.core.imaging.nodes import read_nodes
from nodalstaging.core.imaging.scans import read_ct
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.lung.centrality import locate
from nodalstaging.lung.lungs import coarse, find_lungs, lungs_of_mask
from nodalstaging.samples.chest import chest_case

HILUM = np.array([40.0, 0, 0])
RADII_MM = np.array([90.0, 75, 120])


def left_lung(inside):
    affine = np.diag([2.0, 2, 2, 1])
    affine[:3, 3] = -20, -100, -140
    grid = Volume(np.zeros((140, 100, 90), bool), affine)
    offsets = grid.to_lps(np.stack(np.indices(grid.voxels.shape)[::-1], axis=-1)) - HILUM
    return lungs_of_mask(Volume(inside(offsets) & (offsets[..., 0] >= 0), affine), grid)


@pytest.fixture(scope="module")
def dome():
    return left_lung(lambda offsets: np.linalg.norm(offsets / RADII_MM, axis=-1) <= 1)


@pytest.fixture(scope="module")
def sample():
    return chest_case()


@given(st.tuples(*[st.floats(-0.55, 0.55)] * 3))
def test_in_half_an_ellipsoid_the_shells_are_ellipsoids_even_toward_the_mediastinum(dome, shares):
    assert locate(HILUM + RADII_MM * shares, HILUM, dome, "left").share == pytest.approx(
        np.linalg.norm(shares), abs=0.02
    )


@pytest.mark.parametrize(
    ("offset_mm", "location"),
    [((29, 0, 0), "central"), ((31, 0, 0), "peripheral"), ((29, 19, 39), "central"), ((0, -21, 0), "peripheral")],
)
def test_in_a_box_the_inner_third_is_a_box(offset_mm, location):
    box = left_lung(lambda offsets: (np.abs(offsets) <= (90, 60, 120)).all(axis=-1))
    assert locate(HILUM + offset_mm, HILUM, box, "left").location == location


def test_the_drawn_boundary_is_where_the_proposal_changes(dome):
    drawn = locate(HILUM, HILUM, dome, "left")
    for point in drawn.boundary_lps[drawn.triangles[::150]].mean(axis=1):
        assert locate(point, HILUM, dome, "left").share == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("tumour", "hilum", "side", "message"),
    [
        ((60, 0, 0), (120, 0, 0), "left", "not at the root"),
        ((60, 0, 0), (40, 0, 200), "left", "not at the root"),
        ((60, 0, 0), HILUM, "right", "not at the root"),
        ((60, 0, 250), HILUM, "left", "outside the left lung"),
    ],
)
def test_marks_that_do_not_fit_the_lung_get_no_proposal(dome, tumour, hilum, side, message):
    with pytest.raises(InputError, match=message):
        locate(tumour, hilum, dome, side)


def test_one_lung_gives_no_side(dome):
    assert dome.side_of((120, 0, 0)) is None


def test_lungs_found_in_a_ct_give_the_answer_of_the_true_outline_in_any_voxel_order(sample):
    tumour, hilum, ct = voxel_centres_lps(sample.tumour.mask).mean(axis=0), sample.hilum_lps_mm, sample.ct
    expected = locate(tumour, hilum, lungs_of_mask(sample.lungs, ct), "right").share
    for copy in (ct, Volume(ct.voxels.transpose(2, 1, 0), ct.affine[:, [2, 1, 0, 3]])):
        lungs = find_lungs(copy)
        assert (lungs.side_of(tumour), lungs.cut_by_scan) == ("right", False)
        assert locate(tumour, hilum, lungs, "right").share == pytest.approx(expected, abs=0.03)
    with pytest.raises(InputError, match="not on the tumour's side"):
        locate(tumour, hilum * (-1, 1, 1), lungs, "right")


def test_a_scan_that_cuts_the_lung_is_noticed(sample):
    assert find_lungs(sample.ct.crop((slice(0, 60), slice(None), slice(None)))).cut_by_scan


def test_a_scan_without_lungs_is_refused(sample):
    with pytest.raises(InputError, match="No lung was found"):
        find_lungs(Volume(np.maximum(sample.ct.voxels, -100), sample.ct.affine))


def test_the_real_left_upper_tumour_is_peripheral_by_either_outline(shared_data):
    ct = read_ct(shared_data / "chest" / "ct.nrrd")
    tumour, lung = (read_nodes(shared_data / "chest" / f"{name}.nrrd", ct)[0].mask for name in ("tumour", "lung_left"))
    centre, hilum = voxel_centres_lps(tumour).mean(axis=0), (48, -25, -180)  # the hilum is model-labelled
    found = find_lungs(ct)
    by_ct, by_contour = (locate(centre, hilum, lungs, "left") for lungs in (found, lungs_of_mask(coarse(lung), ct)))
    assert (found.side_of(centre), by_ct.location) == ("left", "peripheral")
    assert by_ct.share == pytest.approx(by_contour.share, abs=0.03)
    assert locate((58, -30, -172), hilum, found, "left").location == "central"
