"""A node in three planes with its contour, heat map and result, as a PNG."""

import io
import textwrap

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from nodalstaging.core.imaging.cleaning import split_node
from nodalstaging.core.imaging.grids import corners_lps
from nodalstaging.core.imaging.resample import padded, resample
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.predictions.heat_colours import COLD_BELOW, heat_colours
from nodalstaging.core.predictions.result import HEAT_MAP_LEGEND, NodeResult
from nodalstaging.ene.dualnet.architecture import WINDOW_HU
from nodalstaging.ene.dualnet.inputs import AIR_HU
from nodalstaging.ene.result_text import report_text

_SIDE = 320
_LINE = 19
_OPACITY = 0.5
_CONTOUR_COLOUR = (0.3, 1.0, 0.5)
# As radiologists view them: the LPS axis across the picture, the one down it with its sign, and the left edge's letter.
_PLANES = {"Axial": (0, 1, 1, "R"), "Coronal": (0, 2, -1, "R"), "Sagittal": (1, 2, -1, "A")}


def node_picture(ct: Volume, node: Node, result: NodeResult) -> bytes:
    """Draw the node in three planes, as a PNG."""
    mask = split_node(node)[0].mask
    corners = corners_lps(mask)
    pixel_mm = max(70.0, np.ptp(corners, axis=0).max() + 30) / _SIDE
    lines = [line for text in report_text([result]).splitlines() for line in textwrap.wrap(text, 130)]
    picture = Image.new("RGB", (3 * _SIDE, _SIDE + _LINE * (len(lines) + 3)))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(14)
    for place, (title, (across, down, sign, left_letter)) in enumerate(_PLANES.items()):
        affine = np.eye(4)
        affine[:3, :3] = np.eye(3)[:, [across, down, 3 - across - down]] * (pixel_mm, sign * pixel_mm, 1)
        affine[:3, 3] = corners.mean(axis=0) - affine[:3, :2].sum(axis=1) * (_SIDE - 1) / 2
        picture.paste(_plane(ct, mask, result.heat_map, affine), (place * _SIDE, 0))
        draw.text((place * _SIDE + 6, 4), title, font=font, stroke_width=1, stroke_fill="black")
        draw.text((place * _SIDE + 6, _SIDE // 2), left_letter, font=font, stroke_width=1, stroke_fill="black")
    top = _SIDE + _LINE // 2
    picture.paste(_image(heat_colours(np.tile(np.linspace(0, 1, 160), (12, 1)))), (22, top + 3))
    draw.text((8, top), "0", font=font)
    draw.text((188, top), f"1    {HEAT_MAP_LEGEND}", font=font)
    for number, line in enumerate(lines):
        draw.text((8, _SIDE + _LINE * (number + 2)), line.replace("³", "3"), font=font)
    encoded = io.BytesIO()
    picture.save(encoded, "PNG", compress_level=3)
    return encoded.getvalue()


def _plane(ct: Volume, mask: Volume, heat_map: Volume | None, affine: np.ndarray) -> Image.Image:
    def sampled(volume: Volume, fill: float = 0) -> np.ndarray:
        return resample(volume, affine, (1, _SIDE, _SIDE), order=1, fill=fill).voxels[0]

    colours = np.interp(sampled(ct, AIR_HU), WINDOW_HU, (0, 1))[..., None].repeat(3, axis=-1)
    if heat_map is not None:
        heat = sampled(heat_map)
        colours += (heat >= COLD_BELOW)[..., None] * _OPACITY * (heat_colours(heat) - colours)
    inside = sampled(padded(mask)) >= 0.5
    colours[inside & ~ndimage.binary_erosion(inside)] = _CONTOUR_COLOUR
    return _image(colours)


def _image(colours: np.ndarray) -> Image.Image:
    return Image.fromarray(np.rint(colours * 255).astype(np.uint8))
