"""The HAL/HOMER validation report: the 2021 appendix's analyses on a user's own cohort."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.pages.cells import P_VALUE, Column, estimate_text
from nodalstaging.core.pages.figures import reliability_figure, roc_figure
from nodalstaging.core.pages.page import Page
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.core.stats.power import size_for_auc_lower_limit
from nodalstaging.lung.centre_effects import fit_each_endpoint
from nodalstaging.lung.model import ENDPOINTS, StagingModel
from nodalstaging.lung.model_file import with_added_models
from nodalstaging.lung.outcomes import CLASSES, Outcomes, read_outcomes
from nodalstaging.lung.prediction import SCOPE
from nodalstaging.lung.reports.centres import add_centre_effects, add_centres
from nodalstaging.lung.reports.tables import PERFORMANCE_COLUMNS, performance_cells
from nodalstaging.lung.tumour_size import fisher_exact_p, rates_by_size
from nodalstaging.lung.validation import (
    FEWEST_FOR_CALIBRATION,
    FEWEST_FOR_DISCRIMINATION,
    Results,
    overall_performance,
    three_class_brier,
)

_MOST_LISTED = 50


def write_validation_report(
    table: Path, out: Path, model_paths: Sequence[Path] = (), progress: Progress = no_progress
) -> Path:
    """Validate the models on a table, and return the page's path."""
    page = validation_page(read_outcomes(table), with_added_models(model_paths), progress)
    return page.write(out, [table, *model_paths])


def validation_page(outcomes: Outcomes, models: Sequence[StagingModel], progress: Progress = no_progress) -> Page:
    """Lay out the validation."""
    if len(outcomes) < FEWEST_FOR_DISCRIMINATION:
        raise InputError(
            f"Only {len(outcomes)} patients have a usable EBUS result, and a validation needs at least "
            f"{FEWEST_FOR_DISCRIMINATION}. Add patients, or correct the rows that could not be read.",
            *outcomes.excluded[:3],
        )
    progress(0, 3, "Validating")
    results = overall_performance(models, outcomes)
    page = Page("HAL/HOMER validation", SCOPE)
    _add_summary(page, outcomes, models, results)
    _add_overall(page, outcomes, models, results)
    _add_deciles(page, results)
    progress(1, 3, "Validating by centre")
    add_centres(page, outcomes, models)
    progress(2, 3, "Fitting centre effects")
    add_centre_effects(page, outcomes, *fit_each_endpoint(outcomes))
    _add_tumour_size(page, outcomes)
    _add_methods(page, outcomes, models)
    progress(3, 3, "Validated")
    return page


def _add_summary(page: Page, outcomes: Outcomes, models: Sequence[StagingModel], results: Results) -> None:
    counts = np.bincount(outcomes.found, minlength=len(CLASSES))
    shares = ", ".join(f"{name} in {n:,} ({n / len(outcomes):.0%})" for name, n in zip(CLASSES, counts, strict=True))
    sentences = [f"In {len(outcomes):,} patients, EBUS-TBNA found {shares}."]
    for endpoint, name in ENDPOINTS.items():
        homer = results[endpoint][models[0].label]
        if homer.auc:
            sentences.append(f"For {name}, HOMER's AUC was {estimate_text(homer.auc, '.3f')}.")
        if homer.mean_predicted is not None:
            observed = homer.events / homer.patients
            sentences.append(f"It predicted {name} in {homer.mean_predicted:.1%}, against {observed:.1%} observed.")
    page.paragraph(" ".join(sentences))
    if left_out := outcomes.without_result + len(outcomes.excluded):
        page.notice(f"Rows left out: {left_out:,}. The last section gives the reasons.")
    for model in models:
        if model.fitted_on == outcomes.fingerprint:
            page.notice(f"{model.name} was fitted to these very patients, which flatters it. Judge it on later ones.")
        elif model.fitted_on and len(outcomes) >= FEWEST_FOR_CALIBRATION:
            own, base = (results["n23"][one.label].brier for one in (model, models[0]))
            page.paragraph(
                f"For N2|3, {model.name} has a Brier score of {own:.4f} and HOMER {base:.4f}; lower is better. "
                "HOMER stays the default: in the appendix it beat each site's own intercepts on later patients."
            )


