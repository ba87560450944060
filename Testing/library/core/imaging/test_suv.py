import math

import numpy as np
import pytest
from pydicom import uid

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.nodes import read_nodes, write_nodes
from nodalstaging.core.imaging.resample import resample
from nodalstaging.core.imaging.suv import read_suv, suv_max
from nodalstaging.core.imaging.suv_inputs import MissingSuvInputError
from nodalstaging.core.imaging.volume import ScanFacts, Volume
from support.dicom import item, save, slices_of
from support.images import ellipsoid, grid

GRID = grid((4, 4, 4), (32, 32, 16))
HALF_LIFE_S = 6586.2


def suv_after(uptake_s, half_life_s=HALF_LIFE_S):
    """Of 10,000 Bq/ml, in 80 kg given 400 MBq."""
    return 10_000 * 80_000 / (400e6 * math.exp(-math.log(2) * uptake_s / half_life_s))


def pet(tracer=(), private=(), **values):
    tracer = {
        "RadiopharmaceuticalStartTime": "100000",
        "RadionuclideTotalDose": 400e6,
        "RadionuclideHalfLife": HALF_LIFE_S,
        **dict(tracer),
    }
    header = {
        "SOPClassUID": uid.PositronEmissionTomographyImageStorage,
        "Modality": "PT",
        "Units": "BQML",
        "DecayCorrection": "START",
        "CorrectedImage": ["ATTN", "DECY"],
        "PatientWeight": 80,
        "RadiopharmaceuticalInformationSequence": [item(**tracer)],
        **dict.fromkeys(["SeriesDate", "AcquisitionDate"], "20250301"),
        **dict.fromkeys(["SeriesTime", "AcquisitionTime"], "110000"),
    }
    slices = slices_of(Volume(np.full(GRID.voxels.shape, 10_000), GRID.affine), 0, **{**header, **values})
    for one in slices:
        for element in private:
            one.add_new(*element)
        one.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian  # private values then arrive as bytes
    return slices


def injected(at, **more):
    return {"RadiopharmaceuticalStartDateTime" if len(at) > 8 else "RadiopharmaceuticalStartTime": at, **more}


LATE_BED = {"SeriesTime": "140000", "AcquisitionTime": "111000", "ActualFrameDuration": 120_000}
PHILIPS = {"Units": "CNTS", "Manufacturer": "Philips Medical Systems"}
BODY = {"Units": "GML", "PatientSize": 1.8, "RescaleSlope": 1e-4}
CASES = {
    "plain": (pet(), suv_after(3600)),
    "dose in MBq": (pet({"RadionuclideTotalDose": 400}), suv_after(3600)),
    "weight in grams": (pet(PatientWeight=80_000), suv_after(3600)),
    "corrected to the injection": (pet(injected(""), DecayCorrection="ADMIN"), suv_after(0)),
    "not corrected": (pet(DecayCorrection="NONE", ActualFrameDuration=120_000), suv_after(3660)),
    "series time before the first slice": (pet(AcquisitionTime="110400"), suv_after(3600)),
    "series time overwritten": (pet(**LATE_BED, FrameReferenceTime=660_000), suv_after(3600)),
    "series time zeroed": (pet(**{**LATE_BED, "SeriesTime": "000000"}, FrameReferenceTime=660_000), suv_after(3600)),
    "GE frame times": (pet(**LATE_BED, FrameReferenceTime=600_000, Manufacturer="GE MEDICAL SYSTEMS"), suv_after(3600)),
    "GE scan time, dates shifted": (
        pet(private=[(0x0009100D, "DT", "20190704105500.00")], **LATE_BED, Manufacturer="GE MEDICAL SYSTEMS"),
        suv_after(3300),
    ),
    "Siemens decay time": (
        pet(private=[(0x00711022, "DT", "20250301105500")], **LATE_BED, Manufacturer="SIEMENS"),
        suv_after(3300),
    ),
    "before midnight": (pet(injected("233000"), SeriesTime="003000", AcquisitionTime="003000"), suv_after(3600)),
    "injection in another time zone": (
        pet(injected("20250301090000+0000"), TimezoneOffsetFromUTC="+0100"),
        suv_after(3600),
    ),
    "no dates": (pet(injected("20250301100000"), SeriesDate="", AcquisitionDate=""), suv_after(3600)),
    "gallium-68": (pet({"RadionuclideHalfLife": 4062.6}), suv_after(3600, 4062.6)),
    "zirconium-89 after three days": (
        pet(injected("20250226110000", RadionuclideHalfLife=282_276)),
        suv_after(3 * 86400, 282_276),
    ),
    "Philips SUV factor": (pet(private=[(0x70531000, "DS", "0.0003")], **PHILIPS), 3),
    "Philips activity factor": (
        pet(private=[(0x70531000, "DS", "0"), (0x70531009, "DS", "0.5")], **PHILIPS),
        suv_after(3600) / 2,
    ),
    "already SUVbw": (pet(**BODY, PatientWeight=None), 1),
    "lean mass, woman": (pet(**BODY, SUVType="LBM", PatientSex="F"), 80 / 56.365),
    "lean mass, man": (pet(**BODY, SUVType="LBMJANMA", PatientSex="M"), 80 / 61.731),
    "surface area": (pet(**{**BODY, "Units": "CM2ML"}), 80_000 / 19_964),
}


