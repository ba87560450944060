"""The HAL/HOMER validation report: the 2021 appendix's analyses on a user's own cohort."""

from nodalstaging.core.pages.cells import P_VALUE, Column, Columns, estimate_text
from nodalstaging.core.pages.figures import roc_figure
from nodalstaging.core.pages.page import Page
from nodalstaging.lung.calibration_measures import THRESHOLDS
from nodalstaging.lung.model import ENDPOINTS
from nodalstaging.lung.prediction import SCOPE
from nodalstaging.lung.reports.centres import add_centre_effects, add_centres
from nodalstaging.lung.reports.characteristics import add_characteristics
from nodalstaging.lung.reports.figures import calibration_figure, decision_figure
from nodalstaging.lung.reports.tables import PERFORMANCE_COLUMNS, performance_cells
from nodalstaging.lung.validation import FEWEST_FOR_CALIBRATION, FEWEST_FOR_DISCRIMINATION, Results
from nodalstaging.lung.validation_study import ValidationStudy

_MOST_LISTED = 50
_TABULATED_THRESHOLDS = (0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)


def validation_page(study: ValidationStudy) -> Page:
    """Lay out the validation."""
    page = Page("HAL/HOMER validation", SCOPE)
    _add_summary(page, study)
    _add_overall(page, study)
    add_characteristics(page, study.characteristics)
    _add_calibration(page, study.overall)
    _add_decision_curves(page, study.overall)
    add_centres(page, study)
    add_centre_effects(page, study)
    _add_tumour_size(page, study)
    _add_methods(page, study)
    return page


def _add_summary(page: Page, study: ValidationStudy) -> None:
    outcomes, models, results = study.outcomes, study.models, study.overall
    shares = ", ".join(f"{name} in {count:,} ({share:.0%})" for name, (count, share) in study.found.items())
    sentences = [f"In {len(outcomes):,} patients, EBUS-TBNA found {shares}."]
    for endpoint, by_model in results.items():
        name, homer = ENDPOINTS[endpoint], by_model[models[0].label]
        if homer.auc:
            sentences.append(f"For {name}, HOMER's AUC was {estimate_text(homer.auc, '.3f')}.")
        if homer.mean_predicted is not None:
            sentences.append(
                f"HOMER predicted {name} in {homer.mean_predicted:.1%}, against {homer.observed:.1%} observed."
            )
    page.paragraph(" ".join(sentences))
    if outcomes.left_out:
        page.notice(f"Rows left out: {outcomes.left_out:,}. The last section gives the reasons.")
    if len(outcomes) < FEWEST_FOR_CALIBRATION:
        page.notice(f"With fewer than {FEWEST_FOR_CALIBRATION} patients, the measures of calibration are given as n/a.")
    for model in models:
        if model.fitted_on == outcomes.fingerprint:
            page.notice(f"{model.name} was fitted to these very patients, which flatters it. Judge it on later ones.")
        elif model.fitted_on and len(outcomes) >= FEWEST_FOR_CALIBRATION:
            own, base = (results["n23"][one.label].brier for one in (model, models[0]))
            page.paragraph(
                f"For N2|3, {model.name} has a Brier score of {own:.4f} and HOMER {base:.4f}; lower is better. "
                "HOMER stays the default: in the published study it beat each site's own intercepts on later patients."
            )


def _add_overall(page: Page, study: ValidationStudy) -> None:
    results = study.overall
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
        note="Martinez-Zayas et al. (2021) found AUCs for HOMER of 0.837 for N1 or higher and 0.876 for N2|3, and for "
        "the 2017 HAL an AUC of 0.873 and a Brier score of 0.117. r-HAL is a refit, and is not that HAL.",
        grouped=1,
    )
    if briers := list(study.three_class_briers.items()):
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


