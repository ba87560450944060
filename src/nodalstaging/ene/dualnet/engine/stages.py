"""The architecture as the engine sees it: each layer's shapes and tiling, and its weights made ready."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nodalstaging.ene.dualnet.architecture import INPUT_AVERAGE, NORM_EPSILON, Layer, Shape, Weights
from nodalstaging.ene.dualnet.engine.winograd import transform

# Larger tiles multiply less but have larger kernels to fetch, which pays only where a map has many cells.
_TILES = {
    "conv2": (4, 4, 4),
    "conv3a": (4, 4, 4),
    "conv3b": (2, 2, 2),
    "conv4a": (2, 2, 2),
    "conv4b": (2, 2, 2),
    "conv2s": (4, 4, 4),
    "conv3as": (2, 4, 4),
    "conv3bs": (2, 4, 4),
    "conv4as": (1, 2, 2),
    "conv4bs": (1, 2, 2),
}


@dataclass(frozen=True)
class Stage:
    """A 3x3x3 convolution with its pooling."""

    layer: Layer
    shape: Shape  # of its map before pooling

    @property
    def name(self) -> str:
        return self.layer.name

    @property
    def reads_image(self) -> bool:
        """The first stage has one input channel, so it is a plain matrix product with a tile for each pooled cell."""
        return self.name not in _TILES

    @property
    def pool(self) -> Shape:
        return self.layer.pool or (1, 1, 1)

    @property
    def tile(self) -> Shape:
        return self.pool if self.reads_image else _TILES[self.name]

    @property
    def patch(self) -> Shape:
        return tuple(length + 2 for length in self.tile)

    @property
    def pooled_shape(self) -> Shape:
        sides = zip(self.shape, self.layer.pool_padding, self.pool, strict=True)
        return tuple((size + 2 * padding) // pool for size, padding, pool in sides)


@dataclass(frozen=True)
class Branch:
    name: str
    stages: tuple[Stage, ...]
    dense: tuple[Layer, ...]  # a convolution that covers its whole map is a dense layer too

    @classmethod
    def of(cls, name: str, input_shape: Shape, layers: tuple[Layer, ...]) -> "Branch":
        shape = tuple(size // average for size, average in zip(input_shape, INPUT_AVERAGE, strict=True))
        stages = []
        for layer in layers:
            if layer.kernel == 3:
                stages.append(Stage(layer, shape))
                shape = stages[-1].pooled_shape
        return cls(name, tuple(stages), layers[len(stages) :])


def ready_weights(layer: Layer, stage: Stage | None, weights: Weights) -> Iterator[tuple[str, np.ndarray]]:
    """The layer's kernel and bias with batch norm folded in. Takes the originals out of `weights`, to free them."""
    kernel, bias, *norm = (weights.pop(name) for name in layer.weight_shapes)
    scale = np.ones(layer.outputs, np.float32)
    if norm:
        gamma, beta, mean, variance = norm
        scale = gamma / np.sqrt(variance + np.float32(NORM_EPSILON))
        bias = (bias - mean) * scale + beta
    # Each branch makes one new array and scales it in place: fresh memory costs more here than arithmetic.
    if stage is None:
        kernel = np.array(np.moveaxis(kernel, 1, -1), order="C").reshape(layer.outputs, -1)
    elif stage.reads_image:
        kernel = _shifted_kernels(kernel[:, 0], stage)
    else:
        products = transform(stage.tile).kernel.astype(np.float32) @ kernel.reshape(-1, 27).T
        kernel = products.reshape(-1, layer.outputs, layer.inputs)
    kernel *= scale[:, None]
    yield f"{layer.name}.kernel", kernel
    yield f"{layer.name}.bias", np.array(bias)


def _shifted_kernels(kernel: np.ndarray, stage: Stage) -> np.ndarray:
    """(cells in a pool, outputs, patch): the kernel at each of its places in the patch."""
    shifted = np.zeros((*stage.pool, len(kernel), *stage.patch), np.float32)
    for z, y, x in np.ndindex(stage.pool):
        shifted[z, y, x, :, z : z + 3, y : y + 3, x : x + 3] = kernel
    return shifted.reshape(-1, len(kernel), np.prod(stage.patch))
