"""NIfTI, NRRD and MetaImage files as other programs save them."""

import gzip
import os
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given, settings
from hypothesis import strategies as st

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.nodes import read_nodes, write_nodes
from nodalstaging.core.imaging.scans import read_scan, write_volume
from nodalstaging.core.imaging.volume import Node, Volume
from support.images import AXIS_ORDERS, ct_with, ellipsoid, grid, places, restored

NODES = [ellipsoid(grid(), offset_mm=(x, 0, 0)) for x in (-10, 10)]
CT = ct_with(*NODES)
CODES = {"u1": 2, "i2": 4, "f4": 16}


def nifti(path, voxels, affine=CT.affine, version=1, order="<", scale=(1, 0), units=2):
    """With an sform alone, and a pixdim of 1."""
    dim = [voxels.ndim, *voxels.shape[::-1], *[1] * (7 - voxels.ndim)]
    code, srow = CODES[voxels.dtype.str[1:]], (affine[:3] * [[-1], [-1], [1]]).ravel()
    size, magic = (348, (344, "4s", b"n+1")) if version == 1 else (540, (4, "8s", b"n+2\0\r\n\x1a\n"))
    if version == 1:
        fields = [(40, "8h", *dim), (70, "h", code), (76, "8f", *[1] * 8), (108, "3f", 352, *scale), (123, "B", units)]
        fields += [(254, "h", 2), (280, "12f", *srow)]
    else:
        fields = [(12, "h", code), (16, "8q", *dim), (168, "q2d", 544, *scale), (348, "i", 2), (400, "12d", *srow)]
    header = bytearray(size + 4)
    for offset, layout, *values in ((0, "i", size), magic, *fields):
        struct.pack_into(order + layout, header, offset, *values)
    data = bytes(header) + voxels.astype(voxels.dtype.newbyteorder(order)).tobytes()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def assert_is_ct(scan):
    assert np.array_equal(scan.voxels, CT.voxels)
    np.testing.assert_allclose(scan.affine, CT.affine, atol=1e-3)


def assert_are_nodes(nodes):
    assert [places(node.mask) for node in nodes] == [places(node.mask) for node in NODES]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("scale", [(1, 0), (0, 0), (np.nan, np.nan)])
def test_an_sform_alone_places_either_nifti_in_either_byte_order(tmp_path, version, order, scale):
    assert_is_ct(read_scan(nifti(tmp_path / "ct.nii.gz", CT.voxels, version=version, order=order, scale=scale)))


def test_a_nifti_in_metres(tmp_path):
    assert_is_ct(read_scan(nifti(tmp_path / "ct.nii", CT.voxels, CT.affine / 1000, units=1)))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.sampled_from(AXIS_ORDERS), st.tuples(*[st.booleans()] * 3), st.sampled_from([(0, 0, 0), (10, -20, 170)]))
def test_a_qform_places_voxels_as_itk_does(tmp_path_factory, order, flips, turn):
    path = tmp_path_factory.mktemp("qform") / "a.nii"
    volume = restored(grid(size_mm=(8, 8, 8), turn_degrees=turn), order, flips)
    write_volume(volume, path)
    path.write_bytes(path.read_bytes()[:254] + bytes(2) + path.read_bytes()[256:])
    np.testing.assert_allclose(read_scan(path).affine, volume.affine, atol=2e-3)


@pytest.mark.parametrize(("offset", "value"), [(292, 30.0), (280, 0.8)], ids=["shifted", "mirrored"])
def test_a_qform_and_an_sform_that_disagree_are_refused(tmp_path, offset, value):
    write_volume(CT, path := tmp_path / "ct.nii")
    data = bytearray(path.read_bytes())
    struct.pack_into("<f", data, offset, value)
    path.write_bytes(data)
    with pytest.raises(InputError, match="qform and sform disagree"):
        read_scan(path)


def test_a_slightly_skewed_scan_is_read_and_its_mask_can_be_written(tmp_path):
    skewed = grid(tilt_degrees=0.02).affine
    scan = read_scan(nifti(tmp_path / "ct.nii", CT.voxels, skewed))
    np.testing.assert_allclose(scan.affine, skewed, atol=1e-4)
    write_nodes([Node("n", Volume(NODES[0].mask.voxels, skewed))], tmp_path / "m.nii.gz", grid=scan)
    assert read_nodes(tmp_path / "m.nii.gz", scan)[0].mask.voxels.sum() == NODES[0].mask.voxels.sum()


@pytest.mark.parametrize(("dtype", "levels", "lowest"), [("u1", 255, 0), ("i2", 65535, -32768)])
def test_labels_stored_with_a_slope_are_whole_again(tmp_path, dtype, levels, lowest):
    labels, slope = NODES[0].mask.voxels + 2.0 * NODES[1].mask.voxels, 2 / levels
    path = nifti(tmp_path / "m.nii", (np.rint(labels / slope) + lowest).astype(dtype), scale=(slope, -lowest * slope))
    assert_are_nodes(read_nodes(path, CT))


@pytest.mark.parametrize("with_background", [False, True])
@pytest.mark.parametrize("suffix", [".nii.gz", ".nrrd", ".mha"])
@pytest.mark.parametrize("as_vector", [False, True])
def test_each_volume_of_a_mask_is_a_node(tmp_path, suffix, with_background, as_vector):
    masks = [node.mask.voxels for node in NODES]
    write_volume(CT, tmp_path / "ct.nrrd")
    images = [sitk.GetImageFromArray(m.view("u1")) for m in ([~(masks[0] | masks[1])] * with_background + masks)]
    for image in images:
        image.CopyInformation(sitk.ReadImage(tmp_path / "ct.nrrd"))
    sitk.WriteImage((sitk.Compose if as_vector else sitk.JoinSeries)(images), tmp_path / f"m{suffix}", True)
    assert_are_nodes(read_nodes(tmp_path / f"m{suffix}", CT))


