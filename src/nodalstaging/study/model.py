"""All that a study knows of a model: its identity, the cases that it can take, and its results."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.study.case import Case
from nodalstaging.study.results import FrozenModel


@dataclass(frozen=True)
class ModelRequirements:
    sha256: str
    synthetic: bool = False  # the demo model
    uses_hpv: bool = False
    seen_cases: Collection[str] = ()  # the fingerprints of the scans that trained or calibrated it
    operating_points: Mapping[str, str] = field(default_factory=dict)  # each one's words, by key
    operating_point: str = ""  # the key of the one in use

    def cohort_problems(self, cases: Sequence[Case]) -> list[str]:
        if self.synthetic and not all(case.synthetic for case in cases):
            return [
                "The demo model has never seen a patient, and this study has real scans. "
                "Import the published weights, or train a model, and choose that."
            ]
        return []

    def case_problems(self, case: Case) -> list[str]:
        problems = []
        if case.fingerprint in self.seen_cases:
            problems.append("this scan trained or calibrated the model. Leave it out of the study.")
        if self.uses_hpv and case.hpv is None:
            problems.append("the model needs the HPV/p16 status. Fill in the column 'hpv'.")
        return problems


@dataclass(frozen=True)
class StudyModel:
    identity: FrozenModel
    requirements: ModelRequirements
    score: Callable[[Volume, Node, bool | None], NodeResult]  # given the scan near the node, the node and HPV status
