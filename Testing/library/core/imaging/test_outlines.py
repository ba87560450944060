"""Outlines as planning systems write them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import dcmread, uid

from nodalstaging.core.cases.node_choice import choose_nodes
from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.core.imaging.nodes import read_nodes
from nodalstaging.core.imaging.outlines import filled_structure
from nodalstaging.core.imaging.pieces import volume_ml
from support.dicom import ball_outlines, circle, structure_set
from support.images import CENTRE, ct_with, ellipsoid, grid, places

CT = ct_with(ellipsoid(grid()))
BALL = ball_outlines(CT, CENTRE, 10)
ON_SLICE = BALL[4].mean(axis=0)


def filled(*polygons, exclusive=False):
    return places(filled_structure("n", list(polygons), CT, exclusive).mask)


def disc(x, radius):
    return circle(np.add(ON_SLICE, (x, 0, 0)), radius)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(0, len(BALL) - 1), st.integers(0, 47), st.booleans()), max_size=6))
def test_a_repeated_outline_changes_nothing_wherever_it_starts_and_turns(repeats):
    again = [np.roll(BALL[k], start, axis=0)[:: -1 if backwards else 1] for k, start, backwards in repeats]
    assert filled(*BALL, *again) == filled(*BALL)


def test_crossing_outlines_are_united_and_nested_ones_alternate():
    assert filled(disc(0, 8), disc(6, 7)) == filled(disc(0, 8)) | filled(disc(6, 7))
    ring = filled(disc(0, 12)) - filled(disc(1, 7))
    assert filled(disc(1, 7), disc(0, 12)) == filled(disc(1, 7), disc(0, 12), disc(1, 7), disc(0, 12)) == ring
    assert filled(disc(1, 3), disc(0, 12), disc(1, 7)) == ring | filled(disc(1, 3))
    assert filled(disc(0, 8), disc(6, 7), exclusive=True) == filled(disc(0, 8)) ^ filled(disc(6, 7))


def test_a_rounded_copy_a_second_lap_and_a_keyhole():
    assert len(filled(disc(0, 8), disc(0, 7.9)) ^ filled(disc(0, 8))) < 10
    assert filled(np.concatenate([disc(0, 8)] * 2)) == filled(disc(0, 8))
    outer, inner = disc(0, 12), disc(0, 6)
    keyhole = np.concatenate([outer, outer[:1], inner[:1], inner[::-1]])
    assert filled(keyhole) == filled(outer) - filled(inner)


@pytest.mark.parametrize("stray", [0, 3, -1])
def test_one_outline_off_its_slice_moves_no_other(stray):
    moved = list(BALL)
    moved[stray] = moved[stray] + [0, 0, 0.5]
    assert filled(*moved) == filled(*BALL)


@pytest.mark.parametrize(("drawn", "told"), [(BALL[:4] + BALL[5:], "skipped slice"), (BALL[::2], "every 4 mm")])
def test_slices_that_were_not_drawn_are_filled_with_a_warning(drawn, told):
    checked = checked_node(choose_nodes([filled_structure("n", drawn, CT)])[0], CT)
    assert volume_ml(checked.node.mask) == pytest.approx(4.19, rel=0.05)
    assert told in checked.warnings[0]


@pytest.mark.filterwarnings("ignore:The value length")
def test_interpolated_outlines_count_and_an_unknown_type_is_never_dropped(tmp_path):
    plan = dcmread(structure_set({"a": BALL, "b": BALL}, tmp_path / "rs", kind="INTERPOLATED_PLANAR"))
    plan.ROIContourSequence[0].ContourSequence[2].ContourGeometricType = "SPLINE"
    plan.save_as(tmp_path / "rs")
    (node,) = read_nodes(tmp_path / "rs", CT)
    assert (node.name, places(node.mask)) == ("a", filled(*BALL))


@pytest.mark.filterwarnings("ignore:.*exceeds the size of 64")
def test_an_outline_too_long_for_its_type_is_read(tmp_path):
    long = circle(ON_SLICE, 20, points=3000)
    plan = dcmread(structure_set({"body": [long]}, tmp_path / "rs"))
    plan.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    plan.save_as(tmp_path / "rs")
    assert b"\x06\x30\x50\x00UN" in (tmp_path / "rs").read_bytes()
    assert places(read_nodes(tmp_path / "rs", CT)[0].mask) == filled(long)
