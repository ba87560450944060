"""DualNet, written once as data. Every graph, the importer and the training network are built from it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from numpy.typing import NDArray

Shape: TypeAlias = tuple[int, ...]  # along (z, y, x)
# Keyed "<layer>.<part>", in PyTorch's layout; see Layer.weight_shapes.
Weights: TypeAlias = "dict[str, NDArray]"

GRID_MM = (1.0, 1.0, 3.0)  # along (x, y, z)
DILATION_VOXELS = 4  # in plane only
WINDOW_HU = (-175, 275)
BACKGROUND = 0.001  # the value of both inputs outside the dilated node
BOX_SHAPE = (32, 118, 118)
SMALL_SHAPE = (32, 32, 32)
INPUT_AVERAGE = (2, 1, 1)  # each branch starts with this average pooling

LEAK = 0.03
NORM_EPSILON = 0.001
L2_PENALTY = 0.001
METASTASIS, ENE = 0, 1  # the outputs, each through its own sigmoid
GRADCAM_LAYERS = ("conv3a", "conv3b", "conv4b", "conv3bs", "conv4bs")
DEFAULT_GRADCAM_LAYER = "conv3a"


@dataclass(frozen=True)
class Layer:
    """A convolution or a dense layer, then: batch norm, activation, zero padding, max pooling, dropout."""

    name: str
    inputs: int  # channels; a dense layer flattens a map with channels last
    outputs: int
    kernel: int = 3  # edge of the cube, or 0 for a dense layer; only 3 is zero padded
    normalised: bool = True
    activation: Literal["leaky", "relu", "linear"] = "leaky"
    pool_padding: Shape = (0, 0, 0)
    pool: Shape | None = None  # drops a remainder
    dropout: float = 0.0
    penalised: bool = True

    @property
    def weight_shapes(self) -> dict[str, Shape]:
        cube = (self.kernel,) * 3 if self.kernel else ()
        vectors = ("bias", "gamma", "beta", "mean", "variance") if self.normalised else ("bias",)
        shapes = {"kernel": (self.outputs, self.inputs, *cube)} | dict.fromkeys(vectors, (self.outputs,))
        return {f"{self.name}.{part}": shape for part, shape in shapes.items()}


@dataclass(frozen=True)
class Architecture:
    """The head's first layer reads (small, box) joined. The layer named HPV_LAYER reads (hpv, previous) joined."""

    box: tuple[Layer, ...]
    small: tuple[Layer, ...]
    head: tuple[Layer, ...]  # ends in the two logits

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self.box + self.small + self.head

    @property
    def uses_hpv(self) -> bool:
        return any(layer.name == HPV_LAYER for layer in self.head)

    @property
    def weight_shapes(self) -> dict[str, Shape]:
        return {name: shape for layer in self.layers for name, shape in layer.weight_shapes.items()}

    def branches(self) -> Iterator[tuple[str, Shape, tuple[Layer, ...]]]:
        """Each input's name and shape with its layers, in the order in which the head joins them."""
        yield "small", SMALL_SHAPE, self.small
        yield "box", BOX_SHAPE, self.box

    def cell_size(self, layer_name: str) -> tuple[str, Shape]:
        """The layer's branch, and how many voxels of that input are pooled into one cell of its map."""
        for branch, _, layers in self.branches():
            size: Shape = INPUT_AVERAGE
            for layer in layers:
                if layer.name == layer_name:
                    return branch, size
                size = tuple(voxels * pool for voxels, pool in zip(size, layer.pool or (1, 1, 1), strict=True))
        raise KeyError(layer_name)


HPV_LAYER = "hpv_dense"


def dualnet(width: float = 1.0, uses_hpv: bool = False) -> Architecture:
    """The published network at `width` 1; the width scales every layer but the narrow ones at the end."""
    c64, c128, c256, c512, c2048 = (max(2, round(full * width)) for full in (64, 128, 256, 512, 2048))
    in_plane, halve = (1, 2, 2), (2, 2, 2)
    plain_dense = Layer("", 0, 0, kernel=0, normalised=False, activation="relu", penalised=False)
    box = (
        Layer("conv1", 1, c64, pool=in_plane),
        Layer("conv2", c64, c128, pool=halve, dropout=0.4),
        Layer("conv3a", c128, c256, pool=halve),
        Layer("conv3b", c256, c256, pool=halve, dropout=0.4),
        Layer("conv4a", c256, c512),
        Layer("conv4b", c512, c512, pool_padding=(0, 1, 1), pool=halve, dropout=0.4),
        Layer("dense5", 4 * 4 * c512, c2048, kernel=0, dropout=0.4),
        Layer("dense6", c2048, c2048, kernel=0, dropout=0.4),
        replace(plain_dense, name="box_out", inputs=c2048, outputs=3),
    )
    small = (
        Layer("conv1s", 1, c64, pool=in_plane),
        Layer("conv2s", c64, c128, pool=halve, dropout=0.5),
        Layer("conv3as", c128, c256),
        Layer("conv3bs", c256, c256, pool=halve, dropout=0.5),
        Layer("conv4as", c256, c512),
        Layer("conv4bs", c512, c512, pool=halve, dropout=0.5),
        Layer("last_64s", c512, c64, kernel=2, dropout=0.5),
        Layer("out_class_convs", c64, 1, kernel=1, normalised=False, activation="linear"),
    )
    hpv = replace(plain_dense, name=HPV_LAYER, inputs=5, outputs=4, activation="leaky")
    head = (
        replace(plain_dense, name="joint_dense", inputs=4, outputs=4),
        *([hpv] if uses_hpv else []),
        replace(plain_dense, name="logits", inputs=4, outputs=2, activation="linear"),
    )
    return Architecture(box, small, head)
