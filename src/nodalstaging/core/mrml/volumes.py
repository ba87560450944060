"""Volume nodes to `Volume` and back. What is read is in the world, as the slice views show it."""

import json
from collections import deque
from collections.abc import Collection
from dataclasses import asdict, replace

import numpy as np
import slicer
import vtk
from numpy.typing import ArrayLike
from slicer import vtkMRMLNode, vtkMRMLScalarVolumeNode, vtkMRMLScene

from nodalstaging.core.contouring.marks import cube_around
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.records import load_record
from nodalstaging.core.imaging.grids import box_around
from nodalstaging.core.imaging.hounsfield import check_hounsfield
from nodalstaging.core.imaging.scan_part import ScanPart
from nodalstaging.core.imaging.volume import ScanFacts, Volume
from nodalstaging.core.mrml.acquisition import acquired_layout, recorded_digests, with_gaps, with_recorded_gaps
from nodalstaging.core.mrml.geometry import FLIP, WorldTransform, fill_image, image_volume, vtk_matrix

_MODALITY = "DICOM.Modality"
_AS_READ = "NodalStaging.AsRead"  # of a scan that we read ourselves
_SLICES_READ = "NodalStaging.SlicesRead"  # while the others are on their way
_KEPT_FACTS = ("gaps", "warnings", "frame_digest", "patient_digest")
_UNITS = {"[hnsf'U]": "HU", "{SUVbw}g/ml": "SUVbw"}  # by the UCUM code that Slicer's DICOM loaders store
_found_to_be_ct: deque[tuple[object, ...]] = deque(maxlen=8)


def stored_volume(volume_node: vtkMRMLScalarVolumeNode) -> Volume:
    """A view of the node's voxels, without its transforms. It is valid until the node's image changes."""
    image = volume_node.GetImageData()
    if image is None or image.GetPointData().GetScalars() is None or not image.GetNumberOfPoints():
        raise InputError("The chosen volume holds no image. Load the scan again.")
    if image.GetNumberOfScalarComponents() != 1:
        raise InputError("The chosen volume is a colour or vector image. Choose the scan itself.")
    ijk_to_ras = vtk.vtkMatrix4x4()
    volume_node.GetIJKToRASMatrix(ijk_to_ras)
    return replace(image_volume(image, ijk_to_ras), facts=_facts(volume_node))


def stored_ct(volume_node: vtkMRMLScalarVolumeNode) -> Volume:
    """Give the `stored_volume`, or refuse it unless it is a CT in Hounsfield units. Each image is checked once."""
    stored = stored_volume(volume_node)
    state = volume_node.GetImageData().GetMTime(), stored.affine.tobytes(), stored.facts
    if state not in _found_to_be_ct and not is_partly_read(volume_node):  # its reader has checked those slices
        check_hounsfield(stored)
        _found_to_be_ct.append(state)
    return stored


def set_slices_read(volume_node: vtkMRMLScalarVolumeNode, slices: Collection[int] | None) -> None:
    """Say that the node has only these slices yet, or with None all. Until then it is not saved, and gives no other."""
    volume_node.SetAttribute(_SLICES_READ, None if slices is None else json.dumps(sorted(slices)))
    volume_node.SetSaveWithScene(slices is None)


def is_partly_read(volume_node: vtkMRMLScalarVolumeNode) -> bool:
    """Say whether some of the scan's slices are still on their way."""
    return volume_node.GetAttribute(_SLICES_READ) is not None


def is_ct(volume_node: vtkMRMLScalarVolumeNode) -> bool:
    """Say whether the node holds a CT in Hounsfield units."""
    try:
        stored_ct(volume_node)
    except InputError:
        return False
    return True


def read_volume(volume_node: vtkMRMLScalarVolumeNode) -> Volume:
    """A view of the voxels. Under a non-linear transform the whole scan is resampled: prefer `volume_around`."""
    return _in_world(volume_node, None)


def world_grid(volume_node: vtkMRMLScalarVolumeNode) -> Volume:
    """The shape and affine that `read_volume` gives, at no cost. Do not use its voxels."""
    stored = stored_volume(volume_node)
    if layout := acquired_layout(volume_node, stored):
        blank = np.broadcast_to(np.zeros((), stored.voxels.dtype), (len(layout.places), *stored.voxels.shape[1:]))
        return with_gaps(replace(stored, voxels=blank, affine=layout.affine), layout.gaps, layout.warnings)
    return with_recorded_gaps(volume_node, WorldTransform.to_world(volume_node).grid(stored))


