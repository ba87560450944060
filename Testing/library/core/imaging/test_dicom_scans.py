import copy
import pickle

import numpy as np
import pytest
import SimpleITK as sitk
from pydicom import dcmread, uid

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.core.imaging.grids import in_lps_order
from nodalstaging.core.imaging.scans import read_ct
from nodalstaging.core.imaging.series_choice import SeveralSeriesError
from nodalstaging.core.imaging.volume import Volume
from support.dicom import enhanced, save, slices_of
from support.images import ct_with, ellipsoid, grid, points_lps, restored


def small_ct(spacing=(0.8, 1.0, 2.0), **settings):
    return ct_with(ellipsoid(grid(spacing, (32, 36, 24), **settings)))


CT = small_ct()
NODE = ellipsoid(CT)


def assert_same(read, expected=CT):
    read, expected = in_lps_order(read), in_lps_order(expected)
    assert np.array_equal(read.voxels, expected.voxels)
    np.testing.assert_allclose(read.affine, expected.affine, atol=1e-3)


@pytest.mark.parametrize(
    "volume",
    [
        pytest.param(CT, id="head first"),
        pytest.param(restored(CT, (0, 1, 2), (1, 0, 1)), id="feet first"),
        pytest.param(restored(CT, (0, 1, 2), (1, 1, 0)), id="prone"),
        pytest.param(restored(CT, (0, 2, 1), (0, 1, 0)), id="coronal"),
        pytest.param(restored(CT, (1, 2, 0), (0, 1, 1)), id="sagittal"),
        pytest.param(small_ct(turn_degrees=(20, 10, 30)), id="oblique"),
        pytest.param(small_ct(tilt_degrees=-18), id="gantry tilt"),
    ],
)
def test_slices_are_placed_by_position_alone(tmp_path, volume):
    assert_same(read_ct(save(slices_of(volume, InstanceNumber=1), tmp_path)), volume)


def test_sub_folders_scouts_reports_and_strays_do_not_disturb(tmp_path):
    slices = slices_of(CT)
    save(slices[:5], tmp_path / "étude 1" / "a")
    save(slices[5:], tmp_path / "étude 1" / "b")
    scouts = slices_of(restored(CT, (0, 2, 1), (0, 1, 0)), SeriesInstanceUID=slices[0].SeriesInstanceUID)
    for scout in scouts[:2]:
        scout.ImageType = ["ORIGINAL", "PRIMARY", "LOCALIZER"]
    dose_page = slices_of(CT, SeriesNumber=999)[0]
    del dose_page.ImagePositionPatient
    save([*scouts[:3], dose_page, *slices_of(CT, Modality="PT")], tmp_path)
    (tmp_path / "._IM1").write_bytes(b"\0\5\x16\7" + bytes(200))
    (tmp_path / "README.txt").write_text("viewer")
    assert_same(read_ct(tmp_path))


def test_several_series_are_listed_and_each_can_be_chosen(tmp_path):
    thin = small_ct((0.8, 1.0, 1.0))
    thin_slices = slices_of(thin, SeriesNumber=3, SeriesDescription="Neck thin")
    save([*slices_of(CT), *thin_slices], tmp_path)
    with pytest.raises(SeveralSeriesError, match='3: CT "Neck thin", 24 axial slices of 1 mm') as refusal:
        read_ct(tmp_path)
    assert [choice.key for choice in pickle.loads(pickle.dumps(refusal.value)).choices] == ["2", "3"]
    assert_same(read_ct(tmp_path, "2"))
    assert_same(read_ct(tmp_path, thin_slices[0].SeriesInstanceUID), thin)
    with pytest.raises(SeveralSeriesError, match='no series "9"'):
        read_ct(tmp_path, "9")


def test_one_slice_stands_for_its_series(tmp_path):
    save(slices_of(CT), tmp_path)
    save(slices_of(small_ct((1, 1, 1)), SeriesNumber=3), tmp_path)
    assert_same(read_ct(tmp_path / "IM0"))


def test_two_phases_in_one_series_are_offered_apart(tmp_path):
    late = Volume(CT.voxels + 9, CT.affine)
    save(
        [one for n, ct in enumerate((CT, late)) for one in slices_of(ct, SeriesInstanceUID="1.2", AcquisitionNumber=n)],
        tmp_path,
    )
    with pytest.raises(SeveralSeriesError, match=r"2\.1: CT.*\n.*2\.2: CT"):
        read_ct(tmp_path)
    assert_same(read_ct(tmp_path, "2.2"), late)


def test_consecutive_acquisitions_are_one_volume(tmp_path):
    slices = slices_of(CT)
    for k, one in enumerate(slices):
        one.AcquisitionNumber = k // 4
    assert_same(read_ct(save(slices, tmp_path)))


def test_a_copied_slice_is_left_out_and_a_different_one_is_refused(tmp_path):
    slices = slices_of(CT)
    ct = read_ct(save([*slices, slices[4]], tmp_path))
    assert_same(ct)
    assert "copies" in ct.facts.warnings[0]
    other = copy.deepcopy(slices[4])
    other.PixelData = slices[5].PixelData
    with pytest.raises(InputError, match="repeated slices"):
        checked_node(NODE, read_ct(save([other], tmp_path)))


@pytest.mark.parametrize("missing", [[1], [6], [10], [3, 4, 5], [2, 4, 6]])
@pytest.mark.parametrize("thickness", [2, 5, None])
def test_missing_slices_at_a_node_are_refused(tmp_path, missing, thickness):
    slices = [one for k, one in enumerate(slices_of(CT, SliceThickness=thickness)) if k not in missing]
    with pytest.raises(InputError, match="missing slices"):
        checked_node(NODE, read_ct(save(slices, tmp_path)))


