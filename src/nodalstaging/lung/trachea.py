"""The course of the trachea down to the carina, which parts the stations of the right from those of the left."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.imaging.volume import Volume
from nodalstaging.lung.lungs import Lungs, coarse

_AIR_BELOW_HU = -750
_NARROWEST_MM2, _WIDEST_MM2 = 40, 1000  # a main bronchus; the trachea where it divides
_FURTHEST_FROM_MIDLINE_MM = 45
_STARTS_BELOW_APEX_MM = (10, 20, 30)
_SHORTEST_MM, _LONGEST_MM = 20, 130  # from the lungs' apex to the carina
_BRONCHI_APART_MM = 12


@dataclass(frozen=True, eq=False)
class Trachea:
    centres_lps: NDArray[np.float64]  # one for each slice, from the lowest up
    reaches_carina: bool

    def centre_at(self, z_mm: float) -> NDArray[np.float64]:
        """Beyond either end, it is that end's."""
        return self.centres_lps[np.argmin(np.abs(self.centres_lps[:, 2] - z_mm))]


def find_trachea(ct: Volume, lungs: Lungs) -> Trachea | None:
    """Follow the largest tube of air between the lungs' apices down until it divides; None if there is none."""
    if (midline_x_mm := lungs.midline_x_mm) is None:
        return None
    ct, apex = coarse(ct), lungs.outline_lps[lungs.outline_lps[:, 2].argmax()]
    for below_mm in _STARTS_BELOW_APEX_MM:
        k = round(ct.to_ijk(apex - (0, 0, below_mm))[2])
        if not 0 <= k < len(ct.voxels):
            continue
        for pocket, centre in _pockets(ct, k):
            between = abs(centre[0] - midline_x_mm) < _FURTHEST_FROM_MIDLINE_MM
            if between and (trachea := _followed(ct, k, pocket, centre, apex[2])):
                return trachea
    return None


def _followed(ct: Volume, first: int, pocket: NDArray, centre: NDArray, apex_z_mm: float) -> Trachea | None:
    centres, divides = [centre], False
    for k in range(first - 1, -1, -1):
        below = _pockets(ct, k, pocket)
        divides = len(below) > 1 and abs(below[0][1][0] - below[1][1][0]) >= _BRONCHI_APART_MM
        if divides or not below:
            break
        pocket, centre = below[0]
        centres.append(centre)
    # A tube that is longer has run on into one bronchus, as past a blocked one, or is the oesophagus.
    if centres[0][2] - centre[2] < _SHORTEST_MM or apex_z_mm - centre[2] > _LONGEST_MM:
        return None
    return Trachea(np.array(centres[::-1]), divides)


def _pockets(ct: Volume, k: int, touching: NDArray | None = None) -> list[tuple[NDArray[np.bool_], NDArray]]:
    """A slice's pockets of air that have an airway's size, each with its centre, the largest first."""
    from scipy import ndimage

    labels, _ = ndimage.label(ct.voxels[k] < _AIR_BELOW_HU)
    areas_mm2 = np.bincount(labels.ravel()) * ct.spacing_mm[:2].prod()
    found = np.unique(labels if touching is None else labels[touching])
    fitting = [label for label in found if label and _NARROWEST_MM2 <= areas_mm2[label] <= _WIDEST_MM2]
    pockets = [labels == label for label in sorted(fitting, key=lambda label: -areas_mm2[label])]
    return [(pocket, ct.to_lps([*np.argwhere(pocket).mean(axis=0)[::-1], k])) for pocket in pockets]