def volume_around(volume_node: vtkMRMLScalarVolumeNode, points_lps: ArrayLike, margin_mm: float) -> Volume:
    """A copy of the scan near some points. It has no voxels when they miss the scan."""
    return scan_part(volume_node, points_lps, margin_mm).crop


def scan_part(volume_node: vtkMRMLScalarVolumeNode, points_lps: ArrayLike, margin_mm: float) -> ScanPart:
    """`volume_around`, with its place in the whole scan."""
    grid = world_grid(volume_node)
    box = box_around(grid, cube_around(points_lps, margin_mm), margin_voxels=1)
    crop = _in_world(volume_node, box)
    return ScanPart(replace(crop, voxels=crop.voxels.copy()), box, grid.voxels.shape, grid.affine)


def add_volume(scene: vtkMRMLScene, volume: Volume, name: str) -> vtkMRMLScalarVolumeNode:
    """Add a copy of the volume to the scene."""
    volume_node = scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", name)
    set_volume(volume_node, volume)
    volume_node.CreateDefaultDisplayNodes()
    return volume_node


def set_volume(volume_node: vtkMRMLScalarVolumeNode, volume: Volume, copy: bool = True) -> None:
    """Replace the node's image. Without `copy`, the node shares the array and keeps it alive."""
    was_modifying = volume_node.StartModify()
    volume_node.SetIJKToRASMatrix(vtk_matrix(FLIP @ np.asarray(volume.affine)))
    volume_node.SetAndObserveImageData(fill_image(vtk.vtkImageData(), volume.voxels, copy))
    volume_node.SetAttribute(_MODALITY, volume.facts.modality)
    read = {name: value for name, value in asdict(volume.facts).items() if name in _KEPT_FACTS and value}
    volume_node.SetAttribute(_AS_READ, json.dumps(read) if read else None)
    units = None
    for code, name in _UNITS.items():
        if name == volume.facts.units:
            units = slicer.vtkCodedEntry()
            units.SetValueSchemeMeaning(code, "UCUM", name)
    volume_node.SetVoxelValueUnits(units)
    volume_node.EndModify(was_modifying)


def remove_node(mrml_node: vtkMRMLNode) -> None:
    """Remove a node with its display and storage nodes, which would otherwise pile up from case to case."""
    scene = mrml_node.GetScene() if mrml_node else None
    if scene is None:
        return
    companions = [
        mrml_node.GetNthNodeReference(role, index)
        for role in ("display", "storage")
        for index in range(mrml_node.GetNumberOfNodeReferences(role))
    ]
    for each in (mrml_node, *companions):
        if each is not None and scene.IsNodePresent(each):
            scene.RemoveNode(each)


def _in_world(volume_node: vtkMRMLScalarVolumeNode, box: tuple[slice, ...] | None) -> Volume:
    stored, transform = stored_volume(volume_node), WorldTransform.to_world(volume_node)
    if is_partly_read(volume_node):
        wanted = range(len(stored.voxels))[box[0] if box else slice(None)]
        if not set(wanted) <= set(json.loads(volume_node.GetAttribute(_SLICES_READ))):
            raise InputError("That part of the scan is still being read. Try again in a moment.")
    if layout := acquired_layout(volume_node, stored):
        box = box or (slice(None),) * 3
        part = world_grid(volume_node).crop(box)
        voxels = np.empty(part.voxels.shape, part.voxels.dtype)
        for plane, k in zip(voxels, range(len(layout.places))[box[0]], strict=True):
            plane[:] = layout.pixels(k, stored.voxels[:, box[1], box[2]].__getitem__)
        return replace(part, voxels=voxels)
    fill = 0.0 if transform.is_linear else volume_node.GetImageData().GetScalarRange()[0]
    return with_recorded_gaps(volume_node, transform.move(stored, fill, box))


def _facts(volume_node: vtkMRMLScalarVolumeNode) -> ScanFacts:
    modality = volume_node.GetAttribute(_MODALITY)
    if not modality and volume_node.GetScene():
        hierarchy = volume_node.GetScene().GetSubjectHierarchyNode()
        if hierarchy and (item := hierarchy.GetItemByDataNode(volume_node)):
            modality = hierarchy.GetItemAttribute(item, _MODALITY)
    units = volume_node.GetVoxelValueUnits()
    read = load_record(ScanFacts, json.loads(volume_node.GetAttribute(_AS_READ) or "{}"))
    read = replace(read, **recorded_digests(volume_node))
    return replace(read, modality=modality or None, units=_UNITS.get(units.GetCodeValue()) if units else None)
