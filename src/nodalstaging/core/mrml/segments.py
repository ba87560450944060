"""Segments to `Node` and back. What is read and written is in the world, as the slice views show it."""

import colorsys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import slicer
import vtk
from slicer import (
    vtkMRMLScalarVolumeNode,
    vtkMRMLScene,
    vtkMRMLSegmentationNode,
    vtkOrientedImageData,
    vtkSegment,
    vtkSegmentation,
)

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.names import readable
from nodalstaging.core.imaging.grids import tight_mask
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.mrml.geometry import FLIP, WorldTransform, fill_image, image_volume, vtk_matrix
from nodalstaging.core.mrml.volumes import world_grid

_LABEL_MAP = "Binary labelmap"
_SCAN_ROLE = "referenceImageGeometryRef"  # Slicer's own link from a segmentation to the volume it was drawn on
_COLOURS = (
    (0.2, 1.0, 0.2),
    (0.1, 0.9, 1.0),
    (1.0, 0.35, 1.0),
    (1.0, 0.6, 0.1),
    (1.0, 1.0, 0.2),
)  # bright on any tissue
NO_MASK = Volume(np.zeros((1, 1, 1), dtype=bool), np.eye(4))


def add_segmentation(
    scene: vtkMRMLScene,
    volume_node: vtkMRMLScalarVolumeNode,
    name: str,
    nodes: Iterable[Node] = (),
    tags: Mapping[str, str] | None = None,
) -> vtkMRMLSegmentationNode:
    """Add a segmentation on the scan's grid, with these contours, each of which gets the tags."""
    segmentation_node = slicer.vtkMRMLSegmentationNode()
    segmentation_node.SetName(scene.GetUniqueNameByString(name))
    _set_grid(segmentation_node.GetSegmentation(), world_grid(volume_node))
    for node in nodes:  # in the scene, each new segment would make every view go through all the earlier ones
        segment = segmentation_node.GetSegmentation().GetSegment(add_segment(segmentation_node, node))
        for tag, value in (tags or {}).items():
            segment.SetTag(tag, value)
    segmentation_node.SetNodeReferenceID(_SCAN_ROLE, volume_node.GetID())
    scene.AddNode(segmentation_node)
    segmentation_node.CreateDefaultDisplayNodes()
    return segmentation_node


def scan_of(segmentation_node: vtkMRMLSegmentationNode) -> vtkMRMLScalarVolumeNode | None:
    """Find the scan that the segmentation was drawn on."""
    return segmentation_node.GetNodeReference(_SCAN_ROLE)


def segment_names(segmentation_node: vtkMRMLSegmentationNode) -> dict[str, str]:
    """List the segments' names by ID, in the segmentation's order."""
    segmentation = segmentation_node.GetSegmentation()
    return {each: segment_name(segmentation.GetSegment(each)) for each in segmentation.GetSegmentIDs()}


def segment_name(segment: vtkSegment) -> str:
    """Give a segment's name as text. VTK gives bytes for one that is not UTF-8."""
    name = segment.GetName()
    return readable(name.decode("utf-8", "surrogateescape")) if isinstance(name, bytes) else name or ""


def has_segment(segmentation_node: vtkMRMLSegmentationNode, segment_id: str) -> bool:
    """Say whether a segment is still there."""
    return segmentation_node.GetSegmentation().GetSegment(segment_id) is not None


def read_segment(
    segmentation_node: vtkMRMLSegmentationNode, segment_id: str, volume_node: vtkMRMLScalarVolumeNode | None = None
) -> Node:
    """Read one segment, or refuse if it has been deleted."""
    if not has_segment(segmentation_node, segment_id):
        raise InputError("That node has been deleted. Choose another one.")
    return read_segments(segmentation_node, volume_node, [segment_id])[segment_id]


def read_segments(
    segmentation_node: vtkMRMLSegmentationNode,
    volume_node: vtkMRMLScalarVolumeNode | None = None,
    segment_ids: Iterable[str] | None = None,
) -> dict[str, Node]:
    """Read tightly cropped, read-only masks by segment ID; an empty segment's mask is `NO_MASK`.

    A segment that has not changed since it was last read gives the same `Node` object, at no cost. Segments that exist
    only as surfaces are sampled on the grid of `volume_node`, and stay surfaces in the scene.
    """
    segmentation, placing = segmentation_node.GetSegmentation(), footing(segmentation_node)
    present = segmentation.GetSegmentIDs()
    wanted = {each: segmentation.GetSegment(each) for each in (present if segment_ids is None else segment_ids)}
    source, grid = segmentation.GetSourceRepresentationName(), None
    if wanted and source != _LABEL_MAP:
        if volume_node := volume_node or scan_of(segmentation_node):
            grid = world_grid(volume_node)
            placing += (grid.affine.tobytes(), grid.voxels.shape)
        placing += (segmentation.SerializeAllConversionParameters(),)
    known = _masks_read(segmentation.GetAddressAsString(""))
    for gone in known.keys() - set(present):
        del known[gone]
    stamps = {}
    for segment_id, segment in wanted.items():
        data = segment.GetRepresentation(source)
        # VTK's time of change is unique in the process, and is also what tells the views to draw again.
        stamps[segment_id] = (data.GetMTime() if data else None, segment.GetLabelValue(), *placing)
    if stale := [each for each in wanted if each not in known or known[each][0] != stamps[each]]:
        for segment_id, mask in _read_masks(segmentation_node, stale, grid).items():
            mask.voxels.flags.writeable = False
            known[segment_id] = stamps[segment_id], Node("", mask)
    for segment_id, segment in wanted.items():
        if (name := segment_name(segment)) != known[segment_id][1].name:
            known[segment_id] = stamps[segment_id], Node(name, known[segment_id][1].mask)
    return {segment_id: known[segment_id][1] for segment_id in wanted}


