"""The options that make an analysis plan, for `study create` and `power`."""

import argparse
from dataclasses import fields
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.stats.planning_variances import PlanningVariances
from nodalstaging.study.analysis_plan import USUAL_GAIN, AnalysisPlan, PilotEstimate, Population, PowerAssumptions

_STATED = {
    "expected_auc": "the mean of the two that are compared",
    "expected_sensitivity": "likewise",
    "expected_specificity": "likewise",
    "negatives_per_positive": "nodes without ENE for each node with it",
    "r1": "correlation of one reader's errors, aided and unaided",
    "r2": "of two readers' errors in one condition",
    "r3": "of two readers' errors in different conditions, or of a reader's and the model's",
    "var_treatment_reader": "half the variance of the true gain between readers",
    "var_reader": "variance of true accuracy between readers, for a model against readers",
}


def add_analysis_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of a whole analysis plan."""
    add = parser.add_argument_group("analysis").add_argument
    add(
        "--population",
        choices=[choice.value for choice in Population],
        default=Population.ALL_PAIRS.value,
        help="whose reads are analysed (default: every completed pair of reads)",
    )
    add("--describe", nargs="+", default=[], metavar="COLUMN", help="columns of the case list that describe the cohort")
    add("--subgroups", nargs="+", default=[], metavar="COLUMN", help="columns that describe it and define subgroups")
    add_power_options(parser)


def add_success_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that say what counts as success."""
    add = parser.add_argument_group("what must be shown").add_argument
    add("--margin", type=float, help="test non-inferiority within this margin, such as 0.05, and not superiority")
    add("--co-primary", action="store_true", help="sensitivity and specificity must both succeed")
    add("--specificity-margin", type=float, metavar="MARGIN", help="a margin for specificity alone")


def add_power_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that decide a study's power."""
    add_success_options(parser)
    add = parser.add_argument_group("sample size").add_argument
    add("--effect", type=float, help=f"the gain you expect (default: {USUAL_GAIN}, or 0 under a margin)")
    add("--specificity-effect", type=float, metavar="EFFECT", help="the gain you expect in specificity, if another")
    add("--power", type=float, default=PowerAssumptions.target_power, dest="target_power", metavar="POWER")
    add("--nodes-per-patient", type=float, metavar="N", help="default: as in the pilot, or else 1.76")
    add("--node-correlation", type=float, default=PowerAssumptions.node_correlation, metavar="R", help="in a patient")
    group = parser.add_argument_group("variances from a pilot or an earlier study")
    source = group.add_mutually_exclusive_group()
    source.add_argument("--pilot", type=Path, metavar="RATINGS", help="a table as `analyze` takes, or a study's folder")
    source.add_argument(
        "--variances",
        type=float,
        nargs=6,
        metavar=("VAR_TR", "VAR_ERROR", "COV1", "COV2", "COV3", "CASES"),
        help="an earlier study's published components of the primary measure, and its number of cases",
    )
    group.add_argument("--pilot-positive-from", type=float, metavar="RATING", help="for sensitivity or specificity")
    group.add_argument("--pilot-standalone", metavar="NAME", help="the pilot's reader that is a model")
    add = parser.add_argument_group("or from stated assumptions").add_argument
    for name, meaning in _STATED.items():
        default = getattr(PowerAssumptions, name)
        add(f"--{name.replace('_', '-')}", type=float, default=default, metavar="X", help=f"{meaning} ({default:g})")


def analysis_from_options(arguments: argparse.Namespace) -> AnalysisPlan:
    """Make and check the plan that the options of `add_analysis_options` or of `add_power_options` describe."""
    given = vars(arguments).copy()
    given["pilot"] = _pilot(arguments)
    subgroups = tuple(given.get("subgroups", ()))
    plan = AnalysisPlan(
        Population(given.get("population", Population.ALL_PAIRS)),
        arguments.margin,
        arguments.co_primary,
        arguments.specificity_margin,
        tuple(dict.fromkeys((*given.get("describe", ()), *subgroups))),
        subgroups,
        PowerAssumptions(**{part.name: given[part.name] for part in fields(PowerAssumptions)}),
    )
    plan.check()
    return plan


def _pilot(arguments: argparse.Namespace) -> tuple[PilotEstimate, ...]:
    if arguments.pilot:
        from nodalstaging.study.pilot import read_pilot

        return read_pilot(arguments.pilot, arguments.pilot_positive_from, arguments.pilot_standalone)
    if not arguments.variances:
        return ()
    variances = PlanningVariances(*arguments.variances)
    if arguments.co_primary:
        raise InputError("--variances describes one measure. For co-primary endpoints, give --pilot or assumptions.")
    if not (
        all(abs(part) < 1 for part in arguments.variances[:5])
        and variances.var_error > 0
        and 2 <= variances.cases < 1e7
    ):
        raise InputError("--variances takes five components between -1 and 1, with VAR_ERROR above 0, then the cases.")
    return tuple(PilotEstimate(arguments.endpoint, standalone, variances) for standalone in (False, True))
