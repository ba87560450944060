"""The report of ratings that were collected elsewhere."""

import numpy as np

from nodalstaging import __version__
from nodalstaging.core.pages.cells import Column
from nodalstaging.core.pages.figures import roc_figure
from nodalstaging.core.pages.page import Page
from nodalstaging.core.stats.mrmc import Mrmc
from nodalstaging.study.analysis.ratings_analysis import RatingsAnalysis
from nodalstaging.study.reports.readers import comparison, tables
from nodalstaging.study.reports.readers.figures import before_after_figure
from nodalstaging.study.reports.readers.sentences import METHOD, ratings_result

# Ratings with more values than a scale of 0 to 10 are taken as continuous, where kappa means nothing.
_MOST_CATEGORIES = 11


def ratings_page(analysis: RatingsAnalysis, source: str) -> Page:
    """Lay out the analysis."""
    ratings, page = analysis.ratings, Page("Multi-reader analysis", source)
    measures: dict[str, Mrmc | None] = {"AUC": analysis.auc}
    if analysis.positive_from is not None:
        measures |= {"Sensitivity": analysis.sensitivity, "Specificity": analysis.specificity}

    page.section("Main result")
    for paragraph in ratings_result(analysis):
        page.paragraph(paragraph)
    if analysis.exclusions:
        page.notice("Some ratings are missing: see the last section.")
    panels = {
        f"Treatment {treatment}": {
            f"{reader}: {curve.partial_area(1.0):.2f}": curve
            for reader, given in zip(ratings.readers, scores, strict=True)
            if (curve := ratings.cases.curve(given))
        }
        for treatment, scores in zip(ratings.treatments, ratings.scores, strict=True)
    }
    page.figure("roc-curves", "Each reader's ROC curve, with its AUC in the legend.", roc_figure(panels))
    series = {place: f"Treatment {treatment}" for place, treatment in enumerate(ratings.treatments)}
    caption = "Each reader under each treatment, with 95% intervals."
    page.figure("before-after", caption, before_after_figure(ratings.readers, measures, series))

    if analysis.pairs:
        _add_comparison(page, analysis, measures)
    _add_readers(page, analysis)
    _add_agreement(page, analysis)
    page.section("Methods")
    page.paragraph(_methods(analysis))
    page.section("Exclusions")
    page.bullets(analysis.exclusions or ["None: every reader rated every case under every treatment."])
    return page


def _add_comparison(page: Page, analysis: RatingsAnalysis, measures: dict[str, Mrmc | None]) -> None:
    page.section("Multi-reader analysis")
    names = analysis.ratings.treatments
    headings = ("Comparison", *names) if len(names) == 2 else ("Comparison", "first", "second")
    contrasts = [
        comparison.Contrast(f"{names[first]} minus {names[second]}", measure, found, first, second)
        for first, second in analysis.pairs
        for measure, found in measures.items()
    ]
    comparison.comparison_table(page, "treatments", "Treatments compared.", headings, contrasts)
    caption = "Each reader, on the cases they rated under every treatment."
    comparison.per_reader_table(page, "treatments-by-reader", caption, headings, contrasts)
    comparison.components_table(page, "variance-components", "Comparison", contrasts)


def _add_readers(page: Page, analysis: RatingsAnalysis) -> None:
    page.section("Each reader")
    ratings, cases, labels = analysis.ratings, analysis.ratings.cases, ["Reader", "Treatment"]
    readings = {
        (reader, treatment): (row, column)
        for column, reader in enumerate(ratings.readers)
        for row, treatment in enumerate(ratings.treatments)
    }
    scores = {names: ratings.scores[place] for names, place in readings.items()}
    sources = {"AUC": ratings}
    if analysis.positive_from is not None:
        sources["AUC of the call"] = ratings.calls(analysis.positive_from)
    page.table(
        "auc",
        "AUC on all the cases that each reader rated.",
        [*labels, "Cases", "Positive", *(Column(source, ".3f") for source in sources)],
        [
            [*names, *cases.counts(scores[names])]
            + [cases.auc(source.scores[place]) or comparison.TOO_FEW for source in sources.values()]
            for names, place in readings.items()
        ],
        grouped=1,
    )
    tables.partial_area_table(
        page, "readers", "", labels, [(names, cases.curve(given)) for names, given in scores.items()]
    )
    if analysis.positive_from is None:
        page.paragraph("Sensitivity and specificity need the lowest positive rating: give it with --positive-from.")
    else:
        found = [(names, cases.accuracy(sources["AUC of the call"].scores[place])) for names, place in readings.items()]
        tables.accuracy_tables(
            page, "readers", "", labels, found, f"A rating of {analysis.positive_from:g} or more is positive."
        )


def _add_agreement(page: Page, analysis: RatingsAnalysis) -> None:
    page.section("Agreement between readers")
    ratings, levels = analysis.ratings, analysis.ratings.levels
    if len(ratings.readers) < 2:
        page.paragraph("Agreement needs at least two readers.")
        return
    scales = {} if analysis.positive_from is None else {"Yes/no call": ratings.calls(analysis.positive_from)}
    if len(levels) > _MOST_CATEGORIES:
        page.paragraph(f"The ratings take {len(levels):,} values, too many for a kappa of the ratings themselves.")
    else:
        scales["Rating"] = ratings
    if scales:
        tables.fleiss_table(page, "Treatment", scales)
    if "Rating" in scales:
        tables.pair_table(page, "Treatment", ratings, levels.tolist())


def _methods(analysis: RatingsAnalysis) -> str:
    ratings = analysis.ratings
    unit = "patient" if ratings.clustered else "case"
    together = (
        f"Readers were analysed together by {METHOD}."
        if len(analysis.auc.readers) > 1
        else "There was one reader to analyse, so readers were not taken as random."
    )
    covariances = "AUC covariances are DeLong's, and any others" if analysis.delong else "Covariances"
    independence = (
        f"The cases come from {len(np.unique(ratings.patients)):,} patients, whose cases are not independent: "
        "every interval and test allows for that, and proportions have Wilson's interval on the effective sample size."
        if ratings.clustered
        else "Cases were taken as independent. In the tables of each reader, an AUC has DeLong's interval and a "
        "proportion has Wilson's."
    )
    return (
        f"AUCs are empirical (trapezoidal), with a higher rating meaning positive. {together} {covariances} come "
        f"from a jackknife that leaves out one {unit} at a time. {independence} No missing rating was imputed. "
        "Intervals are 95% and tests two-sided, with no adjustment for multiple testing. The scale's points are the "
        f"ratings that occur in the table. The analysis was made with NodalStaging {__version__}."
    )
