"""Peaks of uptake between the lungs, which the reader may accept as nodes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.imaging.grids import is_inside
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.lung.lungs import Lungs
from nodalstaging.lung.node_stage import ABNORMAL_FROM

_LATERAL_SHARE = 0.6  # of the way from the midline to the chest wall, which takes in both hila
_BESIDE_ONE_LUNG_MM = 100.0
_VALLEY_SHARE = 0.75  # a peak stands alone if the uptake falls below this share of it on the way to any higher one
_LEVEL_STEP = 1.05
_COVER_STEPS = 20


@dataclass(frozen=True)
class HotSpot:
    centre_lps: tuple[float, ...]
    suv_max: float


def search_box_lps(lungs: Lungs) -> NDArray[np.float64]:
    """Give the lowest and the highest corner of the mediastinum with the hila, from the lungs' bases to their apex."""
    box = np.array([lungs.outline_lps.min(axis=0), lungs.outline_lps.max(axis=0)])
    if lungs.midline_x_mm is None:  # one lung, as beside a collapsed one: the mediastinum lies to one side of it
        return box + np.array([(-_BESIDE_ONE_LUNG_MM, 0, 0), (_BESIDE_ONE_LUNG_MM, 0, 0)])
    box[:, 0] = box[:, 0].mean() + _LATERAL_SHARE * (box[:, 0] - box[:, 0].mean())
    return box


def covered_share(pet: Volume, search_box: NDArray[np.float64]) -> float:
    """Give the share of the search box that lies within the PET."""
    steps = (np.indices([_COVER_STEPS] * 3).reshape(3, -1).T + 0.5) / _COVER_STEPS
    return float(is_inside(pet, search_box[0] + steps * (search_box[1] - search_box[0])).mean())


def find_hot_spots(pet: Volume, search_box: NDArray[np.float64]) -> tuple[HotSpot, ...]:
    """Find each peak of abnormal SUV in the search box, the hottest first. The heart or the liver gives a few."""
    from scipy import ndimage

    suv, neighbours = np.nan_to_num(pet.voxels), np.ones((3, 3, 3), bool)
    if not suv.size:
        return ()
    peaks = np.argwhere((suv >= ABNORMAL_FROM["pet"]) & (suv == ndimage.maximum_filter(suv, 3)))
    lowest, highest = search_box
    points = pet.to_lps(peaks[:, ::-1])
    peaks = peaks[((points >= lowest) & (points <= highest)).all(axis=1)]
    values = suv[tuple(peaks.T)]
    # A noisy PET has thousands of peaks, so those of like height share one labelling.
    steps = np.floor(np.log(_VALLEY_SHARE * values) / np.log(_LEVEL_STEP))
    spots = []
    for step in np.unique(steps):
        regions, count = ndimage.label(suv >= _LEVEL_STEP**step, neighbours)
        hottest = np.zeros(count + 1, suv.dtype)
        np.maximum.at(hottest, regions[regions > 0], suv[regions > 0])
        tops = {regions[at]: at for at in map(tuple, peaks[steps == step]) if suv[at] == hottest[regions[at]]}
        spots += [HotSpot(tuple(pet.to_lps(at[::-1]).tolist()), float(suv[at])) for at in tops.values()]
    return tuple(sorted(spots, key=lambda spot: -spot.suv_max))
