"""The block of the CT in which a contour is worked on, voxel by voxel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from nodalstaging.core.contouring.evidence import Tissue
from nodalstaging.core.contouring.marks import Brush, Line, Mark, check_voxel_count, cube_around, span_mm
from nodalstaging.core.imaging.grids import IN_PLANE, box_around
from nodalstaging.core.imaging.resample import mask_on_grid, resample
from nodalstaging.core.imaging.volume import Volume

Flags = NDArray[np.bool_]

_LUNG_HU = -300.0
_AIR_HU, _BONE_HU = -250.0, 150.0  # beyond the node's own range
_CORE = 0.7  # of the way to the surface; within it, only plain fat is trimmed off
_PLAIN_FAT_HU = 30.0  # below the node's range
_CLICK_RADIUS_MM, _SPINDLE_RADIUS_MM = 4.0, 6.0


@dataclass(frozen=True, eq=False)
class CtBlock:
    ct: Volume
    free: Flags  # not part of another contour

    @classmethod
    def around(
        cls, ct: Volume, points_lps: NDArray[np.float64], margin_mm: float, neighbours: list[Volume]
    ) -> "CtBlock":
        part = ct.crop(box_around(ct, cube_around(points_lps, margin_mm), margin_voxels=1))
        check_voxel_count(part.voxels.size)
        block = cls(part, np.ones(part.voxels.shape, bool))
        for neighbour in neighbours:
            block.free[block.flags(neighbour)] = False
        return block

    @property
    def steps_mm(self) -> NDArray[np.float64]:
        return self.ct.spacing_mm[::-1]

    @cached_property
    def hu(self) -> NDArray[np.float32]:
        """Smoothed against noise."""
        hu = np.nan_to_num(self.ct.voxels.astype(np.float32), copy=False, nan=-1000)
        return ndimage.gaussian_filter(hu, np.minimum(0.6 / self.steps_mm, 1.5), truncate=2)

    def flags(self, mask: Volume) -> Flags:
        return resample(mask_on_grid(mask, self.ct), self.ct.affine, self.free.shape, order=0).voxels

    def mask(self, inside: Flags) -> Volume:
        return Volume(inside, self.ct.affine)

    def balls(self, points_lps: NDArray[np.float64], radius_mm: float) -> Flags:
        """Mark the voxels near any of the points. A ball always holds the voxel at its centre."""
        near = np.zeros(self.free.shape, bool)
        for kji in self.ct.to_ijk(points_lps)[:, ::-1]:
            reach = np.maximum(radius_mm / self.steps_mm, 0.87)
            first, stop = np.ceil(kji - reach).astype(int), np.floor(kji + reach).astype(int) + 1
            box = tuple(map(slice, first.clip(0, near.shape), stop.clip(0, near.shape)))
            near[box] |= (
                sum(((axis - at) / far) ** 2 for axis, at, far in zip(np.ogrid[box], kji, reach, strict=True)) <= 1
            )
        return near

    def beside(self, marks: Sequence[Mark]) -> Flags:
        """Mark the voxels that the reader has vouched for: a spindle along each line, and a ball at each click."""
        near = np.zeros(self.free.shape, bool)
        for mark in marks:
            points = mark.points_lps
            if not isinstance(mark, Brush):
                near |= self.balls(points, _CLICK_RADIUS_MM)
            if isinstance(mark, Line):
                for share in np.linspace(0.1, 0.9, 9):
                    width_mm = 0.4 * span_mm(points) * np.sqrt(share * (1 - share))
                    near |= self.balls(points[:1] + share * (points[1] - points[0]), min(width_mm, _SPINDLE_RADIUS_MM))
        return near

    def not_air_or_bone(self, tissue: Tissue) -> Flags:
        return (self.hu > min(_AIR_HU, tissue.lowest_hu - 100)) & (self.hu < tissue.highest_hu + _BONE_HU)

    def within(self, depth: NDArray[np.float32], tissue: Tissue, spared: Flags) -> Flags:
        """Fill a surface, less what cannot be node. Where voxels are `spared`, only air and bone are left out."""
        around = self.hu[(depth > 1) & (depth < 1.3)]
        if around.size and np.median(around) < _LUNG_HU:  # half tumour and half lung is darker than fat
            tissue = replace(tissue, lowest_hu=min(tissue.lowest_hu, (tissue.rim_hu + float(np.median(around))) / 2))
        core = (depth < _CORE) & replace(tissue, lowest_hu=tissue.lowest_hu - _PLAIN_FAT_HU).could_be(self.hu)
        return (depth < 1) & (core | tissue.could_be(self.hu) | (spared & self.not_air_or_bone(tissue)))

    def heights_mm(self) -> NDArray[np.float64]:
        """Give each voxel's place from foot to head."""
        (k, j, i), row = np.ogrid[tuple(map(slice, self.free.shape))], self.ct.affine[2]
        return row[0] * i + row[1] * j + row[2] * k + row[3]


def tidied(inside: Flags) -> Flags:
    """Fill each slice's holes, and drop spurs and specks one pixel wide, which would lengthen a measured axis."""
    around = ndimage.label(np.pad(~inside, ((0, 0), (1, 1), (1, 1)), constant_values=True), IN_PLANE)[0]
    inside = (around != around[:, :1, :1])[:, 1:-1, 1:-1]  # several times faster than `binary_fill_holes`
    solid = ndimage.uniform_filter(inside.astype(np.float32), (1, 3, 3), mode="nearest") > 0.5
    return solid if solid.any() else inside


def without_specks(inside: Flags) -> Flags:
    """Drop each pixel that has no neighbour on its own slice."""
    joined = inside & ndimage.binary_dilation(inside, np.array([[[0, 1, 0], [1, 0, 1], [0, 1, 0]]], bool))
    return joined if joined.any() else inside


def largest_piece(inside: Flags) -> Flags:
    """Keep the largest piece whose voxels share faces."""
    labels, count = ndimage.label(inside)
    return labels == np.bincount(labels[inside]).argmax() if count > 1 else inside


def grown(inside: Flags, steps_mm: NDArray[np.float64], grow_mm: float) -> Flags:
    """Move a surface out or in. It lies half a pixel short of the first voxel centre beyond it."""
    reach_mm = abs(grow_mm) + steps_mm.min() / 2
    if grow_mm > 0:
        return ndimage.distance_transform_edt(~inside, steps_mm) <= reach_mm
    return ndimage.distance_transform_edt(inside, steps_mm) > reach_mm


def without_new_islands(inside: Flags, before: Flags) -> Flags:
    """Keep the largest remnant of each piece that a contour had. A loaded contour may have several."""
    (labels, count), (old_labels, old_count) = ndimage.label(inside), ndimage.label(before)
    if count <= 1 or old_count <= 1:
        return largest_piece(inside)
    both = inside & before
    shared = np.zeros((old_count + 1, count + 1), int)
    np.add.at(shared, (old_labels[both], labels[both]), 1)
    return inside & np.isin(labels, shared.argmax(axis=1))
