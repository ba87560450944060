import argparse
import sys
from pathlib import Path

from nodalstaging.core.commands.output import add_json_option, print_json
from nodalstaging.study.analysis.ratings_analysis import analyse_ratings
from nodalstaging.study.analysis.ratings_summary import check_plan, summary
from nodalstaging.study.analysis.ratings_table import read_ratings
from nodalstaging.study.analysis_plan import AnalysisPlan
from nodalstaging.study.commands.analysis_options import add_success_options
from nodalstaging.study.reports.readers.sentences import ratings_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "ratings",
        type=Path,
        help="a table with case, truth, and either reader and rating or a column for each reader; "
        "if any, treatment and patient",
    )
    add("--out", type=Path, help="write the report to this HTML file, or into this folder")
    add("--reference", metavar="NAME", help="a treatment; differences are the other treatment minus this one")
    add("--standalone", metavar="NAME", help="a reader that is a model, to compare with the others")
    add("--positive-from", type=float, metavar="RATING", help="the lowest rating that is a positive call")
    add("--missing", type=float, nargs="+", default=[], metavar="VALUE", help="values that mean 'not rated', as 99")
    add("--scale", type=float, nargs=2, metavar=("LOWEST", "HIGHEST"), help="the ends of the readers' scale")
    add("--readers", nargs="+", default=[], metavar="COLUMN", help="the readers' columns, where each has one")
    add("--covariance", choices=("jackknife", "delong"), default="jackknife", help="of the AUCs")
    add("--independent", action="store_true", help="ignore the patient column; intervals may be too narrow")
    add_success_options(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    model, columns = arguments.standalone, arguments.readers
    if columns and model and model not in columns:
        columns = [*columns, model]
    ratings = read_ratings(arguments.ratings, not arguments.independent, arguments.missing, columns, model)
    delong, scale = arguments.covariance == "delong", arguments.scale and tuple(sorted(arguments.scale))
    analysis = analyse_ratings(ratings, arguments.positive_from, delong, arguments.reference, model, scale)
    plan = AnalysisPlan(
        margin=arguments.margin, co_primary=arguments.co_primary, specificity_margin=arguments.specificity_margin
    )
    check_plan(analysis, plan)
    report = None
    if arguments.out:
        from nodalstaging.study.reports.ratings_report import ratings_page

        report = str(ratings_page(analysis, plan, arguments.ratings.name).write(arguments.out, [arguments.ratings]))
    for line in analysis.exclusions:
        print(line, file=sys.stderr)
    if arguments.json:
        # A reference that was only recognised by its name must not turn the sign of what a script reads.
        print_json(summary(analysis, plan, sorted_order=arguments.reference is None) | {"report": report})
    else:
        closing = f"Report: {report}" if report else "Add --out for the full report."
        print(*ratings_result(analysis, plan), closing, sep="\n")
