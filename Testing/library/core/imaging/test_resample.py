import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodalstaging.core.imaging.grids import is_inside
from nodalstaging.core.imaging.resample import mask_on_grid, resample
from nodalstaging.core.imaging.volume import Volume
from support.images import AXIS_ORDERS, CENTRE, ellipsoid, grid, places, points_lps, restored


def ramp(on):
    return Volume(((points_lps(on) - CENTRE) @ [1.0, -2.0, 3.0]).astype(np.float32), on.affine)


@pytest.mark.parametrize("source", [grid(), grid(turn_degrees=(20, 30, 10)), grid(tilt_degrees=20)])
def test_a_linear_ramp_is_reproduced(source):
    target = grid((1, 1, 3), (20, 20, 18))
    result = resample(ramp(source), target.affine, target.voxels.shape)
    np.testing.assert_allclose(result.voxels, ramp(target).voxels, atol=1e-3)


@pytest.mark.parametrize("turn", [(0, 0, 0), (20, 30, 10)])
@pytest.mark.parametrize("order", [0, 1])
def test_the_fill_starts_half_a_voxel_past_the_last_centre(turn, order):
    source, target = grid((2, 2, 2), (10, 10, 10)), grid((0.9, 0.9, 0.9), (20, 20, 20), turn)
    result = resample(Volume(~source.voxels, source.affine), target.affine, target.voxels.shape, order, fill=0)
    assert np.count_nonzero(result.voxels != is_inside(source, points_lps(target))) < 10


@given(st.sampled_from(AXIS_ORDERS), st.tuples(*[st.booleans()] * 3))
def test_samples_midway_between_voxels_fall_the_same_way_in_any_storage(order, flips):
    source = ramp(grid((2, 2, 2), (10, 12, 14)))
    halves = source.affine @ np.diag([0.5, 0.5, 0.5, 1])
    expected = resample(source, halves, (14, 12, 10), order=0).voxels
    assert np.array_equal(resample(restored(source, order, flips), halves, (14, 12, 10), order=0).voxels, expected)


def test_a_grid_that_misses_the_volume_is_all_fill():
    assert (resample(ramp(grid()), np.eye(4), (2, 2, 2), fill=-1024).voxels == -1024).all()


def test_a_mask_keeps_its_shape_on_another_grid():
    moved, direct = mask_on_grid(ellipsoid(grid((0.5, 0.6, 0.7))).mask, grid()), ellipsoid(grid()).mask
    assert len(places(moved) ^ places(direct)) < 0.05 * len(places(direct))
