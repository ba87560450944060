import highdicom as hd
import numpy as np
import pytest
from pydicom.sr.codedict import codes

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.core.imaging.grids import voxel_volume_mm3
from nodalstaging.core.imaging.nodes import read_nodes
from nodalstaging.core.imaging.scans import read_ct, read_scan
from nodalstaging.core.imaging.volume import Volume
from support.dicom import save, slices_of, structure_set
from support.images import ct_with, ellipsoid, grid, places, restored


def segmentation(nodes, slices, path, kind):
    descriptions = [
        hd.seg.SegmentDescription(number, node.name, codes.SCT.Tissue, codes.SCT.Tissue, "MANUAL")
        for number, node in enumerate(nodes, 1)
    ]
    masks = np.stack([node.mask.voxels for node in nodes], axis=-1)
    pixels = np.where(masks, 0.8, 0.2) if kind == "FRACTIONAL" else masks
    seg = hd.seg.Segmentation(slices, pixels, kind, descriptions, hd.UID(), 9, hd.UID(), 1, "Test", "Test", "1", "1")
    seg.save_as(path)
    return path


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
@pytest.mark.parametrize("tilt", [0, 15])
def test_a_seg_gives_its_named_segments(tmp_path, kind, tilt):
    on = grid((1, 1.2, 2), (41, 30, 30), tilt_degrees=tilt)  # frames that do not fill whole bytes
    nodes = [ellipsoid(on, offset_mm=(-9, 0, 0), name="II"), ellipsoid(on, (4, 4, 5), (9, 2, 4), name="III")]
    slices = slices_of(ct_with(*nodes))
    ct = read_ct(save(slices, tmp_path))
    segmentation(nodes, slices, tmp_path / "seg.dcm", kind)
    read = read_nodes(tmp_path, ct)
    assert [(node.name, places(node.mask)) for node in read] == [(node.name, places(node.mask)) for node in nodes]


def square(on, k, first, last):
    return on.to_lps([(first, first, k), (first, last, k), (last, last, k), (last, first, k)])


@pytest.mark.parametrize("on", [grid(), grid(tilt_degrees=20), grid(turn_degrees=(10, 20, 30))])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
def test_an_rtstruct_fills_the_pixels_inside_it_and_leaves_holes(tmp_path, on, order):
    polygons = [square(on, k, 9.5, 20.5) for k in (4, 5, 6)] + [square(on, 5, 12.5, 14.5)]
    path = structure_set({"Isocentre": [[(0, 0, 0)]], "GTVn": polygons, "unused": []}, tmp_path / "rs.dcm")
    expected = on.voxels.copy()
    expected[4:7, 10:21, 10:21] = True
    expected[5, 13:15, 13:15] = False
    read = read_nodes(path, restored(on, order, (1, 0, 1)))
    assert [(node.name, places(node.mask)) for node in read] == [
        ("GTVn", places(Volume(expected, on.affine))),
        ("unused", set()),
    ]


@pytest.mark.parametrize("slice_mm", [0.7, 5])
def test_an_rtstruct_keeps_its_volume_on_another_reconstruction(tmp_path, slice_mm):
    path = structure_set({"GTVn": [square(grid(), k, 19.5, 39.5) for k in range(8, 13)]}, tmp_path / "rs.dcm")
    scan = grid((0.4, 0.4, slice_mm))
    mask = checked_node(read_nodes(path, scan)[0], scan).node.mask
    assert mask.voxels.sum() * voxel_volume_mm3(mask) == pytest.approx(16 * 16 * 10, rel=0.03)


def test_contours_of_another_scan_are_refused(tmp_path):
    ct = read_ct(save(slices_of(ct_with(ellipsoid(grid()))), tmp_path / "ct"))
    path = structure_set({"GTVn": [square(ct, 5, 9.5, 20.5)]}, tmp_path / "rs.dcm", FrameOfReferenceUID="1.2.3")
    with pytest.raises(InputError, match="drawn on another scan"):
        read_nodes(path, ct)


def test_a_folder_needs_exactly_one_set_of_contours(tmp_path):
    ct = read_ct(save(slices_of(ct_with(ellipsoid(grid()))), tmp_path))
    with pytest.raises(InputError, match="holds no contours"):
        read_nodes(tmp_path, ct)
    for name in ("a.dcm", "b.dcm"):
        structure_set({"GTVn": [square(ct, 5, 9.5, 20.5)]}, tmp_path / name)
    with pytest.raises(InputError, match=r"a\.dcm, b\.dcm"):
        read_nodes(tmp_path, ct)


@pytest.mark.parametrize(("seg", "maps"), [("liver.dcm", "liver_seg.nrrd"), ("partial_overlaps.dcm", "partial*.nrrd")])
def test_public_segs_equal_their_label_maps(unpacked, seg, maps):
    folder = unpacked("segmentations/dicom_seg") / "dicom_seg_dcmqi"
    ct = read_ct(folder)

    def summaries(*paths):
        masks = (node.mask for path in paths for node in read_nodes(path, ct))
        return sorted((mask.voxels.tobytes(), ct.to_ijk(mask.affine[:3, 3]).round(1).tolist()) for mask in masks)

    assert summaries(folder / seg) == summaries(*folder.glob(maps))


def test_the_public_rtstruct_lies_within_its_mask(unpacked):
    folder = unpacked("suv") / "DRO_0_0"
    pet = read_scan(folder / "PT")
    drawn, mask = (places(read_nodes(folder / name, pet)[0].mask) for name in ("RS", "mask/DRO_mask.nii.gz"))
    assert drawn <= mask
    assert len(drawn) == pytest.approx(174_260, rel=0.005)  # its polygons' area in pixels, by the shoelace formula