@pytest.mark.parametrize("name", CASES)
def test_each_way_of_storing_a_pet_gives_its_suv(tmp_path, name):
    slices, expected = CASES[name]
    suv = read_suv(save(slices, tmp_path))
    assert suv.facts.units == "SUVbw"
    np.testing.assert_allclose(suv.voxels, expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("slices", "missing", "cause"),
    [
        (pet(PatientWeight=None), "weight_kg", "weight"),
        (pet(PatientWeight=0), "weight_kg", "weight"),
        (pet(PatientWeight=800), "weight_kg", "800 kg, is impossible"),
        (pet({"RadionuclideTotalDose": None}), "dose_mbq", "dose"),
        (pet({"RadionuclideTotalDose": 10.8}), "dose_mbq", "dose"),
        (pet(injected("")), "injection_time", "lacks the injection time"),
        (pet(injected("110000")), "injection_time", "uptake time"),
        (pet(injected("113000")), "injection_time", "uptake time"),
        (pet(injected("20250301113000")), "injection_time", "-30 minutes"),
        (pet(injected("20190301113000")), "injection_time", "uptake time"),
    ],
)
def test_a_missing_or_impossible_value_is_named_and_can_be_supplied(tmp_path, slices, missing, cause):
    with pytest.raises(MissingSuvInputError, match=cause) as refusal:
        read_suv(save(slices, tmp_path))
    assert refusal.value.missing == (missing,)
    suv = read_suv(tmp_path, **{missing: {"weight_kg": 80, "dose_mbq": 400, "injection_time": "10:00"}[missing]})
    np.testing.assert_allclose(suv.voxels, suv_after(3600), rtol=1e-3)
    assert "supplied by the reader" in suv.facts.warnings[0]


@pytest.mark.parametrize("supplied", [{"weight_kg": -1}, {"dose_mbq": math.nan}, {"injection_time": "morning"}])
def test_an_impossible_supplied_value_is_refused(tmp_path, supplied):
    with pytest.raises(MissingSuvInputError) as refusal:
        read_suv(save(pet(), tmp_path), **supplied)
    assert refusal.value.missing == tuple(supplied)


@pytest.mark.parametrize(
    ("slices", "cause"),
    [
        (pet(Units="PROPCNTS"), "PROPCNTS"),
        (pet(**PHILIPS), "CNTS"),
        (pet(CorrectedImage=["DECY"]), "attenuation"),
        (pet(DecayCorrection=""), "decay"),
        (pet(CorrectedImage=["ATTN"], DecayCorrection="NONE"), "not corrected for decay"),
        (pet({"RadionuclideHalfLife": None}), "half-life"),
        (pet(**BODY, SUVType="LBM"), "sex"),
        (pet(Modality="CT"), "not PET"),
    ],
)
def test_a_series_without_a_way_to_suv_is_refused(tmp_path, slices, cause):
    with pytest.raises(InputError, match=cause):
        read_suv(save(slices, tmp_path))


