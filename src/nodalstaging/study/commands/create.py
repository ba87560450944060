import argparse
from pathlib import Path

from nodalstaging.core.commands.output import TerminalProgress
from nodalstaging.core.stats.power import size_for_auc_test
from nodalstaging.study.commands.options import add_study_folder
from nodalstaging.study.creation import create_study
from nodalstaging.study.protocol import (
    DEFAULT_WORDING,
    Comparison,
    Design,
    Endpoint,
    Extra,
    Measure,
    Protocol,
    Target,
    scale_of,
)
from nodalstaging.study.status import study_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_study_folder(parser)
    add = parser.add_argument
    add("--cases", type=Path, required=True, help="a spreadsheet with the columns id and ct, or a folder of scans")
    add("--readers", nargs="+", required=True, metavar="NAME")
    add("--coordinator", required=True, metavar="NAME", help="you; you see the truth, so you cannot be a reader")
    add("--model", type=Path, required=True, metavar="MODEL.onnx")
    add("--title", help="readers see it (default: the folder's name)")
    add("--design", choices=_values(Design), default=Design.SEQUENTIAL.value)
    add("--assist-uncertain-only", action="store_true", help="show the model only for nodes with an uncertain score")
    add("--washout-days", type=float, default=Protocol.washout_days, help="of a crossover (default: %(default)g)")
    add("--ask", nargs="+", choices=_values(Extra), default=[], help="what readers give besides the score")
    add = parser.add_argument_group("primary endpoint, which can never be changed").add_argument
    add("--endpoint", choices=_values(Measure), default=Measure.AUC.value)
    add("--compare", choices=_values(Comparison), help="default: aided-vs-unaided, unless the design is unaided")
    add("--target", choices=_values(Target), default=Target.ANY_ENE.value)
    add = parser.add_argument_group("scale").add_argument
    add("--scale", nargs="+", default=DEFAULT_WORDING, metavar="WORDING", help="of each point, least likely first")
    add("--positive-from", type=int, metavar="SCORE", help="default: the upper half")
    add("--uncertain", type=int, nargs="*", metavar="SCORE", help="default: all but the two ends")
    add = parser.add_argument_group("sample size").add_argument
    add("--expected-auc", type=float, default=0.85)
    add("--null-auc", type=float, default=0.70)
    add("--negatives-per-positive", type=float, default=4.0)


def run(arguments: argparse.Namespace) -> None:
    design = Design(arguments.design)
    comparison = Comparison(arguments.compare or design.usual_comparison)
    protocol = Protocol(
        arguments.title or arguments.study.resolve().name,
        design,
        Endpoint(Measure(arguments.endpoint), comparison, Target(arguments.target)),
        scale_of(arguments.scale, arguments.positive_from, arguments.uncertain),
        tuple(extra for extra in Extra if extra in arguments.ask),
        arguments.assist_uncertain_only,
        arguments.washout_days,
    )
    needed = size_for_auc_test(arguments.expected_auc, arguments.null_auc, arguments.negatives_per_positive)
    people = arguments.readers, arguments.coordinator
    create_study(arguments.study, arguments.cases, protocol, *people, arguments.model, TerminalProgress())
    status = study_status(arguments.study)
    print(f"Created {arguments.study}: {status.summary}")
    print(f"Primary endpoint: {status.endpoint}.")
    print(
        f"Telling an AUC of {arguments.expected_auc:g} from {arguments.null_auc:g} (5% two-sided, 80% power) takes "
        f"{needed.total} independent nodes, {needed.positives} of them with ENE."
    )
    print(f"Next: {status.next_step}")


def _values(choices: type[Design | Extra | Measure | Comparison | Target]) -> list[str]:
    return [choice.value for choice in choices]
