"""Voxels placed in patient space."""

import hashlib
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class SliceGap:
    """A slab of the patient where the series has no slice that can be trusted, and whose voxels are a guess."""

    normal: tuple[float, ...]  # of the slices, in LPS
    low_mm: float  # along the normal
    high_mm: float
    cause: str  # completes "The scan has ..."


@dataclass(frozen=True)
class ScanFacts:
    """What a file says about its scan. Nothing here identifies a patient."""

    modality: str | None = None  # DICOM's code, such as CT or PT
    units: str | None = None  # "HU" or "SUVbw", where known
    maker: str | None = None
    slice_thickness_mm: float | None = None
    age_years: float | None = None
    warnings: tuple[str, ...] = ()
    scanner_model: str | None = None
    kvp: float | None = None
    contrast_agent: str | None = None
    frame_digest: str | None = None  # a one-way digest of DICOM's frame of reference, to match contours to the scan
    patient_digest: str | None = None  # the same of the patient's ID, to match a PET to its CT
    gaps: tuple[SliceGap, ...] = ()  # `checked_node` refuses a node near one


def identity_digest(identifier: str | None) -> str | None:
    """Hash a frame of reference's UID or a patient's ID, so that it can be compared without being shown."""
    return hashlib.sha256(identifier.encode()).hexdigest()[:16] if identifier else None


@dataclass(frozen=True, eq=False)
class Volume:
    voxels: NDArray  # indexed (k, j, i)
    affine: NDArray[np.float64]  # 4 x 4, from (i, j, k, 1) to LPS mm
    facts: ScanFacts = field(default_factory=ScanFacts)

    @property
    def spacing_mm(self) -> NDArray[np.float64]:
        """Along (i, j, k)."""
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    def to_lps(self, ijk: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(ijk) @ self.affine[:3, :3].T + self.affine[:3, 3]

    def to_ijk(self, lps_mm: ArrayLike) -> NDArray[np.float64]:
        return (np.asarray(lps_mm) - self.affine[:3, 3]) @ np.linalg.inv(self.affine[:3, :3]).T

    def crop(self, box: tuple[slice, ...]) -> "Volume":
        """A view of `voxels[box]` that keeps its place in the patient."""
        first_kji = [part.indices(size)[0] for part, size in zip(box, self.voxels.shape, strict=True)]
        affine = self.affine.copy()
        affine[:3, 3] = self.to_lps(first_kji[::-1])
        return replace(self, voxels=self.voxels[box], affine=affine)


@dataclass(frozen=True)
class Node:
    """A named contour. Its boolean mask is on any grid, usually cropped to the contour."""

    name: str
    mask: Volume
    label: int | None = None  # its value in the file that it came from
    named: bool = True  # False where the file gave no name, and the name was made from the file's own
    in_set: bool = False  # from a structure set, a SEG or a folder of masks, which hold more than nodes
    codes: tuple[str, ...] = ()  # what the file says that it is, apart from its name
    part_of: str = ""  # the name of the contour that it was split from
    warnings: tuple[str, ...] = ()  # about how it was read
