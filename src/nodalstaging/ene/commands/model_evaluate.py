import argparse
from pathlib import Path

from nodalstaging.core.commands.output import TerminalProgress, add_json_option, print_json
from nodalstaging.core.files.writing import refuse_overwriting
from nodalstaging.ene.commands.cohort_options import add_cohort_options, chosen_cohort
from nodalstaging.ene.commands.model_options import add_screener_options, load_screener
from nodalstaging.ene.perturbations import REPEATS
from nodalstaging.ene.reports.evaluation import evaluation_summary, write_evaluation_report
from nodalstaging.ene.training.evaluation import evaluate_model
from nodalstaging.samples.cohort import FIRST_TEST_SEED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_cohort_options(parser)
    parser.add_argument("--model", type=Path, required=True, metavar="MODEL.onnx")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write report.html, with its tables and figures")
    parser.add_argument("--repeats", type=int, default=REPEATS, help="of contour variation and of noise (%(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="of those perturbations")
    add_screener_options(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    screener = load_screener(arguments.model, arguments)
    cohort = chosen_cohort(arguments, screener.card.uses_hpv, FIRST_TEST_SEED)
    inputs = (arguments.model, *cohort.files)
    if arguments.out:
        refuse_overwriting(arguments.out, inputs)
    evaluation = evaluate_model(screener, cohort, arguments.repeats, arguments.seed, TerminalProgress())
    report = str(write_evaluation_report(evaluation, arguments.out, inputs)) if arguments.out else None
    if arguments.json:
        print_json(evaluation.to_json() | {"report": report})
    else:
        print(*evaluation_summary(evaluation), *([f"Wrote {report}"] if report else []), sep="\n")
