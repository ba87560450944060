"""A synthetic head, neck and shoulders on a couch, with a face that can be recognised as one."""

import numpy as np
from scipy.spatial.transform import Rotation

from nodalstaging.core.imaging.volume import Volume

# Centres and radii in LPS mm. The eyes are at height 0.
FEATURES = {
    "nose": ((0, -98, -28), (13, 22, 22)),
    "lips": ((0, -90, -66), (24, 10, 8)),
    "chin": ((0, -76, -96), (22, 15, 14)),
    "left eye": ((32, -76, 0), (13, 13, 12)),
    "right eye": ((-32, -76, 0), (13, 13, 12)),
    "brow": ((0, -76, 20), (52, 16, 9)),
}
EARS = {side: ((83 * side, 12, -12), (9, 5, 26)) for side in (-1, 1)}
_SKULL, _JAW = ((0, 0, 20), (75, 97, 88)), ((0, -32, -52), (60, 58, 56))
NODE = (38, 0, -115), (9, 9, 12)


def head_scan(turn_degrees=0, tilt_degrees=0, heights_mm=(-240, 120), pixel_mm=1.5, slice_mm=3.0):
    """The CT, and a function that gives the mask of a feature's centre and radii, turned with the head or not."""
    axes = np.arange(*heights_mm, slice_mm), np.arange(-160, 150, pixel_mm), np.arange(-210, 210, pixel_mm)
    z, y, x = np.meshgrid(*(axis.astype(np.float32) for axis in axes), indexing="ij", sparse=True)
    turn = Rotation.from_euler("zx", (turn_degrees, tilt_degrees), degrees=True).as_matrix().astype(np.float32)
    turned = [row[0] * x + row[1] * y + row[2] * (z + 50) for row in turn.T]
    turned[2] -= 50
    affine = np.diag([pixel_mm, pixel_mm, slice_mm, 1.0])
    affine[:3, 3] = [axis[0] for axis in axes[::-1]]

    def mask(centre, radii, with_head=True):
        places = turned if with_head else (x, y, z)
        return sum(((p - c) / r) ** 2 for p, c, r in zip(places, centre, radii, strict=True)) <= 1

    body = mask(*_SKULL) | mask(*_JAW) | ((np.hypot(x, y - 15) < 56) & (z < -30))
    body |= mask((0, 15, -260), (200, 95, 105), False)
    for feature in (*FEATURES.values(), *EARS.values()):
        body |= mask(*feature)
    hu = np.where(body, 40, -1000) + np.random.default_rng(0).integers(-12, 12, body.shape)
    hu[:, (axes[1] > 132) & (axes[1] < 144)] = 300
    for centre, radii in (_SKULL, _JAW):
        hu[mask(centre, np.subtract(radii, 6)) & ~mask(centre, np.subtract(radii, 12))] = 900
    hu[np.broadcast_to((np.hypot(x, y + 18) < 8) & (z < -70), hu.shape)] = -980
    return Volume(hu.astype(np.int16), affine), mask
