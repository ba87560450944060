"""Every number of the validation report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.pages.cells import counted
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.core.stats.power import size_for_auc_lower_limit
from nodalstaging.lung.centre_effects import CentreEffects, fit_each_endpoint
from nodalstaging.lung.characteristics import Characteristics, characteristics_tables
from nodalstaging.lung.model import StagingModel
from nodalstaging.lung.outcomes import CLASSES, Outcomes
from nodalstaging.lung.tumour_size import SizeBand, fisher_exact_p, rates_by_size
from nodalstaging.lung.validation import FEWEST_FOR_DISCRIMINATION, Results, overall_performance, three_class_brier


@dataclass(frozen=True)
class ValidationStudy:
    outcomes: Outcomes
    models: Sequence[StagingModel]
    found: dict[str, tuple[int, float]]  # by N stage: the patients, and their share
    overall: Results
    three_class_briers: dict[str, float]  # by the model's label
    characteristics: list[Characteristics]
    centre_sizes: dict[str, int]  # largest first
    without_centre: int
    by_centre: dict[str, Results]  # of the centres that are large enough
    centre_effects: dict[str, CentreEffects]  # by the endpoint's name
    centre_effect_refusals: list[str]
    size_bands: list[SizeBand]
    size_p: float | None
    n0_without_size: int
    patients_needed: int


def validate_models(
    outcomes: Outcomes, models: Sequence[StagingModel], progress: Progress = no_progress
) -> ValidationStudy:
    """Assess the models against EBUS: overall, by centre and by tumour size."""
    if len(outcomes) < FEWEST_FOR_DISCRIMINATION:
        raise InputError(
            f"The table has a usable EBUS result for only {counted(len(outcomes), 'patient')}, and a validation needs "
            f"at least {FEWEST_FOR_DISCRIMINATION}. Add patients, or correct the rows that could not be read.",
            *outcomes.excluded[:3],
        )
    progress(0, 3, "Validating")
    overall = overall_performance(models, outcomes)
    progress(1, 3, "Validating by centre")
    centres = outcomes.by_centre()
    assessed = {name: its for name, its in centres.items() if len(its) >= FEWEST_FOR_DISCRIMINATION}
    by_centre = {name: overall_performance(models, its) for name, its in assessed.items()}
    progress(2, 3, "Fitting centre effects")
    effects, refusals = fit_each_endpoint(outcomes)
    bands = rates_by_size(outcomes)
    progress(3, 3, "Validated")
    return ValidationStudy(
        outcomes=outcomes,
        models=models,
        found=_found(outcomes),
        overall=overall,
        three_class_briers={m.label: score for m in models if (score := three_class_brier(m, outcomes)) is not None},
        characteristics=characteristics_tables(outcomes),
        centre_sizes={name: len(its) for name, its in centres.items()},
        without_centre=len(outcomes) - sum(map(len, centres.values())),
        by_centre=by_centre,
        centre_effects=effects,
        centre_effect_refusals=refusals,
        size_bands=bands,
        size_p=fisher_exact_p(bands),
        n0_without_size=int(outcomes.n0_on_imaging.sum()) - sum(band.patients for band in bands),
        patients_needed=size_for_auc_lower_limit().total,
    )


def _found(outcomes: Outcomes) -> dict[str, tuple[int, float]]:
    counts = dict(zip(CLASSES, np.bincount(outcomes.found, minlength=len(CLASSES)).tolist(), strict=True))
    if "n123" not in outcomes.endpoints:
        counts = {"N0|1": counts["N0"], "N2|3": counts["N2|3"]}
    return {name: (count, count / len(outcomes)) for name, count in counts.items()}
