"""How heat is coloured, in Slicer and in pictures alike."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

COLD_BELOW = 0.05  # left clear; an overlay's alpha in Slicer is on or off, so cold voxels cannot fade
# Heat, red, green, blue. Every colour stands out from grey, and lightness rises with heat.
_RAMP = np.array([[0.0, 0.15, 0.2, 0.85], [0.3, 0.65, 0.15, 0.75], [0.6, 1.0, 0.3, 0.15], [1.0, 1.0, 0.95, 0.1]])


def heat_colours(heat: ArrayLike) -> NDArray[np.float64]:
    """Red, green and blue from 0 to 1, along a new last axis."""
    return np.stack([np.interp(np.asarray(heat), _RAMP[:, 0], channel) for channel in _RAMP[:, 1:].T], axis=-1)
