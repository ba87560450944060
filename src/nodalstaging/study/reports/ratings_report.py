"""The report of ratings that were collected elsewhere."""

from itertools import cycle

from nodalstaging import __version__
from nodalstaging.core.pages.cells import Column
from nodalstaging.core.pages.figures import COLOURS, roc_figure, svg_figure
from nodalstaging.core.pages.page import Page
from nodalstaging.study.analysis import ratings_rows
from nodalstaging.study.analysis.contrast import Contrasts
from nodalstaging.study.analysis.rating_scale import MOST_POINTS
from nodalstaging.study.analysis.ratings_analysis import RatingsAnalysis
from nodalstaging.study.analysis_plan import AnalysisPlan
from nodalstaging.study.reports.readers import comparison, tables
from nodalstaging.study.reports.readers.figures import before_after_figure
from nodalstaging.study.reports.readers.sentences import METHOD, ratings_result
from nodalstaging.study.reports.short.figures import change_figure


def ratings_page(analysis: RatingsAnalysis, plan: AnalysisPlan, source: str) -> Page:
    """Lay out the analysis."""
    page = Page("Multi-reader analysis", source)
    page.section("Main result")
    for paragraph in ratings_result(analysis, plan):
        page.paragraph(paragraph)
    if analysis.exclusions:
        page.notice("Some ratings are missing: see the last section.")
    _add_figures(page, analysis, plan)
    if analysis.pairs:
        _add_comparison(page, analysis)
    _add_readers(page, analysis)
    _add_agreement(page, analysis)
    page.section("Methods")
    page.paragraph(_methods(analysis))
    page.section("Exclusions")
    page.bullets(analysis.exclusions or ["None: every reader rated every case under every treatment."])
    return page


def _labelled(contrasts: Contrasts) -> Contrasts:
    return {each.measure if each else name.capitalize(): each for name, each in contrasts.items()}


def _add_figures(page: Page, analysis: RatingsAnalysis, plan: AnalysisPlan) -> None:
    ratings, names = analysis.ratings, analysis.ratings.treatments
    places = sorted(range(len(names)), key=lambda place: place != analysis.reference)
    colour_of = {names[place]: colour for place, colour in zip(places, cycle(COLOURS))}
    panels = ratings_rows.curves_by_treatment(analysis.of_readers)
    colours = {name: [colour_of[name]] for name in panels}
    page.figure("roc-curves", "Each reader's ROC curve, with its AUC in the legend.", roc_figure(panels, colours))
    if analysis.standalone:
        shown = {name: each for name, each in analysis.measures.items() if each}
        margins = {each.measure: plan.margin_of(name) for name, each in shown.items()}
        drawing = svg_figure(change_figure)({each.measure: each for each in shown.values()}, margins)
        page.figure("model-minus-reader", "The model minus each reader, and the mean, with 95% intervals.", drawing)
    else:
        series = {place: (names[place], colour_of[names[place]]) for place in places}
        caption = "Each reader under each treatment, with 95% intervals."
        page.figure("before-after", caption, before_after_figure(ratings.readers, _labelled(analysis.measures), series))


def _add_comparison(page: Page, analysis: RatingsAnalysis) -> None:
    page.section("Multi-reader analysis")
    names, pairs = analysis.ratings.treatments, analysis.pairs
    sides = (names[pairs[0][0]], names[pairs[0][1]]) if len(pairs) == 1 else ("first", "second")
    headings = ("Comparison", *sides)
    groups = {f"{names[one]} minus {names[other]}": _labelled(analysis.contrasts(one, other)) for one, other in pairs}
    comparison.comparison_table(page, "treatments", "Treatments compared.", headings, groups, analysis.ratings.readers)
    if not analysis.standalone:
        caption = "Each reader, on the cases they rated under every treatment."
        comparison.per_reader_table(page, "treatments-by-reader", caption, headings, groups)
    comparison.components_table(page, "variance-components", "Comparison", groups)


def _add_readers(page: Page, analysis: RatingsAnalysis) -> None:
    page.section("Each reader")
    ratings, cut, labels = analysis.of_readers, analysis.positive_from, ["Reader", "Treatment"]
    sources = ["AUC"] if cut is None else ["AUC", "AUC of the call"]
    page.table(
        "auc",
        "AUC on the cases that each reader is analysed on.",
        [*labels, "Cases", "Positive", *(Column(source, ".3f") for source in sources)],
        ratings_rows.reader_auc_rows(ratings, cut),
        grouped=1,
    )
    tables.partial_area_table(page, "readers", "", labels, ratings_rows.reader_curves(ratings))
    if cut is None:
        page.paragraph("Sensitivity and specificity need the lowest positive rating: give it with --positive-from.")
    else:
        found = ratings_rows.reader_accuracies(ratings, cut)
        tables.accuracy_tables(page, "readers", "", labels, found, f"A rating of {cut:g} or more is positive.")


def _add_agreement(page: Page, analysis: RatingsAnalysis) -> None:
    page.section("Agreement between readers")
    ratings, levels = analysis.of_readers, analysis.of_readers.levels
    if len(ratings.readers) < 2:
        page.paragraph("Agreement needs at least two readers.")
        return
    scales = {} if analysis.positive_from is None else {"Yes/no call": ratings.calls(analysis.positive_from)}
    if len(levels) > MOST_POINTS:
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
        f"The cases come from {analysis.patients:,} patients, whose cases are not independent: "
        "every interval and test allows for that. One reader's proportions have Wilson's interval on the effective "
        "sample size."
        if ratings.clustered
        else "Cases were taken as independent. In the tables of each reader, an AUC has DeLong's interval and a "
        "proportion has Wilson's."
    )
    if analysis.standalone:
        together += (
            " For each reader, the model's scores were cut into that reader's scale, with as many cases at each point; "
            "its sensitivity was taken at that reader's specificity, and its specificity at their sensitivity."
        )
    return (
        f"AUCs are empirical (trapezoidal), with a higher rating meaning positive. {together} {covariances} come "
        f"from a jackknife that leaves out one {unit} at a time. {independence} No missing rating was imputed. "
        "Intervals are 95%, and tests other than of non-inferiority are two-sided, with no adjustment for multiple "
        "testing. The scale's points are the ratings that occur in the table. "
        f"The analysis was made with NodalStaging {__version__}."
    )