def _add_calibration(page: Page, results: Results) -> None:
    page.section("Observed against predicted")
    panels = {ENDPOINTS[endpoint]: by_model for endpoint, by_model in results.items()}
    if not all(result.deciles for by_model in panels.values() for result in by_model.values()):
        page.paragraph(f"Calibration is assessed only with at least {FEWEST_FOR_CALIBRATION} patients.")
        return
    page.table(
        "calibration",
        "Calibration, with 95% intervals.",
        ["Endpoint", "Model", Column("Intercept", "+.2f"), "Slope", "Observed / expected"],
        [
            (endpoint, label, result.intercept, result.slope, result.observed_over_expected)
            for endpoint, by_model in panels.items()
            for label, result in by_model.items()
        ],
        note="Perfect calibration has an intercept of 0, a slope of 1 and a ratio of 1. The slope is that of a "
        "logistic regression on the predicted log odds, and the intercept is fitted with the slope held at 1; both "
        "have Wald intervals. The ratio's interval is the exact binomial interval of the observed count.",
        grouped=1,
    )
    caption = "By decile of predicted risk, with exact binomial 95% intervals. The diagonal is perfect."
    page.figure("calibration", caption, calibration_figure(panels))
    note = "Patients with equal predictions stay together, so groups differ in size and there may be fewer than ten."
    for endpoint, by_model in panels.items():
        rows = [
            (label, group, *cells)
            for label, result in by_model.items()
            if (bins := result.deciles)
            for group, cells in enumerate(zip(bins.count, bins.predicted, result.observed_by_decile, strict=True), 1)
        ]
        columns = ("Model", "Decile", "Patients", Column("Predicted", ".1%"), Column("Observed", ".1%"))
        page.table(f"deciles-{endpoint}", f"{endpoint} by decile of predicted risk.", columns, rows, note, grouped=1)


def _add_decision_curves(page: Page, results: Results) -> None:
    panels = {
        ENDPOINTS[endpoint]: {label: each.decision_curve for label, each in by_model.items() if each.decision_curve}
        for endpoint, by_model in results.items()
    }
    if not all(panels.values()):
        return
    page.section("Decision curves")
    caption = (
        "The net benefit of doing EBUS in the patients whose predicted probability reaches a threshold. A model is "
        "useful at the thresholds where it lies above both EBUS for all and EBUS for none."
    )
    page.figure("decision-curves", caption, decision_figure(panels))
    places = [THRESHOLDS.tolist().index(threshold) for threshold in _TABULATED_THRESHOLDS]
    rows = []
    for endpoint, curves in panels.items():
        rows += [(endpoint, label, *curve.of_model[places]) for label, curve in curves.items()]
        rows.append((endpoint, "EBUS for all", *next(iter(curves.values())).of_testing_all[places]))
    columns: Columns = ["Endpoint", "Rule", *(Column(f"{threshold:.0%}", ".3f") for threshold in _TABULATED_THRESHOLDS)]
    page.table("net-benefit", "Net benefit at each threshold.", columns, rows, grouped=1)


def _add_tumour_size(page: Page, study: ValidationStudy) -> None:
    page.section("Tumour size when PET-CT is N0")
    bands, p = study.size_bands, study.size_p
    if not any(band.patients for band in bands):
        page.paragraph("No patient who is N0 on CT and PET has a 'tumour_size_cm' or 'tumour_size_mm' in the table.")
        return
    page.table(
        "tumour-size",
        "N2|3 on EBUS by tumour size.",
        ["Size", "Patients", "N2|3", Column("Rate", ".1%"), Column("Fisher's exact p, all bands", P_VALUE)],
        [(band.name, band.patients, band.n23, band.rate, "" if place else p) for place, band in enumerate(bands)],
        note="N0 on PET, and N0 (or given as N0|1) on CT. Intervals are 95% credible intervals from Jeffreys' prior. "
        f"Such patients without a size: {study.n0_without_size}.",
    )


def _add_methods(page: Page, study: ValidationStudy) -> None:
    page.section("Methods and exclusions")
    outcomes, models, needed = study.outcomes, study.models, study.patients_needed
    page.paragraph(
        "The reference is the highest N stage that EBUS-TBNA found. AUCs have DeLong's 95% interval. The "
        "Hosmer-Lemeshow test uses deciles of predicted risk, with a degree of freedom for each group, as suits a "
        "model tested on new patients (two fewer for one fitted to these). As in Martinez-Zayas et al. (2021), a group "
        f"of at least {FEWEST_FOR_CALIBRATION} patients gets every measure, one of at least "
        f"{FEWEST_FOR_DISCRIMINATION} only the AUC, and a smaller one none. "
        "On their assumptions (AUC 0.73, N2|3 in 23%), a one-sided 95% lower "
        f"limit of 0.70 needs {needed:,} patients by Hanley and McNeil's variance; this cohort has {len(outcomes):,}."
    )
    page.facts({model.label: model.source for model in models})
    page.paragraph(
        f"Rows with no EBUS result: {outcomes.without_result:,}. Rows with an error, with no known histology or "
        f"outside the models' population: {len(outcomes.excluded):,}. Tumour sizes and T or M categories that could "
        f"not be read, in patients who are otherwise included: {len(outcomes.unread_extent):,}."
    )
    problems = [*outcomes.excluded, *outcomes.unread_extent]
    more = [f"And {len(problems) - _MOST_LISTED:,} more."] if len(problems) > _MOST_LISTED else []
    page.bullets([*problems[:_MOST_LISTED], *more])
