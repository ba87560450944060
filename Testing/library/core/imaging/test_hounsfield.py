import numpy as np
import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import box_around, corners_lps
from nodalstaging.core.imaging.nodes import read_nodes
from nodalstaging.core.imaging.scans import checked_ct, read_scan
from nodalstaging.core.imaging.volume import ScanFacts, Volume
from nodalstaging.samples.neck import neck_case

HU = neck_case(0, pixel_mm=1.5, slice_mm=4).ct.voxels.astype(np.float32)
Y, X = np.ogrid[-1 : 1 : HU.shape[1] * 1j, -1 : 1 : HU.shape[2] * 1j]
IN_VIEW = X**2 + Y**2 < 1
NOISE = np.random.default_rng(0).normal(size=HU.shape)
MR = np.abs((HU > -500) * (300 - HU.clip(-200, 250)) + 12 * NOISE)

CTS = {
    "float": HU,
    "padded with -2000": np.where(IN_VIEW, HU, -2000).astype(np.int16),
    "padded with -3024": np.where(IN_VIEW, HU, -3024).astype(np.int32),
    "cropped without air": HU[10:20, 40:55, 85:105],
    "mostly air": np.pad(HU, ((0, 0), (150, 150), (150, 150)), constant_values=-1000),
    "with metal": np.where(NOISE > 2.6, 20000, HU),
    "a phantom without fat": np.select([HU < -500, HU > 150], [-1000, 1000], 40),
}
OTHERS = {
    "offset": (HU + 1024, "offset by 1024"),
    "offset, unsigned": ((HU + 1024).clip(0).astype(np.uint16), "offset by 1024"),
    "offset, then padded": (np.where(IN_VIEW, HU + 1024, -2000), "offset by 1024"),
    "padded, then offset": (np.where(IN_VIEW, HU, -2000) + 1024, "offset by 1024"),
    "offset and cropped": (CTS["cropped without air"] + 1024, "offset by 1024"),
    "MR": (MR, "not a CT"),
    "standardised MR": ((MR - MR.mean()) / MR.std(), "not a CT"),
    "MR padded like a CT": (np.where(IN_VIEW, MR * (HU > -500), -1024), "not a CT"),
    "MR with ringing": (MR * (HU > -500) / 2 + 15 * NOISE, "not a CT"),
    "PET in Bq/ml": ((HU > -500) * (5000 + 900 * NOISE), "not a CT"),
    "back-projected PET": ((HU > -500) * 5000 + 400 * NOISE, "not a CT"),
    "SUV": ((HU > -500) * (1 + 0.1 * NOISE), "not a CT"),
    "mask": ((HU > 60).astype(np.uint8) * 255, "mask"),
    "screenshot": (((HU + 160) * 0.64).clip(0, 255).astype(np.uint8), "8-bit"),
    "blank": (np.full(HU.shape, -1024), "blank"),
    "not numbers": (np.where(IN_VIEW, HU, np.nan), "NaN"),
    "one slice": (HU[:1], "single slice"),
}


@pytest.mark.parametrize("name", CTS)
def test_a_ct_is_accepted_as_it_is(name):
    volume = Volume(CTS[name], np.eye(4))
    assert checked_ct(volume) is volume


@pytest.mark.parametrize("name", OTHERS)
def test_any_other_image_is_refused_by_cause(name):
    voxels, cause = OTHERS[name]
    with pytest.raises(InputError, match=cause):
        checked_ct(Volume(voxels, np.eye(4)))


@pytest.mark.parametrize(
    ("voxels", "facts", "cause"),
    [
        (HU, ScanFacts("MR"), "an MR image"),
        (HU, ScanFacts("CT", "MGML"), "MGML"),
        (HU + 1024, ScanFacts("CT", "HU"), "offset by 1024"),
    ],
)
def test_the_header_and_the_values_must_both_say_ct(voxels, facts, cause):
    with pytest.raises(InputError, match=cause):
        checked_ct(Volume(voxels, np.eye(4), facts))


def test_real_scans_pass_when_cropped_to_a_node_and_fail_when_offset(shared_data, unpacked):
    neck, chest = read_scan(unpacked("neck/dicom")), read_scan(shared_data / "chest/ct.nrrd")
    for scan, mask in [(neck, "neck/node"), (chest, "chest/node_mediastinal_1"), (chest, "chest/tumour")]:
        box = box_around(scan, corners_lps(read_nodes(shared_data / f"{mask}.nrrd", scan)[0].mask), 4)
        for voxels in (scan.voxels, scan.voxels[box]):
            checked_ct(Volume(voxels, scan.affine))
            with pytest.raises(InputError, match="offset by 1024"):
                checked_ct(Volume(voxels + 1024, scan.affine))
