import argparse
import sys
from pathlib import Path

from nodalstaging.core.commands.output import add_json_option, print_json
from nodalstaging.study.analysis.ratings_analysis import analyse_ratings, summary
from nodalstaging.study.analysis.ratings_table import read_ratings
from nodalstaging.study.reports.readers.sentences import ratings_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "ratings", type=Path, help="a table with reader, treatment, case, truth, rating and, if any, patient"
    )
    parser.add_argument("--out", type=Path, help="write the report to this HTML file, or into this folder")
    parser.add_argument(
        "--positive-from", type=float, metavar="RATING", help="the lowest rating that is a positive call"
    )
    parser.add_argument("--covariance", choices=("jackknife", "delong"), default="jackknife", help="of the AUCs")
    parser.add_argument(
        "--independent", action="store_true", help="ignore the patient column; intervals may be too narrow"
    )
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    ratings = read_ratings(arguments.ratings, by_patient=not arguments.independent)
    analysis = analyse_ratings(ratings, arguments.positive_from, delong=arguments.covariance == "delong")
    report = None
    if arguments.out:
        from nodalstaging.study.reports.ratings_report import ratings_page

        report = str(ratings_page(analysis, arguments.ratings.name).write(arguments.out, [arguments.ratings]))
    for line in analysis.exclusions:
        print(line, file=sys.stderr)
    if arguments.json:
        print_json(summary(analysis) | {"report": report})
    else:
        print(*ratings_result(analysis), f"Report: {report}" if report else "Add --out for the full report.", sep="\n")
