"""How the commands that read labelled nodes are told which."""

import argparse
from pathlib import Path

from nodalstaging.ene.training.labelled import LabelledCohort, read_labelled_cohort
from nodalstaging.samples.cohort import synthetic_cohort

MANIFEST_HELP = "a row for each node: ct, mask, patient, pathology (benign, metastatic or ENE), and optionally node"


def add_cohort_options(parser: argparse.ArgumentParser) -> None:
    """Add the choice between a list of cases and synthetic scans."""
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("manifest", type=Path, nargs="?", metavar="MANIFEST.csv", help=MANIFEST_HELP)
    source.add_argument("--synthetic", type=int, metavar="SCANS", help="use generated necks of four nodes instead")


def chosen_cohort(arguments: argparse.Namespace, needs_hpv: bool, first_synthetic_seed: int) -> LabelledCohort:
    """Read or make the labelled nodes that the options name."""
    if arguments.manifest:
        return read_labelled_cohort(arguments.manifest, needs_hpv)
    return synthetic_cohort(arguments.synthetic, first_synthetic_seed)
