"""Whether a quantity drifts, or differs between groups, when cases share patients."""

import numpy as np
from scipy import special

from nodalstaging.core.stats.estimate import Jackknifed, divide, jackknife_covariance, patient_codes, sums_without_each


def jackknifed_slope(x: np.ndarray, y: np.ndarray, codes: np.ndarray) -> Jackknifed | None:
    """Fit a least-squares slope to the cases whose `x` and `y` are not NaN. None with under three values of `x`."""
    known = ~np.isnan(x + y)
    if len(np.unique(x[known])) < 3:
        return None
    x, y = np.where(known, x, 0), np.where(known, y, 0)
    count, sum_x, sum_y, sum_xx, sum_xy = (sums_without_each(term, codes) for term in (known, x, y, x * x, x * y))
    left_out = divide(count * sum_xy - sum_x * sum_y, count * sum_xx - sum_x**2)
    return Jackknifed(float(np.polyfit(x[known], y[known], 1)[0]), left_out)


def rank_test(values: np.ndarray, groups: np.ndarray, patients: np.ndarray) -> float | None:
    """Test for equal mean ranks: by Kruskal and Wallis, or by a jackknife Wald test if cases share patients."""
    codes, members = patient_codes(patients, 0), [groups == group for group in np.unique(groups)]
    if len(members) < 2 or np.ptp(values) == 0 or any(len(np.unique(codes[group])) < 2 for group in members):
        return None
    if codes.max() + 1 == len(codes):
        from scipy.stats import kruskal  # it takes a quarter of a second to import

        return float(kruskal(*(values[group] for group in members)).pvalue)
    ordered = np.sort(values)
    ranks = (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right") + 1) / 2
    means = np.array([ranks[group].mean() for group in members])
    left_out = np.array(
        [sums_without_each(ranks * group, codes) / sums_without_each(group, codes) for group in members]
    )
    gaps, covariance = means[1:] - means[0], np.atleast_2d(jackknife_covariance(left_out[1:] - left_out[0]))
    if np.linalg.matrix_rank(covariance, tol=1e-9) < len(gaps):
        return None
    # The smallest group limits how well the covariance is known.
    df = min(len(np.unique(codes[group])) for group in members) - 1
    return float(special.fdtrc(len(gaps), df, gaps @ np.linalg.solve(covariance, gaps) / len(gaps)))
