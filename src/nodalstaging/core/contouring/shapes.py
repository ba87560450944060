"""The surface that each kind of mark calls for: a first line, a click at an end, or a correction."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.contouring.evidence import Surroundings, values_at
from nodalstaging.core.contouring.marks import span_mm
from nodalstaging.core.contouring.surface import RAYS, Surface, bump, directions, fitted, harmonics, through
from nodalstaging.core.imaging.grids import corners_lps
from nodalstaging.core.imaging.resample import padded
from nodalstaging.core.imaging.volume import Volume

MARK_ERROR_MM = 1.0
TYP, TYPW, TALL = 11.0, 0.3, 1.1
S0, S1, S2, S3 = 0.15, 0.2, 0.2, 0.12
W1, W2, W3, W4 = 0.3, 0.6, 0.4, 0.4
R2 = 0.12
EXP, ENDS, SLACK, WIDTH, LOC, PINE = 2.8, 0.1, 0.8, 1.5, 0.3, 1.0


def around_line(near: Surroundings, ends: NDArray[np.float64]) -> Surface:
    """Find a node from its first line: roughly from the line's middle, then closely from the node's own."""
    half_mm = span_mm(ends) / 2
    wide_mm = half_mm * (TYP / half_mm) ** (TYPW / 2)
    axes = np.diag([wide_mm, wide_mm, TALL * half_mm * (TYP / half_mm) ** TYPW])
    ball = Surface(ends.mean(axis=0), axes, np.ones(RAYS))
    rough = fitted(near, ball, harmonics(S0, S1, S2, S3), ends, PINE, W1)
    close = fitted(near, _recentred(rough), harmonics(R2 / 2, R2 / 2, R2 / 2, R2), ends, PINE, W2)
    return through(close, ends, WIDTH, SLACK)


def swept_to_end(
    near: Surroundings, mask: Volume, middle_lps: NDArray[np.float64], end_lps: NDArray[np.float64]
) -> Surface:
    """Sweep the contour's axial section through `middle_lps` to one end of the node, and fit that to the image."""
    x, y, z = directions().T
    level = np.hypot(x, y)
    flat = np.column_stack([x, y, 0 * z]) / level[:, None]
    section_mm = _exits(mask, middle_lps, flat)
    scale_mm = float(section_mm.mean())
    axes = np.column_stack([[scale_mm, 0, 0], [0, scale_mm, 0], end_lps - middle_lps])
    radii = ((level * scale_mm / section_mm) ** EXP + np.abs(z) ** EXP) ** (-1 / EXP)
    freedom = harmonics(ENDS, ENDS, ENDS, ENDS) * np.clip(3 * z, 0, 1)[:, None]
    swept = fitted(near, Surface(middle_lps, axes, radii), freedom, end_lps[None], 0.5, W3)
    return through(swept, end_lps[None], 1.0)


def outline_of(mask: Volume, centre_lps: NDArray[np.float64]) -> Surface:
    """Describe a contour as seen from a point inside it, along rays that are spread to suit its shape."""
    round_ = Surface(centre_lps, np.eye(3), _exits(mask, centre_lps, directions()))
    axes = _recentred(round_).axes
    return Surface(centre_lps, axes, _exits(mask, centre_lps, directions() @ axes.T))


def corrected(near: Surroundings, old: Surface, new_lps: NDArray[np.float64], kept_lps: NDArray[np.float64]) -> Surface:
    """Take a surface through new points, leaving it where earlier marks hold it and beyond the points' reach."""
    towards = old.polar(new_lps)[0]
    held = old.polar(kept_lps)[0]
    held = held[(held @ towards.T).max(axis=1) < np.cos(0.3)]  # a mark on top of an earlier one overrules it
    pins = np.concatenate([new_lps, old.centre + (held * old.radii_towards(held)[:, None]) @ old.axes.T])
    window = np.minimum(8 * bump(directions(), towards, WIDTH).max(axis=1), 1)
    change = window * np.log(through(old, pins, WIDTH).radii / old.radii)
    bent = replace(old, radii=old.radii * np.exp(change))
    freedom = harmonics(0.5, 0.5, 0.5, 1.0) * (LOC * np.sqrt(np.abs(change)))[:, None]
    return through(fitted(near, bent, freedom, pins, 0.3, W4), new_lps, 0.7)


def _recentred(surface: Surface) -> Surface:
    """The same surface from its centre of mass, with the axes of the ellipsoid that has its second moments."""
    offsets, weights = surface.points_lps - surface.centre, surface.radii**3 / np.sum(surface.radii**3)
    shift = 0.75 * weights @ offsets
    values, vectors = np.linalg.eigh(0.6 * (offsets.T * weights) @ offsets - np.outer(shift, shift))
    moved = Surface(surface.centre + shift, vectors * np.sqrt(5 * values.clip(0.05)) @ vectors.T, np.ones(RAYS))
    towards, radii = moved.polar(surface.points_lps)
    closeness = np.exp((directions() @ towards.T - 1) / 0.15**2) + 1e-30
    return replace(moved, radii=closeness @ radii / closeness.sum(axis=1))


def _exits(mask: Volume, centre_lps: NDArray[np.float64], rays: NDArray[np.float64]) -> NDArray[np.float64]:
    """How many times each ray fits between the centre and where it first leaves the contour."""
    shares = np.linspace(0, 1, 64)
    reach_mm = np.linalg.norm(corners_lps(mask) - centre_lps, axis=1).max()
    tips = reach_mm / np.linalg.norm(rays, axis=1)
    inside = values_at(padded(mask), centre_lps + (rays * tips[:, None])[:, None] * shares[:, None])
    inside[:, 0], inside[:, -1] = np.maximum(inside[:, 0], 0.75), 0
    first = (inside < 0.5).argmax(axis=1)
    before, after = inside[np.arange(len(rays)), first - 1], inside[np.arange(len(rays)), first]
    return tips * (first - 1 + (before - 0.5) / (before - after)) / (len(shares) - 1)
