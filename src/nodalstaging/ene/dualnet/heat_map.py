"""Puts a GradCAM map in its place in the patient."""

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.imaging.volume import Volume
from nodalstaging.ene.dualnet.architecture import SMALL_SHAPE, Architecture
from nodalstaging.ene.dualnet.inputs import NetworkInputs, Region


def place_heat_map(
    gradcam: NDArray[np.float32],
    layer: str,
    architecture: Architecture,
    region: Region,
    inputs: NetworkInputs,
    p_ene: float,
) -> Volume:
    """Place the map in the patient: zero outside the dilated node, and with its peak equal to `p_ene`."""
    branch, cell_voxels = architecture.cell_size(layer)
    heat = np.maximum(gradcam, 0)
    for axis, (shown, source, cell) in enumerate(zip(inputs.in_box, inputs.small_source, cell_voxels, strict=True)):
        voxels = np.arange(shown.start, shown.stop, dtype=float)
        if branch == "small":
            voxels = (voxels - source.start) * (SMALL_SHAPE[axis] - 1) / max(1, source.stop - 1 - source.start)
        # A cell sits at the centre of the voxels pooled into it.
        cells = np.clip((voxels + 0.5) / cell - 0.5, 0, heat.shape[axis] - 1)
        below = cells.astype(int)
        share = (cells - below).astype(np.float32).reshape([-1 if other == axis else 1 for other in range(3)])
        heat = heat.take(below, axis) * (1 - share) + heat.take(below + 1, axis, mode="clip") * share
    heat *= region.dilated[inputs.in_region]
    if heat.any():
        heat *= p_ene / heat.max()
    return Volume(heat.astype(np.float32), Volume(region.hu, region.affine).crop(inputs.in_region).affine)
