from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodalstaging.core.cases.sameness import scan_fingerprint
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.records import load_record
from nodalstaging.core.imaging.grids import tight_mask, voxel_centres_lps
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.predictions.result import OUT_OF_SCOPE, NodeResult
from nodalstaging.ene.dualnet.architecture import dualnet
from nodalstaging.ene.dualnet.heat_map import place_heat_map
from nodalstaging.ene.dualnet.inputs import network_inputs, node_region, other_grid_starts_mm
from nodalstaging.ene.perturbations import add_noise, stability_trials, vary_contour
from nodalstaging.ene.preparation import PERTURBATION_MM, prepare_node
from nodalstaging.ene.screener import Screener
from support.dualnet import blob_case, stored_otherwise, write_narrow_model

storages = st.tuples(st.permutations(range(3)), st.tuples(*[st.booleans()] * 3))


@pytest.fixture(scope="module")
def screener(narrow_model):
    return Screener(narrow_model)


@given(storages, storages)
def test_voxel_order_and_a_cropped_mask_change_nothing(screener, ct_storage, mask_storage):
    ct, node = blob_case()  # its 2 mm slices put every other grid plane midway between two
    expected = screener.screen(ct, node)
    other_ct = stored_otherwise(ct, *ct_storage)
    found = screener.screen(other_ct, Node("node", stored_otherwise(tight_mask(node.mask), *mask_storage)))
    assert found == expected
    assert expected.heat_map.voxels.any()
    assert np.array_equal(found.heat_map.voxels, expected.heat_map.voxels)
    assert found.heat_map.affine == pytest.approx(expected.heat_map.affine)
    assert scan_fingerprint(other_ct) == scan_fingerprint(ct)


def test_a_margin_for_perturbing_changes_nothing(screener):
    assert screener.score(prepare_node(*blob_case(), PERTURBATION_MM)) == screener.screen(*blob_case())


def test_a_fingerprint_ignores_voxel_type_and_padding_but_not_content():
    ct, _ = blob_case()
    padded = np.pad(ct.voxels.astype(np.float32), 2, constant_values=-3024)
    assert scan_fingerprint(Volume(padded, ct.affine)) == scan_fingerprint(ct) != scan_fingerprint(blob_case(seed=1)[0])


def test_heat_lies_on_an_off_centre_node_in_a_flipped_scan_and_peaks_at_its_probability(full_model):
    ct, node = blob_case()
    flipped = Node("node", stored_otherwise(node.mask, (0, 1, 2), (True, True, True)))
    result = Screener(full_model).screen(stored_otherwise(ct, (0, 1, 2), (True, True, True)), flipped)
    heat = result.heat_map
    centre_mm = heat.to_lps((np.array(heat.voxels.shape[::-1]) - 1) / 2)
    assert centre_mm == pytest.approx(voxel_centres_lps(node.mask).mean(axis=0), abs=1.5)
    assert heat.voxels.min() == 0
    assert not heat.voxels[:, 0, 0].any()  # a corner of the bounding box is outside the dilated node
    assert heat.voxels.max() == pytest.approx(result.p_ene)


@pytest.mark.parametrize(("layer", "cells"), [("conv3a", (8, 29, 29)), ("conv3bs", (8, 8, 8))])
def test_a_cell_that_sees_a_bright_spot_is_drawn_on_that_spot(layer, cells):
    ct, node = blob_case(radii_mm=(13, 13, 16), centre_ijk=(48, 26, 11))
    spot_mm = ct.to_lps((56, 20, 13))
    ct.voxels[
        np.linalg.norm(ct.to_lps(np.moveaxis(np.indices(ct.voxels.shape)[::-1], 0, -1)) - spot_mm, axis=-1) < 5
    ] = 275
    region = node_region(stored_otherwise(ct, (1, 0, 2), (True, False, True)), node)
    inputs = network_inputs(region)
    bright = (inputs.box if layer == "conv3a" else inputs.small) > 0.95
    pooled = bright[tuple(slice(4 * n) for n in cells)].reshape(cells[0], 4, cells[1], 4, cells[2], 4).mean((1, 3, 5))
    heat = place_heat_map(pooled, layer, dualnet(), region, inputs, 1.0)
    found_mm = np.average(voxel_centres_lps(heat), axis=0, weights=heat.voxels[heat.voxels > 0])
    assert found_mm[:2] == pytest.approx(spot_mm[:2], abs=0.5)
    assert found_mm[2] == pytest.approx(spot_mm[2], abs=3)


def test_a_stray_speck_is_left_out_and_named(screener):
    ct, node = blob_case()
    clean = screener.screen(ct, node)
    node.mask.voxels[20, 55, 5] = True
    specked = screener.screen(ct, node)
    assert "speck" in specked.warnings[0]
    assert replace(specked, warnings=()) == clean


def test_a_node_larger_than_the_box_is_scored_with_a_warning(screener):
    result = screener.screen(*blob_case((12, 12, 55), (20, 20, 25), (50, 40, 40), (1, 1, 3)))
    assert "larger than the model's box" in result.warnings[0]
    assert 0 < result.p_ene < 1


