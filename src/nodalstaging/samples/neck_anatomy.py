"""A contrast-enhanced neck from the thyroid to the jaw, without its nodes. Positions are LPS mm."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nodalstaging.samples.canvas import AIR_HU, BONE_HU, FAT_HU, MARROW_HU, MUSCLE_HU, Canvas

SIZE_MM = (204.0, 152.0, 124.0)
JUGULAR_XY_MM = (33.0, -8.0)  # on the left; the right is its mirror image
JUGULAR_RADIUS_MM = 5.5
STERNOMASTOID_INNER_X_MM = 41.0
_VERTEBRA_HEIGHT_MM = 17.0
_SIDES = (-1, 1)

# Centre, radii and turn of the left-hand muscles that run the length of the neck.
_DEEP_MUSCLES = (
    ((9, -6), (6, 3.5), 0),  # longus colli
    ((28, 6), (5, 6), 0),  # scalenes
    ((11, 37), (9, 9), 0),  # multifidus and semispinalis cervicis
    ((19, 47), (17, 4.5), -30),  # semispinalis capitis
    ((35, 28), (6, 11), 20),  # levator scapulae
    ((23, 54), (20, 3), -28),  # splenius and trapezius
)


def paint_neck(canvas: Canvas, rng: np.random.Generator, bulge_mm: Mapping[int, NDArray]) -> None:
    """Paint the neck. `bulge_mm` is how far nodes push each sternomastoid and the skin outward, over (z, y)."""
    muscle_hu = MUSCLE_HU + rng.uniform(-6, 10)
    _skin_and_fat(canvas, rng.uniform(-1, 5), bulge_mm)
    for side in _SIDES:
        for centre, radii, degrees in _DEEP_MUSCLES:
            canvas.column(muscle_hu, (side * centre[0], centre[1]), radii, side * degrees)
        x = STERNOMASTOID_INNER_X_MM + 6 + _along(canvas, (-60, -11), (-25, 0), (60, 2)) + bulge_mm[side]
        y, turn = _along(canvas, (-60, -27), (0, -8), (60, 8)), _along(canvas, (-60, -42), (0, -15), (60, 0))
        canvas.column(muscle_hu, (side * x, y), (6, 19), side * turn)
    _throat(canvas, muscle_hu)
    _spine(canvas, rng.uniform(0, _VERTEBRA_HEIGHT_MM))


def paint_vessels(canvas: Canvas, blood_hu: float) -> None:
    """Paint the neck's great vessels."""
    fork_mm = _along(canvas, (5, 0), (35, 4.5))
    for side in _SIDES:
        jugular = (side * JUGULAR_XY_MM[0], JUGULAR_XY_MM[1])
        canvas.column(blood_hu - 35, jugular, (JUGULAR_RADIUS_MM - 0.5, JUGULAR_RADIUS_MM + 0.5))
        canvas.column(blood_hu, (side * 23.5, -11 + fork_mm), (3.4, 3.4))
        canvas.column(blood_hu, (side * 23.5, -11 - fork_mm), (2.4, 2.4), z_mm=(5, np.inf))
        canvas.column(blood_hu, (side * 15, 4), (1.9, 1.9))


def _along(canvas: Canvas, *points: tuple[float, float]) -> NDArray:
    """A value for each slice, interpolated between (z, value) points."""
    z_mm, values = np.transpose(points)
    return np.interp(canvas.z, z_mm, values)


def _skin_and_fat(canvas: Canvas, padding_mm: float, bulge_mm: Mapping[int, NDArray]) -> None:
    chin_mm = _along(canvas, (10, 0), (50, 7))
    right_mm, left_mm = (0.4 * bulge_mm[side] + 0.6 * bulge_mm[side].max(axis=1, keepdims=True) for side in _SIDES)
    shift_mm = (left_mm - right_mm) / 2
    half_width = 59 + padding_mm + _along(canvas, (-62, 7), (-30, 0), (20, 0), (62, 4)) + (left_mm + right_mm) / 2
    half_depth = 60 + padding_mm / 2 + chin_mm
    for hu, inset_mm in ((30.0, 0.0), (FAT_HU, 1.6)):
        canvas.column(hu, (shift_mm, 5 - chin_mm), (half_width - inset_mm, half_depth - inset_mm))


def _throat(canvas: Canvas, muscle_hu: float) -> None:
    wall = (_along(canvas, (-45, 11), (-20, 17), (62, 19)), _along(canvas, (-45, 15), (-20, 17), (62, 15)))
    canvas.column(muscle_hu, (0, -26), wall)
    canvas.ball(muscle_hu + 8, (0, -44, 52), (19, 17, 32))  # tongue base
    for side in _SIDES:
        canvas.column(muscle_hu, (side * 11, -45), (10, 3), side * 28, (-np.inf, 16))  # strap muscles
        canvas.ball(150, (side * 15, -26, -48), (6.5, 10, 22))  # thyroid lobe
        canvas.ball(90, (side * 27, -33, 34), (8, 10, 15))  # submandibular gland
        canvas.column(330, (side * 10, -31), (15, 1.4), side * 54, (-24, 4))  # thyroid cartilage
        canvas.column(600, (side * 10, -36), (14, 1.7), side * 42, (15, 20))  # hyoid
        for hu, inset_mm in ((BONE_HU + 300, 0.0), (MARROW_HU, 2.2)):  # mandible
            canvas.column(hu, (side * 22, -50), (27 - inset_mm, 4.5 - inset_mm), side * 35, (50, np.inf))
    width: ArrayLike = _along(canvas, (-35, 8), (-14, 3.5), (0, 8), (20, 13), (62, 11))
    depth: ArrayLike = _along(canvas, (-35, 8.5), (-14, 10), (10, 7), (62, 6))
    canvas.column(AIR_HU, (0, _along(canvas, (-14, -29), (25, -21))), (width, depth))


def _spine(canvas: Canvas, phase_mm: float) -> None:
    height = (canvas.z + phase_mm) % _VERTEBRA_HEIGHT_MM / _VERTEBRA_HEIGHT_MM
    body, arch = height > 0.22, height > 0.4
    for hu, inset_mm in ((BONE_HU, 0.0), (MARROW_HU, 1.4)):
        canvas.column(np.where(arch, hu, MUSCLE_HU), (0, 19), (15.5 - inset_mm, 11.5 - inset_mm))
        canvas.column(hu, (0, 35), (arch * (3 - inset_mm), 9 - inset_mm))
        for side in _SIDES:
            canvas.column(hu, (side * 19, 15), (6.5 - inset_mm, 6 - inset_mm))
            canvas.column(hu, (side * 15, 4), (arch * (6 - inset_mm), 4.2 - inset_mm))
        canvas.column(np.where(body, hu, 85), (0, 4), (11.5 - inset_mm, 8 - inset_mm))
    canvas.column(15, (0, 19), (11, 7))  # spinal canal
    canvas.column(40, (0, 19), (6, 4))
