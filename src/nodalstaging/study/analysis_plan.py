"""What a protocol fixes about the analysis: who counts, what must be shown, and the assumptions behind its size."""

from dataclasses import dataclass, field
from enum import StrEnum

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.text import plain
from nodalstaging.core.stats.planning_variances import PlanningVariances

USUAL_GAIN = 0.05


class Population(StrEnum):
    ALL_PAIRS = "all-pairs"
    NOT_WITHDRAWN = "not-withdrawn"
    FINISHED = "finished"

    @property
    def wording(self) -> str:
        return {
            Population.ALL_PAIRS: "every completed pair of reads, whether or not its reader finished",
            Population.NOT_WITHDRAWN: "every completed pair of reads by a reader who was not withdrawn",
            Population.FINISHED: "only the reads of readers who finished",
        }[self]


@dataclass(frozen=True)
class PilotEstimate:
    """The variances of one measure in a pilot or an earlier study."""

    measure: str  # auc, sensitivity or specificity
    standalone: bool  # of a model against readers, and not of aided against unaided reading
    variances: PlanningVariances
    nodes_per_patient: float = 1.0
    readers: int | None = None  # None where the components were typed in


@dataclass(frozen=True)
class PowerAssumptions:
    """Without a pilot, the correlations and variances between readers default to those in Van Dyke's data."""

    effect: float | None = None  # the expected gain; None is USUAL_GAIN, or no gain under a margin
    specificity_effect: float | None = None  # where it differs from `effect`
    target_power: float = 0.80
    pilot: tuple[PilotEstimate, ...] = ()  # in place of the expected values, the ratio and the readers' variation
    expected_auc: float = 0.85
    expected_sensitivity: float = 0.75
    expected_specificity: float = 0.75
    negatives_per_positive: float = 4.0
    nodes_per_patient: float | None = None  # None is as in the pilot, or else as in Kann et al.
    node_correlation: float = 0.5  # between two nodes of one patient
    r1: float = 0.432  # one reader, aided and unaided
    r2: float = 0.429  # two readers in one condition
    r3: float = 0.298  # two readers in different conditions; also a reader and the model
    var_treatment_reader: float = 0.0002
    var_reader: float = 0.001535  # matters only for a model against readers


@dataclass(frozen=True)
class AnalysisPlan:
    population: Population = Population.ALL_PAIRS
    margin: float | None = None  # of non-inferiority; None tests superiority
    co_primary: bool = False  # sensitivity and specificity must both succeed, in place of the endpoint's measure
    specificity_margin: float | None = None  # where it differs from `margin`
    cohort_columns: tuple[str, ...] = ()  # further columns of the case list that describe the cohort
    subgroup_columns: tuple[str, ...] = ()  # those of them that also define subgroups
    power: PowerAssumptions = field(default_factory=PowerAssumptions)
    planned_readers: int | None = None  # for whom the study was sized, whoever joins or leaves

    def primary_measures(self, measure: str) -> tuple[str, ...]:
        """List the measures that must all succeed, given the endpoint's own."""
        return ("sensitivity", "specificity") if self.co_primary else (str(measure),)

    def margin_of(self, measure: str) -> float | None:
        """Give a measure's margin of non-inferiority; None if it must be superior."""
        own = self.specificity_margin if measure == "specificity" else None
        return self.margin if own is None else own

    def effect_of(self, measure: str) -> float:
        """Give the gain that the power calculation expects in a measure."""
        if measure == "specificity" and self.power.specificity_effect is not None:
            return self.power.specificity_effect
        if self.power.effect is None or (measure == "specificity" and self.co_primary and self.specificity_margin):
            return USUAL_GAIN if self.margin_of(measure) is None else 0.0
        return self.power.effect

    def pilot_for(self, measure: str, standalone: bool) -> PilotEstimate | None:
        """Pick the pilot's estimate of a measure. None where the plan has no pilot."""
        for estimate in self.power.pilot:
            if (estimate.measure, estimate.standalone) == (measure, standalone):
                return estimate
        if self.power.pilot:
            raise InputError(
                "The pilot does not measure the primary endpoint. It must make the same comparison with at least two "
                "readers, and for sensitivity or specificity you must give its lowest positive rating."
            )
        return None

    def check_for(self, measure: str, standalone: bool) -> None:
        """Refuse a plan that cannot be true, or that does not suit an endpoint's measure and comparison."""
        self.check()
        if self.specificity_margin is not None and "specificity" not in self.primary_measures(measure):
            raise InputError("Specificity has a margin, but is no primary endpoint. Make it co-primary, or drop that.")
        for primary in self.primary_measures(measure):
            self.pilot_for(primary, standalone)

    def check(self) -> None:
        """Refuse a plan whose numbers cannot be true."""
        power = self.power
        open_ranges = (
            ("margin", self.margin, 0, 0.5),
            ("margin of specificity", self.specificity_margin, 0, 0.5),
            ("expected gain", power.effect, -0.5, 0.5),
            ("expected gain in specificity", power.specificity_effect, -0.5, 0.5),
            ("power", power.target_power, 0.05, 1),
            ("expected AUC", power.expected_auc, 0.5, 1),
            ("expected sensitivity", power.expected_sensitivity, 0, 1),
            ("expected specificity", power.expected_specificity, 0, 1),
            ("number of negatives for each positive", power.negatives_per_positive, 0.001, 1000),
        )
        closed_ranges = (
            ("number of nodes for each patient", power.nodes_per_patient, 1, 100),
            ("correlation between a patient's nodes", power.node_correlation, 0, 1),
            *((f"correlation {name}", getattr(power, name), 0, 0.99) for name in ("r1", "r2", "r3")),
            ("variance of the readers' gains", power.var_treatment_reader, 0, 0.25),
            ("variance between readers", power.var_reader, 0, 0.25),
        )
        problems = [
            f"The {name} is {value:g}. Give a number above {low:g} and below {high:g}."
            for name, value, low, high in open_ranges
            if value is not None and not low < value < high
        ]
        problems += [
            f"The {name} is {value:g}. Give a number from {low:g} to {high:g}."
            for name, value, low, high in closed_ranges
            if value is not None and not low <= value <= high
        ]
        if power.r1 + power.r2 - power.r3 > 1:
            problems.append("No readers can have these correlations. Choose them so that r1 + r2 - r3 is at most 1.")
        described = [plain(column) for column in self.cohort_columns]
        if "" in described or len(set(described)) < len(described):
            problems.append("A column that describes the cohort has no name, or is named twice. Name each once.")
        problems += [
            f"The subgroup column '{column}' is not among the columns that describe the cohort. Add it to them."
            for column in self.subgroup_columns
            if plain(column) not in described
        ]
        if problems:
            raise InputError(*problems)
