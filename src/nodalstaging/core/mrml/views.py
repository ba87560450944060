"""What the slice views show, and where they are."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from slicer import vtkMRMLNode, vtkMRMLScalarVolumeNode, vtkMRMLScene, vtkMRMLSliceCompositeNode

from nodalstaging.core.imaging.grids import voxel_centres_lps
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml.geometry import flipped

SOFT_TISSUE_WINDOW_HU = (350.0, 40.0)  # width, level


def nodes_of_class(scene: vtkMRMLScene, class_name: str) -> list[vtkMRMLNode]:
    """List the scene's nodes of a class."""
    return [scene.GetNthNodeByClass(index, class_name) for index in range(scene.GetNumberOfNodesByClass(class_name))]


def red_view(scene: vtkMRMLScene) -> vtkMRMLSliceCompositeNode | None:
    """The red slice view's composite node, which says what it shows."""
    return scene.GetNodeByID("vtkMRMLSliceCompositeNodeRed")


def show_scan(
    volume_node: vtkMRMLScalarVolumeNode, window_hu: tuple[float, float] | None = SOFT_TISSUE_WINDOW_HU
) -> None:
    """Make it the background of every slice view. With no window, it keeps the one it has."""
    volume_node.CreateDefaultDisplayNodes()
    if window_hu:
        volume_node.GetDisplayNode().AutoWindowLevelOff()
        volume_node.GetDisplayNode().SetWindowLevel(*window_hu)
    for composite in nodes_of_class(volume_node.GetScene(), "vtkMRMLSliceCompositeNode"):
        composite.SetBackgroundVolumeID(volume_node.GetID())


def centre_lps(mask: Volume) -> NDArray[np.float64]:
    """The voxel of a mask that is nearest to its centroid, so that every plane through it cuts the contour."""
    points = voxel_centres_lps(mask)
    return points[np.argmin(np.square(points - points.mean(axis=0)).sum(axis=1))]


def jump_to(scene: vtkMRMLScene, point_lps: ArrayLike, field_of_view_mm: float | None = None) -> None:
    """Centre every slice view on a point. A field of view zooms each so that its shorter side spans that much."""
    for slice_node in nodes_of_class(scene, "vtkMRMLSliceNode"):
        was_modifying = slice_node.StartModify()
        if field_of_view_mm:
            width, height, _ = slice_node.GetDimensions()
            mm_a_pixel = field_of_view_mm / max(min(width, height), 1)
            slice_node.SetFieldOfView(width * mm_a_pixel, height * mm_a_pixel, slice_node.GetFieldOfView()[2])
        slice_node.JumpSliceByCentering(*flipped(point_lps))
        slice_node.EndModify(was_modifying)
