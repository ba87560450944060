"""The surface that each kind of mark calls for: a first line, a click at an end, or a correction."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.contouring.evidence import Surroundings, values_at
from nodalstaging.core.contouring.marks import span_mm
from nodalstaging.core.contouring.surface import RAYS, Surface, bump, directions, fitted, harmonics, in_batches, through
from nodalstaging.core.imaging.grids import corners_lps
from nodalstaging.core.imaging.resample import padded
from nodalstaging.core.imaging.volume import Volume

_MARK_ERROR_MM = 1.0
_LINE_SLACK_MM = 0.8  # a clear edge this near a line's end is better than the hand that drew it
# A line may be a node's long axis or its short one, so a short line suggests a node wider than itself.
_USUAL_RADIUS_MM, _SHARE_OF_LINE = 6.5, 0.65
_SQUARENESS = 3.2  # of the sweep's taper: real contours end more bluntly than an ellipse, which has 2
_WIDE, _NARROW = 1.6, 0.7  # radians of the surface that a correction moves, and that its last adjustment does
_OVERRULED = 0.35  # radians within which a new mark replaces an earlier one


def around_line(near: Surroundings, ends: NDArray[np.float64]) -> Surface:
    """Find a node from its first line: roughly from the line's middle, then closely from the node's own."""
    half_mm = span_mm(ends) / 2
    usual_mm = np.hypot(_SHARE_OF_LINE * half_mm, _USUAL_RADIUS_MM)
    ball = Surface(ends.mean(axis=0), np.diag(np.minimum(usual_mm, half_mm * np.array([1.6, 1.6, 2.2]))), np.ones(RAYS))
    freedom = harmonics(size=0.12, position=0.28, elongation=0.24, lobes=0.12)
    rough = fitted(near, ball, freedom, ends, _MARK_ERROR_MM, edge_weight=0.3)
    close = fitted(near, _recentred(rough), _even_freedom(0.06), ends, _MARK_ERROR_MM, edge_weight=0.9)
    return through(close, ends, _WIDE, _LINE_SLACK_MM)


def swept_to_end(
    near: Surroundings, mask: Volume, middle_lps: NDArray[np.float64], end_lps: NDArray[np.float64]
) -> Surface:
    """Sweep the contour's axial section through `middle_lps` to one end of the node, and fit that to the image."""
    x, y, z = directions().T
    level = np.hypot(x, y)
    section_mm = _exits(mask, middle_lps, np.column_stack([x, y, 0 * z]) / level[:, None])
    scale_mm = float(section_mm.mean())
    axes = np.column_stack([[scale_mm, 0, 0], [0, scale_mm, 0], end_lps - middle_lps])
    radii = ((level * scale_mm / section_mm) ** _SQUARENESS + np.abs(z) ** _SQUARENESS) ** (-1 / _SQUARENESS)
    freedom = harmonics(0.05, 0.05, 0.05, 0.05) * np.clip(3 * z, 0, 1)[:, None]  # the section itself stays
    swept = fitted(near, Surface(middle_lps, axes, radii), freedom, end_lps[None], _MARK_ERROR_MM / 2, edge_weight=0.4)
    return through(swept, end_lps[None], _NARROW)


def outline_of(mask: Volume, centre_lps: NDArray[np.float64]) -> Surface:
    """Describe a contour as seen from a point inside it, along rays that are spread to suit its shape."""
    round_ = Surface(centre_lps, np.eye(3), _exits(mask, centre_lps, directions()))
    axes = _recentred(round_).axes
    return Surface(centre_lps, axes, _exits(mask, centre_lps, directions() @ axes.T))


def corrected(near: Surroundings, old: Surface, new_lps: NDArray[np.float64], kept_lps: NDArray[np.float64]) -> Surface:
    """Take a surface through new points, leaving it where earlier marks hold it and beyond the points' reach."""
    towards = old.polar(new_lps)[0]
    held = old.polar(kept_lps)[0]
    held = held[(held @ towards.T).max(axis=1) < np.cos(_OVERRULED)]
    pins = np.concatenate([new_lps, old.centre + (held * old.radii_towards(held)[:, None]) @ old.axes.T])
    window = np.minimum(8 * bump(directions(), towards, _WIDE).max(axis=1), 1)
    change = window * np.log(through(old, pins, _WIDE).radii / old.radii)
    bent = replace(old, radii=old.radii * np.exp(change))
    freedom = _even_freedom(0.06) * np.sqrt(np.abs(change))[:, None]  # the further it moves, the less sure its place
    return through(fitted(near, bent, freedom, pins, _MARK_ERROR_MM / 3, edge_weight=0.4), new_lps, _NARROW)


def _even_freedom(spread: float) -> NDArray[np.float64]:
    return harmonics(spread, spread, spread, 2 * spread)


def _recentred(surface: Surface) -> Surface:
    """The same surface from its centre of mass, with the axes of the ellipsoid that has its second moments."""
    offsets, weights = surface.points_lps - surface.centre, surface.radii**3 / np.sum(surface.radii**3)
    shift = 0.75 * weights @ offsets
    values, vectors = np.linalg.eigh(0.6 * (offsets.T * weights) @ offsets - np.outer(shift, shift))
    moved = Surface(surface.centre + shift, vectors * np.sqrt(5 * values.clip(0.05)) @ vectors.T, np.ones(RAYS))
    towards, radii = moved.polar(surface.points_lps)
    closeness = np.exp(((in_batches(directions()) @ towards.T).reshape(RAYS, RAYS) - 1) / 0.15**2) + 1e-30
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
