"""Slicer's RAS world, images and transforms, in terms of patient space (LPS)."""

import itertools
from dataclasses import replace

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike, NDArray
from slicer import vtkMRMLNode, vtkMRMLTransformNode, vtkSegmentation
from vtk.util import numpy_support

from nodalstaging.core.imaging.volume import Volume

FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])  # RAS to LPS, and back


def flipped(points: ArrayLike) -> NDArray[np.float64]:
    """RAS points as LPS, or LPS points as RAS."""
    return np.asarray(points, dtype=float) * FLIP.diagonal()[:3]


def matrix_array(matrix: vtk.vtkMatrix4x4) -> NDArray[np.float64]:
    """Copy a VTK matrix into an array."""
    return np.array(matrix.GetData()).reshape(4, 4)


def vtk_matrix(array: NDArray[np.floating]) -> vtk.vtkMatrix4x4:
    """Copy an array into a VTK matrix."""
    matrix = vtk.vtkMatrix4x4()
    matrix.DeepCopy(array.ravel().tolist())
    return matrix


def image_voxels(image: vtk.vtkImageData) -> NDArray:
    """A view of a one-component image's voxels, indexed (k, j, i)."""
    return numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions()[::-1])


def fill_image(image: vtk.vtkImageData, voxels: NDArray, copy: bool = True) -> vtk.vtkImageData:
    """Give a VTK image these voxels, and return it."""
    voxels = np.ascontiguousarray(voxels.view(np.uint8) if voxels.dtype == bool else voxels)
    image.SetDimensions(voxels.shape[::-1])
    image.GetPointData().SetScalars(numpy_support.numpy_to_vtk(voxels.ravel(), deep=copy))
    return image


def image_volume(image: vtk.vtkImageData, ijk_to_ras: vtk.vtkMatrix4x4) -> Volume:
    """A view of an image, whose extent need not start at zero."""
    affine = FLIP @ matrix_array(ijk_to_ras)
    affine[:3, 3] = (affine @ [*image.GetExtent()[::2], 1])[:3]
    return Volume(image_voxels(image), affine)


class WorldTransform:
    """The transform between a MRML node's own coordinates and the world, in either direction."""

    def __init__(
        self, source_transform_node: vtkMRMLTransformNode | None, target_transform_node: vtkMRMLTransformNode | None
    ) -> None:
        self._transform = vtk.vtkGeneralTransform()
        slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(
            source_transform_node, target_transform_node, self._transform
        )
        linear = vtk.vtkTransform()
        self.is_linear = bool(slicer.vtkMRMLTransformNode.IsGeneralTransformLinear(self._transform, linear))
        self._matrix = FLIP @ matrix_array(linear.GetMatrix()) @ FLIP

    @classmethod
    def to_world(cls, mrml_node: vtkMRMLNode) -> "WorldTransform":
        return cls(mrml_node.GetParentTransformNode(), None)

    @classmethod
    def from_world(cls, mrml_node: vtkMRMLNode) -> "WorldTransform":
        return cls(None, mrml_node.GetParentTransformNode())

    def move_points(self, points_lps: ArrayLike) -> NDArray[np.float64]:
        return flipped([self._transform.TransformDoublePoint(point) for point in flipped(points_lps).reshape(-1, 3)])

    def move_segmentation(self, segmentation: vtkSegmentation) -> None:
        if self.is_linear:
            segmentation.ApplyLinearTransform(self._transform)
        else:
            segmentation.ApplyNonLinearTransform(self._transform)

    def grid(self, volume: Volume) -> Volume:
        """Where `move` puts the volume. A non-linear transform leaves the voxels blank, and allocates none."""
        if self.is_linear:
            return replace(volume, affine=self._matrix @ volume.affine)
        lattice = itertools.product(*[np.linspace(0, size - 1, 5) for size in volume.voxels.shape[::-1]])
        ijk = volume.to_ijk(self.move_points(volume.to_lps(list(lattice))))
        first, last = ijk.min(axis=0), ijk.max(axis=0)
        if volume.voxels.dtype == bool:  # a mask must not lose the rim that bulges between those points
            first, last = np.floor(first) - 1, np.ceil(last) + 1
        affine = volume.affine.copy()
        affine[:3, 3] = volume.to_lps(first)
        shape = np.rint(last - first).astype(int)[::-1] + 1
        return replace(volume, voxels=np.broadcast_to(np.zeros((), volume.voxels.dtype), shape), affine=affine)

    def move(self, volume: Volume, fill: float = 0.0, box: tuple[slice, ...] | None = None) -> Volume:
        """The volume, or the part of it in `box` of `grid`, after the transform. A linear one copies nothing."""
        target = self.grid(volume) if box is None else self.grid(volume).crop(box)
        if self.is_linear or not target.voxels.size:
            return target
        target_to_source = vtk.vtkGeneralTransform()
        target_to_source.PostMultiply()
        target_to_source.Concatenate(vtk_matrix(FLIP @ target.affine))
        target_to_source.Concatenate(self._transform.GetInverse())
        target_to_source.Concatenate(vtk_matrix(np.linalg.inv(FLIP @ volume.affine)))
        reslice = vtk.vtkImageReslice()
        reslice.SetInputData(fill_image(vtk.vtkImageData(), volume.voxels, copy=False))
        reslice.SetResliceTransform(target_to_source)
        reslice.SetOutputOrigin(0, 0, 0)
        reslice.SetOutputSpacing(1, 1, 1)
        reslice.SetOutputExtent([end for size in target.voxels.shape[::-1] for end in (0, size - 1)])
        reslice.SetBackgroundLevel(fill)
        if volume.voxels.dtype != bool:
            reslice.SetInterpolationModeToLinear()
        reslice.Update()
        return replace(target, voxels=image_voxels(reslice.GetOutput()).astype(volume.voxels.dtype))