def footing(segmentation_node: vtkMRMLSegmentationNode) -> tuple[object, ...]:
    """Make a value that changes when all the contours are moved by a transform, or converted."""
    stamp: list[object] = [segmentation_node.GetSegmentation().GetSourceRepresentationName()]
    parent = segmentation_node.GetParentTransformNode()
    while parent is not None:
        stamp += [parent.GetID(), parent.GetTransformToParent().GetMTime()]
        parent = parent.GetParentTransformNode()
    return tuple(stamp)


def show_outlines(segmentation_node: vtkMRMLSegmentationNode) -> None:
    """Draw the contours as bright outlines, with no fill to hide a node's margin. Their stored colours stay."""
    segmentation_node.CreateDefaultDisplayNodes()
    display, segmentation = segmentation_node.GetDisplayNode(), segmentation_node.GetSegmentation()
    was_modifying = display.StartModify()
    display.SetVisibility2DFill(False)
    display.SetSliceIntersectionThickness(2)
    for segment_id in segmentation.GetSegmentIDs():
        hue, saturation, value = colorsys.rgb_to_hsv(*segmentation.GetSegment(segment_id).GetColor())
        if value < 0.85 or saturation < 0.5:
            display.SetSegmentOverrideColor(segment_id, *colorsys.hsv_to_rgb(hue, 0.75, 1.0))
    display.EndModify(was_modifying)


def add_segment(
    segmentation_node: vtkMRMLSegmentationNode,
    node: Node | str,
    colour: Sequence[float] | None = None,
    segment_id: str | None = None,
) -> str:
    """Add a contour, or an empty segment by its name, and return its ID. The colour is RGB from 0 to 1."""
    make_editable(segmentation_node)
    segment, segmentation = slicer.vtkSegment(), segmentation_node.GetSegmentation()
    segment.SetName(node if isinstance(node, str) else node.name)
    segment.SetColor(*(colour or _COLOURS[segmentation.GetNumberOfSegments() % len(_COLOURS)]))
    segment_id = segment_id or segmentation.GenerateUniqueSegmentID()
    _add_with_mask(segmentation_node, segment_id, segment, node.mask if isinstance(node, Node) else NO_MASK)
    return segment_id


def restore_segment(
    segmentation_node: vtkMRMLSegmentationNode, segment_id: str, removed: vtkSegment, mask: Volume
) -> None:
    """Put back a removed segment with its name, colour and tags, which hold what the reader said of it."""
    segment = slicer.vtkSegment()
    segment.DeepCopyMetadata(removed)
    segment.SetLabelValue(1)  # it may have shared a layer, and now gets its own
    _add_with_mask(segmentation_node, segment_id, segment, mask)


def set_segment_mask(segmentation_node: vtkMRMLSegmentationNode, segment_id: str, mask: Volume) -> None:
    """Replace one segment's contour. Other segments keep every voxel, also where it overlaps them."""
    make_editable(segmentation_node)
    segmentation = segmentation_node.GetSegmentation()
    if not mask.voxels.any():
        segmentation.ClearSegment(segment_id)
        segmentation.InvokeEvent(slicer.vtkSegmentation.SourceRepresentationModified, segment_id)
        return
    # A layer of its own: a shared one would be resampled to this mask's grid, and its other segments with it.
    segmentation.SeparateSegmentLabelmap(segment_id)
    image = _label_image(segmentation_node, mask)
    slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(image, segmentation_node, segment_id)


def is_editable(segmentation_node: vtkMRMLSegmentationNode) -> bool:
    """Say whether the contours are stored as voxels."""
    return bool(segmentation_node.GetSegmentation().GetSourceRepresentationName() == _LABEL_MAP)


