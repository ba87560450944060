"""An axial picture of the tumour or a node, with the PET fused beside it."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from nodalstaging.core.imaging.resample import resample
from nodalstaging.core.imaging.volume import Volume

SHOWN_SUV = (1.0, 8.0)  # clear below the first, brightest from the second
SCALE_BAR_MM = 20
_PIXELS = 320
_PET_OPACITY = 0.55
_HOT_COLOURS = np.array([(0, 0, 0), (230, 0, 0), (255, 130, 0), (255, 235, 0)])
_MARKER_COLOUR = (0, 220, 255)


@dataclass(frozen=True, eq=False)
class KeyView:
    """The scans around one axial square."""

    centre_lps: tuple[float, ...]
    field_mm: float
    ring_mm: float  # the diameter of the ring that points it out
    window_hu: tuple[float, float]  # width, level
    ct: Volume
    pet: Volume | None  # only in SUVbw


def key_pictures(view: KeyView) -> list[bytes]:
    """Draw the CT and, with a PET, their fusion, as PNG. The patient's right is on the left."""
    width, level = view.window_hu
    grey = np.interp(_square(view, view.ct, -1024), (level - width / 2, level + width / 2), (0, 255))
    pictures = [np.dstack([grey] * 3)]
    if view.pet is not None:
        suv = _square(view, view.pet, 0)
        stops = np.linspace(0, SHOWN_SUV[1], len(_HOT_COLOURS))
        colours = np.dstack([np.interp(suv, stops, channel) for channel in _HOT_COLOURS.T])
        opacity = _PET_OPACITY * np.interp(suv, (SHOWN_SUV[0], 2 * SHOWN_SUV[0]), (0, 1))[..., None]
        pictures.append(pictures[0] * (1 - opacity) + colours * opacity)
    return [_annotated(picture, view) for picture in pictures]


def _square(view: KeyView, scan: Volume, fill: float) -> NDArray:
    pixel_mm = view.field_mm / _PIXELS
    affine = np.diag([pixel_mm, pixel_mm, 1.0, 1.0])
    affine[:3, 3] = np.subtract(view.centre_lps, np.array([1, 1, 0]) * pixel_mm * (_PIXELS - 1) / 2)
    return resample(scan, affine, (1, _PIXELS, _PIXELS), 1, fill).voxels[0]


def _annotated(rgb: NDArray, view: KeyView) -> bytes:
    picture, encoded = Image.fromarray(rgb.astype(np.uint8)), io.BytesIO()
    draw, middle, pixels_a_mm = ImageDraw.Draw(picture), _PIXELS / 2, _PIXELS / view.field_mm
    radius = view.ring_mm / 2 * pixels_a_mm
    for start in range(20, 360, 90):
        draw.arc([middle - radius] * 2 + [middle + radius] * 2, start, start + 50, _MARKER_COLOUR, 3)
    font = ImageFont.load_default(24)
    for letter, x in (("R", 14), ("L", _PIXELS - 14)):
        draw.text((x, 18), letter, "white", font, "mm", stroke_width=2, stroke_fill="black")
    draw.rectangle([10, _PIXELS - 17, 10 + SCALE_BAR_MM * pixels_a_mm, _PIXELS - 10], "white", "black")
    picture.save(encoded, "PNG", compress_level=1)
    return encoded.getvalue()