def _add_overall(page: Page, outcomes: Outcomes, models: Sequence[StagingModel], results: Results) -> None:
    page.section("All patients")
    page.table(
        "overall",
        "Discrimination and calibration.",
        ["Endpoint", "Model", *PERFORMANCE_COLUMNS],
        [
            (ENDPOINTS[endpoint], label, *performance_cells(result))
            for endpoint, by_model in results.items()
            for label, result in by_model.items()
        ],
        note="Published in 2021 for comparison: HOMER's AUC 0.837 for N1 or higher and 0.876 for N2|3; "
        "the 2017 HAL's AUC 0.873 and Brier score 0.117. r-HAL is a refit, and is not that HAL.",
        grouped=1,
    )
    if briers := [(m.label, score) for m in models if (score := three_class_brier(m, outcomes)) is not None]:
        caption = "Brier score summed over N0, N1 and N2|3. HOMER's published score is 0.349."
        page.table("three-class-brier", caption, ["Model", Column("Brier score", ".4f")], briers)
    curves = {
        ENDPOINTS[endpoint]: {
            f"{label}: {result.auc.value:.3f}": result.curve
            for label, result in by_model.items()
            if result.auc and result.curve
        }
        for endpoint, by_model in results.items()
    }
    if panels := {title: lines for title, lines in curves.items() if lines}:
        page.figure("roc", "ROC curves, with each model's AUC.", roc_figure(panels))


def _add_deciles(page: Page, results: Results) -> None:
    page.section("Observed against predicted")
    panels = {
        ENDPOINTS[endpoint]: {label: result.deciles for label, result in by_model.items() if result.deciles}
        for endpoint, by_model in results.items()
    }
    if not any(panels.values()):
        page.paragraph(f"Calibration is assessed only with at least {FEWEST_FOR_CALIBRATION} patients.")
        return
    page.figure("calibration", "By decile of predicted risk. The diagonal is perfect.", reliability_figure(panels))
    note = "Patients with equal predictions stay together, so groups differ in size and there may be fewer than ten."
    for endpoint, by_model in panels.items():
        rows = [
            (label, group, *cells)
            for label, bins in by_model.items()
            for group, cells in enumerate(zip(bins.count, bins.predicted, bins.observed, strict=True), start=1)
        ]
        columns = ("Model", "Decile", "Patients", Column("Predicted", ".1%"), Column("Observed", ".1%"))
        page.table(f"deciles-{endpoint}", f"{endpoint} by decile of predicted risk.", columns, rows, note, grouped=1)


def _add_tumour_size(page: Page, outcomes: Outcomes) -> None:
    page.section("Tumour size when PET-CT is N0")
    bands = rates_by_size(outcomes)
    sized = sum(band.patients for band in bands)
    if not sized:
        page.paragraph("No patient who is N0 on CT and PET has a 'tumour_size_cm' or 'tumour_size_mm' in the table.")
        return
    p = fisher_exact_p(bands)
    page.table(
        "tumour-size",
        "N2|3 on EBUS by tumour size, like the appendix's e-Table 8.",
        ["Size", "Patients", "N2|3", Column("Rate", ".1%"), Column("Fisher's exact p, all bands", P_VALUE)],
        [(band.name, band.patients, band.n23, band.rate, "" if place else p) for place, band in enumerate(bands)],
        note="N0 on PET, and N0 (or given as N0|1) on CT. Intervals are 95% credible intervals from Jeffreys' prior. "
        f"Such patients without a size: {outcomes.n0_on_imaging.sum() - sized}.",
    )


def _add_methods(page: Page, outcomes: Outcomes, models: Sequence[StagingModel]) -> None:
    page.section("Methods and exclusions")
    needed = size_for_auc_lower_limit().total
    page.paragraph(
        "The reference is the highest N stage that EBUS-TBNA found. AUCs have DeLong's 95% interval. The "
        "Hosmer-Lemeshow test uses deciles of predicted risk, with a degree of freedom for each group, as suits a "
        "model tested on new patients (two fewer for one fitted to these). As in the appendix, a group of at least "
        f"{FEWEST_FOR_CALIBRATION} patients gets every measure, one of at least {FEWEST_FOR_DISCRIMINATION} only the "
        "AUC, and a smaller one none. On the appendix's assumptions (AUC 0.73, N2|3 in 23%), a one-sided 95% lower "
        f"limit of 0.70 needs {needed:,} patients by Hanley and McNeil's variance; this cohort has {len(outcomes):,}."
    )
    page.facts({model.label: model.source for model in models})
    page.paragraph(
        f"Rows with no EBUS result: {outcomes.without_result:,}. Rows with an error: {len(outcomes.excluded):,}. "
        f"Tumour sizes that could not be read, in patients who are otherwise included: {len(outcomes.unread_sizes):,}."
    )
    problems = [*outcomes.excluded, *outcomes.unread_sizes]
    more = [f"And {len(problems) - _MOST_LISTED:,} more."] if len(problems) > _MOST_LISTED else []
    page.bullets([*problems[:_MOST_LISTED], *more])
