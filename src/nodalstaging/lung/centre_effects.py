"""The appendix's exploratory model: the same terms, refitted with a random intercept for each centre."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special
from statsmodels.genmod.bayes_mixed_glm import BinomialBayesMixedGLM
from statsmodels.tools.sm_exceptions import ConvergenceWarning

from nodalstaging.core.errors import InputError
from nodalstaging.core.stats.estimate import Estimate
from nodalstaging.core.stats.roc import auc
from nodalstaging.lung.model import ENDPOINTS, TERMS
from nodalstaging.lung.outcomes import NO_CENTRE, Outcomes
from nodalstaging.lung.validation import FEWEST_FOR_CALIBRATION

FEWEST_CENTRES, MOST_CENTRES = 3, 200
PRIOR_SD_OF_TERMS, PRIOR_SD_OF_LOG_SPREAD = 5.0, 1.5
_FEWEST_OF_EACH_RESULT = 20
_LARGEST_GRADIENT_PER_PATIENT = 1e-3


@dataclass(frozen=True)
class CentreEffects:
    """On the scale of log odds."""

    spread: Estimate  # the standard deviation of the centres' intercepts
    by_centre: dict[str, float]
    coefficients: dict[str, float | None]  # None for a term in which the patients do not differ
    apparent_auc: Estimate

    @property
    def median_odds_ratio(self) -> float:
        """Between like patients at two centres taken at random, the higher over the lower."""
        return math.exp(math.sqrt(2) * self.spread.value * special.ndtri(0.75))


def fit_centre_effects(outcomes: Outcomes, endpoint: str) -> CentreEffects:
    """Refit HOMER's terms with a random intercept for each centre."""
    outcomes = outcomes.where(outcomes.centres != NO_CENTRE)
    truth = outcomes.truth(endpoint)
    names, codes = np.unique(outcomes.centres, return_inverse=True)
    if not FEWEST_CENTRES <= len(names) <= MOST_CENTRES:
        raise InputError(
            f"A random intercept needs {FEWEST_CENTRES} to {MOST_CENTRES} centres, and the table has {len(names)}."
        )
    if len(truth) < FEWEST_FOR_CALIBRATION or min(truth.sum(), (~truth).sum()) < _FEWEST_OF_EACH_RESULT:
        raise InputError(
            f"A refit for {ENDPOINTS[endpoint]} needs {FEWEST_FOR_CALIBRATION} patients, "
            f"and {_FEWEST_OF_EACH_RESULT} with each result."
        )
    varied = np.ptp(outcomes.terms, axis=1) > 0
    means = outcomes.terms[varied].mean(axis=1)
    scales = np.array([10.0 if term == "age_years" else 1.0 for term in TERMS])[varied]
    # Centred terms are nearly independent of the intercept, as the variational fit assumes.
    design = np.column_stack([np.ones(len(truth)), (outcomes.terms[varied].T - means) / scales])
    membership = sparse.csr_array((np.ones(len(truth)), (np.arange(len(truth)), codes)))
    model = BinomialBayesMixedGLM(
        truth.astype(float), design, membership, np.zeros(len(names), int), PRIOR_SD_OF_LOG_SPREAD, PRIOR_SD_OF_TERMS
    )
    with warnings.catch_warnings():
        # The optimiser often stops at the limit of the library's quadrature and calls that a failure; see below.
        warnings.simplefilter("ignore", ConvergenceWarning)
        fit = model.fit_vb(sd=np.full(design.shape[1] + 1 + len(names), 0.5))
    if not np.abs(fit.optim_retvals.jac).max() < _LARGEST_GRADIENT_PER_PATIENT * len(truth):
        raise InputError(f"The random-intercept model for {ENDPOINTS[endpoint]} did not converge on these patients.")
    slopes = fit.fe_mean[1:] / scales
    spread = np.exp(fit.vcp_mean[0] + special.ndtri([0.5, 0.025, 0.975]) * fit.vcp_sd[0])
    return CentreEffects(
        Estimate(*spread.tolist()),
        dict(zip(names.tolist(), fit.vc_mean.tolist(), strict=True)),
        {
            "intercept": float(fit.fe_mean[0] - slopes @ means),
            **dict.fromkeys(TERMS),
            **dict(zip(np.array(TERMS)[varied].tolist(), slopes.tolist(), strict=True)),
        },
        auc(truth, design @ fit.fe_mean + fit.vc_mean[codes]),
    )


def fit_each_endpoint(outcomes: Outcomes) -> tuple[dict[str, CentreEffects], list[str]]:
    """Return the fits by endpoint, and the reasons for those that could not be made."""
    fits, refusals = {}, []
    for endpoint in outcomes.endpoints:
        try:
            fits[ENDPOINTS[endpoint]] = fit_centre_effects(outcomes, endpoint)
        except InputError as refusal:
            refusals.append(f"Not fitted. {refusal}")
    return fits, refusals
