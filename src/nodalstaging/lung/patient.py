"""The five inputs of HAL and HOMER."""

from dataclasses import dataclass, replace
from itertools import product

from nodalstaging.core.errors import InputError

YOUNGEST_YEARS, OLDEST_YEARS = 18, 120
HISTOLOGIES = {
    "adenocarcinoma": "Adenocarcinoma",
    "squamous": "Squamous cell carcinoma",
    "nsclc": "NSCLC, unspecified",
    "other": "Other primary lung cancer",
}
UNKNOWN_HISTOLOGY = "unknown"
LOCATIONS = ("central", "peripheral")
STAGES = ("N0", "N1", "N2", "N3")
# The models tell fewer stages apart than a reader does. A stage may also be given as its group.
CT_GROUPS = {"N0": "N0|1", "N1": "N0|1", "N0|1": "N0|1", "N2": "N2|3", "N3": "N2|3", "N2|3": "N2|3"}
PET_GROUPS = {"N0": "N0", "N1": "N1", "N2": "N2|3", "N3": "N2|3", "N2|3": "N2|3"}


def checked_age(age_years: float) -> float:
    """Refuse an age that is not an adult's."""
    if not YOUNGEST_YEARS <= age_years <= OLDEST_YEARS:
        raise InputError(
            f"An age of {age_years:g} is not possible for these models, which are for adults. "
            f"Give the age in years, from {YOUNGEST_YEARS} to {OLDEST_YEARS}."
        )
    return age_years


@dataclass(frozen=True)
class Patient:
    age_years: float
    histology: str
    location: str
    ct: str
    pet: str

    def __post_init__(self) -> None:
        checked_age(self.age_years)
        for what, given, known in (
            ("histology", self.histology, (*HISTOLOGIES, UNKNOWN_HISTOLOGY)),
            ("location", self.location, LOCATIONS),
            ("CT stage", self.ct, CT_GROUPS),
            ("PET stage", self.pet, PET_GROUPS),
        ):
            if given not in known:
                raise InputError(f"'{given}' is not a {what}. Give one of: {', '.join(known)}.")

    @property
    def histology_known(self) -> bool:
        return self.histology != UNKNOWN_HISTOLOGY

    def with_each_possible_histology(self) -> list["Patient"]:
        return [self] if self.histology_known else [replace(self, histology=each) for each in HISTOLOGIES]

    def __str__(self) -> str:
        histology = self.histology if self.histology_known else "histology not yet known"
        return f"age {self.age_years:g}, {histology}, {self.location}, CT {self.ct}, PET {self.pet}"


def every_scenario(ages_years: tuple[float, ...]) -> list[Patient]:
    """List each case that the models tell apart, ordered like the appendix's e-Tables 9 and 10."""
    groups = dict.fromkeys(CT_GROUPS.values()), dict.fromkeys(PET_GROUPS.values())
    return [
        Patient(age, histology, location, ct, pet)
        for ct, pet, age, histology, location in product(*groups, ages_years, HISTOLOGIES, LOCATIONS)
    ]
