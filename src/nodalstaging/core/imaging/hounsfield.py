"""Tells a CT in Hounsfield units from other images, on a sample of fixed size."""

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import in_lps_order
from nodalstaging.core.imaging.volume import Volume

_SAMPLES_AN_AXIS = 28
_TRACE = 0.002  # a share of the sample that noise and ringing do not reach
_MODALITIES = {"MR": "an MR image", "PT": "a PET image", "NM": "a nuclear medicine image", "US": "an ultrasound image"}
_REMEDY = "Choose the CT, in Hounsfield units."


def check_hounsfield(volume: Volume) -> None:
    """Refuse a volume that is not a CT in Hounsfield units."""
    modality = volume.facts.modality
    if modality not in (None, "CT"):
        raise InputError(f"This is {_MODALITIES.get(modality, f'a {modality} image')}, not a CT. {_REMEDY}")
    if volume.facts.units not in (None, "HU"):
        raise InputError(f"This image is in {volume.facts.units}, so it is not a plain CT. {_REMEDY}")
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