def text_header(path, *lines, scale=1.0):
    sizes, steps = " ".join(map(str, CT.voxels.shape[::-1])), CT.spacing_mm / scale
    origin = (CT.affine[:3, 3] / scale).tolist()
    if path.suffix in (".nrrd", ".nhdr"):
        directions = " ".join("({},{},{})".format(*row) for row in np.diag(steps))
        start = ["NRRD0004", "type: short", "dimension: 3", "space: LPS", f"sizes: {sizes}"]
        start += [f"space directions: {directions}", "space origin: ({},{},{})".format(*origin)]
        return "\n".join([*start, *lines, "", ""]).encode()
    start = ["NDims = 3", f"DimSize = {sizes}", "ElementType = MET_SHORT", "BinaryData = True"]
    start += ["ElementSpacing = {} {} {}".format(*steps), "Offset = {} {} {}".format(*origin)]
    return "\n".join([*start, *lines, ""]).encode()


BIG, LITTLE = CT.voxels.astype(">i2").tobytes(), CT.voxels.tobytes()
LOCAL = "ElementDataFile = LOCAL"


@pytest.mark.parametrize(
    ("name", "lines", "data", "scale"),
    [
        ("a.nrrd", ["endian: BIG", "encoding: raw"], BIG, 1),
        ("a.nrrd", ["ENDIAN: Big", "encoding: GZIP"], gzip.compress(BIG), 1),
        ("a.nrrd", ["endian: Little", "encoding: gz", 'space units: "cm" "cm" "cm"'], gzip.compress(LITTLE), 10),
        ("a.nrrd", ["endian: little", "encoding: raw", 'space units: "m" "m" "m"'], LITTLE, 1000),
        ("a.mha", ["BinaryDataByteOrderMSB = TRUE", LOCAL], BIG, 1),
        ("a.mha", ["binarydatabyteordermsb = true", LOCAL], BIG, 1),
        ("a.mha", ["ElementByteOrderMSB = true", "CompressedData = TRUE", LOCAL], zlib.compress(BIG), 1),
        ("a.mha", ["DistanceUnits = cm", LOCAL], LITTLE, 10),
    ],
    ids=range(8),
)
def test_byte_orders_and_units_in_any_spelling(tmp_path, name, lines, data, scale):
    (tmp_path / name).write_bytes(text_header(tmp_path / name, *lines, scale=scale) + data)
    assert_is_ct(read_scan(tmp_path / name))


@pytest.mark.parametrize(
    ("name", "lines", "pack"),
    [
        ("a.mhd", ["CompressedData = True", "ElementDataFile = a data"], zlib.compress),
        ("a.nhdr", ["endian: little", "encoding: gzip", "data file: a data"], gzip.compress),
    ],
)
def test_detached_voxels_are_checked_and_missing_ones_are_not_called_damaged(tmp_path, name, lines, pack):
    (tmp_path / name).write_bytes(text_header(tmp_path / name, *lines))
    with pytest.raises(InputError, match="file of voxels is missing"):
        read_scan(tmp_path / name)
    (tmp_path / "a data").write_bytes(packed := pack(LITTLE))
    assert_is_ct(read_scan(tmp_path / name))
    for at in range(100, len(packed), len(packed) // 10):
        (tmp_path / "a data").write_bytes(packed[:at] + bytes([packed[at] ^ 16]) + packed[at + 1 :])
        with pytest.raises(InputError, match="damaged"):
            read_scan(tmp_path / name)


@pytest.mark.parametrize(
    ("right", "wrong"),
    [(b"NDims = 3", b"NDims = -1"), (b"NDims = 3", b"NDims = 99999"), (b"DimSize = ", b"DimSize = -")],
)
def test_impossible_counts_never_reach_itk(tmp_path, right, wrong):
    (tmp_path / "a.mha").write_bytes(text_header(tmp_path / "a.mha", LOCAL).replace(right, wrong) + LITTLE)
    with pytest.raises(InputError, match="damaged"):
        read_scan(tmp_path / "a.mha")


def test_a_latin_1_segment_name_is_read_as_its_letters(tmp_path):
    write_nodes([Node("Knoten ?", NODES[0].mask)], path := tmp_path / "a.seg.nrrd")
    path.write_bytes(path.read_bytes().replace(b"Knoten ?", "Knoten ü".encode("latin-1")))
    assert read_nodes(path, CT)[0].name == "Knoten ü"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no limit on a file's size")
def test_a_full_disk_keeps_the_good_file(tmp_path):
    script = """
import pathlib, resource, signal, sys
import numpy as np
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.scans import Volume, write_volume
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
noise = Volume(np.random.default_rng(0).integers(0, 255, (12, 12, 12), "u1"), np.eye(4))
for room in (0, 1000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, 1000))
    for path in pathlib.Path(sys.argv[1]).iterdir():
        try:
            write_volume(noise, path)
        except InputError as refusal:
            print("could not be written" in str(refusal))
"""
    paths = [tmp_path / f"a{suffix}" for suffix in (".nii", ".nii.gz", ".nrrd", ".mha")]
    for path in paths:
        path.write_text("good")
    assert subprocess.check_output([sys.executable, "-B", "-c", script, tmp_path], text=True).split() == ["True"] * 8
    assert {path: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(paths, "good")


def test_bytes_after_the_voxels_are_no_damage(tmp_path):
    data = nifti(tmp_path / "ct.nii", CT.voxels).read_bytes()
    (tmp_path / "ct.nii.gz").write_bytes(gzip.compress(data + bytes(12)) + b"\n")
    assert_is_ct(read_scan(tmp_path / "ct.nii.gz"))
