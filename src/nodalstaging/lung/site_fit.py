"""Fits a site's intercepts to its table, and compares them with the base model on later patients."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.pages.cells import counted, estimate_text, number_text
from nodalstaging.core.stats.calibration import brier_score
from nodalstaging.lung.model import ENDPOINTS, StagingModel
from nodalstaging.lung.model_file import distinctly_named, published_models, read_model
from nodalstaging.lung.outcomes import Outcomes, read_outcomes
from nodalstaging.lung.site_model import fit_site_model
from nodalstaging.lung.validation import FEWEST_FOR_CALIBRATION

_HELD_TOGETHER = (
    "Fitted apart, the intercepts would give some patients a negative N1 probability. They were fitted together at "
    "the limit that prevents it, so those patients' N1 is near 0%, and there is no interval."
)


@dataclass(frozen=True)
class FittedSite:
    models: tuple[StagingModel, ...]  # the site's own is the last
    later: Outcomes | None
    findings: list[str]


def fit_site(
    table: Path,
    name: str | None = None,
    later: Path | None = None,
    centre: str | None = None,
    base_path: Path | None = None,
) -> FittedSite:
    """Fit a site's model, and word the findings."""
    models = published_models()
    base = read_model(base_path) if base_path else models[0]
    if base not in models:
        models += (distinctly_named(base, models),)
    name = name or f"c-{base.name}"
    earlier = read_outcomes(table, centre)
    fit = fit_site_model(base, earlier, name)
    models += (distinctly_named(fit.model, models),)
    lines = [f"{name}: fitted to {len(earlier):,} patients.", *_exclusions(earlier)]
    lines += [f"Added to the intercept for {ENDPOINTS[e]}: {estimate_text(a, '+.3f')}." for e, a in fit.shifts.items()]
    if fit.constrained:
        lines.append(_HELD_TOGETHER)
    outcomes = _later_patients(later, centre, earlier) if later else None
    if outcomes:
        lines += [*_comparison((base, fit.model), outcomes), *_exclusions(outcomes)]
    lines.append(
        "HOMER stays the default: in the published study it beat each site's own intercepts on later patients."
    )
    return FittedSite(models, outcomes, lines)


def _later_patients(later: Path, centre: str | None, earlier: Outcomes) -> Outcomes:
    outcomes = read_outcomes(later, centre)
    if repeated := len(outcomes.patients() & earlier.patients()):
        raise InputError(
            f"{later.name} repeats {repeated:,} of the patients in the fit. Keep only later patients in it."
        )
    if len(outcomes) < FEWEST_FOR_CALIBRATION:
        raise InputError(
            f"{later.name} has a usable EBUS result for only {counted(len(outcomes), 'patient')}. "
            f"Comparing calibration needs at least {FEWEST_FOR_CALIBRATION}."
        )
    return outcomes


def _comparison(models: Sequence[StagingModel], outcomes: Outcomes) -> list[str]:
    lines = [f"On {len(outcomes):,} later patients (a lower Brier score is better):"]
    for endpoint in (each for each in outcomes.endpoints if each in models[-1].formulas):
        truth = outcomes.truth(endpoint)
        briers = {m.name: brier_score(truth, m.formulas[endpoint].probability(outcomes.terms)) for m in models}
        scores = (f"{name} {number_text(brier, '.4f')}" for name, brier in briers.items())
        lines.append(f"Brier score for {ENDPOINTS[endpoint]}: {', '.join(scores)}.")
    return lines


def _exclusions(outcomes: Outcomes) -> list[str]:
    if not (outcomes.without_result or outcomes.excluded):
        return []
    counts = f"{outcomes.without_result:,} with no EBUS result, {len(outcomes.excluded):,} for another reason"
    return [f"Rows left out: {counts}.", *outcomes.excluded[:3]]
