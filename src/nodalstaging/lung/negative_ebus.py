"""The probability of N2|3 that remains after a negative EBUS."""

from collections.abc import Sequence
from dataclasses import dataclass

from nodalstaging.core.errors import InputError

# From the appendix, by PET stage. It uses one sensitivity only for patients with N2 disease on PET-CT.
DEFAULT_SENSITIVITY = {"N2|3": 0.89}
PUBLISHED_SENSITIVITIES = {"N0": (0.136, 0.941), "N1": (0.67, 0.82), "N2|3": (0.727, 0.942)}
ONE_SENSITIVITY_CAUTION = (
    "One EBUS sensitivity was used for every patient. The models' authors advise against that, because it varies with "
    "the PET stage: "
    + ", ".join(f"{low:g} to {high:g} for {group}" for group, (low, high) in PUBLISHED_SENSITIVITIES.items())
    + "."
)

# The lowest and the highest risk. An end is None where the formula breaks down.
RiskRange = tuple[float | None, float | None]


def checked_sensitivity(sensitivity: float) -> float:
    """Refuse an impossible sensitivity."""
    if not 0 < sensitivity <= 1:
        raise InputError(f"A sensitivity of {sensitivity:g} is not possible. Give a fraction up to 1, such as 0.89.")
    return sensitivity


def post_test_probability(p_n23: float, sensitivity: float) -> float | None:
    """Take the appendix's four steps in one. They give nothing where p reaches the sensitivity."""
    return p_n23 * (1 - sensitivity) / (sensitivity * (1 - p_n23)) if p_n23 < sensitivity else None


@dataclass(frozen=True)
class AfterNegativeEbus:
    pet_group: str
    model_name: str  # whose N2|3 it starts from
    over_histologies: bool
    sensitivity: float | None  # the user's, or the default where there is one
    at_sensitivity: RiskRange  # its ends differ only while the histology is not known
    lowest: float | None  # over the published sensitivities; None where p reaches the sensitivity at that end
    highest: float | None

    @property
    def probability(self) -> float | None:
        """The single figure, where there is one."""
        return None if self.over_histologies else self.at_sensitivity[0]

    @property
    def breaks_down(self) -> bool:
        return self.sensitivity is not None and None in self.at_sensitivity

    @property
    def headline(self) -> str:
        published = _range_text(self.lowest, self.highest)
        if self.sensitivity is None:
            return published
        figure = _range_text(*self.at_sensitivity)
        return figure if self.lowest is None else f"{figure} (range {published})"

    @property
    def basis(self) -> str:
        low, high = PUBLISHED_SENSITIVITIES[self.pet_group]
        start = f"{self.model_name}'s N2|3"
        source = f"From {start} over the four histologies" if self.over_histologies else f"From {start}"
        published = f"the published sensitivities for PET {self.pet_group} ({low:g} to {high:g})"
        if self.sensitivity is None:
            sentences = [f"{source}, over {published}."]
        else:
            sentences = [f"{source}, at an EBUS sensitivity of {self.sensitivity:g}. The range is over {published}."]
        if self.breaks_down:
            sentences.append(f"{start} reaches that sensitivity, where the formula breaks down.")
        elif self.highest is None:
            sentences.append(f"It has no upper limit, since {start} reaches the lowest of them.")
        return " ".join(sentences)


def after_negative_ebus(
    p_n23: Sequence[float], pet_group: str, sensitivity: float | None = None, model_name: str = "HOMER"
) -> AfterNegativeEbus:
    """Compute the remaining risk, at one sensitivity and over the published range.

    `p_n23` has a probability for each histology that the patient may have.
    """
    least, most = min(p_n23), max(p_n23)
    chosen = DEFAULT_SENSITIVITY.get(pet_group) if sensitivity is None else checked_sensitivity(sensitivity)
    at_chosen: RiskRange = None, None
    if chosen is not None:
        at_chosen = post_test_probability(least, chosen), post_test_probability(most, chosen)
    worst, best = PUBLISHED_SENSITIVITIES[pet_group]
    published = post_test_probability(least, best), post_test_probability(most, worst)
    return AfterNegativeEbus(pet_group, model_name, len(p_n23) > 1, chosen, at_chosen, *published)


def percent(probability: float) -> str:
    """Word a probability, never rounded to a certainty that the model does not claim."""
    if 0 < probability < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= probability < 1 else f"{probability:.1%}"


def _whole_percent(probability: float) -> str:
    if 0 < probability <= 0.005:
        return "<1%"
    return ">99%" if probability >= 0.995 else f"{probability:.0%}"


def _range_text(lowest: float | None, highest: float | None) -> str:
    if lowest is None:
        return "cannot be estimated"
    if highest is None:
        return f"{_whole_percent(lowest)} or more"
    return " to ".join(dict.fromkeys(map(_whole_percent, (lowest, highest))))
