"""Winograd's minimal filtering: a tile of a 3x3x3 convolution from fewer multiplications.

With a tile's inputs d and a kernel g, the tile's outputs are `outputs @ ((kernel @ g) * (inputs @ d))`.
"""

from dataclasses import dataclass
from functools import cache, reduce

import numpy as np
from numpy.typing import NDArray

from nodalstaging.ene.dualnet.architecture import Shape

# Interpolation points by tile length. Reciprocal pairs near 1 keep float32 rounding small.
_POINTS = {2: (0.0, 1.0, -1.0), 4: (0.0, 2 / 3, -2 / 3, 1.5, -1.5)}


@dataclass(frozen=True, eq=False)
class Transform:
    inputs: NDArray[np.float64]  # (products, products)
    kernel: NDArray[np.float64]  # (products, taps)
    outputs: NDArray[np.float64]  # (cells in a tile, products)


@cache
def transform(tile: Shape) -> Transform:
    """Build the Winograd matrices for a tile over one or more axes, flattened in C order."""
    axes = [_axis(length) for length in tile]
    return Transform(*(reduce(np.kron, matrices) for matrices in zip(*axes, strict=True)))


def _axis(length: int) -> tuple[NDArray, ...]:
    if length == 1:
        return np.eye(3), np.eye(3), np.ones((1, 3))

    def evaluation(terms: int) -> NDArray[np.float64]:
        at_infinity = np.eye(terms)[-1]
        return np.vstack([np.vander(_POINTS[length], terms, increasing=True), at_infinity])

    return np.linalg.inv(evaluation(length + 2)).T, evaluation(3), evaluation(length).T
