"""Fits a site's intercepts into a model file, and compares them with the base model on later patients."""

from collections.abc import Sequence
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.writing import refuse_overwriting
from nodalstaging.core.pages.cells import estimate_text, number_text
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.lung.model import ENDPOINTS, StagingModel
from nodalstaging.lung.model_file import distinctly_named, published_models, read_model, write_model
from nodalstaging.lung.outcomes import Outcomes, read_outcomes
from nodalstaging.lung.site_model import fit_site_model
from nodalstaging.lung.validation import FEWEST_FOR_CALIBRATION, performance


def fit_site(
    table: Path,
    out: Path,
    name: str | None = None,
    later: Path | None = None,
    report: Path | None = None,
    centre: str | None = None,
    base_path: Path | None = None,
    progress: Progress = no_progress,
) -> list[str]:
    """Fit and write a site's model, and return the findings. Nothing is written unless everything can be."""
    if report and not later:
        raise InputError("A comparison needs patients who came after those in the fit. Give a table of later patients.")
    inputs = [path for path in (table, later, base_path) if path]
    refuse_overwriting(out, inputs)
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
    if later:
        outcomes = _later_patients(later, centre, earlier)
        lines += [*_comparison((base, fit.model), outcomes), *_exclusions(outcomes)]
        if report:
            from nodalstaging.lung.reports.validation import validation_page  # needs Matplotlib and statsmodels

            validation_page(outcomes, models, progress).write(report, [*inputs, out])
    write_model(fit.model, out, inputs)
    return [*lines, "HOMER stays the default: in the appendix it beat each site's own intercepts on later patients."]


def _later_patients(later: Path, centre: str | None, earlier: Outcomes) -> Outcomes:
    outcomes = read_outcomes(later, centre)
    if repeated := len(outcomes.patients() & earlier.patients()):
        raise InputError(
            f"{later.name} repeats {repeated:,} of the patients in the fit. Keep only later patients in it."
        )
    if len(outcomes) < FEWEST_FOR_CALIBRATION:
        raise InputError(
            f"Only {len(outcomes)} later patients have a usable EBUS result. "
            f"Comparing calibration needs at least {FEWEST_FOR_CALIBRATION}."
        )
    return outcomes


def _comparison(models: Sequence[StagingModel], outcomes: Outcomes) -> list[str]:
    lines = [f"On {len(outcomes):,} later patients (a lower Brier score is better):"]
    for endpoint in models[0].formulas:
        scores = (f"{m.name} {number_text(performance(m, endpoint, outcomes).brier, '.4f')}" for m in models)
        lines.append(f"Brier score for {ENDPOINTS[endpoint]}: {', '.join(scores)}.")
    return lines


def _exclusions(outcomes: Outcomes) -> list[str]:
    if not (outcomes.without_result or outcomes.excluded):
        return []
    counts = f"{outcomes.without_result:,} with no EBUS result, {len(outcomes.excluded):,} with an error"
    return [f"Rows left out: {counts}.", *outcomes.excluded[:3]]
