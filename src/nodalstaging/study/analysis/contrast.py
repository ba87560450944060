"""One treatment against another in one measure. The study report and `analyze` both get their results here."""

from dataclasses import dataclass
from functools import cached_property

from nodalstaging.core.stats.equal_terms import at_readers_points, on_readers_scales
from nodalstaging.core.stats.estimate import Estimate
from nodalstaging.core.stats.mrmc import Mrmc, analyse
from nodalstaging.core.stats.mrmc_power import ALPHA
from nodalstaging.core.stats.ratings import Ratings
from nodalstaging.study.analysis_plan import AnalysisPlan

SCORE_AUC, CALL_AUC, SENSITIVITY, SPECIFICITY = "AUC of the score", "AUC of the call", "Sensitivity", "Specificity"
SCALED_AUC = "AUC on the reader's scale"
MATCHED_SENSITIVITY = "Sensitivity at the reader's specificity"
MATCHED_SPECIFICITY = "Specificity at the reader's sensitivity"


@dataclass(frozen=True)
class Contrast:
    """The treatment `first` minus the treatment `second`."""

    measure: str  # in words
    analysis: Mrmc
    first: int = 0
    second: int = 1
    bare: tuple[int, ...] = ()  # treatments whose mean has its interval elsewhere, and is given none here

    @cached_property
    def gap(self) -> Estimate:
        return self.analysis.difference(self.first, self.second)

    @property
    def means(self) -> tuple[Estimate | float, Estimate | float]:
        first, second = (self.analysis.mean(treatment) for treatment in (self.first, self.second))
        return first.value if self.first in self.bare else first, second.value if self.second in self.bare else second

    @property
    def mean_values(self) -> tuple[float, float]:
        return self.analysis.mean(self.first).value, self.analysis.mean(self.second).value

    @property
    def f(self) -> float | None:
        return (self.gap.value / self.gap.standard_error) ** 2 if self.gap.standard_error else None

    @property
    def significant(self) -> bool:
        return self.gap.p is not None and self.gap.p < ALPHA

    @property
    def reader_gaps(self) -> dict[str, Estimate]:
        readers = enumerate(self.analysis.readers)
        return {reader: self.analysis.reader_difference(place, self.first, self.second) for place, reader in readers}

    @property
    def readers_improved(self) -> int:
        return int((self.analysis.values[self.first] > self.analysis.values[self.second]).sum())

    def non_inferiority_p(self, margin: float) -> float | None:
        return self.analysis.non_inferiority_p(self.first, self.second, margin)

    def succeeds(self, margin: float | None) -> bool:
        """Whether the 95% interval lies above zero or, given a margin, above minus the margin."""
        return self.gap.low is not None and self.gap.low > -(margin or 0)


# By measure. None where no reader rated enough.
Contrasts = dict[str, Contrast | None]


def contrast_of(measure: str, analysis: Mrmc | None, bare: tuple[int, ...] = ()) -> Contrasts:
    """Key the first treatment against the second by its measure."""
    return {measure: Contrast(measure, analysis, bare=bare) if analysis else None}


def call_contrasts(calls: Ratings, bare: tuple[int, ...] = ()) -> Contrasts:
    """Compare the sensitivity and the specificity of yes/no calls."""
    return {
        **contrast_of(SENSITIVITY, analyse(calls, "sensitivity"), bare),
        **contrast_of(SPECIFICITY, analyse(calls, "specificity"), bare),
    }


def equal_terms_contrasts(scores: Ratings, positive_from: float | None) -> Contrasts:
    """Compare a model, which is the first treatment, with readers on their own scales and at their own calls."""
    found = contrast_of(SCALED_AUC, analyse(on_readers_scales(scores)), bare=(0,))
    if positive_from is not None:
        found |= contrast_of(MATCHED_SENSITIVITY, at_readers_points(scores, positive_from, "sensitivity"), (0, 1))
        found |= contrast_of(MATCHED_SPECIFICITY, at_readers_points(scores, positive_from, "specificity"), (0, 1))
    return found


def plan_is_met(by_measure: Contrasts, plan: AnalysisPlan, measure: str) -> bool:
    """Say whether every primary measure succeeds. `by_measure` is keyed by auc, sensitivity and specificity."""
    found = {name: by_measure[name] for name in plan.primary_measures(measure)}
    return all(contrast and contrast.succeeds(plan.margin_of(name)) for name, contrast in found.items())
