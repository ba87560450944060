"""A surface as its distance from a centre in each direction, and how the image and the marks move it.

The logarithm of that distance is a Gaussian process on the sphere, so the surface is smooth where the image has no
edge to offer, as against muscle of the same density. Expectation propagation gives its mean, which moves little when a
mark moves little; the single best surface would jump from one edge to another.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.contouring.evidence import Surroundings
from nodalstaging.core.imaging.volume import Volume

RAYS = 500
_DEGREES = 8  # of spherical harmonics: the finest lobe is about 20 degrees wide
_STEPS = 64
_ROUNDS = 8
_NEIGHBOURS = 6


@dataclass(frozen=True, eq=False)
class Surface:
    centre: NDArray[np.float64]
    axes: NDArray[np.float64]  # 3 x 3, from a direction on the unit sphere to its ray in mm
    radii: NDArray[np.float64]  # along each ray, as a multiple of it

    @property
    def rays_mm(self) -> NDArray[np.float64]:
        return directions() @ self.axes.T

    @property
    def points_lps(self) -> NDArray[np.float64]:
        return self.centre + self.rays_mm * self.radii[:, None]

    def polar(self, points_lps: NDArray) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Give each point's direction and radius."""
        offsets = (points_lps - self.centre) @ np.linalg.inv(self.axes).T
        radii = np.linalg.norm(offsets, axis=1) + 1e-6
        return offsets / radii[:, None], radii

    def radii_towards(self, towards: NDArray[np.float64]) -> NDArray[np.float64]:
        return _weights_towards(towards) @ self.radii

    def depth(self, grid: Volume) -> NDArray[np.float32]:
        """Give for each voxel 0 at the centre and 1 on the surface."""
        to_ball = np.linalg.inv(self.axes)
        steps = (to_ball @ grid.affine[:3, :3]).astype(np.float32)
        first = (to_ball @ (grid.affine[:3, 3] - self.centre)).astype(np.float32)
        k, j, i = np.meshgrid(*(np.arange(n, dtype=np.float32) for n in grid.voxels.shape), indexing="ij", sparse=True)
        x, y, z = ((start + row[0] * i + row[1] * j) + row[2] * k for start, row in zip(first, steps, strict=True))
        distance = np.sqrt(x * x + y * y + z * z) + np.float32(1e-5)
        rays, weights = _map_weights()
        radius_map = (self.radii[rays] * weights).sum(axis=-1).astype(np.float32)
        rows, columns = radius_map.shape
        row = (np.arccos((z / distance).clip(-1, 1)) * np.float32((rows - 1) / np.pi) + 0.5).astype(np.int16)
        column = ((np.arctan2(y, x) / np.float32(2 * np.pi) + 0.5) * (columns - 1) + 0.5).astype(np.int16)
        return distance / radius_map[row, column]


def fitted(
    near: Surroundings,
    expected: Surface,
    freedom: NDArray[np.float64],
    pins_lps: NDArray[np.float64],
    pin_error_mm: float,
    edge_weight: float,
) -> Surface:
    """Move a surface to the image's edges and through the pins.

    `freedom` has a column for each way in which the log radii may depart from those expected, by its spread.
    `edge_weight` is the log likelihood that one ray earns by ending on a perfect edge.
    """
    towards, pin_radii = expected.polar(pins_lps)
    to_pins = _weights_towards(towards)
    pin_rows = to_pins @ freedom
    pin_precision = (np.linalg.norm(pins_lps - expected.centre, axis=1) / pin_error_mm) ** 2
    pinned = np.eye(freedom.shape[1]) + (pin_rows.T * pin_precision) @ pin_rows
    pull = pin_rows.T @ (pin_precision * (np.log(pin_radii) - to_pins @ np.log(expected.radii)))
    covariance = np.linalg.inv(pinned)

    rows = in_batches(freedom)
    centred = freedom @ (covariance @ pull)
    spread = np.sqrt(((rows @ covariance).reshape(freedom.shape) * freedom).sum(axis=1))
    reach = expected.radii * np.exp(centred + np.clip(3 * spread, 0.3, 0.9))
    scores = edge_weight * near.edge_scores(
        expected.centre, expected.centre + expected.rays_mm * reach[:, None], _STEPS
    )
    shares = np.linspace(0, 1, _STEPS)[1:]
    departures = np.log(np.outer(reach / expected.radii, shares)).astype(np.float32)
    scores = scores[:, 1:] - np.log(shares, dtype=np.float32)  # the steps are even in radius, not in its logarithm
    finest = (1.0 / _STEPS) ** 2

    precision, shift = np.zeros(RAYS), np.zeros(RAYS)  # each ray's evidence, as a Gaussian
    mean, variance = centred, spread**2 + finest
    for _ in range(_ROUNDS):
        others_precision = np.maximum(1 / variance - precision, 1.0)
        others_mean = (mean / variance - shift) / others_precision
        offsets = departures - others_mean[:, None].astype(np.float32)
        fit = scores - offsets**2 * (others_precision[:, None] / 2).astype(np.float32)
        belief = np.exp(np.maximum(fit - fit.max(axis=1, keepdims=True), -30))
        belief /= belief.sum(axis=1, keepdims=True)
        moved = (belief * offsets).sum(axis=1)
        new_precision = np.maximum(
            1 / np.maximum((belief * offsets**2).sum(axis=1) - moved**2, finest), others_precision
        )
        precision += 0.5 * (new_precision - others_precision - precision)
        shift += 0.5 * ((others_mean + moved) * new_precision - others_mean * others_precision - shift)
        information = (in_batches(freedom * precision[:, None]).transpose(0, 2, 1) @ rows).sum(axis=0)
        gain = (rows @ np.linalg.inv(pinned + information)).reshape(freedom.shape)
        mean, variance = gain @ (pull + freedom.T @ shift), (gain * freedom).sum(axis=1) + finest
    return replace(expected, radii=expected.radii * np.exp(mean.clip(-3, 3)))