def test_a_contour_in_air_gets_no_number(screener):
    ct, node = blob_case()
    ct.voxels[:, :45, 28:] = -1000
    with pytest.raises(InputError, match="covers no soft tissue"):
        screener.screen(ct, node)


def test_a_contour_between_the_grids_planes_gets_no_number(screener):
    with pytest.raises(InputError, match="too thin"):
        screener.screen(*blob_case((6, 6, 0.2), (30, 30, 9), spacing_mm=(1, 1, 0.5)))


def test_a_model_with_the_hpv_input_asks_for_it_and_uses_it(tmp_path):
    screener = Screener(write_narrow_model(tmp_path / "hpv.onnx", uses_hpv=True))
    with pytest.raises(InputError, match="HPV"):
        screener.screen(*blob_case())
    assert screener.screen(*blob_case(), hpv=True).p_ene != screener.screen(*blob_case(), hpv=False).p_ene


def test_a_result_survives_json(screener):
    result = screener.screen(*blob_case())
    assert load_record(NodeResult, result.to_json()) == result


@pytest.mark.parametrize(
    ("p_ene", "texts"),
    [(0.376, ("0.38", "0.30")), (0.3004, ("0.3004", "0.3000")), (1e-5, ("<0.01", "0.30")), (1.0, (">0.99", "0.30"))],
)
def test_rounding_never_hides_the_side_of_the_threshold_or_claims_certainty(screener, p_ene, texts):
    assert replace(screener.screen(*blob_case()), p_ene=p_ene).probability_texts == texts


@given(st.integers(0, 10_000), st.floats(1.6, 12))
def test_perturbations_keep_the_node_and_their_limits(seed, radius_mm):
    region = node_region(*blob_case((radius_mm,) * 3, (36, 30, 9)), PERTURBATION_MM)
    varied = vary_contour(region, np.random.default_rng(seed)).dilated
    assert varied[region.contour].all()
    assert (varied != region.dilated).any()
    assert np.array_equal(varied.any(axis=(1, 2)), region.dilated.any(axis=(1, 2)))
    assert 4 < np.abs(add_noise(region, np.random.default_rng(seed)).hu - region.hu).max() <= 5.001


def test_stability_is_seeded_widens_as_it_arrives_and_counts_flips(narrow_model):
    screener, node = Screener(narrow_model), prepare_node(*blob_case(), PERTURBATION_MM)
    own = screener.score(node).p_ene
    steps = list(stability_trials(screener, node))
    assert steps == list(stability_trials(screener, node)) != list(stability_trials(screener, node, seed=1))
    assert [step.trials for step in steps] == list(range(1, 23))  # 2 mm slices give the grid two other positions
    assert steps[-1].lowest <= steps[0].lowest <= own <= steps[0].highest <= steps[-1].highest
    for threshold, flips in ((0.0, False), (own, True)):
        point = replace(screener.card.chosen_point, raw_threshold=threshold)
        screener.card = replace(screener.card, operating_points=(point,))
        assert ("flips" in list(stability_trials(screener, node))[-1].summary) == flips


@pytest.mark.parametrize(
    ("slice_mm", "starts_mm"),
    [(3, []), (6, []), (1, [1, 2]), (1.5, [1.5]), (2.5, [2, 2.5]), (5, [1, 2]), (0.25, [0.5, 1, 1.5, 2, 2.5])],
)
def test_the_other_grid_positions_follow_the_slices(slice_mm, starts_mm):
    assert other_grid_starts_mm(Volume(np.zeros((2, 2, 2)), np.diag([0.5, 0.5, slice_mm, 1]))) == starts_mm


def test_the_grid_check_keeps_the_number_and_flags_the_call_that_a_scan_starting_higher_would_flip(narrow_model):
    screener, (ct, node) = (
        Screener(narrow_model),
        blob_case(centre_ijk=(50, 22, 18), shape=(40, 64, 72), spacing_mm=(0.8, 0.8, 1)),
    )
    own, *higher = (screener.screen(ct.crop(np.s_[first:, :, :]), node).p_ene for first in range(3))
    assert screener.screen(ct, node).grid_flips is None
    for threshold, flips in (((own + higher[0]) / 2, True), (max(own, *higher) + 1e-4, False)):
        point = replace(screener.card.chosen_point, raw_threshold=threshold)
        screener.card = replace(screener.card, operating_points=(point,))
        result = screener.screen(ct, node, grid_check=True)
        assert (result.p_ene, result.grid_flips) == (own, flips)
        assert (f"{min(own, *higher):.2f} to {max(own, *higher):.2f}" in " ".join(result.warnings)) == flips


def test_a_large_node_is_out_of_scope_beside_its_number_in_text_and_table(screener):
    small, large = (screener.screen(*blob_case((radius, radius, 9), (36, 30, 9))) for radius in (9, 11))
    assert (small.out_of_scope, OUT_OF_SCOPE in small.summary) == ((), False)
    assert f"{large.probability_texts[0]} (uncalibrated, {OUT_OF_SCOPE})" in large.summary
    assert all("0.65" in large.to_row()[column] for column in ("out_of_scope", "warnings"))
