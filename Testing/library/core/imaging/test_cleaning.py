import numpy as np
import pytest

from nodalstaging.core.errors import InputError, all_or_refuse
from nodalstaging.core.imaging.cleaning import SeparateNodesError, checked_node, split_node
from nodalstaging.core.imaging.volume import Node, Volume
from support.images import ellipsoid, grid, places

SCAN = grid()


def union(*nodes):
    return Node("both", Volume(np.any([node.mask.voxels for node in nodes], axis=0), SCAN.affine))


def test_a_clean_node_is_only_cropped():
    checked = checked_node(ellipsoid(SCAN), SCAN)
    assert checked.warnings == ()
    assert places(checked.node.mask) == places(ellipsoid(SCAN).mask)
    assert checked.node.mask.voxels.size < SCAN.voxels.size / 10


@pytest.mark.parametrize("speck_at", [(0, 0, 0), (8, 25, 33)], ids=["at the scan's corner", "within the node's box"])
def test_a_speck_is_left_out_and_reported(speck_at):
    node = ellipsoid(SCAN)
    node.mask.voxels[speck_at] = True
    checked = checked_node(node, SCAN)
    assert places(checked.node.mask) == places(ellipsoid(SCAN).mask)
    assert checked.warnings == ("A stray speck (1.28 mm³) was left out.",)


@pytest.mark.parametrize("radii", [(10, 3), (2, 2)], ids=["a small node beside a large", "two tiny nodes"])
def test_separate_nodes_are_refused_and_can_be_split(radii):
    parts = [ellipsoid(SCAN, (radii[0],) * 3, (-12, 0, 0)), ellipsoid(SCAN, (radii[1],) * 3, (12, 0, 0))]
    with pytest.raises(SeparateNodesError, match="2 separate parts"):
        checked_node(union(*parts), SCAN)
    pieces = split_node(union(*parts))
    assert [piece.name for piece in pieces] == ["both (1)", "both (2)"]
    assert [places(piece.mask) for piece in pieces] == [places(part.mask) for part in parts]


def test_a_node_cut_by_the_scan_warns_and_loses_what_lies_outside():
    box = (slice(0, 14), slice(None), slice(None))
    node = ellipsoid(SCAN)
    for mask in (node.mask, node.mask.crop(box)):
        checked = checked_node(Node("node", mask), SCAN.crop(box))
        assert "edge of the scan" in checked.warnings[0]
        assert places(checked.node.mask) == places(node.mask.crop(box))


def test_every_unusable_node_is_named_at_once():
    elsewhere = SCAN.affine.copy()
    elsewhere[2, 3] += 500
    nodes = [Node("blank", SCAN), ellipsoid(SCAN), Node("far", Volume(ellipsoid(SCAN).mask.voxels, elsewhere))]
    with pytest.raises(InputError, match=r'"blank" is empty.*\n.*"far" lies outside the scan'):
        all_or_refuse(lambda node: checked_node(node, SCAN), nodes)


def test_a_mask_of_noise_is_refused():
    noise = np.random.default_rng(0).random(SCAN.voxels.shape) < 0.02
    with pytest.raises(InputError, match="scattered"):
        checked_node(Node("noise", Volume(noise, SCAN.affine)), SCAN)