def through(surface: Surface, points_lps: NDArray[np.float64], width: float, slack_mm: float = 0.0) -> Surface:
    """Bend a surface to within `slack_mm` of the points. It stays as it is beyond `width` radians from each."""
    towards, radii = surface.polar(points_lps)
    slack = slack_mm * radii / np.maximum(np.linalg.norm(points_lps - surface.centre, axis=1), 0.1)
    now = surface.radii_towards(towards)
    wanted = now.clip(radii - slack, radii + slack)
    heights = np.linalg.solve(bump(towards, towards, width) + 0.01 * np.eye(len(towards)), np.log(wanted / now))
    return replace(surface, radii=surface.radii * np.exp((bump(directions(), towards, width) @ heights).clip(-3, 3)))


def in_batches(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Split a row for each ray into batches, whose products are too small for NumPy to share among threads.

    Sharing gains nothing at this size, and is many times slower while the model keeps the other cores busy.
    """
    return rows.reshape(20, -1, rows.shape[1])


def bump(towards: NDArray[np.float64], peaks: NDArray[np.float64], width: float) -> NDArray[np.float64]:
    """Weigh each direction for each peak, from 1 at the peak smoothly to 0 at `width` radians (Wendland's function)."""
    share = np.minimum(np.arccos((towards @ peaks.T).clip(-1, 1)) / width, 1)
    return (1 - share) ** 4 * (4 * share + 1)


@cache
def harmonics(size: float, position: float, elongation: float, lobes: float) -> NDArray[np.float64]:
    """Make a `freedom` from the standard deviation that each kind of departure adds to a log radius."""
    finer = np.arange(3, _DEGREES + 1) ** -3.0
    variances = np.concatenate([np.square([size, position, elongation]), lobes**2 * finer / finer.sum()])
    basis, degrees = _basis()
    return basis * np.sqrt(variances[degrees] / (2 * degrees + 1))


@cache
def _basis() -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Real spherical harmonics on the rays, each with a mean square of 1, and their degrees."""
    x, y, z = directions().T
    powers = [
        (x**a * y ** (degree - c - a) * z**c, degree)
        for degree in range(_DEGREES + 1)
        for c in range(min(degree, 1) + 1)
        for a in range(degree - c + 1)
    ]
    columns, degrees = zip(*powers, strict=True)
    return np.linalg.qr(np.column_stack(columns))[0] * np.sqrt(RAYS), np.array(degrees)


@cache
def directions() -> NDArray[np.float64]:
    """List the rays' directions, spread evenly over the sphere on a golden-angle spiral."""
    z = 1 - (2 * np.arange(RAYS) + 1) / RAYS
    angle = np.pi * (3 - np.sqrt(5)) * np.arange(RAYS)
    return np.column_stack([np.sqrt(1 - z * z) * np.cos(angle), np.sqrt(1 - z * z) * np.sin(angle), z])


def _closeness(cosines: NDArray[np.float64]) -> NDArray[np.float64]:
    weights = np.exp((cosines - cosines.max(axis=-1, keepdims=True)) / 0.08**2)
    return weights / weights.sum(axis=-1, keepdims=True)


def _weights_towards(towards: NDArray[np.float64]) -> NDArray[np.float64]:
    return _closeness(towards @ directions().T)


@cache
def _map_weights() -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """For a map of the sphere by polar angle and azimuth, the rays near each cell and their weights."""
    polar, azimuth = np.meshgrid(np.linspace(0, np.pi, 49), np.linspace(-np.pi, np.pi, 97), indexing="ij")
    cells = np.stack([np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)], axis=-1)
    cosines = cells @ directions().T
    rays = np.argpartition(-cosines, _NEIGHBOURS, axis=-1)[..., : _NEIGHBOURS + 1]
    return rays, _closeness(np.take_along_axis(cosines, rays, axis=-1))
