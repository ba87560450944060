"""The probability of N2|3 that remains after a negative EBUS."""

from dataclasses import dataclass

from nodalstaging.core.errors import InputError

# From the appendix, by PET stage. It uses one sensitivity only for patients with N2 disease on PET-CT.
DEFAULT_SENSITIVITY = {"N2|3": 0.89}
PUBLISHED_SENSITIVITIES = {"N0": (0.136, 0.941), "N1": (0.67, 0.82), "N2|3": (0.727, 0.942)}


def checked_sensitivity(sensitivity: float) -> float:
    """Refuse an impossible sensitivity."""
    if not 0 < sensitivity <= 1:
        raise InputError(f"A sensitivity of {sensitivity:g} is not possible. Give a fraction up to 1, such as 0.89.")
    return sensitivity


def post_test_probability(p_n23: float, sensitivity: float) -> float:
    """The appendix's four steps in one. It reaches 1 where p reaches the sensitivity, and means nothing from there."""
    return p_n23 * (1 - sensitivity) / (sensitivity * (1 - p_n23))


@dataclass(frozen=True)
class AfterNegativeEbus:
    pet_group: str
    sensitivity: float | None  # the user's, or the default where there is one
    probability: float | None  # None without a sensitivity, or where p reaches it
    lowest: float | None  # over the published sensitivities; None where p reaches the sensitivity at that end
    highest: float | None

    @property
    def headline(self) -> str:
        if self.probability is not None:
            return percent(self.probability)
        if self.sensitivity is not None or self.lowest is None:
            return "cannot be estimated"
        if self.highest is None:
            return f"{percent(self.lowest)} or more"
        return f"{percent(self.lowest)} to {percent(self.highest)}"

    @property
    def basis(self) -> str:
        if self.probability is not None:
            return f"From HOMER's N2|3, at an EBUS sensitivity of {self.sensitivity:g}."
        if self.sensitivity is not None:
            return (
                f"HOMER's N2|3 is at or above the EBUS sensitivity of {self.sensitivity:g}, where the formula breaks "
                "down. Do not take a negative EBUS as reassuring."
            )
        low, high = PUBLISHED_SENSITIVITIES[self.pet_group]
        unbounded = ""
        if self.highest is None:
            unbounded = " It has no upper limit, since HOMER's N2|3 reaches the lowest of them."
        return (
            f"From HOMER's N2|3, over the published EBUS sensitivities for PET {self.pet_group} "
            f"({low:g} to {high:g}).{unbounded} Set a sensitivity for a single figure."
        )


def after_negative_ebus(p_n23: float, pet_group: str, sensitivity: float | None = None) -> AfterNegativeEbus:
    """Compute the remaining risk, at one sensitivity and over the published range."""

    def at(assumed: float | None) -> float | None:
        return post_test_probability(p_n23, assumed) if assumed is not None and p_n23 < assumed else None

    chosen = DEFAULT_SENSITIVITY.get(pet_group) if sensitivity is None else checked_sensitivity(sensitivity)
    lowest, highest = PUBLISHED_SENSITIVITIES[pet_group]
    return AfterNegativeEbus(pet_group, chosen, at(chosen), at(highest), at(lowest))


def percent(probability: float) -> str:
    """Word a probability, never rounded to a certainty that the model does not claim."""
    if 0 < probability < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= probability < 1 else f"{probability:.1%}"
