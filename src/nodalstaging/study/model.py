"""All that a study knows of a model: its identity, the cases that it can take, and its results."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.study.record import Case
from nodalstaging.study.results import FrozenModel


@dataclass(frozen=True)
class ModelRequirements:
    sha256: str
    synthetic: bool = False  # the demo model
    uses_hpv: bool = False
    seen_cases: Collection[str] = ()  # the fingerprints of the scans that trained or calibrated it

    def problems(self, cases: Sequence[Case]) -> list[str]:
        problems, seen = [], set(self.seen_cases)
        if self.synthetic and not all(case.synthetic for case in cases):
            problems.append(
                "The demo model has never seen a patient, and this study has real scans. "
                "Import the published weights, or train a model, and choose that."
            )
        for case in cases:
            if case.fingerprint in seen:
                problems.append(
                    f"Case {case.id}: this scan trained or calibrated the model. Leave it out of the study."
                )
            if self.uses_hpv and case.hpv is None:
                problems.append(f"Case {case.id}: the model needs the HPV/p16 status. Fill in the column 'hpv'.")
        return problems


@dataclass(frozen=True)
class StudyModel:
    identity: FrozenModel
    requirements: ModelRequirements
    score: Callable[[Volume, Node, bool | None], NodeResult]  # given the scan, the node and the HPV status
