"""A short record of some voxels and their place, to tell later whether either has changed."""

import hashlib
from dataclasses import dataclass

import numpy as np

from nodalstaging.core.imaging.grids import in_lps_order
from nodalstaging.core.imaging.volume import Volume

_SAME_PLACE_MM = 1e-3  # files round their geometry


@dataclass(frozen=True)
class VoxelDigest:
    digest: str
    place: tuple[float, ...]

    @classmethod
    def of(cls, *volumes: Volume) -> "VoxelDigest":
        """The same in any voxel order: Slicer flips some volumes when it reopens them."""
        digest, place = hashlib.sha256(), []
        for volume in map(in_lps_order, volumes):
            digest.update(str(volume.voxels.shape).encode())
            digest.update(np.ascontiguousarray(volume.voxels).data)
            place += volume.affine[:3].ravel().tolist()
        return cls(digest.hexdigest(), tuple(place))

    def matches(self, other: "VoxelDigest") -> bool:
        if self.digest != other.digest or self.place == other.place:
            return self.digest == other.digest
        return all(abs(own - others) <= _SAME_PLACE_MM for own, others in zip(self.place, other.place, strict=True))
