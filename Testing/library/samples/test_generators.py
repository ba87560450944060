from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.core.imaging.grids import voxel_centres_lps
from nodalstaging.core.imaging.measure import measure_node
from nodalstaging.core.imaging.scans import read_ct, write_volume
from nodalstaging.core.imaging.synthetic_mark import is_synthetic
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.samples.neck import neck_case
from nodalstaging.samples.neck_nodes import SHORT_AXIS_MM, SIGNS, plan_node

COARSE = {"pixel_mm": 1.0, "slice_mm": 3.0}


@pytest.fixture(scope="module")
def ct():
    return neck_case(1, **COARSE).ct


def test_a_seed_always_gives_the_same_scan(ct):
    assert np.array_equal(neck_case(1, **COARSE).ct.voxels, ct.voxels)
    assert not np.array_equal(neck_case(2, **COARSE).ct.voxels, ct.voxels)


def test_the_neck_has_its_tissues_where_a_radiologist_expects_them(ct):
    places = {
        (0, -27, 0): (-1024, -900),  # airway
        (23.5, -11, -10): (150, 330),  # carotid
        (-11, 37, 0): (25, 95),  # muscle
        (-30, -30, 0): (-130, -60),  # fat
        (19, 15, 0): (200, 900),  # spine
    }
    for place, (low, high) in places.items():
        assert low <= ct.voxels[tuple(np.rint(ct.to_ijk(place)).astype(int)[::-1])] <= high, place


@settings(max_examples=12)
@given(st.integers(0, 10_000), st.booleans())
def test_nodes_are_whole_apart_and_carry_their_signs_on_the_margin(seed, matted):
    case = neck_case(seed, 4, matted=matted, **COARSE)
    points = [voxel_centres_lps(each.node.mask) for each in case.nodes]
    assert len(np.unique(np.vstack(points).round(2), axis=0)) == sum(map(len, points))
    for each, inside in zip(case.nodes, points, strict=True):
        size = measure_node(checked_node(each.node, case.ct).node, case.ct)
        assert SHORT_AXIS_MM[each.label][1] - 2 <= size.short_axis_mm <= SHORT_AXIS_MM[each.label][2] + 6
        assert (inside[:, 0].mean() > 0) == (each.side == "left")
        if each.signs:
            assert np.linalg.norm(inside - each.sign_lps_mm, axis=1).min() < 4


def test_sizes_follow_the_paper_and_the_classes_overlap():
    rng = np.random.default_rng(0)
    plans = {label: [plan_node(rng, label) for _ in range(600)] for label in SHORT_AXIS_MM}
    for label, expected in SHORT_AXIS_MM.items():
        assert np.quantile([2 * plan.radii_mm[0] for plan in plans[label]], [0.5, 0, 1]) == pytest.approx(
            expected, abs=1
        )
    assert {sign for plan in plans["ene"] for sign in plan.signs} == set(SIGNS)
    assert any(not plan.signs for plan in plans["ene"])
    assert any(plan.signs for plan in plans["metastatic"])


@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz", ".mha"])
def test_a_synthetic_scan_is_known_after_a_trip_through_a_file(ct, tmp_path, suffix):
    write_volume(ct, tmp_path / f"renamed{suffix}")
    assert is_synthetic(read_ct(tmp_path / f"renamed{suffix}"))


def test_a_synthetic_scan_is_known_in_any_voxel_order_and_type(ct):
    for order in permutations(range(3)):
        assert is_synthetic(Volume(ct.voxels.transpose(order)[::-1, :, ::-1].astype(np.float32), ct.affine))


def test_other_scans_are_not_taken_for_synthetic(ct):
    air = np.random.default_rng(0).integers(-1020, -975, (20, 20, 20))
    for voxels in (air, np.full((20, 20, 20), -1013), np.zeros((1, 4, 4)), ct.voxels[1:]):
        assert not is_synthetic(Volume(voxels, ct.affine))
