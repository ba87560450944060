"""The options of `study create` that make its protocol."""

import argparse
from enum import StrEnum
from pathlib import Path

from nodalstaging.study.commands.analysis_options import add_analysis_options, analysis_from_options
from nodalstaging.study.protocol import (
    DEFAULT_WORDING,
    Comparison,
    Design,
    Endpoint,
    Measure,
    NodeMarker,
    Protocol,
    Target,
    scale_of,
)
from nodalstaging.study.question_table import read_questions
from nodalstaging.study.questions import READY_MADE, ready_made
from nodalstaging.study.teaching import teaching_picture

_CANNOT_ASSESS = "cannot-assess"


def add_protocol_options(parser: argparse.ArgumentParser) -> None:
    """Add every option that `protocol_from_options` reads, but the study's folder."""
    add = parser.add_argument
    add("--title", help="readers see it (default: the folder's name)")
    add("--design", choices=_values(Design), default=Design.SEQUENTIAL.value)
    add("--assist-uncertain-only", action="store_true", help="show the model only for nodes with an uncertain score")
    add("--washout-days", type=float, default=Protocol.washout_days, help="of a crossover (default: %(default)g)")
    add = parser.add_argument_group("what readers see and are asked").add_argument
    add("--ask", nargs="+", choices=[*READY_MADE, _CANNOT_ASSESS], default=[], help="ready-made questions")
    add("--questions", type=Path, metavar="TABLE", help="your own: a spreadsheet with the columns question and kind")
    add("--instructions", default="", metavar="TEXT", help="a pack opens on them")
    add("--node-marker", choices=_values(NodeMarker), default=NodeMarker.OUTLINE.value, help="how a node is shown")
    add("--show-axes", action="store_true", help="show each node's short and long axis")
    add("--teaching-picture", nargs=2, action="append", default=[], metavar=("FILE", "CAPTION"), help="may be repeated")
    add = parser.add_argument_group("primary endpoint, which can never be changed").add_argument
    add("--endpoint", choices=_values(Measure), default=Measure.AUC.value)
    add("--compare", choices=_values(Comparison), help="default: aided-vs-unaided, unless the design is unaided")
    add("--target", choices=_values(Target), default=Target.ANY_ENE.value)
    add = parser.add_argument_group("scale").add_argument
    add("--scale", nargs="+", default=DEFAULT_WORDING, metavar="WORDING", help="of each point, least likely first")
    add("--score-0-100", action="store_true", help="score from 0 to 100; the first and last wording name the ends")
    add("--positive-from", type=int, metavar="SCORE", help="default: the upper half")
    add("--uncertain", type=int, nargs="*", metavar="SCORE", help="default: all but the ends; of 0 to 100, 25 to 75")
    add_analysis_options(parser)


def protocol_from_options(arguments: argparse.Namespace) -> Protocol:
    """Make the protocol that the options describe."""
    design = Design(arguments.design)
    comparison = Comparison(arguments.compare or design.usual_comparison)
    uncertain = arguments.uncertain
    if arguments.score_0_100 and uncertain:  # nobody lists fifty scores
        uncertain = range(min(uncertain), max(uncertain) + 1)
    own = read_questions(arguments.questions) if arguments.questions else ()
    return Protocol(
        arguments.title or arguments.study.resolve().name,
        design,
        Endpoint(Measure(arguments.endpoint), comparison, Target(arguments.target)),
        scale_of(arguments.scale, arguments.positive_from, uncertain, arguments.score_0_100),
        assist_uncertain_only=arguments.assist_uncertain_only,
        washout_days=arguments.washout_days,
        questions=ready_made(*arguments.ask, model_shown=design is not Design.UNAIDED) + own,
        cannot_assess=_CANNOT_ASSESS in arguments.ask,
        instructions=arguments.instructions.strip(),
        node_marker=NodeMarker(arguments.node_marker),
        show_axes=arguments.show_axes,
        teaching_pictures=tuple(teaching_picture(Path(file), caption) for file, caption in arguments.teaching_picture),
        analysis=analysis_from_options(arguments),
    )


def _values(choices: type[StrEnum]) -> list[str]:
    return [choice.value for choice in choices]
