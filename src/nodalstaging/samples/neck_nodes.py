"""Draws a neck node's size, contents and signs of ENE at random, and paints it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nodalstaging.core.imaging.grids import Box
from nodalstaging.samples.canvas import FAT_HU, MUSCLE_HU, Canvas, Patch, covered, waves

STRANDING, IRREGULAR_MARGIN, LOST_FAT_PLANE = SIGNS = ("stranding", "irregular margin", "lost fat plane")

# Median, least and greatest short axis in mm, from figure S4 of the paper's supplement.
SHORT_AXIS_MM = {"benign": (7, 4, 14), "metastatic": (20, 6, 37), "ene": (24, 12, 42)}
# The rest is our own choice. Some ENE is microscopic and some intact nodes are inflamed, so the classes overlap.
_SHARE_WITH_SIGNS = {"benign": 0.0, "metastatic": 0.08, "ene": 0.96}
_SIGN_STRENGTH = {"benign": (0.0, 0.0), "metastatic": (0.2, 0.6), "ene": (0.5, 1.0)}
_SHARE_NECROTIC = {"benign": 0.0, "metastatic": 0.45, "ene": 0.6}
_LONGEST_RADIUS_MM = 24.0
_SIGN_DEPTH_MM = 7.0


@dataclass(frozen=True)
class NodePlan:
    label: str
    radii_mm: tuple[float, float, float]
    necrotic: bool
    touches: str | None  # "muscle" or "vessel", with no fat between
    signs: tuple[str, ...]
    sign_strength: float
    fat_plane_mm: float


def plan_node(rng: np.random.Generator, label: str) -> NodePlan:
    """Draw a node's size and signs at random, to suit its label."""
    median, least, greatest = SHORT_AXIS_MM[label]
    spread = float(np.clip(rng.normal() / 2.5, -1, 1))
    radius = (median + spread * (greatest - median if spread > 0 else median - least)) / 2
    elongation = rng.uniform(1.2, 1.6) if label == "benign" else rng.uniform(1.03, 1.25)
    long_radii = np.minimum(radius * elongation * np.array([1, rng.uniform(1.0, 1.25)]), _LONGEST_RADIUS_MM)
    count = rng.choice([1, 2, 3], p=[0.25, 0.4, 0.35]) if rng.random() < _SHARE_WITH_SIGNS[label] else 0
    signs = tuple(SIGNS[index] for index in sorted(rng.choice(len(SIGNS), count, replace=False)))
    return NodePlan(
        label=label,
        radii_mm=(radius, float(long_radii[0]), float(long_radii[1])),
        necrotic=bool(rng.random() < _SHARE_NECROTIC[label] and radius > 5),
        touches=(None, "vessel", "muscle")[rng.choice(3, p=[0.72, 0.18, 0.1])],
        signs=signs,
        sign_strength=rng.uniform(*_SIGN_STRENGTH[label]) if signs else 0.0,
        fat_plane_mm=rng.uniform(2.0, 4.0),
    )


