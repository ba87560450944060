"""The outline of the lungs, from a CT or from a contour. It is coarse: it only has to give the hemithorax's reach."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import in_lps_order, is_inside, voxel_centres_lps, voxel_volume_mm3
from nodalstaging.core.imaging.volume import Volume

_COARSE_MM = 3.0
_AERATED_BELOW_HU = -400
_PURE_GAS_BELOW_HU = -960  # lung has vessels; the bowel and the air beside an arm do not
_SMALLEST_LUNG_ML = 200
_SMALLEST_SHARE_OF_LARGEST = 0.15
_NARROWEST_PAIR_MM = 200  # an outline narrower than this is of one lung
_NEAR_MIDLINE_MM = 15


@dataclass(frozen=True, eq=False)
class Lungs:
    outline_lps: NDArray[np.float64]
    cut_by_scan: bool

    @property
    def midline_x_mm(self) -> float | None:
        """Midway between the two chest walls; None if the outline is of one lung."""
        right, left = self.outline_lps[:, 0].min(), self.outline_lps[:, 0].max()
        return float(right + left) / 2 if left - right >= _NARROWEST_PAIR_MM else None

    def side_of(self, point_lps: ArrayLike) -> str | None:
        """None if the outline is of one lung, or the point is too near the midline to be sure."""
        midline, x = self.midline_x_mm, np.asarray(point_lps)[0]
        if midline is None or abs(x - midline) < _NEAR_MIDLINE_MM:
            return None
        return "left" if x > midline else "right"


def coarse(volume: Volume) -> Volume:
    """Copy every few voxels, which is small enough to hand to another process at once."""
    volume = in_lps_order(volume)
    i, j, k = steps = np.maximum(1, np.rint(_COARSE_MM / volume.spacing_mm)).astype(int)
    return replace(volume, voxels=volume.voxels[::k, ::j, ::i].copy(), affine=volume.affine * [*steps, 1])


def find_lungs(ct: Volume) -> Lungs:
    """Outline the lungs as the air enclosed by the body."""
    from scipy import ndimage

    ct = coarse(ct)
    aerated = ct.voxels < _AERATED_BELOW_HU
    in_plane = np.zeros((3, 3, 3), bool)
    in_plane[1] = ndimage.generate_binary_structure(2, 1)
    # Slice by slice, since the airways join the lungs to the outside.
    pockets, _ = ndimage.label(aerated, in_plane)
    outside = np.unique(np.concatenate([pockets[:, [0, -1]].ravel(), pockets[:, :, [0, -1]].ravel()]))
    enclosed = aerated & ~np.isin(pockets, outside)
    cores, count = ndimage.label(ndimage.binary_erosion(enclosed, border_value=1))
    k, j, i = np.nonzero(cores)
    label = cores[k, j, i]
    sizes = np.bincount(label, minlength=count + 1)
    mean_hu, mean_j = (np.bincount(label, of, count + 1) / sizes.clip(1) for of in (ct.voxels[k, j, i], j))
    tissue_j = np.cumsum((~aerated).sum(axis=(0, 2)))
    before_the_couch = mean_j < np.searchsorted(tissue_j, 0.9 * tissue_j[-1])
    sizes *= (mean_hu > _PURE_GAS_BELOW_HU) & before_the_couch
    if sizes.max() * voxel_volume_mm3(ct) < _SMALLEST_LUNG_ML * 1000:
        raise InputError("No lung was found in this CT. Choose a segment as the lung outline, or give the location.")
    kept = (sizes >= _SMALLEST_SHARE_OF_LARGEST * sizes.max())[cores]
    return lungs_of_mask(Volume(ndimage.binary_dilation(kept, mask=enclosed, iterations=2), ct.affine), ct)


def lungs_of_mask(mask: Volume, ct: Volume) -> Lungs:
    """Take the lungs from a mask. Of `ct`, only the grid is used."""
    from scipy import ndimage

    if mask.voxels.sum() * voxel_volume_mm3(mask) < _SMALLEST_LUNG_ML * 1000:
        raise InputError("The chosen lung outline is too small to be a lung. Choose the whole lung's segment.")
    outline = voxel_centres_lps(Volume(mask.voxels & ~ndimage.binary_erosion(mask.voxels), mask.affine))
    step_mm = max(mask.spacing_mm.max(), ct.spacing_mm.max())
    beyond = outline[:, None] + step_mm * np.vstack([np.eye(3), -np.eye(3)])
    # A few points at the edge are the trachea, or the very tip of a lung.
    return Lungs(outline, bool((~is_inside(ct, beyond)).any(axis=1).mean() > 0.01))
