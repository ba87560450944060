"""A staging model: one logistic formula for N2|3 and, if it is ordinal like HOMER, one for N1 or higher."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from nodalstaging.core.errors import InputError
from nodalstaging.lung.patient import CT_GROUPS, OLDEST_YEARS, PET_GROUPS, YOUNGEST_YEARS, Patient, every_scenario

# Peripheral, adenocarcinoma and CT N0|1 with PET N0 are the reference, and have no term.
IMAGING_TERMS = {
    "ct_n23_pet_n0": ("N2|3", "N0"),
    "ct_n01_pet_n1": ("N0|1", "N1"),
    "ct_n23_pet_n1": ("N2|3", "N1"),
    "ct_n01_pet_n23": ("N0|1", "N2|3"),
    "ct_n23_pet_n23": ("N2|3", "N2|3"),
}
TERMS = ("age_years", "central", "squamous", "nsclc", "other", *IMAGING_TERMS)
OUTCOMES = {"n0": "N0", "n1": "N1", "n23": "N2|3"}
ENDPOINTS = {"n123": "N1 or higher", "n23": "N2|3"}
_LARGEST_LOGIT = 30  # beyond it a probability is 0 or 1 to thirteen places

# A float for one patient, or a NumPy array for a cohort. This module imports no NumPy, so that `stage` starts fast.
Numbers = Any


def term_values(patient: Patient) -> tuple[float, ...]:
    """Code the patient's inputs, in the order of `TERMS`."""
    assert patient.histology_known, "it would be coded as adenocarcinoma"
    imaging = CT_GROUPS[patient.ct], PET_GROUPS[patient.pet]
    return (
        patient.age_years,
        patient.location == "central",
        *(patient.histology == histology for histology in ("squamous", "nsclc", "other")),
        *(imaging == groups for groups in IMAGING_TERMS.values()),
    )


@dataclass(frozen=True)
class Formula:
    intercept: float
    slopes: tuple[float, ...]  # in the order of TERMS

    def logit(self, terms: Collection[Numbers]) -> Numbers:
        return self.intercept + sum(slope * term for slope, term in zip(self.slopes, terms, strict=True))

    def probability(self, terms: Collection[Numbers]) -> Numbers:
        return 1 / (1 + math.e ** -self.logit(terms))


@dataclass(frozen=True)
class StagingModel:
    name: str
    source: str
    exploratory: bool  # not validated on patients other than those it was fitted to
    formulas: Mapping[str, Formula]  # by endpoint
    fitted_on: str = ""  # for a site's model, the fingerprint of its cohort

    @cached_property
    def key(self) -> str:
        """The model's name in JSON keys and column headings."""
        return re.sub(r"\W+", "_", self.name.casefold()).strip("_")

    @property
    def label(self) -> str:
        return f"{self.name} (exploratory)" if self.exploratory else self.name

    @cached_property
    def is_2017_hal(self) -> bool:
        """It is named HAL, perhaps with its year or author, and is no refit or site's calibration of it."""
        words = set(re.findall(r"[a-z]+", self.key))
        return "hal" in words and not words & {"r", "c"} and not self.fitted_on and "n123" not in self.formulas

    def predict(self, terms: Collection[Numbers]) -> dict[str, Numbers]:
        """Probabilities by outcome."""
        n23 = self.formulas["n23"].probability(terms)
        if "n123" not in self.formulas:
            return {"n23": n23}
        n123 = self.formulas["n123"].probability(terms)
        return {"n0": 1 - n123, "n1": n123 - n23, "n23": n23}


def checked_model(model: StagingModel) -> StagingModel:
    """Refuse a model that gives any possible patient an impossible probability."""
    # The formulas are linear in age, so the two extreme ages stand for all.
    for patient in every_scenario((YOUNGEST_YEARS, OLDEST_YEARS)):
        terms = term_values(patient)
        logits = {endpoint: formula.logit(terms) for endpoint, formula in model.formulas.items()}
        if not all(abs(logit) < _LARGEST_LOGIT for logit in logits.values()):
            raise InputError(f"{model.name} gives 0% or 100% for {patient}. Look for a mistyped coefficient.")
        if logits.get("n123", math.inf) < logits["n23"]:
            raise InputError(
                f"{model.name} would give a negative N1 probability for {patient}, because its N2|3 formula "
                "passes its formula for N1 or higher. Check the intercepts, or keep to the published model."
            )
    return model
