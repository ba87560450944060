"""DualNet in PyTorch, built from the architecture's data."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nodalstaging.core.imaging.grids import Box
from nodalstaging.ene.dualnet.architecture import (
    BACKGROUND,
    BOX_SHAPE,
    HPV_LAYER,
    INPUT_AVERAGE,
    L2_PENALTY,
    LEAK,
    NORM_EPSILON,
    Architecture,
    Layer,
    Shape,
    Weights,
)

_NORM_MOMENTUM = 0.1
_RIM = 2  # cells of a background map that zero padding reaches in the blocks before the first dropout


class Block(nn.Module):
    """One `Layer`. Its tensors have the names that they have in a model file."""

    kernel: Tensor
    bias: Tensor
    gamma: Tensor
    beta: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, layer: Layer, map_dropout_scale: float) -> None:
        super().__init__()
        self.layer, self.dropout = layer, layer.dropout * (map_dropout_scale if layer.pool else 1)
        kernel = nn.init.kaiming_normal_(torch.empty(layer.weight_shapes[f"{layer.name}.kernel"]))
        self.kernel = nn.Parameter(kernel.to(memory_format=torch.channels_last_3d) if layer.kernel else kernel)
        # Only three or four ReLUs carry everything at the end, so none may start dead.
        self.bias = nn.Parameter(torch.full((layer.outputs,), 1.0 if layer.activation == "relu" else 0.0))
        if layer.normalised:
            self.gamma, self.beta = nn.Parameter(torch.ones(layer.outputs)), nn.Parameter(torch.zeros(layer.outputs))
            self.register_buffer("mean", torch.zeros(layer.outputs))
            self.register_buffer("variance", torch.ones(layer.outputs))

    def forward(self, x: Tensor) -> Tensor:
        if self.layer.kernel:
            x = self._convolve(x, self.bias)
        else:
            x = functional.linear(x.movedim(1, -1).flatten(1), self.kernel, self.bias)
        if self.layer.normalised:
            x = functional.batch_norm(
                x, self.mean, self.variance, self.gamma, self.beta, self.training, _NORM_MOMENTUM, NORM_EPSILON
            )
        return self.drop(self._pool_and_activate(x))

    def drop(self, x: Tensor) -> Tensor:
        return functional.dropout(x, self.dropout, self.training)

    def in_window(self, inside: Tensor, background: Tensor, window: Box) -> tuple[Tensor, Tensor, Box]:
        """`forward`, less the dropout, for a batch in which every map equals one `background` outside the window."""
        pool = self.layer.pool or (1, 1, 1)
        grown = tuple(
            slice(max(0, (part.start - 1) // step * step), min(size, _rounded_up(part.stop + 1, step)))
            for part, step, size in zip(window, pool, background.shape[2:], strict=True)
        )
        change = _padded(inside - _within(background, window), window, grown)
        background = self._convolve_background(background)
        inside = self._convolve(change, None) + _within(background, grown)
        mean, variance = self._statistics(inside, background, grown) if self.training else (self.mean, self.variance)
        scale = self.gamma * torch.rsqrt(variance + NORM_EPSILON)
        shift = self.beta - mean * scale
        inside, background = (
            self._pool_and_activate(torch.addcmul(_per_channel(shift), x, _per_channel(scale)))
            for x in (inside, background)
        )
        pooled = tuple(slice(part.start // step, part.stop // step) for part, step in zip(grown, pool, strict=True))
        return inside, background, pooled

    def _statistics(self, inside: Tensor, background: Tensor, window: Box) -> tuple[Tensor, Tensor]:
        """What batch norm would find, and remember, if it saw the whole maps."""
        batch, axes = len(inside), (0, 2, 3, 4)
        count = batch * background[0, 0].numel()
        # Measured from a typical value, so that the variance is not a small difference of large sums.
        typical = background.detach().mean(axes, keepdim=True)
        inside, background = inside - typical, background - typical
        hidden = _within(background, window)
        offset = (inside.sum(axes) + batch * (background.sum(axes) - hidden.sum(axes))) / count
        squares = (inside * inside).sum(axes) + batch * ((background**2).sum(axes) - (hidden**2).sum(axes))
        mean, variance = typical.flatten() + offset, (squares / count - offset**2).clamp(min=0)
        with torch.no_grad():
            self.mean.lerp_(mean, _NORM_MOMENTUM)
            self.variance.lerp_(variance * count / (count - 1), _NORM_MOMENTUM)
        return mean, variance

    def _convolve(self, x: Tensor, bias: Tensor | None) -> Tensor:
        return functional.conv3d(x, self.kernel, bias, padding=int(self.layer.kernel == 3))

    def _convolve_background(self, background: Tensor) -> Tensor:
        """It is even but for a rim that zero padding leaves, so convolve the rim with one cell of the middle."""
        sizes = dict(enumerate(background.shape[2:], start=2))
        for axis, size in sizes.items():
            background = torch.cat(
                [background.narrow(axis, 0, _RIM + 1), background.narrow(axis, size - _RIM, _RIM)], axis
            )
        background = self._convolve(background, self.bias)
        for axis, size in reversed(sizes.items()):
            low, middle, high = background.split([_RIM, 1, _RIM], axis)
            stretched = [size - 2 * _RIM if other == axis else -1 for other in range(middle.ndim)]
            background = torch.cat([low, middle.expand(stretched), high], axis)
        return background.contiguous(memory_format=torch.channels_last_3d)

    def _pool_and_activate(self, x: Tensor) -> Tensor:
        # The activations rise and keep zero, so pooling first gives the same with less work.
        if self.layer.pool:
            if any(self.layer.pool_padding):
                x = functional.pad(x, [cells for cells in self.layer.pool_padding[::-1] for _ in range(2)])
            x = functional.max_pool3d(x, self.layer.pool)
        if self.layer.activation == "linear":
            return x
        return functional.leaky_relu(x, LEAK if self.layer.activation == "leaky" else 0.0)


class DualNet(nn.ModuleDict):
    def __init__(self, architecture: Architecture, map_dropout_scale: float = 1.0, box_alone: float = 0.0) -> None:
        """`box_alone` is the share of training nodes for which the head hears nothing from SmallNet."""
        super().__init__({layer.name: Block(layer, map_dropout_scale) for layer in architecture.layers})
        self.architecture, self._box_alone = architecture, box_alone

    def forward(self, box: Tensor, small: Tensor, hpv: Tensor, window: Box | None = None) -> Tensor:
        """The two logits. With a `window`, `box` holds only that part of the input, and the rest is background."""
        box_blocks = self._blocks(self.architecture.box)
        box = _averaged(box)
        if window is not None:
            box, box_blocks = _start_in_window(box, box_blocks, window)
        small = nn.Sequential(*self._blocks(self.architecture.small))(_averaged(small))
        if self.training and self._box_alone:
            small = small * (torch.rand_like(small) >= self._box_alone)
        x = torch.cat([small.flatten(1), nn.Sequential(*box_blocks)(box)], dim=1)
        for block in self._blocks(self.architecture.head):
            x = block(torch.cat([hpv[:, None], x], dim=1) if block.layer.name == HPV_LAYER else x)
        return x

    def penalty(self) -> Tensor:
        kernels = (block.kernel for block in self._blocks(self.architecture.layers) if block.layer.penalised)
        return L2_PENALTY * torch.stack([kernel.square().sum() for kernel in kernels]).sum()

    def weights(self) -> Weights:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    def load_weights(self, weights: Weights) -> None:
        """An HPV layer that the weights lack starts by passing its other inputs through unchanged."""
        tensors = {name: torch.tensor(array) for name, array in weights.items()}
        if self.architecture.uses_hpv and f"{HPV_LAYER}.kernel" not in tensors:
            tensors |= {f"{HPV_LAYER}.kernel": torch.eye(5)[1:], f"{HPV_LAYER}.bias": torch.zeros(4)}
        self.load_state_dict(tensors)

    def _blocks(self, layers: tuple[Layer, ...]) -> list[Block]:
        return [block for layer in layers if isinstance(block := self[layer.name], Block)]


def covering_window(windows: list[Box]) -> Box:
    """The least part of the box that holds them all, and splits none of the input's averaged cells."""
    return tuple(
        slice(min(part.start for part in parts) // step * step, _rounded_up(max(part.stop for part in parts), step))
        for step, *parts in zip(INPUT_AVERAGE, *windows, strict=True)
    )


def _start_in_window(inside: Tensor, blocks: list[Block], window: Box) -> tuple[Tensor, list[Block]]:
    """Run the blocks up to the first dropout, after which no two backgrounds are alike. Returns the blocks left."""
    shape: Shape = tuple(size // step for size, step in zip(BOX_SHAPE, INPUT_AVERAGE, strict=True))
    background = inside.new_full((1, 1, *shape), BACKGROUND)
    window = tuple(
        slice(part.start // step, part.stop // step) for part, step in zip(window, INPUT_AVERAGE, strict=True)
    )
    last = next(place for place, block in enumerate(blocks) if block.layer.dropout)
    for block in blocks[: last + 1]:
        inside, background, window = block.in_window(inside, background, window)
    whole = tuple(slice(0, size) for size in background.shape[2:])
    maps = background + _padded(inside - _within(background, window), window, whole)
    return blocks[last].drop(maps), blocks[last + 1 :]


def _averaged(x: Tensor) -> Tensor:
    return functional.avg_pool3d(x[:, None], INPUT_AVERAGE)


def _within(x: Tensor, window: Box) -> Tensor:
    return x[:, :, window[0], window[1], window[2]]


def _padded(x: Tensor, window: Box, larger: Box) -> Tensor:
    pairs = [(part.start - big.start, big.stop - part.stop) for part, big in zip(window, larger, strict=True)]
    return functional.pad(x, [cells for pair in pairs[::-1] for cells in pair])


def _per_channel(values: Tensor) -> Tensor:
    return values[:, None, None, None]


def _rounded_up(value: int, step: int) -> int:
    return -(-value // step) * step
