"""A PET volume in the scene: whether its values are SUV, on whose word, and how it is shown."""

import slicer
from slicer import vtkMRMLScalarVolumeNode, vtkMRMLScene, vtkMRMLSliceCompositeNode

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.suv import SUV_UNITS
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml.views import nodes_of_class
from nodalstaging.core.mrml.volumes import add_volume, stored_volume

_SOURCE = "NodalStaging.SuvSource"
_HIGHEST_BELIEVABLE_SUV = 1000
_SHOWN_SUV = (1.0, 8.0)
_OPACITY = 0.4


def has_suv(pet_node: vtkMRMLScalarVolumeNode) -> bool:
    """Say whether the volume's values are SUVbw."""
    try:
        return pet_node is not None and stored_volume(pet_node).facts.units == SUV_UNITS
    except InputError:
        return False


def suv_source(pet_node: vtkMRMLScalarVolumeNode) -> str:
    """Word where the SUV came from, for the panel and the report."""
    if pet_node is None:
        return ""
    if not has_suv(pet_node):
        return "The PET's units are unknown, so no SUV is measured."
    return pet_node.GetAttribute(_SOURCE) or "The PET is in SUVbw."


def add_pet(
    scene: vtkMRMLScene, pet: Volume, name: str, origin: str = "SUVbw was computed from the PET's DICOM."
) -> vtkMRMLScalarVolumeNode:
    """Add a PET to the scene, with where its SUV came from."""
    pet_node = add_volume(scene, pet, scene.GetUniqueNameByString(name))
    pet_node.SetAttribute(_SOURCE, " ".join([origin, *pet.facts.warnings]))
    return pet_node


def declare_suv(pet_node: vtkMRMLScalarVolumeNode) -> None:
    """Take the reader's word that a volume without units is in SUVbw, unless the volume shows that it is not."""
    stored_volume(pet_node)
    if pet_node.GetVoxelValueUnits() or pet_node.GetAttribute("DICOM.instanceUIDs"):
        raise InputError("This volume came from DICOM in other units. Compute its SUV from the DICOM instead.")
    lowest, highest = pet_node.GetImageData().GetScalarRange()
    if highest > _HIGHEST_BELIEVABLE_SUV or lowest < -1:
        raise InputError(f"Values from {lowest:.4g} to {highest:.4g} are not SUVs. Load the PET from its DICOM folder.")
    units = slicer.vtkCodedEntry()
    units.SetValueSchemeMeaning("{SUVbw}g/ml", "UCUM", SUV_UNITS)
    pet_node.SetVoxelValueUnits(units)
    pet_node.SetAttribute(_SOURCE, "The PET is in SUVbw on the reader's word.")
    pet_node.Modified()


def views_showing(pet_node: vtkMRMLScalarVolumeNode) -> list[vtkMRMLSliceCompositeNode]:
    """List the views that show the PET."""
    scene = pet_node.GetScene() if pet_node else None
    views = nodes_of_class(scene, "vtkMRMLSliceCompositeNode") if scene else []
    return [view for view in views if view.GetForegroundVolumeID() == pet_node.GetID()]


def show_pet(pet_node: vtkMRMLScalarVolumeNode) -> None:
    """Show the PET in colour over the CT; in SUV, clear where uptake is low."""
    pet_node.CreateDefaultDisplayNodes()
    display = pet_node.GetDisplayNode()
    display.SetAndObserveColorNodeID("vtkMRMLColorTableNodeFileInferno.txt")
    if has_suv(pet_node):
        display.AutoWindowLevelOff()
        display.SetWindowLevelMinMax(0, _SHOWN_SUV[1])
        display.SetThreshold(_SHOWN_SUV[0], 1e6)
        display.ApplyThresholdOn()
    for view in nodes_of_class(pet_node.GetScene(), "vtkMRMLSliceCompositeNode"):
        view.SetForegroundVolumeID(pet_node.GetID())
        view.SetForegroundOpacity(_OPACITY)


def hide_pet(pet_node: vtkMRMLScalarVolumeNode) -> None:
    """Take the PET out of the views."""
    for view in views_showing(pet_node):
        view.SetForegroundVolumeID(None)
