"""The validation report's sections on centres."""

from nodalstaging.core.pages.cells import Column
from nodalstaging.core.pages.page import Page
from nodalstaging.lung.centre_effects import PRIOR_SD_OF_LOG_SPREAD, PRIOR_SD_OF_TERMS
from nodalstaging.lung.model import ENDPOINTS, TERMS
from nodalstaging.lung.reports.figures import calibration_figure
from nodalstaging.lung.reports.tables import PERFORMANCE_COLUMNS, performance_cells
from nodalstaging.lung.validation import FEWEST_FOR_DISCRIMINATION
from nodalstaging.lung.validation_study import ValidationStudy

_MOST_DRAWN = 20


def add_centres(page: Page, study: ValidationStudy) -> None:
    """Add each centre's performance."""
    page.section("By centre")
    if not study.centre_sizes:
        page.paragraph("The table names no centres. Add a column 'centre' to assess each one.")
        return
    if small := [f"{name} ({size})" for name, size in study.centre_sizes.items() if name not in study.by_centre]:
        page.paragraph(f"Not assessed alone, with under {FEWEST_FOR_DISCRIMINATION} patients: {', '.join(small)}.")
    if study.without_centre:
        page.paragraph(f"Patients with no centre, who count only in the overall figures: {study.without_centre:,}.")
    if not study.by_centre:
        return
    panels: dict[str, dict] = {}
    for model in study.models:
        rows = []
        for name, results in study.by_centre.items():
            for endpoint, result in ((e, each[model.label]) for e, each in results.items() if model.label in each):
                shift = result.intercept and result.intercept.value
                rows.append((name, ENDPOINTS[endpoint], *performance_cells(result), shift))
                if result.deciles and model is study.models[0]:
                    panels.setdefault(f"{name} ({result.patients:,})", {})[ENDPOINTS[endpoint]] = result
        page.table(
            f"centres-{model.name}",
            f"{model.label} at each centre.",
            ["Centre", "Endpoint", *PERFORMANCE_COLUMNS, Column("Own intercept", "+.2f")],
            rows,
            note="A centre with under 100 patients gets only the AUC, and none if EBUS found the same in all. "
            "Its own intercept is what would be added to the log odds to match its observed rate.",
            grouped=1,
        )
    drawn = list(panels.items())[:_MOST_DRAWN]
    for first in range(0, len(drawn), 4):
        caption = "HOMER by decile of predicted risk with 95% intervals, at each centre with at least 100 patients"
        caption += f" (the {_MOST_DRAWN} largest)." if len(panels) > _MOST_DRAWN else "."
        page.figure("centre-calibration", caption, calibration_figure(dict(drawn[first : first + 4])))


def add_centre_effects(page: Page, study: ValidationStudy) -> None:
    """Add the random-intercept models."""
    centres, fits = study.centre_sizes, study.centre_effects
    if not centres:
        return
    page.section("Centre effects")
    page.bullets(dict.fromkeys(study.centre_effect_refusals))
    if not fits:
        return
    page.paragraph(
        "Exploratory: HOMER's terms refitted to these patients with a random intercept for each centre, as "
        "r-HAL and r-HOMER were. Each endpoint is a separate logistic model, fitted by variational Bayes "
        f"in statsmodels, with normal priors (standard deviation {PRIOR_SD_OF_TERMS:g} on the terms, "
        f"{PRIOR_SD_OF_LOG_SPREAD:g} on the logarithm of the spread). The spread is never zero and its interval "
        "tends to be too narrow, so it is not a test. The AUC comes from the patients that were fitted, and is an "
        "upper limit of what modelling centres could gain."
    )
    page.table(
        "centre-spread",
        "How much centres differ.",
        ["Endpoint", "Spread of intercepts (SD)", "Median odds ratio", Column("Apparent AUC", ".3f")],
        [(name, fit.spread, fit.median_odds_ratio, fit.apparent_auc) for name, fit in fits.items()],
    )
    page.table(
        "centre-intercepts",
        "Each centre's random intercept, in log odds.",
        ["Centre", "Patients", *(Column(name, "+.2f") for name in fits)],
        [(name, size, *(fit.by_centre[name] for fit in fits.values())) for name, size in centres.items()],
    )
    page.table(
        "centre-coefficients",
        "The refitted coefficients.",
        ["Term", *(Column(name, "+.4f") for name in fits)],
        [(term, *(fit.coefficients[term] for fit in fits.values())) for term in ("intercept", *TERMS)],
        "The terms are named as in a model's file: ct_n23_pet_n1 is CT N2|3 with PET N1. The reference patient has a "
        "peripheral adenocarcinoma with CT N0|1 and PET N0.",
    )
