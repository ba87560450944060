"""DICOM folders as they come from a PACS, a CD or a planning system."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.core.imaging.dicom.brief_headers import brief_header
from nodalstaging.core.imaging.dicom.pixels import PixelReader
from nodalstaging.core.imaging.dicom.series import find_series
from nodalstaging.core.imaging.nodes import read_nodes
from nodalstaging.core.imaging.scans import find_contour_files, open_ct, read_ct
from nodalstaging.core.imaging.slice_layout import lay_out_slices
from nodalstaging.core.imaging.volume import Node
from nodalstaging.ene.preparation import prepare_node
from support.dicom import ball_outlines, instance, item, save, slices_of, structure_set
from support.images import CENTRE, ct_with, ellipsoid, grid, places, restored

NODE = ellipsoid(grid((1, 1, 2), (35, 35, 100)), offset_mm=(0, 0, 20))
CT = ct_with(NODE)
AT_NODE, FAR = 35, 6


def seen(ct):
    return prepare_node(ct, NODE).region.hu


def without(*missing):
    return [one for k, one in enumerate(slices_of(CT)) if k not in missing]


def repeated(k):
    slices = slices_of(CT)
    other = copy.deepcopy(slices[k])
    other.PixelData = slices[k + 9].PixelData
    return [*slices, other]


def without_pixels(k):
    slices = slices_of(CT)
    del slices[k].PixelData
    return slices


@pytest.mark.parametrize(
    ("series", "cause"),
    [
        (without, "missing slices"),
        (lambda k: without(k, k + 1, k + 2), "missing slices"),
        (without_pixels, "missing slices"),
        (repeated, "repeated slices"),
    ],
)
def test_a_gap_is_refused_at_the_node_and_harmless_far_from_it(tmp_path, series, cause):
    with pytest.raises(InputError, match=cause):
        seen(read_ct(save(series(AT_NODE), tmp_path / "near")))
    far = open_ct(save(series(FAR), tmp_path / "far")).near([NODE])
    np.testing.assert_array_equal(seen(far), seen(CT))
    assert [cause in warning for warning in prepare_node(far, NODE).warnings] == [True]


def test_a_gap_is_judged_along_the_series_own_normal(tmp_path):
    lying = restored(CT, (0, 2, 1), (0, 0, 0))
    with pytest.raises(InputError, match="missing slices"):
        checked_node(NODE, read_ct(save([one for k, one in enumerate(slices_of(lying)) if k != 4], tmp_path)))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sets(st.integers(1, 58), max_size=8), st.sampled_from([0.625, 1.0, 1.25, 3.0]), st.randoms())
def test_every_slice_that_is_there_keeps_its_place(missing, step_mm, random):
    present = [k for k in range(60) if k not in missing]
    random.shuffle(present)
    positions = np.outer(present, [0, 0, step_mm]).round(1 if step_mm < 1 else 3)
    layout = lay_out_slices(positions, np.eye(3)[:2], np.zeros(len(present)), np.array, "It")
    assert [layout.sources([k]) for k in present] == [[index] for index in range(len(present))]
    assert {
        k for k in range(60) for gap in layout.gaps if gap.low_mm + 0.1 < k * step_mm < gap.high_mm - 0.1
    } == missing


def test_only_the_slices_near_a_node_are_decoded(tmp_path, monkeypatch):
    decoded, decode = [], PixelReader._decode
    monkeypatch.setattr(PixelReader, "_decode", lambda self, header: decoded.append(1) or decode(self, header))
    tall = replace(CT, voxels=np.concatenate([CT.voxels] * 3))
    part = open_ct(save(slices_of(tall), tmp_path)).near([checked_node(NODE, CT).node])
    np.testing.assert_array_equal(seen(part), seen(tall))
    assert len(decoded) < 35


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"RescaleIntercept": None}, "lacks the Rescale Intercept"),
        ({"RescaleIntercept": 0}, "does not fit the pixels"),
        ({"RescaleSlope": 0}, "Rescale Slope of 0"),
        ({"RescaleSlope": -1}, "Rescale Slope of -1"),
        ({"RescaleSlope": 2}, "does not fit the pixels"),
        ({"PixelSpacing": [2, 2]}, "missing slices"),
    ],
)
def test_one_slice_with_a_wrong_header_is_refused_by_its_cause(tmp_path, values, cause):
    slices = slices_of(CT)
    slices[AT_NODE].update(values)
    with pytest.raises(InputError, match=cause):
        seen(open_ct(save(slices, tmp_path)).near([NODE]))


def test_a_lost_intercept_is_found_in_a_converted_scan_too():
    voxels = CT.voxels.copy()
    voxels[AT_NODE] += 1024
    with pytest.raises(InputError, match="Rescale Intercept"):
        seen(replace(CT, voxels=voxels))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"ImageOrientationPatient": [2, 0, 0, 0, 2, 0]}, "direction cosines"),
        ({"ImageOrientationPatient": [1, 0, 0, 0.5, 0.866, 0]}, "direction cosines"),
        ({"ImageOrientationPatient": [0] * 6}, "direction cosines"),
        ({"PixelSpacing": [1000, 1000]}, "pixel spacing"),
        ({"PixelSpacing": [0, 0]}, "pixel spacing"),
        ({"PixelSpacing": [-1, 1]}, "pixel spacing"),
        ({"PixelSpacing": [0.07, 0.07]}, "centimetres"),
    ],
)
def test_geometry_that_cannot_be_true_is_refused_and_spoils_no_other_series(tmp_path, values, cause):
    save([*slices_of(CT, **values)[:6], *slices_of(CT, SeriesNumber=3)[:6]], tmp_path)
    with pytest.raises(InputError, match=cause):
        read_ct(tmp_path, "2")
    assert np.array_equal(read_ct(tmp_path, "3").voxels, CT.voxels[:6])


def test_a_cds_other_files_do_not_disturb(tmp_path):
    slices = slices_of(CT)
    bare, nameless = copy.deepcopy(slices[3]), instance(uid.CTImageStorage, Modality="CT")
    del bare.PixelData
    folder = save([*slices, bare, nameless, instance(uid.BasicTextSRStorage, Modality="SR")], tmp_path / "a" / "b")
    for number, start in enumerate((b"\2\0\0\0", b"\10\0\5\0", b"\10\0\1\0\xff\xff\xff\x7f", b"")):
        (folder / f"viewer{number}.dat").write_bytes(start + np.random.default_rng(number).bytes(900 * len(start)))
    other = save(slices_of(CT, SeriesNumber=9)[:1], tmp_path / "other") / "IM0"
    other.write_bytes(other.read_bytes()[:-500])
    instance(uid.MediaStorageDirectoryStorage).save_as(tmp_path / "DICOMDIR", enforce_file_format=True)
    plan = structure_set({"GTVn": ball_outlines(CT, CENTRE, 8)}, folder / "rs")
    structure_set({"GTVn": []}, folder / "another", FrameOfReferenceUID="1.2.3")
    for path in (tmp_path, tmp_path / "DICOMDIR"):
        ct = read_ct(path)
        assert (np.array_equal(ct.voxels, CT.voxels), ct.facts.warnings) == (True, ())
        assert find_contour_files(path, ct) == [plan]
        assert [node.name for node in read_nodes(path, ct)] == ["GTVn"]
        assert [series.choice.slices for series in find_series(path)] == [50]


@pytest.mark.parametrize("padding_bits", [1, 8, 16])
@pytest.mark.parametrize("frames", [2, 10])
def test_a_segs_frames_are_never_shifted_by_their_padding(tmp_path, padding_bits, frames):
    ks = np.flatnonzero(NODE.mask.voxels.any(axis=(1, 2)))[:frames]
    planes = NODE.mask.voxels[ks].reshape(frames, -1)
    packed = np.packbits(np.pad(planes, ((0, 0), (0, -planes.shape[1] % padding_bits))), bitorder="little").tobytes()
    first = slices_of(CT)[0]
    seg = instance(uid.SegmentationStorage, Modality="SEG", SegmentationType="BINARY", BitsAllocated=1)
    seg.update({"Rows": first.Rows, "Columns": first.Columns, "NumberOfFrames": frames})
    seg.SegmentSequence = [item(SegmentNumber=1, SegmentLabel="node")]
    seg.SharedFunctionalGroupsSequence = [
        item(
            PlaneOrientationSequence=[item(ImageOrientationPatient=first.ImageOrientationPatient)],
            PixelMeasuresSequence=[item(PixelSpacing=first.PixelSpacing, SliceThickness=2)],
            SegmentIdentificationSequence=[item(ReferencedSegmentNumber=1)],
        )
    ]
    seg.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=[item(ImagePositionPatient=CT.to_lps([0, 0, k]).round(4).tolist())]) for k in ks
    ]
    seg.add_new("PixelData", "OB", packed + b"\0" * (len(packed) % 2))
    seg.save_as(tmp_path / "seg", enforce_file_format=True)
    drawn = Node("", NODE.mask.crop((slice(ks[0], ks[-1] + 1), slice(None), slice(None))))
    if padding_bits > 1 and frames == 2:  # their length would fit without padding too
        with pytest.raises(InputError, match="padded to whole bytes"):
            read_nodes(tmp_path / "seg", CT)
    else:
        assert places(read_nodes(tmp_path / "seg", CT)[0].mask) == places(drawn.mask)


@pytest.mark.parametrize("kept", [0.3, 0.6, 0.95])
def test_a_structure_set_cut_short_never_gives_part_of_a_node(tmp_path, kept):
    plan = structure_set({"GTVn": ball_outlines(CT, CENTRE, 8)}, tmp_path / "rs")
    plan.write_bytes(plan.read_bytes()[: int(kept * plan.stat().st_size)])
    with pytest.raises(InputError, match="damaged"):
        read_nodes(plan, CT)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.booleans(), st.lists(st.tuples(st.booleans(), st.booleans()), max_size=3), st.floats(0.01, 1) | st.just(1))
def test_a_brief_header_has_pydicoms_values_and_none_from_a_sequence(tmp_path_factory, implicit, nesting, kept):
    one = inner = slices_of(replace(CT, voxels=CT.voxels[:1]), ImageType=["ORIGINAL", "AXIAL"])[0]
    for open_sequence, open_item in nesting:
        decoy = item(Rows=7, ImagePositionPatient=[9, 9, 9], Modality="PT")
        decoy.add_new("PixelData", "OW", b"icon")
        inner.IconImageSequence = [decoy]
        inner["IconImageSequence"].is_undefined_length = open_sequence
        decoy.is_undefined_length_sequence_item, inner = open_item, decoy
    one.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    file = save([one], tmp_path_factory.mktemp("brief")) / "IM0"
    whole = file.read_bytes()
    file.write_bytes(whole[: int(kept * len(whole))])
    brief = brief_header(file)
    if kept < 1:
        assert brief is None
    else:
        assert len(brief) == 17
        assert all(element.value == one[element.tag].value for element in brief)