def make_editable(segmentation_node: vtkMRMLSegmentationNode) -> None:
    """Refuse surfaces, whose conversion loses detail: the Segment Editor asks the user before it does that."""
    segmentation = segmentation_node.GetSegmentation()
    if is_editable(segmentation_node):
        return
    if segmentation.GetNumberOfSegments():
        raise InputError(
            "These contours are stored as surfaces, so none can be added or changed. "
            "Choose an effect in the Segment Editor, which offers to convert them."
        )
    segmentation.SetSourceRepresentationName(_LABEL_MAP)


def _add_with_mask(
    segmentation_node: vtkMRMLSegmentationNode, segment_id: str, segment: vtkSegment, mask: Volume
) -> None:
    image = _label_image(segmentation_node, mask) if mask.voxels.any() else slicer.vtkOrientedImageData()
    segment.AddRepresentation(_LABEL_MAP, image)
    segmentation_node.GetSegmentation().AddSegment(segment, segment_id)


@lru_cache(maxsize=8)
def _masks_read(_segmentation_address: str) -> dict[str, tuple[tuple[object, ...], Node]]:
    """The contours last read from one of the latest segmentations, each with the stamp that it is valid for."""
    return {}


def _read_masks(
    segmentation_node: vtkMRMLSegmentationNode, segment_ids: list[str], grid: Volume | None
) -> dict[str, Volume]:
    segmentation, transform = segmentation_node.GetSegmentation(), WorldTransform.to_world(segmentation_node)
    if not is_editable(segmentation_node):
        segmentation = _sampled_copy(segmentation, segment_ids, transform, grid)
        transform = WorldTransform(None, None)
    layers: dict[vtkOrientedImageData, _Layer] = {}
    masks = {}
    for segment_id in segment_ids:
        segment = segmentation.GetSegment(segment_id)
        image, mask = segment.GetRepresentation(_LABEL_MAP), NO_MASK
        if image is not None and not image.IsEmpty() and image.GetPointData().GetScalars() is not None:
            if image not in layers:
                layers[image] = _Layer(_label_volume(image))
            mask = layers[image].mask(segment.GetLabelValue())
        if mask is not NO_MASK:
            mask = transform.move(mask)
            mask = mask if transform.is_linear else tight_mask(mask)
        masks[segment_id] = mask if mask.voxels.any() else NO_MASK
    return masks


class _Layer:
    """A label map that segments share. It can be as large as the scan, so it is searched once for all of them."""

    def __init__(self, labels: Volume) -> None:
        self._labels = labels
        filled = labels.voxels.max(axis=2) > 0
        self._row_k, self._row_j = np.nonzero(filled)
        self._rows = labels.voxels[filled]

    def mask(self, label: int) -> Volume:
        hits = self._rows == label
        rows = hits.any(axis=1)
        if not rows.any():
            return NO_MASK
        places = self._row_k[rows], self._row_j[rows], np.flatnonzero(hits.any(axis=0))
        crop = self._labels.crop(tuple(slice(place.min(), place.max() + 1) for place in places))
        return replace(crop, voxels=crop.voxels == label)


def _label_image(segmentation_node: vtkMRMLSegmentationNode, mask: Volume) -> vtkOrientedImageData:
    local = WorldTransform.from_world(segmentation_node).move(tight_mask(mask))
    image = fill_image(slicer.vtkOrientedImageData(), local.voxels)
    image.SetImageToWorldMatrix(vtk_matrix(FLIP @ local.affine))
    return image


def _label_volume(image: vtk.vtkImageData) -> Volume:
    ijk_to_ras = vtk.vtkMatrix4x4()
    image.GetImageToWorldMatrix(ijk_to_ras)
    return image_volume(image, ijk_to_ras)


def _set_grid(segmentation: vtkSegmentation, grid: Volume) -> None:
    extent = [end for size in grid.voxels.shape[::-1] for end in (0, size - 1)]
    geometry = slicer.vtkSegmentationConverter.SerializeImageGeometry(vtk_matrix(FLIP @ grid.affine), extent)
    segmentation.SetConversionParameter("Reference image geometry", geometry)


def _sampled_copy(
    segmentation: vtkSegmentation,
    segment_ids: list[str],
    transform: WorldTransform,
    grid: Volume | None,
) -> vtkSegmentation:
    source = segmentation.GetSourceRepresentationName()
    copy = slicer.vtkSegmentation()
    copy.SetSourceRepresentationName(source)
    copy.CopyConversionParameters(segmentation)
    for segment_id in segment_ids:
        original = segmentation.GetSegment(segment_id).GetRepresentation(source)
        data, segment = original.NewInstance(), slicer.vtkSegment()
        data.DeepCopy(original)
        segment.AddRepresentation(source, data)
        copy.AddSegment(segment, segment_id)
    transform.move_segmentation(copy)
    if grid is not None:
        _set_grid(copy, grid)
    copy.CreateRepresentation(_LABEL_MAP)
    return copy
