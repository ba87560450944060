import argparse

from nodalstaging.core.commands.output import add_json_option, print_json
from nodalstaging.core.errors import InputError
from nodalstaging.core.pages.cells import counted
from nodalstaging.study.commands.analysis_options import add_power_options, analysis_from_options
from nodalstaging.study.plan_text import assumptions_text
from nodalstaging.study.planning import (
    goal_text,
    nodes_by_readers,
    nodes_needed,
    patients_for,
    planned_power,
    sample_size_text,
)
from nodalstaging.study.protocol import Comparison, Endpoint, Measure

_MOST_READERS = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--readers", type=int, required=True, metavar="J")
    add("--cases", type=int, metavar="K", help="nodes that each reader reads; without it, the number needed is found")
    add("--endpoint", choices=[choice.value for choice in Measure], default=Measure.AUC.value)
    add("--compare", choices=[choice.value for choice in Comparison], help="default: aided-vs-unaided")
    add_power_options(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    plan, readers = analysis_from_options(arguments), arguments.readers
    usual = Comparison.MODEL_VS_READERS if arguments.pilot_standalone else Comparison.AIDED_VS_UNAIDED
    endpoint = Endpoint(Measure(arguments.endpoint), Comparison(arguments.compare or usual))
    plan.check_for(endpoint.measure, endpoint.comparison is Comparison.MODEL_VS_READERS)
    if arguments.cases is not None and arguments.cases < 4:
        raise InputError(f"--cases is {arguments.cases}. Give at least 4, or leave it out to find the number needed.")
    if (nodes := arguments.cases or nodes_needed(endpoint, plan, readers)) is None:
        more = nodes_by_readers(endpoint, plan, range(readers + 1, _MOST_READERS + 1))
        remedy = next(
            (f"Plan for {count} readers or more." for count, needed in more.items() if needed),
            "Check the effect and the margin.",
        )
        raise InputError(f"{sample_size_text(endpoint, plan, readers)} {remedy}")
    power, patients = planned_power(endpoint, plan, readers, nodes), patients_for(endpoint, plan, nodes)
    assumptions = assumptions_text(endpoint, plan)
    if arguments.json:
        print_json(
            {"power": power, "cases": nodes, "patients": patients, "readers": readers, "assumptions": assumptions}
        )
        return
    size = f"{counted(nodes, 'node')} from about {counted(patients, 'patient')}"
    print(f"With {readers} readers, {size} give a power of {power:.4f} to show {goal_text(endpoint, plan)}.")
    print(assumptions)
    others = nodes_by_readers(endpoint, plan, range(max(readers - 2, 2), readers + 5))
    print(f"\nReaders  Nodes for {plan.power.target_power:.0%} power")
    for count, needed in others.items():
        print(f"{count:7}  {f'{needed:,}' if needed else 'no number is enough'}")
