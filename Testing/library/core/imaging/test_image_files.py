import gzip
import struct
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging import payloads
from nodalstaging.core.imaging.nodes import read_nodes, write_nodes
from nodalstaging.core.imaging.scans import read_ct, read_scan, write_volume
from nodalstaging.core.imaging.volume import Node, ScanFacts, Volume
from support.images import ct_with, ellipsoid, grid, places

NODE = ellipsoid(grid(turn_degrees=(10, 20, 30)))
CT = ct_with(NODE)
SUFFIXES = [".nrrd", ".nii", ".nii.gz", ".mha"]


@pytest.fixture(params=["libdeflate", "only what Slicer bundles"])
def inflater(request, monkeypatch):
    if request.param != "libdeflate":
        monkeypatch.setattr(payloads, "deflate", None)


def written(voxels, path):
    write_volume(Volume(voxels, CT.affine), path)
    return path


def patched_nifti(path, *fields):
    data = bytearray(written(CT.voxels, path).read_bytes())
    for offset, layout, *values in fields:
        struct.pack_into(layout, data, offset, *values)
    path.write_bytes(data)
    return path


@pytest.mark.usefixtures("inflater")
@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("dtype", ["int16", "int32", "float32", "float64"])
def test_every_format_and_type_reads_back(tmp_path, suffix, dtype):
    ct = read_ct(written(CT.voxels.astype(dtype), tmp_path / f"ç t{suffix}"))
    assert np.array_equal(ct.voxels, CT.voxels)
    np.testing.assert_allclose(ct.affine, CT.affine, atol=1e-4)


@pytest.mark.usefixtures("inflater")
@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kept", [0, 0.9])
def test_a_file_cut_short_is_refused(tmp_path, suffix, kept):
    path = written(CT.voxels, tmp_path / f"ct{suffix}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="damaged"):
        read_scan(path)


@pytest.mark.usefixtures("inflater")
@pytest.mark.parametrize("suffix", [".nrrd", ".nii.gz", ".mha"])
def test_overwritten_bytes_are_refused(tmp_path, suffix):
    path = written(CT.voxels, tmp_path / f"ct{suffix}")
    whole = path.read_bytes()
    for offset in range(len(whole) // 2, len(whole) // 2 + 200, 20):
        path.write_bytes(whole[:offset] + b"junk" + whole[offset + 4 :])
        with pytest.raises(InputError, match="damaged"):
            read_scan(path)


@pytest.mark.parametrize("suffix", [".nrrd", ".nhdr", ".mha", ".mhd"])
def test_uncompressed_and_detached_files_are_read(tmp_path, suffix):
    sitk.WriteImage(sitk.ReadImage(written(CT.voxels, tmp_path / "packed.nrrd")), tmp_path / f"ct{suffix}")
    assert np.array_equal(read_scan(tmp_path / f"ct{suffix}").voxels, CT.voxels)


def test_a_nifti_compressed_in_several_members_reads_whole(tmp_path):
    data = written(CT.voxels, tmp_path / "ct.nii").read_bytes()
    (tmp_path / "parts.nii.gz").write_bytes(gzip.compress(data[:9000]) + gzip.compress(data[9000:]))
    assert np.array_equal(read_scan(tmp_path / "parts.nii.gz").voxels, CT.voxels)


def test_a_niftis_slope_and_intercept_are_applied(tmp_path):
    assert np.array_equal(read_scan(patched_nifti(tmp_path / "ct.nii", (112, "<2f", 2, -5))).voxels, 2 * CT.voxels - 5)


def test_a_niftis_sheared_sform_outranks_its_qform(tmp_path):
    tilted = grid(tilt_degrees=15).affine
    path = patched_nifti(tmp_path / "ct.nii", (280, "<12f", *(tilted[:3] * [[-1], [-1], [1]]).ravel()))
    np.testing.assert_allclose(read_scan(path).affine, tilted, atol=2e-3)


def test_gantry_tilt_is_written_or_refused_but_never_dropped(tmp_path):
    tilted = ct_with(ellipsoid(grid(tilt_degrees=15)))
    for name in ("ct.nrrd", "ct.mha"):
        write_volume(tilted, tmp_path / name)
        np.testing.assert_allclose(read_scan(tmp_path / name).affine, tilted.affine, atol=1e-5)
    with pytest.raises(InputError, match="gantry tilt"):
        write_volume(tilted, tmp_path / "ct.nii.gz")


def nrrd(path, *lines, data=b""):
    path.write_bytes("\n".join(["NRRD0004", "type: short", "dimension: 3", *lines, "", ""]).encode() + data)
    return path


PLACED = ("space: right-anterior-superior", "space directions: (1,0,0) (0,1,0) (0,0,2)", "space origin: (5,6,7)")


def test_a_big_endian_nrrd_in_ras_lands_in_lps(tmp_path):
    data = gzip.compress(np.arange(8, dtype=">i2").tobytes())
    scan = read_scan(nrrd(tmp_path / "a.nrrd", "sizes: 2 2 2", *PLACED, "endian: big", "encoding: gzip", data=data))
    assert scan.voxels.ravel().tolist() == list(range(8))
    assert scan.to_lps([1, 1, 1]).tolist() == [-6, -7, 9]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["sizes: 60000 60000 60000", *PLACED], "too large"),
        (["sizes: 2000 2000 500", *PLACED], "cut short"),
        (["sizes: 2 2 2"], "does not say where"),
        (["sizes: 2 2 2", PLACED[0], "space directions: (0.001,0,0) (0,0.001,0) (0,0,0.003)"], "millimetres"),
    ],
)
def test_a_header_that_cannot_be_true_is_refused(tmp_path, lines, cause):
    with pytest.raises(InputError, match=cause):
        read_scan(nrrd(tmp_path / "a.nrrd", *lines, "endian: little", "encoding: raw", data=bytes(16)))


