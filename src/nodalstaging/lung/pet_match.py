"""Whether a PET belongs with a CT."""

from dataclasses import dataclass
from enum import StrEnum

from nodalstaging.core.imaging.volume import ScanFacts

OTHER_PATIENTS_PET = (
    "That PET is another patient's: its patient ID is not the CT's. Choose this patient's PET. If it was made "
    "elsewhere under another ID, give the PET stage yourself."
)


@dataclass(frozen=True)
class ScanIdentity:
    """What a scan's DICOM says of its patient and place. The digests are one-way."""

    patient_digest: str | None = None
    frame_digest: str | None = None
    age_years: float | None = None

    @classmethod
    def of(cls, facts: ScanFacts) -> "ScanIdentity":
        return cls(facts.patient_digest, facts.frame_digest, facts.age_years)


class PetMatch(StrEnum):
    SAME = "The PET has the CT's patient ID and frame of reference."
    OTHER_FRAME = "The PET has the CT's patient ID, but its own frame of reference."
    UNCHECKED = "The files do not say whether the PET and the CT are one patient's."
    OTHER_PATIENT = OTHER_PATIENTS_PET


def match_of(ct: ScanIdentity, pet: ScanIdentity) -> PetMatch:
    """Compare the two. A shared ID alone proves little, since anonymisers may give everyone the same."""
    if not (ct.patient_digest and pet.patient_digest):
        return PetMatch.UNCHECKED
    if ct.patient_digest != pet.patient_digest:
        return PetMatch.OTHER_PATIENT
    return PetMatch.SAME if ct.frame_digest and ct.frame_digest == pet.frame_digest else PetMatch.OTHER_FRAME
