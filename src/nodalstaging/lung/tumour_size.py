"""The rate of N2|3 by tumour size in patients who are N0 on PET-CT, like the appendix's e-Table 8."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from nodalstaging.core.stats.estimate import Estimate
from nodalstaging.lung.outcomes import Outcomes

# Our copy of the appendix lacks the table's body, so these are the limits of T1 and T2.
_LIMITS_CM = (3, 5)
_BANDS = ("3 cm or less", "over 3 to 5 cm", "over 5 cm")


@dataclass(frozen=True)
class SizeBand:
    name: str
    patients: int
    n23: int
    rate: Estimate | None  # with the 95% credible interval from Jeffreys' prior


def rates_by_size(outcomes: Outcomes) -> list[SizeBand]:
    """Count N2|3 by tumour size, in patients who are N0 on imaging."""
    kept = outcomes.where(outcomes.n0_on_imaging & np.isfinite(outcomes.tumour_sizes_cm))
    band_of = np.searchsorted(_LIMITS_CM, kept.tumour_sizes_cm)
    bands = []
    for place, name in enumerate(_BANDS):
        truth = kept.truth("n23")[band_of == place]
        patients, n23 = len(truth), int(truth.sum())
        low, high = stats.beta.interval(0.95, n23 + 0.5, patients - n23 + 0.5)
        rate = Estimate(n23 / patients, low * (n23 > 0), high if n23 < patients else 1.0) if patients else None
        bands.append(SizeBand(name, patients, n23, rate))
    return bands


def fisher_exact_p(bands: list[SizeBand]) -> float | None:
    """Run Fisher's exact test on the three bands; None if only one band or one result occurs."""
    # SciPy's fisher_exact only samples a table of this shape, so its p would differ from run to run.
    sizes, observed = [band.patients for band in bands], [band.n23 for band in bands]
    total = sum(observed)
    if np.count_nonzero(sizes) < 2 or total in (0, sum(sizes)):
        return None

    def log_chance(first: int, second: np.ndarray | int) -> np.ndarray:
        of_first = stats.hypergeom.logpmf(first, sum(sizes), sizes[0], total)
        return of_first + stats.hypergeom.logpmf(second, sizes[1] + sizes[2], sizes[1], total - first)

    as_rare = log_chance(observed[0], observed[1]) + 1e-7
    firsts = range(max(0, total - sizes[1] - sizes[2]), min(sizes[0], total) + 1)
    chances = (log_chance(first, np.arange(total - first + 1)) for first in firsts)
    return min(1.0, sum(float(np.exp(chance[chance <= as_rare]).sum()) for chance in chances))
