import argparse
from dataclasses import asdict

from nodalstaging.core.commands.output import add_json_option, print_json
from nodalstaging.core.errors import InputError
from nodalstaging.core.stats.power import size_for_auc_lower_limit, size_for_auc_test


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--auc", type=float, default=0.85, help="the AUC you expect (default 0.85)")
    goal = parser.add_mutually_exclusive_group()
    goal.add_argument("--null-auc", type=float, default=0.70, help="the AUC to test against, two-sided (default 0.70)")
    goal.add_argument("--lower-limit", type=float, help="instead of a test: the one-sided confidence limit to reach")
    mix = parser.add_mutually_exclusive_group()
    mix.add_argument("--ratio", type=float, default=4.0, help="negative cases for each positive one (default 4)")
    mix.add_argument("--prevalence", type=float, help="instead of a ratio: the share of positive cases, such as 0.23")
    parser.add_argument("--alpha", type=float, default=0.05, help="the significance level (default 0.05)")
    parser.add_argument("--power", type=float, help="of the test (default 0.80)")
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    auc, alpha, ratio = arguments.auc, arguments.alpha, arguments.ratio
    if arguments.prevalence is not None:
        if not 0 < arguments.prevalence < 1:
            raise InputError(f"The prevalence is {arguments.prevalence:g}. Give a share above 0 and below 1.")
        ratio = 1 / arguments.prevalence - 1
    if not ratio > 0:
        raise InputError(f"The ratio is {ratio:g}. Give a number above 0.")
    if arguments.lower_limit is None:
        power = 0.80 if arguments.power is None else arguments.power
        size = size_for_auc_test(auc, arguments.null_auc, ratio, alpha, power)
        goal = f"tell an AUC of {auc:g} from {arguments.null_auc:g} with power {power:g}, two-sided at {alpha:g}"
    elif arguments.power is None:
        size = size_for_auc_lower_limit(auc, arguments.lower_limit, 1 / (1 + ratio), 1 - alpha)
        goal = f"give an AUC of {auc:g} a one-sided {100 * (1 - alpha):g}% lower limit of {arguments.lower_limit:g}"
    else:
        raise InputError("A lower limit involves no test, and so no power. Leave out --power or --lower-limit.")
    if arguments.json:
        print_json({"total": size.total, **asdict(size)})
    else:
        print(f"{size.total:,} cases ({size.positives:,} positive, {size.negatives:,} negative) are needed to {goal}.")
        print("This takes cases as independent. With several nodes from one patient, more are needed.")
        print("It sizes one AUC alone. To compare aided with unaided readers, or a model with readers, use `power`.")
