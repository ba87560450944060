"""A model's ENE logits for a labelled cohort, as they are and with varied contours and noise."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.cases.sameness import scan_fingerprint
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import in_lps_order
from nodalstaging.core.imaging.synthetic_mark import is_synthetic
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.progress import Progress
from nodalstaging.ene.dualnet.architecture import ENE
from nodalstaging.ene.dualnet.inputs import Region, network_inputs
from nodalstaging.ene.perturbations import PERTURBATIONS
from nodalstaging.ene.preparation import PERTURBATION_MM, prepare_node
from nodalstaging.ene.screener import Screener
from nodalstaging.ene.training.labelled import (
    MIXED_SCANS,
    LabelledCohort,
    NodeLabel,
    ScanSource,
    refuse_repeated_scans,
    trained_scans,
)


@dataclass(frozen=True)
class ScoredNode:
    truth: NodeLabel
    logit: float
    short_axis_mm: float
    fingerprint: str  # of its scan, as are the next three
    synthetic: bool
    slice_mm: float
    maker: str | None
    warnings: tuple[str, ...]
    perturbed: Mapping[str, list[float]] = field(default_factory=dict)  # each perturbation's logit in each repeat


@dataclass(frozen=True)
class ScoredCohort:
    nodes: list[ScoredNode]
    left_out: int  # nodes of patients who trained the model

    @property
    def logits(self) -> NDArray:
        return np.array([node.logit for node in self.nodes])

    @property
    def truths(self) -> list[NodeLabel]:
        return [node.truth for node in self.nodes]

    @property
    def synthetic(self) -> bool:
        return self.nodes[0].synthetic

    @property
    def notes(self) -> list[str]:
        counts = {
            "Nodes left out because their patients trained the model": self.left_out,
            "Nodes scored despite a warning, which 'screen' shows": sum(bool(node.warnings) for node in self.nodes),
        }
        return [f"{what}: {count}." for what, count in counts.items() if count]


def score_cohort(
    screener: Screener, cohort: LabelledCohort, progress: Progress, repeats: int = 0, seed: int = 0
) -> ScoredCohort:
    """Score one scan at a time. Patients who trained the model are left out: they would flatter it."""
    trained = trained_scans(screener.card)

    def score_scan(source: ScanSource) -> list[ScoredNode]:
        scan = source.read()
        fingerprint = scan_fingerprint(scan.ct)
        rng = np.random.default_rng([seed, int(fingerprint, 16)])
        needed = 0 if fingerprint in trained else repeats
        return [_scored(screener, scan.ct, fingerprint, node, truth, needed, rng) for node, truth in scan.nodes]

    scans = list(cohort.map(score_scan, "Scoring scans", progress))
    refuse_repeated_scans((nodes[0].fingerprint for nodes in scans), cohort)
    nodes = [node for nodes in scans for node in nodes]
    if len({node.synthetic for node in nodes}) > 1:
        raise InputError(MIXED_SCANS)
    known = {node.truth.patient for node in nodes if node.fingerprint in trained}
    unseen = [node for node in nodes if node.truth.patient not in known]
    if not unseen:
        raise InputError("All of these patients trained the model, so they cannot test it. Use other patients.")
    return ScoredCohort(unseen, len(nodes) - len(unseen))


def _scored(
    screener: Screener,
    ct: Volume,
    fingerprint: str,
    node: Node,
    truth: NodeLabel,
    repeats: int,
    rng: np.random.Generator,
) -> ScoredNode:
    def logit(region: Region) -> float:
        return float(screener.run(network_inputs(region), hpv=truth.hpv).logits[ENE])

    prepared = prepare_node(ct, node, PERTURBATION_MM if repeats else 0.0)
    return ScoredNode(
        truth=truth,
        logit=logit(prepared.region),
        short_axis_mm=prepared.size.short_axis_mm,
        fingerprint=fingerprint,
        synthetic=is_synthetic(ct),
        slice_mm=ct.facts.slice_thickness_mm or float(in_lps_order(ct).spacing_mm[2]),
        maker=ct.facts.maker,
        warnings=prepared.warnings,
        perturbed={
            kind: [logit(perturb(prepared.region, rng)) for _ in range(repeats)]
            for kind, perturb in PERTURBATIONS.items()
        },
    )
