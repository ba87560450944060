import tarfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.codec import scan_bytes, volume_bytes, volume_from, volume_from_text
from nodalstaging.core.imaging.grids import in_lps_order, tight_mask
from nodalstaging.core.imaging.nodes import read_nodes
from nodalstaging.core.imaging.scans import read_ct
from nodalstaging.core.imaging.seen_slices import slices_near
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.study.defacing import AIR_HU, defaced
from nodalstaging.study.voxels import load_scan, read_scan_file, save_reader_scan, save_scan, scan_path
from support.dualnet import stored_otherwise
from support.head import EARS, FEATURES, NODE, head_scan
from support.study import ball, tiny_scan


@pytest.mark.parametrize(
    "pose", [{}, {"turn_degrees": 25}, {"tilt_degrees": -15}, {"tilt_degrees": 12}, {"heights_mm": (-75, 20)}]
)
def test_the_face_ears_and_couch_go_and_the_neck_stays(pose):
    ct, mask = head_scan(pixel_mm=2.0, **pose)
    left = defaced(ct, []).voxels
    for name, feature in FEATURES.items():
        inside = mask(*feature)
        assert np.count_nonzero(left[inside] != AIR_HU) <= (0.5 if name == "chin" else 0.02) * inside.sum(), name
    for (x, y, z), _ in EARS.values():
        assert (left[mask((x * 1.07, y, z), (2, 4, 12))] == AIR_HU).all()
    assert (left[:, -9:] == AIR_HU).all()
    neck = mask((0, 15, -150), (56, 56, 25), False) | mask((0, 30, -90), (52, 40, 70), False)
    assert np.array_equal(left[neck], ct.voxels[neck])


def test_all_within_30_mm_of_a_node_stays_even_in_the_face_and_in_any_voxel_order():
    ct, mask = head_scan(pixel_mm=2.0)
    nodes = mask(*NODE, False) | mask((25, -60, -95), (6, 6, 6))
    near = ndimage.distance_transform_edt(~nodes, ct.spacing_mm[::-1]) <= 30
    masks = [tight_mask(Volume(nodes, ct.affine))]
    left = defaced(ct, masks).voxels
    assert np.array_equal(left[near], ct.voxels[near])
    assert np.array_equal(
        in_lps_order(defaced(stored_otherwise(ct, (2, 0, 1), (True, False, True)), masks)).voxels, left
    )


def test_the_real_neck_loses_no_tissue_and_is_two_and_a_half_times_smaller(shared_data, tmp_path):
    with tarfile.open(shared_data / "neck" / "dicom.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    ct = read_ct(tmp_path / "dicom")
    (node,) = read_nodes(shared_data / "neck" / "node.nrrd", ct)
    save_scan(tmp_path, "a", ct)
    path = save_reader_scan(tmp_path, "a", [node.mask])
    assert path.stat().st_size * 2.5 < len(volume_bytes(ct))

    # In each slice, the patient is the largest part in front of the board that the shoulders lie on.
    parts = [ndimage.label(ndimage.binary_opening(plane > -300, np.ones((7, 7))))[0] for plane in ct.voxels]
    patient = np.array([ndimage.binary_fill_holes(each == np.bincount(each[each > 0]).argmax()) for each in parts])
    patient[:, 345:] = False
    assert np.array_equal(read_scan_file(path).voxels[patient], ct.voxels[patient])
    assert np.array_equal(load_scan(tmp_path, "a").voxels, ct.voxels)


def test_a_readers_scan_is_made_again_when_it_is_damaged_or_its_contours_change(tmp_path):
    scan = tiny_scan(0)
    save_scan(tmp_path, "a", scan)
    first = save_reader_scan(tmp_path, "a", [ball(scan, (0, 0, 0), 5).mask])
    whole = first.read_bytes()
    first.write_bytes(whole[:-1])
    assert save_reader_scan(tmp_path, "a", [ball(scan, (0, 0, 0), 5).mask]).read_bytes() == whole
    second = save_reader_scan(tmp_path, "a", [ball(scan, (9, 0, 0), 5).mask])
    assert list(first.parent.iterdir()) == [second] != [first]


@given(
    st.sampled_from(["i2", "u2", "i4", "f4", "u1"]).flatmap(
        lambda kind: arrays(kind, st.sampled_from([(1, 1, 1), (9, 4, 3)]))
    )
)
def test_any_scan_is_stored_without_loss(voxels):
    restored = volume_from(scan_bytes(Volume(voxels, np.eye(4)))).voxels
    assert restored.dtype == voxels.dtype
    assert np.array_equal(restored, voxels, equal_nan=True)


def test_only_the_slabs_near_the_nodes_are_decoded_for_the_model(tmp_path):
    scan = tiny_scan(0, (120, 24, 24))
    save_scan(tmp_path, "a", scan)
    masks = [tight_mask(ball(scan, (0, 0, 0), 5).mask)]
    part = load_scan(tmp_path, "a", near=masks).voxels
    needed = sorted(slices_near(scan, masks))
    assert np.array_equal(part[needed], scan.voxels[needed])
    assert part.any(axis=(1, 2)).sum() < len(needed) + 8 < 60


def test_a_scan_as_it_is_stored_today_keeps_its_meaning():
    stored = (
        "eyJzaGFwZSI6IFs1LCAyLCAyXSwgImR0eXBlIjogIjxpMiIsICJhZmZpbmUiOiBbWzEsIDAsIDAsIDBdLCBbMCwgMSwgMCwgMF0sIFswLCAw"
        "LCAxLCAwXSwgWzAsIDAsIDAsIDFdXSwgInNsYWJfc2xpY2VzIjogNCwgInNsYWJfYnl0ZXMiOiBbMzQsIDEwXX0KBcEhAQAADAIwg6QzFS6p"
        "QStCIL75FJ/iU3zKwA7swA7sA5sxoX7jHxaeFwA="
    )
    assert volume_from_text(stored).voxels.tolist() == [[[-1000, 40], [3071, -3024]]] * 5


@given(st.integers(0, 10**6))
def test_any_flipped_bit_is_noticed(tmp_path_factory, bit):
    folder = tmp_path_factory.mktemp("scan")
    save_scan(folder, "a", tiny_scan(0, (2, 4, 4)))
    stored = bytearray(scan_path(folder, "a").read_bytes())
    stored[bit // 8 % len(stored)] ^= 1 << bit % 8
    scan_path(folder, "a").write_bytes(stored)
    with pytest.raises(InputError, match="damaged"):
        load_scan(folder, "a")


def test_the_larynx_of_a_real_extended_neck_is_not_taken_for_a_chin(shared_data):
    ct = in_lps_order(read_ct(shared_data / "chest" / "ct.nrrd"))
    left = defaced(ct, []).voxels[-20:]
    tissue = ndimage.binary_opening(ct.voxels[-20:] > -300, np.ones((1, 9, 9)))[:, :80]
    assert (left[:, :80][tissue] != AIR_HU).all()
