"""A synthetic neck as a CT with its contours."""

from typing import TYPE_CHECKING

from slicer import vtkMRMLScalarVolumeNode, vtkMRMLScene, vtkMRMLSegmentationNode

from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.volumes import add_volume

if TYPE_CHECKING:
    from nodalstaging.samples.neck import NeckCase


def add_case(
    scene: vtkMRMLScene, name: str, case: "NeckCase"
) -> tuple[vtkMRMLScalarVolumeNode, vtkMRMLSegmentationNode]:
    """Add the case to the scene, and return its volume and segmentation nodes."""
    volume_node = add_volume(scene, case.ct, scene.GetUniqueNameByString(name))
    segmentation_node = segments.add_segmentation(scene, volume_node, f"{name} nodes")
    for planted in case.nodes:
        segments.add_segment(segmentation_node, planted.node)
    return volume_node, segmentation_node
