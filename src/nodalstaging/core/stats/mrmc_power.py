"""Power of a multi-reader comparison, by Hillis, Obuchowski and Berbaum (2011). Readers and cases are random."""

import math

from scipy import special

from nodalstaging.core.stats.planning_variances import PlanningVariances

ALPHA = 0.05  # two-sided, as every interval is 95%; a test of non-inferiority is one-sided at half of it


def mrmc_power(
    variances: PlanningVariances, readers: int, cases: float, effect: float, margin: float | None = None
) -> float:
    """Compute the chance of showing a difference or, given a margin, non-inferiority. Needs two readers or more.

    A negative estimate of a variance counts as zero.
    """
    scale = variances.cases / cases
    shared = max(variances.cov2 - variances.cov3, 0)
    own = max(variances.var_error - variances.cov1 - shared, 0)
    mean_square = max(variances.var_treatment_reader, 0) + scale * own
    error = mean_square + readers * scale * shared
    distance = abs(effect) if margin is None else effect + margin
    if not error:
        return float(distance > 0)
    df = (readers - 1) * (error / mean_square) ** 2 if mean_square else math.inf
    shift = distance / math.sqrt(2 * error / readers)
    return _rejects(shift, df) + (_rejects(-shift, df) if margin is None else 0)


def auc_variance_per_case(auc: float, prevalence: float) -> float:
    """Give the variance of an empirical AUC times the cases, where both classes are normal with equal spread."""
    # The chance that one case is rightly ordered against two others is a bivariate normal with a correlation of 1/2.
    twice_right = auc - 2 * float(special.owens_t(special.ndtri(auc), 1 / math.sqrt(3)))
    return (twice_right - auc**2) / (prevalence * (1 - prevalence))


def design_effect(cases_per_patient: float, correlation: float) -> float:
    """Give the factor by which a variance grows when the cases of one patient are correlated."""
    return 1 + (cases_per_patient - 1) * correlation


def _rejects(shift: float, df: float) -> float:
    """The upper tail of the noncentral t beyond the critical value."""
    critical = float(special.stdtrit(df, 1 - ALPHA / 2))
    if math.isinf(df):
        return float(special.ndtr(shift - critical))
    below = float(special.nctdtr(df, shift, critical))
    # Far out in either tail SciPy gives NaN.
    return float(shift > 0) if math.isnan(below) else 1 - below
