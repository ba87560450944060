"""Paints soft-edged shapes in patient space, each inside its own bounding box, and turns them into a CT."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from nodalstaging.core.imaging.grids import Box, tight_mask
from nodalstaging.core.imaging.synthetic_mark import mark_synthetic
from nodalstaging.core.imaging.volume import ScanFacts, Volume

AIR_HU, FAT_HU, MUSCLE_HU, MARROW_HU, BONE_HU = -1000.0, -95.0, 55.0, 260.0, 850.0
_VOXELS_IN_CACHE = 60_000  # painting this many at a time is twice as fast as a whole scan at once


@dataclass(frozen=True)
class Patch:
    """A part of the canvas with its coordinates, in mm from a centre, shaped to broadcast as (z, y, x)."""

    box: Box
    x: NDArray
    y: NDArray
    z: NDArray


class Canvas:
    """A grid centred on the origin of LPS space."""

    def __init__(self, size_mm: ArrayLike, spacing_mm: ArrayLike, fill: float = AIR_HU) -> None:
        self.spacing_mm = np.asarray(spacing_mm, float)
        counts = np.round(np.asarray(size_mm) / self.spacing_mm).astype(int)
        self.affine = np.diag([*self.spacing_mm, 1.0])
        self.affine[:3, 3] = -(counts - 1) / 2 * self.spacing_mm
        self.axes_mm = [
            ((np.arange(count) - (count - 1) / 2) * step).astype(np.float32)
            for count, step in zip(counts, self.spacing_mm, strict=True)
        ]
        self.y, self.z = self.axes_mm[1][:, None], self.axes_mm[2][:, None, None]
        self.voxels = np.full(counts[::-1], fill, np.float32)

    def patch(self, centre_mm: ArrayLike, reach_mm: ArrayLike) -> Patch:
        centre, reach = np.asarray(centre_mm, np.float32), np.asarray(reach_mm)
        ends = np.stack([centre - reach, centre + reach], axis=1)
        i, j, k = (slice(*np.searchsorted(axis, pair)) for axis, pair in zip(self.axes_mm, ends, strict=True))
        x, y, z = (axis[part] - middle for axis, part, middle in zip(self.axes_mm, (i, j, k), centre, strict=True))
        return Patch((k, j, i), x, y[:, None], z[:, None, None])

    def blend(self, box: Box, cover: NDArray, value: ArrayLike) -> None:
        part = self.voxels[box]
        part += cover * (np.asarray(value, np.float32) - part)

    def column(
        self,
        value: ArrayLike,
        centre_mm: tuple[ArrayLike, ArrayLike],
        radii_mm: tuple[ArrayLike, ArrayLike],
        turn_degrees: ArrayLike = 0.0,
        z_mm: tuple[float, float] = (-np.inf, np.inf),
    ) -> None:
        """An ellipse in each slice. Any argument may vary with `z` and `y`; where a radius is 0, nothing is painted."""
        k = slice(*np.searchsorted(self.axes_mm[2], z_mm))
        x0, y0, a, b, turn, value = (
            _varying(each, k) for each in (*centre_mm, *radii_mm, np.radians(turn_degrees), value)
        )
        cos, sin = np.cos(turn), np.sin(turn)
        spans = ((self.axes_mm[0], x0, np.hypot(a * cos, b * sin)), (self.axes_mm[1], y0, np.hypot(a * sin, b * cos)))
        i, j = (slice(*np.searchsorted(axis, [(at - r).min() - 1, (at + r).max() + 1])) for axis, at, r in spans)
        shape = [_rows(each, j) for each in (x0, y0, a, b, cos, sin, value)]
        count, step = k.stop - k.start, max(1, _VOXELS_IN_CACHE // max(1, (i.stop - i.start) * (j.stop - j.start)))
        for part in (slice(first, min(first + step, count)) for first in range(0, count, step)):
            box = (slice(k.start + part.start, k.start + part.stop), j, i)
            self._ellipses(box, *(_varying(each, part) for each in shape))

    def _ellipses(self, box: Box, *shape: NDArray) -> None:
        x0, y0, a, b, cos, sin, value = shape
        x, y = self.axes_mm[0][box[2]] - x0, self.y[box[1]] - y0
        along, across = (x * cos + y * sin, y * cos - x * sin) if sin.any() else (x, y)
        radius = np.sqrt((along / np.maximum(a, 1e-3)) ** 2 + (across / np.maximum(b, 1e-3)) ** 2)
        depth_voxels = (1 - radius) * (np.maximum(np.minimum(a, b), 1e-3) / np.float32(self.spacing_mm[0]))
        self.blend(box, np.clip(depth_voxels + 0.5, 0, 1) * (np.minimum(a, b) > 0.1), value)

    def ball(self, value: float, centre_mm: ArrayLike, radii_mm: ArrayLike) -> Volume:
        """Paint an ellipsoid, and return its mask."""
        radii = np.broadcast_to(np.asarray(radii_mm, np.float32), 3)
        patch = self.patch(centre_mm, radii + 2 * self.spacing_mm)
        radius = np.sqrt((patch.x / radii[0]) ** 2 + (patch.y / radii[1]) ** 2 + (patch.z / radii[2]) ** 2)
        self.blend(patch.box, covered(radius - 1), value)
        return self.mask(patch.box, radius < 1)

    def rod(self, value: float, start_mm: ArrayLike, end_mm: ArrayLike, radius_mm: float) -> None:
        start, end = np.asarray(start_mm, np.float32), np.asarray(end_mm, np.float32)
        half = (end - start) / 2
        patch = self.patch(start + half, np.abs(half) + radius_mm + 2 * self.spacing_mm)
        along = np.clip((patch.x * half[0] + patch.y * half[1] + patch.z * half[2]) / (half @ half), -1, 1)
        squares = sum(
            (offset - along * step) ** 2 for offset, step in zip((patch.x, patch.y, patch.z), half, strict=True)
        )
        if min(along.shape) > 1:
            self.blend(patch.box, covered(np.sqrt(squares) - radius_mm), value)

    def mask(self, box: Box, inside: NDArray) -> Volume:
        """A part of the grid as a mask, cropped to its contents."""
        return tight_mask(Volume(inside, Volume(self.voxels, self.affine).crop(box).affine))

    def as_ct(self, rng: np.random.Generator, noise_hu: float, blur_mm: float, facts: ScanFacts) -> Volume:
        """Add the scanner's noise and blur, and the mark that tells the scan from a patient's."""
        sigma = blur_mm / self.spacing_mm[0]
        # Blurring averages the noise away, and makes even uniform noise near enough Gaussian.
        spread = np.float32(noise_hu * np.sqrt(12) * max(1.0, 2 * np.sqrt(np.pi) * sigma))
        hu = np.empty(self.voxels.shape, np.int16)
        for k, clean in enumerate(self.voxels):
            noisy = clean + (rng.random(clean.shape, np.float32) - 0.5) * spread
            hu[k] = np.rint(ndimage.gaussian_filter(noisy, sigma, truncate=2.5)).clip(-1024)
        mark_synthetic(hu)
        return Volume(hu, self.affine, facts)


def covered(outside: NDArray) -> NDArray:
    """Give the share of each voxel in which a smooth field is negative, so thick slices show partial volume."""
    change_across_voxel = np.sqrt(sum(slope**2 for slope in np.gradient(outside)))
    return np.clip(0.5 - outside / np.maximum(change_across_voxel, 1e-6), 0, 1)


def waves(rng: np.random.Generator, patch: Patch, wavelength_mm: float, count: int = 5) -> NDArray:
    """Draw a smooth random field of unit variance."""
    directions = rng.normal(size=(count, 3))
    directions *= 2 * np.pi / wavelength_mm / np.linalg.norm(directions, axis=1, keepdims=True)
    phases = rng.uniform(0, 2 * np.pi, count)
    in_plane = directions[:, 0, None, None] * patch.x + directions[:, 1, None, None] * patch.y
    through = patch.z.reshape(-1, 1) * directions[:, 2] + phases
    # The sine of a sum, split so that no sine is taken of a whole volume.
    left = np.hstack([np.cos(through), np.sin(through)]) * np.sqrt(2 / count)
    return np.tensordot(left.astype(np.float32), np.vstack([np.sin(in_plane), np.cos(in_plane)]).astype(np.float32), 1)


def _varying(value: ArrayLike, slices: slice) -> NDArray:
    shaped = np.array(value, np.float32, ndmin=3)
    return shaped[slices] if len(shaped) > 1 else shaped


def _rows(value: NDArray, rows: slice) -> NDArray:
    return value[:, rows] if value.shape[1] > 1 else value