def test_a_nifti_without_orientation_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not say where"):
        read_scan(patched_nifti(tmp_path / "ct.nii", (252, "<2h", 0, 0)))


def test_a_fourth_axis_is_read_only_if_it_has_one_frame(tmp_path):
    assert np.array_equal(read_scan(patched_nifti(tmp_path / "a.nii", (40, "<h", 4))).voxels, CT.voxels)
    with pytest.raises(InputError, match="4 dimensions"):
        read_scan(patched_nifti(tmp_path / "b.nii", (40, "<h", 4), (46, "<2h", 12, 2)))


@pytest.mark.parametrize(("name", "cause"), [("absent.nrrd", "does not exist"), ("note.txt", "not a scan")])
def test_a_path_that_is_no_image_is_refused(tmp_path, name, cause):
    (tmp_path / "note.txt").write_text("hello")
    with pytest.raises(InputError, match=cause):
        read_scan(tmp_path / name)


def test_a_written_scan_keeps_its_units_and_nothing_about_the_patient(tmp_path):
    facts = ScanFacts("PT", "SUVbw", maker="Maker", age_years=71, frame_digest="abc")
    write_volume(replace(CT, facts=facts), tmp_path / "pet.nrrd", note="Synthetic\nmodel")
    assert read_scan(tmp_path / "pet.nrrd").facts == ScanFacts("PT", "SUVbw")
    header = (tmp_path / "pet.nrrd").read_bytes().partition(b"\n\n")[0].decode()
    assert [line.partition(":=")[2] for line in header.splitlines() if ":=" in line] == [
        "PT",
        "Synthetic model",
        "SUVbw",
    ]


@pytest.mark.parametrize(("dtype", "label"), [("uint8", 1), ("uint8", 255), ("int16", 300), ("float32", 1)])
def test_a_binary_mask_is_one_node_named_after_its_file(tmp_path, dtype, label):
    (node,) = read_nodes(written(NODE.mask.voxels.astype(dtype) * label, tmp_path / "left 2a.nrrd"), CT)
    assert (node.name, places(node.mask)) == ("left 2a", places(NODE.mask))


@pytest.mark.parametrize(
    ("voxels", "cause"),
    [
        (np.zeros_like(CT.voxels), "is empty"),
        (NODE.mask.voxels * 0.7, "fractions"),
        (np.arange(CT.voxels.size, dtype=np.int32).reshape(CT.voxels.shape), "limit is 500"),
    ],
)
def test_what_is_not_a_mask_is_refused(tmp_path, voxels, cause):
    with pytest.raises(InputError, match=cause):
        read_nodes(written(voxels, tmp_path / "mask.nrrd"), CT)


def test_a_mask_saved_without_the_scans_geometry_is_refused(tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(NODE.mask.voxels.astype(np.uint8)), tmp_path / "mask.nrrd")
    with pytest.raises(InputError, match="not its place"):
        read_nodes(tmp_path / "mask.nrrd", CT)
    assert len(read_nodes(tmp_path / "mask.nrrd", Volume(CT.voxels, np.eye(4)))) == 1


def test_a_segmentation_keeps_names_overlaps_and_empty_segments(tmp_path):
    nodes = [
        ellipsoid(grid(), name="Niveau IIa: 左"),
        ellipsoid(grid(), offset_mm=(5, 0, 0)),
        Node("not drawn", grid()),
    ]
    write_nodes(nodes, tmp_path / "nodes.seg.nrrd")
    read = read_nodes(tmp_path / "nodes.seg.nrrd", CT)
    assert [(node.name, places(node.mask)) for node in read] == [(node.name, places(node.mask)) for node in nodes]
    with pytest.raises(InputError, match="overlap"):
        write_nodes(nodes, tmp_path / "nodes.nrrd")


def test_a_label_map_gives_a_node_for_each_label(tmp_path):
    nodes = [ellipsoid(grid(), offset_mm=(x, 0, 0)) for x in (-10, 10)]
    write_nodes(nodes, tmp_path / "map.nrrd", grid=grid())
    read = read_nodes(tmp_path / "map.nrrd", CT)
    assert [(node.name, places(node.mask)) for node in read] == [
        (f"map {n + 1}", places(nodes[n].mask)) for n in (0, 1)
    ]


def test_a_label_that_no_segment_names_is_not_lost(tmp_path):
    write_nodes([ellipsoid(grid(), name="named")], tmp_path / "a.seg.nrrd")
    image = sitk.ReadImage(tmp_path / "a.seg.nrrd")
    image[1, 1, 1] = 7
    sitk.WriteImage(image, tmp_path / "a.seg.nrrd")
    assert [node.name for node in read_nodes(tmp_path / "a.seg.nrrd", CT)] == ["named", "a 7"]


def test_slicers_own_overlapping_segmentation_is_read(shared_data):
    folder = shared_data / "segmentations"
    ct = read_ct(folder / "CTChest4.nrrd")
    nodes = {node.name: places(node.mask) for node in read_nodes(folder / "SegmentationOverlapping.seg.nrrd", ct)}
    assert len(nodes) == 8
    assert nodes["overlapping sphere"] & nodes["tissue"]
    assert not nodes["left lung"] & nodes["right lung"]


def test_importing_the_readers_loads_no_heavy_library():
    script = (
        "import sys, nodalstaging.core.commands.measure;"
        "print([name for name in ('scipy', 'pydicom', 'highdicom', 'SimpleITK') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
