"""Synthetic necks as a labelled cohort, made as they are needed."""

from functools import partial

import numpy as np

from nodalstaging.core.cases.pathology import Pathology
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.ene.training.labelled import LabelledCohort, LabelledScan, NodeLabel, ScanSource
from nodalstaging.samples.neck import MOST_NODES, neck_case

# The samples that users see have small seeds, and the model's test cases lie between them and these.
FIRST_TRAINING_SEED = 1_000_000
FIRST_TEST_SEED = 500_000
_MOST_SCANS = 100_000


def synthetic_cohort(scans: int, first_seed: int) -> LabelledCohort:
    """Make a cohort of necks, each with four nodes and an HPV status that means nothing."""
    if not 1 <= scans <= _MOST_SCANS:
        raise InputError(f"Ask for 1 to {_MOST_SCANS:,} synthetic scans.")
    seeds = range(first_seed, first_seed + scans)
    sources = (
        ScanSource(partial(_labelled_scan, seed), f"Seed {seed}", f"seed {seed}", f"synthetic neck {seed}")
        for seed in seeds
    )
    return LabelledCohort(tuple(sources))


def _labelled_scan(seed: int) -> LabelledScan:
    case, hpv = neck_case(seed, MOST_NODES), bool(np.random.default_rng(seed).integers(2))
    nodes = (
        (checked_node(each.node, case.ct).node, NodeLabel(f"seed {seed}", Pathology(each.label), hpv))
        for each in case.nodes
    )
    return LabelledScan(case.ct, tuple(nodes))
