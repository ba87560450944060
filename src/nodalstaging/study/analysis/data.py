"""A study's results as arrays over readers and nodes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.text import comparable
from nodalstaging.core.pages.cells import counted
from nodalstaging.core.stats.estimate import patient_codes
from nodalstaging.core.stats.ratings import Ratings, as_calls
from nodalstaging.core.stats.reference_standard import ReferenceStandard
from nodalstaging.study.analysis.population import analysed_reads
from nodalstaging.study.analysis_plan import Population
from nodalstaging.study.plan_text import TARGETS
from nodalstaging.study.protocol import Comparison, Condition, Design, Target
from nodalstaging.study.results import NodeOutcome, NodeRead, StudyResults

MODEL, SHORT_AXIS = "Model", "Short axis"
FROZEN, YOUDEN = "Frozen threshold", "Best Youden†"
SAME_DATA = "† The threshold was chosen on these same nodes, so the result is optimistic."


@dataclass(frozen=True)
class StudyData:
    """Arrays run over the analysed nodes, or over readers and those nodes. NaN is not answered, or not assessable."""

    results: StudyResults
    readers: tuple[str, ...]  # those of the population who have read a node
    by_patient: bool
    patients: np.ndarray  # the unit of the jackknife; a node's own number when nodes are taken as independent
    scans: np.ndarray  # each node's place in `results.cases`
    truth: dict[Target, np.ndarray]
    p_ene: np.ndarray
    model_calls: np.ndarray
    short_axis_mm: np.ndarray
    given: dict[Condition, np.ndarray]  # every score; only the conditions that the design has
    scores: dict[Condition, np.ndarray]  # the same, but only completed pairs where the endpoint compares them
    unassessable: dict[Condition, np.ndarray]
    impressions: dict[Condition, np.ndarray]  # reader x scan
    shown_calls: np.ndarray  # the model's call as this reader saw it, whatever was frozen later
    aided_first: np.ndarray  # read aided in the first pass of a crossover
    unaided_order: np.ndarray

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

    @property
    def score_name(self) -> str:
        return "Score from 0 to 100" if self.results.protocol.scale.continuous else "Likert score"

    def cases(self, target: Target) -> ReferenceStandard:
        return ReferenceStandard(self.truth[target], self.patients)

    def calls(self, scores: np.ndarray) -> np.ndarray:
        return as_calls(scores, self.results.protocol.scale.positive_from)

    def ratings(self, target: Target, treatments: dict[str, np.ndarray]) -> Ratings:
        """A treatment may be the model's scores, which are the same for each reader."""
        shape = (len(self.readers), len(self.patients))
        scores = np.array([np.broadcast_to(given, shape) for given in treatments.values()])
        return Ratings(tuple(treatments), self.readers, self.truth[target], self.patients, scores)

    def readings(self) -> list[tuple[str, str, np.ndarray]]:
        """Each reader's name, condition and scores."""
        return [
            (reader, condition.capitalize(), scores[place])
            for place, reader in enumerate(self.readers)
            for condition, scores in self.scores.items()
        ]


def study_data(results: StudyResults, by_patient: bool = True, population: Population | None = None) -> StudyData:
    """Arrange as arrays the reads of the protocol's population, or of another."""
    reads, nodes, protocol = analysed_reads(results, population), results.nodes, results.protocol
    _refuse_empty(results, reads)
    started = {read.reader for read in reads}
    readers = tuple(reader.name for reader in results.readers if reader.name in started)
    node_ids, scan_ids = [node.id for node in nodes], [case.id for case in results.cases]
    place_of_scan = {scan: place for place, scan in enumerate(scan_ids)}
    scans = np.array([place_of_scan[node.case] for node in nodes], dtype=int)
    conditions = [Condition.UNAIDED] if protocol.design is Design.UNAIDED else list(Condition)
    frozen_calls = {node.id: node.prediction.ene_call for node in nodes}

    def of_reads(condition: Condition, part: Callable[[NodeRead], float | None]) -> np.ndarray:
        return _grid(readers, node_ids, ((r.reader, r.node, part(r)) for r in reads if r.condition is condition))

    def of_impressions(condition: Condition) -> np.ndarray:
        said = ((one.reader, one.case, one.score) for one in results.impressions if one.condition is condition)
        return _grid(readers, scan_ids, said)

    def shown_call(read: NodeRead) -> bool | None:
        if not read.assistance_shown:
            return None
        if read.shown:
            return read.shown.ene_call
        return frozen_calls[read.node] if read.model_sha256 in ("", results.model.sha256) else None

    given = {condition: of_reads(condition, lambda read: read.score) for condition in conditions}
    # With every table on the same pairs, a reader's AUC is one number throughout the report.
    paired = ~np.isnan(list(given.values())).any(axis=0)
    in_pairs = protocol.endpoint.comparison is Comparison.AIDED_VS_UNAIDED and paired.any()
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
        given,
        {condition: np.where(paired, scores, np.nan) for condition, scores in given.items()} if in_pairs else given,
        {condition: of_reads(condition, lambda read: read.score is None) == 1 for condition in conditions},
        {condition: of_impressions(condition) for condition in conditions},
        of_reads(Condition.AIDED, shown_call),
        of_reads(Condition.AIDED, lambda read: read.session) == 1,
        of_reads(Condition.UNAIDED, lambda read: read.order),
    )


def target_heading(target: Target) -> str:
    """Word a target as a heading."""
    return TARGETS[target][0].upper() + TARGETS[target][1:]


def unknown_extents(data: StudyData) -> int:
    """Count the nodes with ENE whose extent is unknown."""
    return int(np.sum(data.truth[Target.ANY_ENE] & np.isnan(extents_mm(data.results.nodes))))


def unknown_extent_note(data: StudyData, target: Target) -> str:
    """Say how many nodes are positive for a target only because their extent is unknown, if any are."""
    if target is not Target.OVER_1_MM or not (unknown := unknown_extents(data)):
        return ""
    return f"ENE of unknown extent ({counted(unknown, 'node')}) counts here as over 1 mm."


def extents_mm(nodes: Sequence[NodeOutcome]) -> np.ndarray:
    """List the extents of ENE for comparing with a cut, with NaN where unknown."""
    return np.array([node.truth.comparable_extent_mm for node in nodes], dtype=float)


def _refuse_empty(results: StudyResults, analysed: Sequence[NodeRead]) -> None:
    if not results.nodes:
        raise InputError("No node has a certain pathology, so there is nothing to analyse. Annotate the nodes first.")
    if results.unblinded_reads and not results.reads:
        raise InputError("Every score so far was given after its reader had seen the model's result. Collect others.")
    if not results.reads:
        raise InputError(
            "No reader's answers have been collected. Collect the readers' packs, then ask for the report."
        )
    if not analysed:
        raise InputError(
            f"The protocol analyses {results.protocol.analysis.population.wording}, and there are none yet. "
            "Collect more answers, then ask for the report."
        )


def _grid(readers: Sequence[str], ids: Sequence[str], answers: Iterable[tuple[str, str, float | None]]) -> np.ndarray:
    rows, columns = ({name: place for place, name in enumerate(names)} for names in (readers, ids))
    grid = np.full((len(readers), len(ids)), np.nan)
    for reader, about, answer in answers:
        if answer is not None and about in columns and reader in rows:
            grid[rows[reader], columns[about]] = answer
    return grid
