"""Tells a CT in Hounsfield units from other images, on a sample of fixed size."""

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import box_around, corners_lps, in_lps_order
from nodalstaging.core.imaging.volume import ScanFacts, Volume

_SAMPLES_AN_AXIS = 28
_FINEST_CT_MM = 0.1
_TRACE = 0.002  # a share of the sample that noise and ringing do not reach
_MODALITIES = {"MR": "an MR image", "PT": "a PET image", "NM": "a nuclear medicine image", "US": "an ultrasound image"}
_REMEDY = "Choose the CT, in Hounsfield units."


def check_stated_ct(facts: ScanFacts) -> None:
    """Refuse a scan whose header says that it is not a CT in Hounsfield units."""
    if facts.modality not in (None, "CT"):
        kind = _MODALITIES.get(facts.modality, f"a {facts.modality} image")
        raise InputError(f"This is {kind}, not a CT. {_REMEDY}")
    if facts.units not in (None, "HU"):
        raise InputError(f"This image is in {facts.units}, so it is not a plain CT. {_REMEDY}")


def has_offset_slice(scan: Volume, mask: Volume) -> bool:
    """Look for slices at the mask that lie 1024 above those around them, as after a lost rescale intercept."""
    if scan.facts.modality not in (None, "CT"):
        return False
    corners = corners_lps(mask)
    slices, (_, rows, columns) = box_around(scan, corners, 1)[0], box_around(scan, corners, 8)
    near = scan.voxels[slices, rows, columns][:, ::3, ::3].astype(np.float32)
    if not near.size:
        return False
    steps = np.diff(near, axis=0)
    rises, falls = (np.flatnonzero((np.abs(steps - step) < 100).mean(axis=(1, 2)) > 0.7) for step in (1024, -1024))
    return bool(rises.size and falls.size and rises[0] < falls[-1])


def check_hounsfield(volume: Volume) -> None:
    """Refuse a volume that is not a CT in Hounsfield units."""
    check_stated_ct(volume.facts)
    if volume.spacing_mm.min() < _FINEST_CT_MM:
        raise InputError(
            f"This image has voxels of {volume.spacing_mm.min():.3g} mm, finer than any patient's CT, as when "
            "centimetres are stored as millimetres. Export it again with its spacing in millimetres."
        )
    if min(volume.voxels.shape) < 2:
        raise InputError("This image is a single slice, such as a scout, and not a CT volume. Choose the whole series.")
    sample = _sample(volume)
    if not np.isfinite(sample).all():
        raise InputError(
            "This CT has voxels that are not numbers (NaN or infinite). Export it again from the original."
        )
    sample = sample[sample > -1500]  # scanners pad outside their field of view with -2000, -2048 or -3024
    if fault := _fault(sample, labelled_hu=volume.facts.units == "HU"):
        raise InputError(fault)


def _sample(volume: Volume) -> NDArray[np.float32]:
    voxels = in_lps_order(volume).voxels
    picks = [np.linspace(0, size - 1, min(size, _SAMPLES_AN_AXIS)).astype(int) for size in voxels.shape]
    return voxels[np.ix_(*picks)].astype(np.float32).ravel()


def _fault(sample: NDArray[np.float32], labelled_hu: bool) -> str | None:
    """CT is the one kind of image with fat or air well below zero and the rest of the body close to zero."""
    if not sample.size or sample.min() == sample.max():
        return f"This image is blank or a mask, not a CT. {_REMEDY}"

    def share(low: float, high: float) -> float:
        return np.count_nonzero((sample >= low) & (sample <= high)) / sample.size

    values = f"its values run from {sample.min():.4g} to {sample.max():.4g}"
    if _is_offset(sample, share(874, 1174), share(400, 700), share(-900, -50)):
        return (
            "This image is not in Hounsfield units: soft tissue lies near 1024, as in a CT whose values are offset by "
            "1024. If it is a CT, export it again with the rescale intercept applied, or subtract 1024."
        )
    if share(-1500, -45) < _TRACE and not labelled_hu:
        if len(np.unique(sample)) <= 16:
            return f"This image looks like a mask, not a CT: {values}. Give the CT first and the mask second."
        if sample.min() >= 0 and 100 < sample.max() <= 255:
            return f"This looks like an 8-bit picture, not a CT in Hounsfield units: {values}. {_REMEDY}"
        return f"This image is not a CT in Hounsfield units: {values}, with no fat or air below zero. {_REMEDY}"
    # Padding alone can give any image negative values; without fat as well, the rest must look more like tissue.
    body, densest = sample[(sample > -300) & (sample != 0)], 300 if share(-900, -45) > _TRACE else 150
    if not labelled_hu and ((body.size and not -150 <= np.median(body) <= densest) or share(3500, np.inf) > 0.02):
        return f"This image is not a CT in Hounsfield units: {values}, with little in the range of tissue. {_REMEDY}"
    return None


def _is_offset(sample: NDArray[np.float32], near_1024: float, spongy_bone: float, fat_or_lung: float) -> bool:
    """In a true CT, bone grows rarer as it grows denser, and what lies near zero is tissue and not shifted air."""
    if near_1024 < 0.02 or near_1024 < 2 * spongy_bone or fat_or_lung > _TRACE:
        return False
    near_zero = sample[np.abs(sample) < 150]
    return bool(near_zero.size < near_1024 * sample.size or np.median(near_zero) < 30)
