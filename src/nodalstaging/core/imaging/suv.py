"""Standardised uptake values by body weight (SUVbw)."""

from dataclasses import replace
from datetime import datetime, time
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import box_around, corners_lps, is_inside, tight_mask, voxel_centres_lps
from nodalstaging.core.imaging.resample import resample
from nodalstaging.core.imaging.suv_inputs import SuvInputs
from nodalstaging.core.imaging.volume import Node, Volume

if TYPE_CHECKING:
    from nodalstaging.core.imaging.dicom.series import Series

SUV_UNITS = "SUVbw"


def read_suv(
    folder: Path | str,
    series: str | None = None,
    *,
    weight_kg: float | None = None,
    dose_mbq: float | None = None,
    injection_time: time | datetime | str | None = None,
    height_cm: float | None = None,
) -> Volume:
    """A PET DICOM series in SUVbw. A value given here replaces the header's, and the volume's warnings say so.

    Raises `MissingSuvInputError`, whose `missing` names the arguments that the reader must supply.
    """
    from nodalstaging.core.imaging.dicom.series import choose_series

    supplied = SuvInputs(weight_kg, dose_mbq, injection_time, height_cm)
    return suv_of_series(choose_series(Path(folder), series, "PT"), supplied)


def suv_of_series(series: "Series", supplied: SuvInputs) -> Volume:
    """Stack a PET series in SUVbw."""
    from nodalstaging.core.imaging.dicom.stacking import SliceStack
    from nodalstaging.core.imaging.dicom.suv_factors import suv_factors

    factors, warnings = suv_factors(series, supplied)
    pet = SliceStack(series, factors.__getitem__).read()
    return replace(pet, facts=replace(pet.facts, units=SUV_UNITS, warnings=(*pet.facts.warnings, *warnings)))


def suv_max(pet: Volume, node: Node) -> float:
    """The highest PET voxel whose centre lies in the node; for a node too small to hold one, the highest under it."""
    if pet.facts.units != SUV_UNITS:
        raise InputError("The units of this PET are unknown, so it gives no SUV. Load the PET from its DICOM folder.")
    mask = tight_mask(node.mask)
    near = pet.crop(box_around(pet, corners_lps(mask)))
    values = near.voxels[resample(mask, near.affine, near.voxels.shape, order=0).voxels]
    if not values.size:
        centres = voxel_centres_lps(mask)
        i, j, k = np.floor(pet.to_ijk(centres[is_inside(pet, centres)]) + 0.5).astype(int).T
        values = pet.voxels[k, j, i]
    if not values.size or not np.isfinite(values).all():
        raise InputError(f'The PET does not cover "{node.name}". Check that the PET and the contour belong together.')
    return float(values.max())
