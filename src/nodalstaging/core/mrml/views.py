"""What the slice views show, and where they are."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from slicer import vtkMRMLNode, vtkMRMLScalarVolumeNode, vtkMRMLScene, vtkMRMLSliceCompositeNode

from nodalstaging.core.imaging.grids import voxel_centres_lps
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml.geometry import flipped, matrix_array

SOFT_TISSUE_WINDOW_HU = (350.0, 40.0)  # width, level
WINDOWS_HU = {"soft": SOFT_TISSUE_WINDOW_HU, "narrow": (180.0, 70.0), "bone": (2000.0, 400.0), "lung": (1500.0, -600.0)}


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
        set_window(volume_node, *window_hu)
    for composite in nodes_of_class(volume_node.GetScene(), "vtkMRMLSliceCompositeNode"):
        composite.SetBackgroundVolumeID(volume_node.GetID())


def hide_scan(volume_node: vtkMRMLScalarVolumeNode) -> None:
    """Leave the views that show this scan empty."""
    for composite in nodes_of_class(volume_node.GetScene(), "vtkMRMLSliceCompositeNode"):
        if composite.GetBackgroundVolumeID() == volume_node.GetID():
            composite.SetBackgroundVolumeID(None)


def set_window(volume_node: vtkMRMLScalarVolumeNode, width: float, level: float) -> None:
    """Set the grey scale in which a volume is shown."""
    display = volume_node.GetDisplayNode()
    was_modifying = display.StartModify()
    display.AutoWindowLevelOff()
    display.SetWindowLevel(width, level)
    display.EndModify(was_modifying)


def drop_slabs(scene: vtkMRMLScene) -> None:
    """Make every view show a single slice."""
    for slice_node in nodes_of_class(scene, "vtkMRMLSliceNode"):
        slice_node.SetSlabReconstructionEnabled(False)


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


def frame(scene: vtkMRMLScene, points_lps: ArrayLike, through_lps: ArrayLike) -> None:
    """Zoom and pan each slice view so that it holds all the points, on the slice through another."""
    for slice_node in nodes_of_class(scene, "vtkMRMLSliceNode"):
        axes = matrix_array(slice_node.GetSliceToRAS())[:3, :3]
        in_view = flipped(points_lps) @ axes
        centre = (in_view.min(axis=0) + in_view.max(axis=0)) / 2
        centre[2] = flipped(through_lps) @ axes[:, 2]
        size_px = np.maximum(slice_node.GetDimensions()[:2], 1)
        mm_a_pixel = 1.08 * (np.ptp(in_view, axis=0)[:2] / size_px).max()
        was_modifying = slice_node.StartModify()
        slice_node.SetFieldOfView(*size_px * mm_a_pixel, slice_node.GetFieldOfView()[2])
        slice_node.SetXYZOrigin(0, 0, 0)
        slice_node.JumpSliceByCentering(*axes @ centre)
        slice_node.EndModify(was_modifying)
