"""The surface that best fits a stroke's evidence: first an ellipsoid, then a smooth departure from it.

The ellipsoid carries the contour across places with no edge, such as muscle of the same density or a matted neighbour.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nodalstaging.core.contouring.evidence import Surroundings
from nodalstaging.core.imaging.volume import Volume

_COARSE_RAYS, _COARSE_STEPS = 160, 72
_CANDIDATES, _KEPT, _ROUNDS = 200, 20, 12
_EVIDENCE_WEIGHT = 30.0  # a perfect edge all round, against the priors' squared standard deviations
_END_ERROR_MM = 1.2
_SHAPE_SPREAD = 0.2

_FINE_RAYS, _FINE_STEPS, _FINE_REACH = 600, 56, 1.6
_NEIGHBOURS = 6
_STIFFNESS = 20.0
_PULL_TO_ELLIPSOID = 2.5


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    centre: NDArray[np.float64]
    axes: NDArray[np.float64]  # 3 x 3, maps the unit ball onto it


@dataclass(frozen=True, eq=False)
class Surface:
    ellipsoid: Ellipsoid
    radii: NDArray[np.float64]  # along each fine ray, as a share of the ellipsoid's

    def bounds_lps(self, margin_mm: float) -> NDArray[np.float64]:
        points = self.ellipsoid.centre + (_directions(_FINE_RAYS) * self.radii[:, None]) @ self.ellipsoid.axes.T
        return np.concatenate([points + shift for shift in margin_mm * np.concatenate([np.eye(3), -np.eye(3)])])

    def depth(self, grid: Volume) -> NDArray[np.float32]:
        """For each voxel, 0 at the centre and 1 on the surface."""
        to_ball = np.linalg.inv(self.ellipsoid.axes)
        steps = (to_ball @ grid.affine[:3, :3]).astype(np.float32)
        first = (to_ball @ (grid.affine[:3, 3] - self.ellipsoid.centre)).astype(np.float32)
        k, j, i = np.meshgrid(*(np.arange(n, dtype=np.float32) for n in grid.voxels.shape), indexing="ij", sparse=True)
        x, y, z = ((start + row[0] * i + row[1] * j) + row[2] * k for start, row in zip(first, steps, strict=True))
        distance = np.sqrt(x * x + y * y + z * z) + np.float32(1e-6)
        rays, weights = _map_weights()
        radius_map = (self.radii[rays] * weights).sum(axis=-1).astype(np.float32)
        rows, columns = radius_map.shape
        row = (np.arccos(z / distance) * np.float32((rows - 1) / np.pi) + 0.5).astype(np.int16)
        column = ((np.arctan2(y, x) / np.float32(2 * np.pi) + 0.5) * (columns - 1) + 0.5).astype(np.int16)
        return distance / radius_map[row, column]


def best_ellipsoid(near: Surroundings, ends: NDArray[np.float64]) -> Ellipsoid:
    """Fit an ellipsoid by the cross-entropy method, seeded, so that one stroke always gives one contour."""
    middle, half = ends.mean(axis=0), (ends[1] - ends[0]) / 2
    half_mm = float(np.linalg.norm(half))
    directions = _directions(_COARSE_RAYS).astype(np.float32)
    scores = near.edge_scores(middle, middle + near.reach_mm * directions, _COARSE_STEPS)
    rays = np.concatenate([directions, [half / half_mm, -half / half_mm]]).astype(np.float32)
    end_error_mm = _END_ERROR_MM + 0.02 * half_mm

    # Parameters: the centre's offset in radii, then the six terms of the logarithm of the shape.
    usual = np.array([0, 0, 0, 0, 0, 0.12, 0, 0, 0])
    spread = np.array([0.2, 0.2, 0.3, *[_SHAPE_SPREAD] * 2, 1.2 * _SHAPE_SPREAD, *[0.6 * _SHAPE_SPREAD] * 3])
    rng = np.random.default_rng(0)
    mean, covariance = usual, np.diag(spread**2)
    for round_ in range(_ROUNDS):
        candidates = mean + rng.standard_normal((_CANDIDATES, 9)) @ np.linalg.cholesky(covariance).T
        radii_mm = half_mm * _radii_along(rays, candidates)
        # Early rounds see a blurred score, so that the search does not settle on the first edge that it meets.
        blur = 2.0 * max(0.0, 1 - 1.5 * round_ / _ROUNDS)
        seen = ndimage.gaussian_filter1d(scores, blur, axis=1) if blur else scores
        steps = np.minimum(radii_mm[:, :-2] * ((_COARSE_STEPS - 1) / near.reach_mm) + 0.5, _COARSE_STEPS - 1)
        fit = _EVIDENCE_WEIGHT * seen[np.arange(_COARSE_RAYS), steps.astype(int)].mean(axis=1)
        fit -= 0.5 * (((radii_mm[:, -2:] - half_mm) / end_error_mm) ** 2).sum(axis=1)
        size = (candidates - usual)[:, 3:6].mean(axis=1, keepdims=True)  # the line sets the size, not the prior
        unusual = (candidates - usual - 0.7 * size * (np.arange(9) // 3 == 1)) / spread
        kept = candidates[np.argsort(0.5 * (unusual**2).sum(axis=1) - fit)[:_KEPT]]
        covariance = 0.3 * covariance + 0.7 * (kept - mean).T @ (kept - mean) / _KEPT
        mean = kept.mean(axis=0)
    axes = half_mm * _shape_power(mean[None], 1)[0]
    return Ellipsoid(middle + axes @ _offsets(mean[None])[0], axes)


def refined_surface(near: Surroundings, ellipsoid: Ellipsoid) -> Surface:
    """Refine the radii by annealing: each ray weighs its own evidence against its neighbours' radii."""
    tips = ellipsoid.centre + _FINE_REACH * _directions(_FINE_RAYS) @ ellipsoid.axes.T
    shares = np.linspace(0, _FINE_REACH, _FINE_STEPS, dtype=np.float32)
    own = near.edge_scores(ellipsoid.centre, tips, _FINE_STEPS) - _PULL_TO_ELLIPSOID * (shares - 1) ** 2
    neighbours = _nearest_rays()
    radii = np.ones(_FINE_RAYS, np.float32)
    for temperature in np.geomspace(0.5, 0.1, 18, dtype=np.float32):
        fit = own - _STIFFNESS * (shares - radii[neighbours].mean(axis=1, keepdims=True)) ** 2
        weights = np.exp(np.maximum((fit - fit.max(axis=1, keepdims=True)) / temperature, -30))
        radii = weights @ shares / weights.sum(axis=1)
    return Surface(ellipsoid, radii.astype(np.float64))


