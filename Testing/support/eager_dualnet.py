"""DualNet and GradCAM in plain PyTorch with autograd: the check on the engine, and its baseline on a GPU."""

import numpy as np
import torch
from torch.nn import functional

from nodalstaging.ene.dualnet.architecture import ENE, HPV_LAYER


def eager_dualnet(model, dtype=torch.float32, device="cpu"):
    """A function from the two inputs, by name, to the GradCAM of each named layer. HPV is taken as positive."""
    weights = {name: torch.tensor(array, dtype=dtype, device=device) for name, array in model.weights.items()}

    def gradcams(images, layer_names):
        maps = {}

        def apply(x, layer):
            kernel, bias, *norm = (weights[name] for name in layer.weight_shapes)
            if layer.kernel:
                x = functional.conv3d(x, kernel, bias, padding=int(layer.kernel == 3))
            else:
                x = functional.linear(x.movedim(1, -1).flatten(1), kernel, bias)
            if norm:
                x = functional.batch_norm(x, norm[2], norm[3], norm[0], norm[1], eps=0.001)
            x = functional.leaky_relu(x, {"leaky": 0.03, "relu": 0, "linear": 1}[layer.activation])
            if layer.name in layer_names:
                maps[layer.name] = x.requires_grad_()
            if any(layer.pool_padding):
                x = functional.pad(x, np.repeat(layer.pool_padding[::-1], 2).tolist())
            return functional.max_pool3d(x, layer.pool) if layer.pool else x

        ends = []
        for name, _, layers in model.architecture.branches():
            x = functional.avg_pool3d(torch.tensor(images[name], dtype=dtype, device=device)[None, None], (2, 1, 1))
            for layer in layers:
                x = apply(x, layer)
            ends.append(x.flatten(1))
        x = torch.cat(ends, 1)
        for layer in model.architecture.head:
            x = apply(torch.cat([x.new_ones(1, 1), x], 1) if layer.name == HPV_LAYER else x, layer)
        gradients = torch.autograd.grad(x[0, ENE], list(maps.values()))
        return {
            name: (maps[name] * gradient.mean((2, 3, 4), keepdim=True)).sum(1)[0].detach().cpu().numpy()
            for name, gradient in zip(maps, gradients, strict=True)
        }

    return gradcams
