"""A study's results as arrays over readers and nodes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from nodalstaging.core.files.text import comparable
from nodalstaging.core.stats.estimate import patient_codes
from nodalstaging.core.stats.ratings import Ratings, as_calls
from nodalstaging.core.stats.reference_standard import ReferenceStandard
from nodalstaging.study.protocol import Condition, Design, Target
from nodalstaging.study.results import NodeOutcome, StudyResults

TARGETS = {Target.ANY_ENE: "any ENE", Target.OVER_1_MM: "ENE over 1 mm"}
MODEL, SHORT_AXIS = "Model", "Short axis"
FROZEN, YOUDEN = "Frozen threshold", "Best Youden†"
SAME_DATA = "† The threshold was chosen on these same nodes, so the result is optimistic."


@dataclass(frozen=True)
class StudyData:
    """Arrays run over the analysed nodes, or over readers and those nodes. NaN is not answered, or not assessable."""

    results: StudyResults
    readers: tuple[str, ...]
    by_patient: bool
    patients: np.ndarray  # the unit of the jackknife; a node's own number when nodes are taken as independent
    scans: np.ndarray  # each node's place in `results.cases`
    truth: dict[Target, np.ndarray]
    p_ene: np.ndarray
    model_calls: np.ndarray
    short_axis_mm: np.ndarray
    scores: dict[Condition, np.ndarray]  # only the conditions that the design has
    impressions: dict[Condition, np.ndarray]  # reader x scan
    assistance_shown: np.ndarray
    unaided_order: np.ndarray
    pooled: np.ndarray  # the readers who count in analyses of all readers together

    @property
    def aided(self) -> bool:
        return Condition.AIDED in self.scores

    @property
    def clustered(self) -> bool:
        return len(np.unique(self.patients)) < len(self.patients)

    @property
    def targets(self) -> list[Target]:
        """The primary one first."""
        return sorted(TARGETS, key=lambda target: target is not self.results.protocol.endpoint.target)

    def cases(self, target: Target) -> ReferenceStandard:
        return ReferenceStandard(self.truth[target], self.patients)

    def calls(self, scores: np.ndarray) -> np.ndarray:
        return as_calls(scores, self.results.protocol.scale.positive_from)

    def ratings(self, target: Target, treatments: dict[str, np.ndarray], readers: np.ndarray | None = None) -> Ratings:
        """Of the pooled readers, unless told which. A treatment may be the model's scores, the same for each reader."""
        shape = (len(self.readers), len(self.patients))
        scores = np.array([np.broadcast_to(given, shape) for given in treatments.values()])
        everyone = Ratings(tuple(treatments), self.readers, self.truth[target], self.patients, scores)
        return everyone.of_readers(self.pooled if readers is None else readers)

    def readings(self) -> list[tuple[str, str, np.ndarray]]:
        """Each reader's name, condition and scores."""
        return [
            (reader, condition.capitalize(), scores[place])
            for place, reader in enumerate(self.readers)
            for condition, scores in self.scores.items()
        ]


def study_data(results: StudyResults, by_patient: bool = True) -> StudyData:
    """Arrange a study's results as arrays."""
    nodes, readers = results.nodes, tuple(reader.name for reader in results.readers)
    node_ids, scan_ids = [node.id for node in nodes], [case.id for case in results.cases]
    place_of_scan = {scan: place for place, scan in enumerate(scan_ids)}
    scans = np.array([place_of_scan[node.case] for node in nodes], dtype=int)
    conditions = [Condition.UNAIDED] if results.protocol.design is Design.UNAIDED else list(Condition)

    def of_reads(condition: Condition, part: str) -> np.ndarray:
        reads = ((read.reader, read.node, getattr(read, part)) for read in results.reads if read.condition is condition)
        return _grid(readers, node_ids, reads)

    def of_impressions(condition: Condition) -> np.ndarray:
        said = ((one.reader, one.case, one.score) for one in results.impressions if one.condition is condition)
        return _grid(readers, scan_ids, said)

    scores = {condition: of_reads(condition, "score") for condition in conditions}
    finished = np.array([reader.finished for reader in results.readers], dtype=bool)
    started = ~np.isnan(scores[Condition.UNAIDED]).all(axis=1)
    return StudyData(
        results,
        readers,
        by_patient,
        patient_codes([comparable(results.cases[scan].patient) for scan in scans] if by_patient else None, len(nodes)),
        scans,
        {target: np.array([node.is_positive(target) for node in nodes], dtype=bool) for target in TARGETS},
        np.array([node.prediction.p_ene for node in nodes], dtype=float),
        np.array([node.prediction.ene_call for node in nodes], dtype=float),
        np.array([node.short_axis_mm for node in nodes], dtype=float),
        scores,
        {condition: of_impressions(condition) for condition in conditions},
        of_reads(Condition.AIDED, "assistance_shown") == 1,
        of_reads(Condition.UNAIDED, "order"),
        # Readers weigh equally, so one who has read a few scans would swamp a mean with noise.
        pooled=finished if finished.sum() >= 2 else started,
    )


def target_heading(target: Target) -> str:
    """Word a target as a heading."""
    return TARGETS[target][0].upper() + TARGETS[target][1:]


def extents_mm(nodes: Sequence[NodeOutcome]) -> np.ndarray:
    """List the extents of ENE for comparing with a cut, with NaN where unknown."""
    return np.array([node.truth.comparable_extent_mm for node in nodes], dtype=float)


def _grid(readers: Sequence[str], ids: Sequence[str], answers: Iterable[tuple[str, str, float | None]]) -> np.ndarray:
    rows, columns = ({name: place for place, name in enumerate(names)} for names in (readers, ids))
    grid = np.full((len(readers), len(ids)), np.nan)
    for reader, about, answer in answers:
        if answer is not None and about in columns:
            grid[rows[reader], columns[about]] = answer
    return grid
