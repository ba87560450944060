"""The little of a scan that travels to the worker."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.imaging.volume import Volume


@dataclass(frozen=True, eq=False)
class ScanPart:
    crop: Volume
    box: tuple[slice, ...]  # where the crop lies in the whole scan
    shape: tuple[int, ...]  # of the whole scan
    affine: NDArray[np.float64]  # of the whole scan

    def in_place(self) -> Volume:
        """The whole scan's grid, blank outside the crop: the network's grid and the edge warning depend on it."""
        voxels = np.zeros(self.shape, self.crop.voxels.dtype)  # the system maps only the pages that are touched
        voxels[self.box] = self.crop.voxels
        return Volume(voxels, self.affine, self.crop.facts)