def test_the_corrected_pet_is_taken_from_a_whole_examination(tmp_path):
    save([*pet(), *pet(CorrectedImage=["DECY"], SeriesNumber=3), *pet(Modality="CT", SeriesNumber=4)], tmp_path)
    np.testing.assert_allclose(read_suv(tmp_path).voxels, suv_after(3600), rtol=1e-3)


def test_suv_max_matches_grids_in_patient_space():
    on = grid((4, 4, 3), turn_degrees=(0, 0, 180))
    hot = 1 + 6 * ellipsoid(on, (5, 5, 5), (14, -9, 6)).mask.voxels
    suv = Volume(hot, on.affine, ScanFacts("PT", "SUVbw"))
    assert suv_max(suv, ellipsoid(grid(), offset_mm=(14, -9, 6))) == 7
    assert suv_max(suv, ellipsoid(grid(), (1, 1, 1.2), (14, -9, 6))) == 7
    assert suv_max(suv, ellipsoid(grid(), offset_mm=(-14, 9, 6))) == 1
    with pytest.raises(InputError, match="does not cover"):
        suv_max(suv.crop((slice(0, 2),) * 3), ellipsoid(grid()))
    with pytest.raises(InputError, match="units of this PET are unknown"):
        suv_max(Volume(hot, on.affine), ellipsoid(grid()))


def test_the_command_names_the_option_for_each_missing_value(cli, tmp_path):
    folder = save(pet({"RadionuclideTotalDose": None}, PatientWeight=None), tmp_path / "pet")
    write_nodes([ellipsoid(grid(), (5, 5, 4))], mask := tmp_path / "node.nrrd")
    problems = cli("measure", folder, mask).err.splitlines()
    assert [problem.split()[-1] for problem in problems] == ["--weight-kg.", "--dose-mbq."]
    (node,) = cli("measure", folder, mask, "--weight-kg", 80, "--dose-mbq", 400, "--json").json["nodes"]
    assert node["suv_max"] == pytest.approx(suv_after(3600), rel=1e-3)


def test_every_reference_series_gives_its_known_values(unpacked):
    folders = sorted(unpacked("suv").glob("DRO_?_?"))
    assert len(folders) == 13
    for folder in folders:
        suv = read_suv(folder)
        (node,) = read_nodes(folder / "mask/DRO_mask.nii.gz", suv)
        values = suv.voxels[resample(node.mask, suv.affine, suv.voxels.shape, order=0).voxels]
        assert suv_max(suv, node) == pytest.approx(4, rel=0.01), folder.name
        if folder.name == "DRO_2_3":
            # It stores 0.2, 1 and 4 as the integers 5, 26 and 105, which no one factor brings within 1% of all three.
            assert np.unique(values) * 105 / values.max() == pytest.approx([5, 26, 105])
        else:
            assert (values.min(), np.median(values)) == pytest.approx((0.2, 1), rel=0.01), folder.name


@pytest.mark.parametrize(
    "slices",
    [
        pet(injected("20190301100000")),
        pet(injected("20310704100000")),
        pet(injected("20190301233000"), SeriesTime="003000", AcquisitionTime="003000"),
        pet(SeriesDate="20190301", AcquisitionTime="110400"),
    ],
)
def test_dates_that_an_anonymiser_moved_apart_give_the_suv_of_the_clock_with_a_warning(tmp_path, slices):
    suv = read_suv(save(slices, tmp_path))
    np.testing.assert_allclose(suv.voxels, suv_after(3600), rtol=1e-3)
    assert "times of day" in suv.facts.warnings[0]