def _radii_along(rays: NDArray[np.float32], parameters: NDArray[np.float64]) -> NDArray[np.float32]:
    """How far each ray runs from the line's middle to each ellipsoid, in half line lengths."""
    steps = _shape_power(parameters, -1).astype(np.float32) @ rays.T
    offsets = _offsets(parameters).astype(np.float32)
    a, b = np.einsum("cxr,cxr->cr", steps, steps), np.einsum("cxr,cx->cr", steps, offsets)
    return (b + np.sqrt(b * b + a * (1 - (offsets**2).sum(axis=1, keepdims=True)))) / a


def _offsets(parameters: NDArray[np.float64]) -> NDArray[np.float64]:
    """The line's middle stays well inside."""
    offsets = parameters[:, :3]
    return offsets / np.maximum(1, np.linalg.norm(offsets, axis=1, keepdims=True) / 0.8)


def _shape_power(parameters: NDArray[np.float64], power: int) -> NDArray[np.float64]:
    """Matrix exponentials, by squaring a short series: several times faster than a decomposition of each."""
    eighth = parameters[:, [[3, 6, 7], [6, 4, 8], [7, 8, 5]]] * (power / 8)
    return np.linalg.matrix_power(np.eye(3) + eighth + eighth @ eighth / 2, 8)


@cache
def _directions(count: int) -> NDArray[np.float64]:
    """Spread evenly over the sphere, on a golden-angle spiral."""
    z = 1 - (2 * np.arange(count) + 1) / count
    angle = np.pi * (3 - np.sqrt(5)) * np.arange(count)
    return np.column_stack([np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z])


@cache
def _nearest_rays() -> NDArray[np.int64]:
    directions = _directions(_FINE_RAYS)
    return np.argsort(-directions @ directions.T, axis=1)[:, 1 : _NEIGHBOURS + 1]


@cache
def _map_weights() -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """For a map of the sphere by polar angle and azimuth, the rays near each cell and their weights."""
    polar, azimuth = np.meshgrid(np.linspace(0, np.pi, 49), np.linspace(-np.pi, np.pi, 97), indexing="ij")
    cells = np.stack([np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)], axis=-1)
    directions = _directions(_FINE_RAYS)
    nearest = (cells.astype(np.float32) @ directions.T.astype(np.float32)).argmax(axis=-1)
    rays = np.concatenate([nearest[..., None], _nearest_rays()[nearest]], axis=-1)
    weights = np.exp(((directions[rays] * cells[..., None, :]).sum(axis=-1) - 1) / 0.08**2)
    return rays, weights / weights.sum(axis=-1, keepdims=True)
