"""The pictures of the teaching sheet: the coordinator's own, and schematic drawings of the seven signs."""

import base64
import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from nodalstaging.core.errors import InputError
from nodalstaging.study.protocol import TeachingPicture

_LONGEST_SIDE_PX = 720
_SIDE_PX = 320  # drawn large, and shown at half size
_FAT, _NECROSIS, _MUSCLE, _NODE, _VESSEL = 40, 85, 125, 175, 240
_POINTER = (255, 200, 40)
_ANGLES = np.linspace(0, 2 * np.pi, 240, endpoint=False)
_ARROWS = {  # from tail to tip
    "stranding": ((30, 30), (78, 78)),
    "lost_plane": ((300, 50), (252, 116)),
    "lobular": ((40, 40), (104, 108)),
    "irregular": ((28, 36), (84, 90)),
    "necrosis": ((40, 40), (136, 146)),
    "matted": ((20, 190), (100, 164)),
    "over_30mm": ((148, 160), (244, 160)),
}


def teaching_picture(path: Path, caption: str = "") -> TeachingPicture:
    """Read a picture for the teaching sheet. Only its pixels are kept: its name and its tags could name a patient."""
    try:
        with Image.open(path) as opened:
            picture = ImageOps.exif_transpose(opened)
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path.name} could not be read as a picture. Choose a PNG or JPEG file.") from error
    if picture.mode.startswith(("I", "F")):  # more than 8 bits, which a plain conversion clips to white
        grey = np.asarray(picture, dtype=float)
        picture = Image.fromarray(np.interp(grey, (grey.min(), grey.max()), (0, 255)).astype(np.uint8))
    picture = picture.convert("RGBA")
    picture.thumbnail((_LONGEST_SIDE_PX,) * 2)
    bare, jpeg = Image.new("RGB", picture.size, "white"), io.BytesIO()
    bare.paste(picture, mask=picture)
    bare.save(jpeg, "JPEG", quality=92)
    return TeachingPicture(caption.strip(), base64.b64encode(jpeg.getvalue()).decode())


def sign_picture(sign: str | None) -> bytes:
    """Draw a PNG of a sign, named by its code, or of a node with no sign, in the greys of a soft-tissue window."""
    grey = Image.new("L", (_SIDE_PX, _SIDE_PX), _FAT)
    draw, rng = ImageDraw.Draw(grey), np.random.default_rng(3)
    draw.ellipse((244 if sign == "lost_plane" else 262, -60, 440, 380), fill=_MUSCLE)
    draw.ellipse((14, 256, 66, 308), fill=_VESSEL)
    _draw_node(draw, sign, rng)
    blurred = np.asarray(grey.filter(ImageFilter.GaussianBlur(3 if sign == "irregular" else 1.6)), dtype=float)
    picture = Image.fromarray(np.clip(blurred + rng.normal(0, 7, blurred.shape), 0, 255).astype(np.uint8)).convert(
        "RGB"
    )
    if sign:
        _arrow(ImageDraw.Draw(picture), *_ARROWS[sign])
    if sign == "over_30mm":
        _arrow(ImageDraw.Draw(picture), (148, 160), (52, 160))
    png = io.BytesIO()
    picture.resize((_SIDE_PX // 2,) * 2, Image.Resampling.LANCZOS).save(png, "PNG")
    return png.getvalue()


def _draw_node(draw: ImageDraw.ImageDraw, sign: str | None, rng: np.random.Generator) -> None:
    def blob(x: float, y: float, radii: NDArray | float, grey: int = _NODE) -> None:
        draw.polygon(list(zip(x + radii * np.cos(_ANGLES), y + radii * np.sin(_ANGLES), strict=True)), fill=grey)

    oval = 62 - 6 * np.cos(2 * _ANGLES)
    match sign:
        case "stranding":
            blob(134, 146, oval + 14, _FAT + 28)
            for angle, length in zip(rng.uniform(2.6, 5.0, 22), rng.uniform(80, 118, 22), strict=True):
                draw.line((148, 160, 148 + length * np.cos(angle), 160 + length * np.sin(angle)), fill=115, width=3)
            blob(148, 160, oval)
        case "lost_plane":
            blob(204, 160, oval)
        case "lobular":
            blob(148, 160, 54 + 26 * np.abs(np.sin(2.5 * (_ANGLES - 4.0))))
        case "irregular":
            blob(148, 160, oval + np.interp(_ANGLES, _ANGLES[::6], rng.uniform(0, 26, 40) * np.resize([1, -0.3], 40)))
        case "necrosis":
            blob(148, 160, oval + 8)
            blob(148, 160, 42 + 5 * np.sin(3 * _ANGLES), _NECROSIS)
        case "matted":
            for x, y, radius in ((128, 112, 52), (190, 166, 48), (122, 206, 46)):
                blob(x, y, radius + 2, _NODE - 25)
                blob(x, y, radius - 2)
        case "over_30mm":
            blob(148, 160, 90 + 8 * np.cos(2 * _ANGLES))
        case _:
            blob(148, 160, oval)


def _arrow(draw: ImageDraw.ImageDraw, tail: tuple[int, int], tip: tuple[int, int]) -> None:
    back = np.subtract(tail, tip) / np.linalg.norm(np.subtract(tail, tip))
    neck, side = tip + 20 * back, 9 * np.array([back[1], -back[0]])
    draw.line((*tail, *neck), fill=_POINTER, width=5)
    draw.polygon([tip, tuple(neck + side), tuple(neck - side)], fill=_POINTER)
