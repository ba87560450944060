"""A PET volume in the scene: whose it is, whether its values are SUV, and how it is shown."""

import json
from dataclasses import asdict

import slicer
from slicer import vtkMRMLScalarVolumeNode, vtkMRMLScene, vtkMRMLSliceCompositeNode

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.records import load_record
from nodalstaging.core.imaging.suv import SUV_UNITS
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.mrml.views import nodes_of_class
from nodalstaging.core.mrml.volumes import add_volume, stored_volume
from nodalstaging.lung.case import PetCheck
from nodalstaging.lung.pet_match import PetMatch, ScanIdentity, match_of
from nodalstaging.lung.reports.key_image import SHOWN_SUV
from nodalstaging.lung.scene.node_names import with_tag
from nodalstaging.lung.scene.stored_case import StoredCase

_SOURCE, _IDENTITY = "NodalStaging.SuvSource", "NodalStaging.ScanIdentity"
_HIGHEST_BELIEVABLE_SUV = 1000
_OPACITY = 0.4


def has_suv(pet_node: vtkMRMLScalarVolumeNode) -> bool:
    """Say whether the volume's values are SUVbw."""
    try:
        return pet_node is not None and stored_volume(pet_node).facts.units == SUV_UNITS
    except InputError:
        return False


def identity_of(volume_node: vtkMRMLScalarVolumeNode) -> ScanIdentity:
    """Read what is known of a volume's DICOM."""
    if volume_node is None:
        return ScanIdentity()
    if stored := volume_node.GetAttribute(_IDENTITY):
        return load_record(ScanIdentity, json.loads(stored))
    try:
        return ScanIdentity.of(stored_volume(volume_node).facts)
    except InputError:
        return ScanIdentity()


def set_identity(volume_node: vtkMRMLScalarVolumeNode, identity: ScanIdentity) -> None:
    """Keep what its DICOM says with a volume."""
    volume_node.SetAttribute(_IDENTITY, json.dumps(asdict(identity)))


def forget_identity(volume_node: vtkMRMLScalarVolumeNode) -> None:
    """Drop it, for when the node has been given another scan."""
    volume_node.RemoveAttribute(_IDENTITY)


def pet_match(record: StoredCase) -> PetMatch:
    """Compare the case's PET with its CT."""
    return match_of(identity_of(record.ct_node), identity_of(record.get("pet")))


def awaits_confirmation(record: StoredCase) -> bool:
    """Say whether the reader has yet to judge the fusion."""
    doubtful = record.get("pet") is not None and pet_match(record) in (PetMatch.UNCHECKED, PetMatch.OTHER_FRAME)
    return doubtful and record.case.pet_check is PetCheck.WAITING


def trusted_pet(record: StoredCase) -> vtkMRMLScalarVolumeNode | None:
    """Give the case's PET, once it is known to go with the CT."""
    return None if awaits_confirmation(record) or pet_match(record) is PetMatch.OTHER_PATIENT else record.get("pet")


def counted_pet(record: StoredCase) -> vtkMRMLScalarVolumeNode | None:
    """Give the case's PET, if SUVs may be taken from it."""
    return pet_node if has_suv(pet_node := trusted_pet(record)) else None


def needs_attention(record: StoredCase) -> bool:
    """Say whether the case has a PET that gives no SUV."""
    return record.get("pet") is not None and counted_pet(record) is None


def suv_source(record: StoredCase) -> str:
    """Word where the SUV came from, or why there is none, for the panel and the report."""
    if (pet_node := record.get("pet")) is None:
        return ""
    if pet_match(record) is PetMatch.OTHER_PATIENT:
        return "The PET is another patient's, so no SUV is measured."
    if awaits_confirmation(record):
        return "The PET is not confirmed as this patient's, so no SUV is measured."
    if not has_suv(pet_node):
        return "The PET's units are unknown, so no SUV is measured."
    source = pet_node.GetAttribute(_SOURCE) or "The PET is in SUVbw."
    if record.case.pet_check is PetCheck.CONFIRMED:
        return f"{source} The reader confirmed its patient and its fit to the CT."
    return f"{source} {PetMatch.SAME}" if pet_match(record) is PetMatch.SAME else source


def add_pet(
    scene: vtkMRMLScene, pet: Volume, name: str, origin: str = "SUVbw was computed from the PET's DICOM."
) -> vtkMRMLScalarVolumeNode:
    """Add a PET to the scene, with where its SUV came from."""
    pet_node = add_volume(scene, pet, with_tag(name))
    pet_node.SetAttribute(_SOURCE, " ".join([origin, *pet.facts.warnings]))
    set_identity(pet_node, ScanIdentity.of(pet.facts))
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
        display.SetWindowLevelMinMax(0, SHOWN_SUV[1])
        display.SetThreshold(SHOWN_SUV[0], 1e6)
        display.ApplyThresholdOn()
    for view in nodes_of_class(pet_node.GetScene(), "vtkMRMLSliceCompositeNode"):
        view.SetForegroundVolumeID(pet_node.GetID())
        view.SetForegroundOpacity(_OPACITY)


def hide_pet(pet_node: vtkMRMLScalarVolumeNode) -> None:
    """Take the PET out of the views."""
    for view in views_showing(pet_node):
        view.SetForegroundVolumeID(None)
