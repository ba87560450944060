"""The paper's augmentation: random rotation and flips in plane, and erosion or dilation of the contour."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nodalstaging.ene.dualnet.architecture import DILATION_VOXELS, WINDOW_HU
from nodalstaging.ene.dualnet.inputs import Region, dilate

_CONTOUR_CHANGES_MM = (-2, -1, 0, 0, 0, 0, 1, 2, 3)  # the grid has 1 mm pixels
_REACH = DILATION_VOXELS + max(_CONTOUR_CHANGES_MM)
MARGIN_MM = float(np.ceil(_REACH * np.sqrt(2)) - DILATION_VOXELS)  # room for a turned corner of the dilation


def augmented(region: Region, rng: np.random.Generator) -> Region:
    """Vary a node at random. The contour is dilated after it is turned, as that of a turned patient would be."""
    angle, flips = rng.uniform(-np.pi, np.pi), rng.choice([-1, 1], 2)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * flips
    changed = _changed_contour(_turned(region, turn), int(rng.choice(_CONTOUR_CHANGES_MM)))
    seen = changed.hu[changed.dilated]
    return changed if seen.size and seen.max() > WINDOW_HU[0] else region


def _turned(region: Region, turn: NDArray) -> Region:
    outline = np.argwhere(region.contour.any(axis=0)) @ turn
    first, last = np.floor(outline.min(axis=0)) - _REACH, np.ceil(outline.max(axis=0)) + _REACH
    grid = np.stack(np.meshgrid(*map(np.arange, first, last + 1), indexing="ij"), axis=-1)
    source = np.clip(grid @ turn.T, 0, np.array(region.hu.shape[1:]) - 1.001).astype(np.float32)
    # All slices turn alike, so one set of indices serves them all: several times faster than a 3D resampling.
    y, x = np.moveaxis(source.astype(np.intp), -1, 0)
    down, right = np.moveaxis(source % 1, -1, 0)
    hu = region.hu
    upper = hu[:, y, x] * (1 - right) + hu[:, y, x + 1] * right
    lower = hu[:, y + 1, x] * (1 - right) + hu[:, y + 1, x + 1] * right
    contour = region.contour[:, y + (down > 0.5), x + (right > 0.5)]
    return replace(region, hu=upper + (lower - upper) * down, contour=contour)


def _changed_contour(region: Region, change_mm: int) -> Region:
    contour, side = region.contour, 2 * abs(change_mm) + 1
    if change_mm and contour.any():
        morph = ndimage.maximum_filter if change_mm > 0 else ndimage.minimum_filter
        changed = morph(contour, size=(1, side, side), mode="constant")
        # An erosion may trim a node's ends, but never erases it or takes most of its slices.
        if 2 * changed.any(axis=(1, 2)).sum() >= contour.any(axis=(1, 2)).sum():
            contour = changed
    return replace(region, contour=contour, dilated=dilate(contour))
