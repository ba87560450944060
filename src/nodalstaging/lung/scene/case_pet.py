"""Giving the open case its PET, which must be the same patient's."""

from slicer import vtkMRMLScalarVolumeNode

from nodalstaging.core.errors import InputError
from nodalstaging.core.mrml.viewed_scan import other_patient
from nodalstaging.core.mrml.volumes import is_ct
from nodalstaging.lung.case import PetCheck
from nodalstaging.lung.pet_match import OTHER_PATIENTS_PET, PetMatch, ScanIdentity, match_of
from nodalstaging.lung.scene.pet import hide_pet, identity_of, set_identity, show_pet
from nodalstaging.lung.scene.session import LungSession


def choose_pet(session: LungSession, pet_node: vtkMRMLScalarVolumeNode) -> None:
    """Take that volume, or None, as the case's PET."""
    session.on_change()  # after a refusal, the list must show the earlier PET again
    if pet_node is not None:
        if is_ct(pet_node):
            raise InputError("That volume is a CT. Choose the PET.")
        if other_patient(session.ct_node(), pet_node):
            raise InputError(OTHER_PATIENTS_PET)
        refuse_other_patient(session, identity_of(pet_node))
    record = session.record
    if pet_node is record.get("pet"):
        return
    hide_pet(record.get("pet"))
    record.set("pet", pet_node)
    record.keep(record.case.with_another_pet().with_age_on_offer(identity_of(record.ct_node).age_years))
    session.outdate(scans_too=True)
    if pet_node is not None:
        show_pet(pet_node)


def refuse_other_patient(session: LungSession, pet: ScanIdentity) -> None:
    """Refuse a PET whose patient ID is not the CT's."""
    if match_of(identity_of(session.ct_node()), pet) is PetMatch.OTHER_PATIENT:
        raise InputError(OTHER_PATIENTS_PET)


def confirm_pet(session: LungSession) -> None:
    """Take the reader's word that the PET is this patient's, and lines up with the CT."""
    session.change(pet_check=PetCheck.CONFIRMED)
    session.outdate(scans_too=True)


def identify(session: LungSession, volume_node: vtkMRMLScalarVolumeNode, identity: ScanIdentity | None) -> None:
    """Take what a volume's DICOM says, once that has been read."""
    if identity and identity != identity_of(volume_node):
        set_identity(volume_node, identity)
        session.outdate(scans_too=True)