class NodePainter:
    """Paints in two steps, so that one node's fat never covers its neighbour."""

    def __init__(self, canvas: Canvas, rng: np.random.Generator, plan: NodePlan, centre_mm: NDArray) -> None:
        self._canvas, self._rng, self._plan = canvas, rng, plan
        radii = np.array(plan.radii_mm, np.float32)
        self._patch = patch = canvas.patch(centre_mm, 1.1 * radii + (_SIGN_DEPTH_MM + 2 if plan.signs else 5.5))
        self._outward = int(np.sign(centre_mm[0]))
        self._radius = np.sqrt((patch.x / radii[0]) ** 2 + (patch.y / radii[1]) ** 2 + (patch.z / radii[2]) ** 2)
        self._distance_mm = np.sqrt(patch.x**2 + patch.y**2 + patch.z**2) + 1e-3
        lobes = 0.025 * waves(rng, patch, 2.2 * float(radii[0]))
        self._outside_mm = (self._radius - 1 + lobes) * self._distance_mm / (self._radius + 1e-3 / radii[0])

        # A lost fat plane faces the sternomastoid; the other signs may face anywhere but the vessels.
        angle = np.radians(rng.uniform(-1, 1) * (35 if LOST_FAT_PLANE in plan.signs else 110))
        facing = np.array([self._outward * np.cos(angle), np.sin(angle), rng.uniform(-0.15, 0.15)])
        on_margin = facing / np.linalg.norm(facing / radii)
        self.sign_lps_mm = centre_mm + on_margin if plan.signs else None
        self._at_sign = _near(patch, on_margin, 7 + 5 * plan.sign_strength)
        if IRREGULAR_MARGIN in plan.signs:
            spikes = np.clip(waves(rng, _tall(patch), 7.0, 8) + 0.3, -0.6, 1.5)
            self._outside_mm -= 2.5 * plan.sign_strength * self._at_sign * spikes

    def paint_surroundings(self) -> None:
        plan, patch, blend = self._plan, self._patch, self._canvas.blend
        in_body = self._canvas.voxels[patch.box] > 2 * FAT_HU
        fat = np.clip(plan.fat_plane_mm + 0.5 - self._outside_mm, 0, 1) * in_body
        blend(patch.box, fat, FAT_HU)
        if plan.touches == "muscle":
            blend(patch.box, fat * np.clip(8 * (self._outward * patch.x / self._distance_mm - 0.8), 0, 1), MUSCLE_HU)
        if not plan.signs:
            return
        reach = self._at_sign * np.clip(1.6 - 1.6 * self._outside_mm / _SIGN_DEPTH_MM, 0, 1) * in_body
        opacity = 0.35 + 0.65 * plan.sign_strength
        if LOST_FAT_PLANE in plan.signs:
            blend(patch.box, reach * opacity, 105)
        if IRREGULAR_MARGIN in plan.signs:  # an indistinct edge
            blend(patch.box, reach * opacity * np.clip(1.2 - self._outside_mm / 5, 0, 1), 90)
        if STRANDING in plan.signs:
            around = np.arctan2(patch.y, patch.x) * np.float32(plan.radii_mm[0] / 0.6)
            streaks = np.clip(0.7 + 0.4 * np.sin(around + 1.5 * waves(self._rng, _tall(patch), 9.0)), 0, 1)
            blend(patch.box, reach * opacity * streaks, 85)

    def paint_node(self, taken: NDArray) -> NDArray:
        """Return the node's voxels on its `box`, less those already `taken` on the canvas's grid."""
        plan, patch, rng = self._plan, self._patch, self._rng
        solid_hu = rng.uniform(60, 95) if plan.label == "benign" else rng.uniform(70, 110)
        hu = solid_hu + (2 if plan.label == "benign" else 6) * waves(rng, patch, 11.0)
        if plan.necrotic:
            core = rng.uniform(0.4, 0.72) - self._radius + 0.07 * waves(rng, patch, 1.3 * plan.radii_mm[0])
            hu += np.clip(core * plan.radii_mm[0] / 1.5 + 0.5, 0, 1) * (rng.uniform(12, 32) - hu)
        self._canvas.blend(patch.box, covered(self._outside_mm), hu)
        pieces, _ = ndimage.label((self._outside_mm < 0) & ~taken[patch.box])
        inside = pieces == 1 + np.bincount(pieces.ravel())[1:].argmax()  # a spicule's tip can come adrift
        taken[patch.box] |= inside
        return inside

    @property
    def box(self) -> Box:
        return self._patch.box


def _near(patch: Patch, point_mm: NDArray, reach_mm: float) -> NDArray:
    """1 around the point, falling to 0 at about `reach_mm`."""
    x, y, z = point_mm.astype(np.float32)
    distance = np.sqrt((patch.x - x) ** 2 + (patch.y - y) ** 2 + (0.8 * (patch.z - z)) ** 2)
    return np.clip((1.2 - distance / reach_mm) * 2.5, 0, 1)


def _tall(patch: Patch) -> Patch:
    """Coordinates in which a pattern changes slowly from slice to slice, so that thick slices keep it."""
    return Patch(patch.box, patch.x, patch.y, patch.z / 3)
