"""A site's own intercepts: the appendix's general calibration, with the slope held at 1."""

from dataclasses import dataclass, replace

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.pages.cells import counted
from nodalstaging.core.stats.estimate import Estimate
from nodalstaging.lung.calibration_measures import calibration_intercept
from nodalstaging.lung.model import ENDPOINTS, StagingModel, checked_model, term_values
from nodalstaging.lung.outcomes import Outcomes
from nodalstaging.lung.patient import OLDEST_YEARS, YOUNGEST_YEARS, every_scenario
from nodalstaging.lung.validation import FEWEST_FOR_CALIBRATION

_ROUNDING_ROOM = 1e-9  # in log odds


@dataclass(frozen=True)
class SiteFit:
    model: StagingModel
    shifts: dict[str, Estimate]  # added to each endpoint's intercept
    constrained: bool  # they lie at the limit beyond which an N1 probability would be negative


def fit_site_model(base: StagingModel, outcomes: Outcomes, name: str) -> SiteFit:
    """Move each of the base model's intercepts to suit one site."""
    if len(centres := outcomes.by_centre()) > 1:
        raise InputError(f"The table has {len(centres)} centres, and intercepts belong to one. Keep one centre's rows.")
    if len(outcomes) < FEWEST_FOR_CALIBRATION:
        raise InputError(
            f"The table has a usable EBUS result for only {counted(len(outcomes), 'patient')}. "
            f"Fitting intercepts needs at least {FEWEST_FOR_CALIBRATION}; keep to {base.name} until then."
        )
    logits = {each: base.formulas[each].logit(outcomes.terms) for each in outcomes.endpoints if each in base.formulas}
    shifts = {}
    for endpoint, its_logits in logits.items():
        if (shift := calibration_intercept(outcomes.truth(endpoint), its_logits)) is None:
            raise InputError(f"All patients, or none, are {ENDPOINTS[endpoint]} on EBUS. A fit needs both kinds.")
        shifts[endpoint] = shift
    constrained = "n123" in shifts and shifts["n23"].value - shifts["n123"].value > _room_for_n1(base)
    if constrained:
        shifts = _shifts_at_the_limit(outcomes, logits, _room_for_n1(base))
    formulas = {e: replace(base.formulas[e], intercept=base.formulas[e].intercept + a.value) for e, a in shifts.items()}
    moved = "; ".join(f"{ENDPOINTS[endpoint]} {shift.value:+.3f}" for endpoint, shift in shifts.items())
    source = f"{base.name} with intercepts fitted to {len(outcomes):,} local patients at slope 1 ({moved})."
    return SiteFit(checked_model(StagingModel(name, source, True, formulas, outcomes.fingerprint)), shifts, constrained)


def _room_for_n1(model: StagingModel) -> float:
    """How far the N2|3 intercept can gain on the other before some possible patient's N1 is negative."""
    n123, n23 = model.formulas["n123"], model.formulas["n23"]
    everyone = map(term_values, every_scenario((YOUNGEST_YEARS, OLDEST_YEARS)))
    return min(n123.logit(terms) - n23.logit(terms) for terms in everyone) - _ROUNDING_ROOM


def _shifts_at_the_limit(outcomes: Outcomes, logits: dict[str, np.ndarray], room: float) -> dict[str, Estimate]:
    """The two likelihoods are concave, so their joint maximum lies on the limit, where one intercept is free."""
    truth = np.concatenate([outcomes.truth("n123"), outcomes.truth("n23")])
    shared = calibration_intercept(truth, np.concatenate([logits["n123"], logits["n23"] + room]))
    assert shared is not None
    return {"n123": Estimate(shared.value), "n23": Estimate(shared.value + room)}
