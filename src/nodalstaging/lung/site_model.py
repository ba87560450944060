"""A site's own intercepts: the appendix's general calibration, with the slope held at 1."""

import math
from dataclasses import dataclass, replace

from scipy import optimize, special

from nodalstaging.core.errors import InputError
from nodalstaging.core.stats.estimate import Estimate, wald
from nodalstaging.core.stats.roc import has_both_classes
from nodalstaging.lung.model import ENDPOINTS, Formula, StagingModel, checked_model
from nodalstaging.lung.outcomes import Outcomes
from nodalstaging.lung.validation import FEWEST_FOR_CALIBRATION

_WIDEST_SHIFT = 60


@dataclass(frozen=True)
class SiteFit:
    model: StagingModel
    shifts: dict[str, Estimate]  # added to each endpoint's intercept


def intercept_shift(formula: Formula, endpoint: str, outcomes: Outcomes) -> Estimate | None:
    """Fit the intercept by maximum likelihood, which makes the predicted count equal the observed one."""
    truth, logits = outcomes.truth(endpoint), formula.logit(outcomes.terms)
    if len(truth) < FEWEST_FOR_CALIBRATION or not has_both_classes(truth):
        return None
    shift = optimize.brentq(lambda a: special.expit(logits + a).sum() - truth.sum(), -_WIDEST_SHIFT, _WIDEST_SHIFT)
    predicted = special.expit(logits + shift)
    return wald(shift, 1 / float(predicted @ (1 - predicted)), (-math.inf, math.inf))


def fit_site_model(base: StagingModel, outcomes: Outcomes, name: str) -> SiteFit:
    """Move each of the base model's intercepts to suit one site."""
    if len(centres := outcomes.by_centre()) > 1:
        raise InputError(f"The table has {len(centres)} centres, and intercepts belong to one. Keep one centre's rows.")
    if len(outcomes) < FEWEST_FOR_CALIBRATION:
        raise InputError(
            f"Only {len(outcomes)} patients have a usable EBUS result. "
            f"Fitting intercepts needs at least {FEWEST_FOR_CALIBRATION}; keep to {base.name} until then."
        )
    shifts, formulas = {}, {}
    for endpoint, formula in base.formulas.items():
        if (shift := intercept_shift(formula, endpoint, outcomes)) is None:
            raise InputError(f"All patients, or none, are {ENDPOINTS[endpoint]} on EBUS. A fit needs both kinds.")
        shifts[endpoint] = shift
        formulas[endpoint] = replace(formula, intercept=formula.intercept + shift.value)
    moved = "; ".join(f"{ENDPOINTS[endpoint]} {shift.value:+.3f}" for endpoint, shift in shifts.items())
    source = f"{base.name} with intercepts fitted to {len(outcomes):,} local patients at slope 1 ({moved})."
    try:
        return SiteFit(checked_model(StagingModel(name, source, True, formulas, outcomes.fingerprint)), shifts)
    except InputError as refusal:
        raise InputError(f"The fitted intercepts ({moved}) cannot be used.", *refusal.problems) from refusal