def test_a_change_of_slice_thickness_is_interpolated_in_place(tmp_path):
    on = grid((1, 1, 1), (16, 16, 24))
    ramp = Volume(np.rint(20 * (points_lps(on)[..., 2] - on.affine[2, 3]) - 300).astype(np.int16), on.affine)
    slices = slices_of(ramp)
    for one in slices[11::3]:
        one.SliceThickness = 3
    ct = read_ct(save([*slices[:10], *slices[11::3]], tmp_path))
    assert_same(ct, ramp)
    assert "unevenly spaced (1 to 3 mm)" in ct.facts.warnings[0]


def test_positions_rounded_to_a_tenth_are_even(tmp_path):
    slices = slices_of(small_ct((1, 1, 0.625)))
    for one in slices:
        one.ImagePositionPatient = [round(value, 1) for value in one.ImagePositionPatient]
    ct = read_ct(save(slices, tmp_path))
    assert (len(ct.voxels), ct.facts.warnings) == (len(slices), ())


def test_a_shifted_slab_is_refused(tmp_path):
    slices = slices_of(CT)
    for one in slices[6:]:
        one.ImagePositionPatient[0] = round(one.ImagePositionPatient[0] + 5, 3)
    with pytest.raises(InputError, match="do not line up"):
        read_ct(save(slices, tmp_path))


def test_each_slice_has_its_own_rescaling(tmp_path):
    slices = slices_of(CT)
    slices[3].set_pixel_data((2 * CT.voxels[3] + 600).astype(np.int16), "MONOCHROME2", 16)
    slices[3].update({"RescaleSlope": 0.5, "RescaleIntercept": -300})
    assert_same(read_ct(save(slices, tmp_path)))


@pytest.mark.parametrize("syntax", [uid.RLELossless, uid.JPEGLSLossless, uid.DeflatedExplicitVRLittleEndian])
def test_compressed_pixels_are_read(tmp_path, syntax):
    slices = slices_of(CT)
    for one in slices:
        one.compress(syntax) if syntax.is_compressed else setattr(one.file_meta, "TransferSyntaxUID", syntax)
    assert_same(read_ct(save(slices, tmp_path)))


@pytest.mark.parametrize("compressor", ["JPEG", "JPEG2000"])
def test_lossless_jpeg_pixels_are_read(tmp_path, compressor):
    slices = slices_of(CT)
    for one in slices:
        sitk.WriteImage(sitk.GetImageFromArray(one.pixel_array), tmp_path / "one.dcm", True, compressor=compressor)
        packed = dcmread(tmp_path / "one.dcm")
        assert packed.file_meta.TransferSyntaxUID.is_compressed
        one["PixelData"], one.file_meta.TransferSyntaxUID = packed["PixelData"], packed.file_meta.TransferSyntaxUID
    assert_same(read_ct(save(slices, tmp_path / "series")))


def test_files_without_a_preamble_are_read(tmp_path):
    for k, one in enumerate(slices_of(CT)):
        del one.file_meta
        one.save_as(tmp_path / str(k), implicit_vr=True, little_endian=True)
    assert_same(read_ct(tmp_path))


def test_an_enhanced_ct_in_one_file_is_read(tmp_path):
    slices = slices_of(CT)[::-1]
    assert_same(read_ct(save([enhanced(slices)], tmp_path)))


@pytest.mark.parametrize("kept", [0, 150, 400, 700, 2000])
def test_a_last_slice_cut_short_is_never_dropped_in_silence(tmp_path, kept):
    for k, one in enumerate(slices_of(CT)):
        one.save_as(last := tmp_path / f"{k}.dcm", enforce_file_format=True)
    last.write_bytes(last.read_bytes()[:kept])
    if kept < 700:  # too early to name its series
        assert "Damaged files in the folder were left out (1)" in read_ct(tmp_path).facts.warnings[0]
    else:
        with pytest.raises(InputError, match="damaged"):
            read_ct(tmp_path)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"Rows": 60000, "Columns": 60000}, "too large"),
        ({"Rows": 2000, "Columns": 2000}, "damaged"),
        ({"Modality": "MR"}, "an MR image"),
        ({"RescaleIntercept": 0}, "offset by 1024"),
        ({"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, "scout"),
    ],
)
def test_a_series_that_is_no_usable_ct_is_refused(tmp_path, values, cause):
    with pytest.raises(InputError, match=cause):
        read_ct(save(slices_of(CT, **values), tmp_path))


@pytest.mark.parametrize(
    ("values", "age"),
    [
        ({"PatientAge": "067Y"}, 67),
        ({"PatientBirthDate": "19500602", "StudyDate": "20200601"}, 69),
        ({"PatientAge": "000Y", "PatientBirthDate": "19000101", "StudyDate": "20240601"}, None),
        ({"PatientBirthDate": "19000101", "StudyDate": "20100601"}, None),
        ({}, None),
    ],
)
def test_facts_come_from_the_header(tmp_path, values, age):
    facts = read_ct(save(slices_of(CT, Manufacturer="Maker", KVP=120, **values), tmp_path)).facts
    assert (facts.maker, facts.slice_thickness_mm, facts.kvp, facts.age_years) == ("Maker", 2, 120, age)
    assert "7731" not in repr(facts)


def test_the_real_neck_reads_as_itk_reads_it(unpacked):
    folder = unpacked("neck/dicom") / "dicom"
    image, ct = sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))), read_ct(folder)
    assert np.array_equal(ct.voxels, sitk.GetArrayViewFromImage(image))
    np.testing.assert_allclose(ct.to_lps([3, 5, 7]), image.TransformIndexToPhysicalPoint([3, 5, 7]), atol=1e-3)
