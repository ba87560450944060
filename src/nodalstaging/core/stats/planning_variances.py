"""What a power calculation needs to know of readers and cases. A protocol stores it, so nothing heavy is imported."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PlanningVariances:
    """Obuchowski and Rockette's components, as a study of `cases` cases has them."""

    var_treatment_reader: float
    var_error: float
    cov1: float  # one reader, two treatments
    cov2: float  # two readers, one treatment
    cov3: float  # two readers, two treatments
    cases: float
