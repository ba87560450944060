"""What became of every scan, node, reader and read. Each total is the sum of its parts."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from nodalstaging.core.files.text import comparable
from nodalstaging.core.stats.accuracy import proportion
from nodalstaging.core.stats.estimate import Estimate
from nodalstaging.study.analysis.data import StudyData, unknown_extents
from nodalstaging.study.protocol import Comparison, Condition
from nodalstaging.study.results import ReaderProgress, StudyResults


@dataclass(frozen=True)
class CallCounts:
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int


@dataclass(frozen=True)
class Flow:
    """A pair is one reader and one node, in the conditions that the primary endpoint compares."""

    scans_entered: int
    practice_scans: int
    excluded_scans: int
    scans: int
    patients: int
    nodes_marked: int
    uncertain_nodes: int
    nodes: int
    node_patients: int  # those with an analysed node
    positives: int
    negatives: int
    unknown_extent: int
    readers: int
    finished: int
    unfinished: int
    withdrawn: int
    analysed_readers: tuple[str, ...]
    pairs_planned: int
    pairs_unread: int
    pairs_unblinded: int  # read again after the reader had seen the model's result
    pairs_unassessable: int
    pairs_of_other_readers: int  # completed, by readers outside the population or with too few
    pairs: int
    calls: dict[Condition, CallCounts]


@dataclass(frozen=True)
class UnassessableRate:
    count: int
    reads: int
    share: Estimate


def study_flow(data: StudyData, analysed: Collection[str]) -> Flow:
    """Count the flow down to the pairs of the `analysed` readers."""
    results, truth = data.results, data.truth[data.targets[0]]
    aided = results.protocol.endpoint.comparison is Comparison.AIDED_VS_UNAIDED
    conditions, nodes = list(Condition) if aided else [Condition.UNAIDED], {node.id for node in results.nodes}
    locked = Counter(
        (one.reader, one.node) for one in results.reads if one.node in nodes and one.condition in conditions
    )
    read_pairs = Counter(reader in analysed for (reader, _), count in locked.items() if count == len(conditions))
    counted = np.isin(data.readers, list(analysed))[:, None]
    counted = counted & ~np.isnan([data.given[condition] for condition in conditions]).any(axis=0)

    def call_counts(condition: Condition) -> CallCounts:
        called = data.calls(data.given[condition]) == 1
        kinds = (called & truth, called & ~truth, ~called & truth, ~called & ~truth)
        return CallCounts(*(int(np.sum(counted & kind)) for kind in kinds))

    states = Counter(reader_state(reader) for reader in results.readers)
    planned, unblinded = len(results.readers) * len(nodes), len(unblinded_pairs(results))
    return Flow(
        scans_entered=len(results.cases) + results.practice_cases + len(results.exclusions),
        practice_scans=results.practice_cases,
        excluded_scans=len(results.exclusions),
        scans=len(results.cases),
        patients=len({comparable(case.patient) for case in results.cases}),
        nodes_marked=len(nodes) + len(results.uncertain_nodes),
        uncertain_nodes=len(results.uncertain_nodes),
        nodes=len(nodes),
        node_patients=len({comparable(results.cases[scan].patient) for scan in data.scans}),
        positives=int(truth.sum()),
        negatives=int((~truth).sum()),
        unknown_extent=unknown_extents(data),
        readers=len(results.readers),
        finished=states["finished"],
        unfinished=states["had not finished"],
        withdrawn=states["was withdrawn"],
        analysed_readers=tuple(reader for reader in data.readers if reader in analysed),
        pairs_planned=planned,
        pairs_unread=planned - read_pairs.total() - unblinded,
        pairs_unblinded=unblinded,
        pairs_unassessable=read_pairs[True] - int(counted.sum()),
        pairs_of_other_readers=read_pairs[False],
        pairs=int(counted.sum()),
        calls={condition: call_counts(condition) for condition in conditions},
    )


def unblinded_pairs(results: StudyResults) -> list[tuple[str, str]]:
    """List each reader and analysed node whose scores are left out, because the unaided one was not blind."""
    nodes = {node.id for node in results.nodes}
    return list(dict.fromkeys((read.reader, read.node) for read in results.unblinded_reads if read.node in nodes))


def reader_state(reader: ReaderProgress) -> str:
    """Word how a reader's part ended, to follow their name."""
    return "was withdrawn" if reader.withdrawn else "finished" if reader.finished else "had not finished"


def unassessable_rates(data: StudyData) -> dict[Condition, UnassessableRate]:
    """Give the share of the population's reads that were 'cannot assess', in each condition that has reads."""
    rates = {}
    for condition, declined in data.unassessable.items():
        read = declined | ~np.isnan(data.given[condition])
        if share := proportion(declined[read], np.broadcast_to(data.patients, read.shape)[read]):
            rates[condition] = UnassessableRate(int(declined.sum()), int(read.sum()), share)
    return rates


def completeness_rows(data: StudyData) -> list[list[object]]:
    """Count what every reader, analysed or not, did with the nodes and the scans."""
    results, nodes = data.results, {node.id for node in data.results.nodes}
    reads = Counter((one.reader, one.condition, one.score is None) for one in results.reads if one.node in nodes)
    scans = Counter((one.reader, one.condition, one.score is None) for one in results.impressions)
    not_blind = Counter((one.reader, one.condition) for one in results.unblinded_reads if one.node in nodes)
    rows: list[list[object]] = []
    for reader in results.readers:
        for condition in data.scores:
            scored, declined = (reads[reader.name, condition, none] for none in (False, True))
            impressions = (scans[reader.name, condition, none] for none in (False, True))
            unblinded = not_blind[reader.name, condition]
            unread = len(nodes) - scored - declined - unblinded
            rows.append([reader.name, condition.capitalize(), scored, declined, unread, *impressions, unblinded])
    return rows


def reads_with_other_advice(data: StudyData) -> int:
    """Count the aided reads in which the reader saw another result than the one that is frozen now."""
    results = data.results
    frozen = {node.id: node.prediction for node in results.nodes}
    return sum(
        (read.shown.p_ene, read.shown.ene_call) != (frozen[read.node].p_ene, frozen[read.node].ene_call)
        if read.shown
        else read.model_sha256 not in ("", results.model.sha256)
        for read in results.reads
        if read.assistance_shown and read.node in frozen and read.reader in data.readers
    )


def washouts_days(data: StudyData) -> dict[str, float]:
    """Give the shortest washout of each reader in the population who has read a scan twice."""
    readers = (reader for reader in data.results.readers if reader.name in data.readers)
    return {reader.name: reader.washout_days for reader in readers if reader.washout_days is not None}


def model_warning_rows(data: StudyData) -> list[tuple[str, int]]:
    """Count the nodes with each of the model's warnings."""
    return Counter(warning for node in data.results.nodes for warning in node.prediction.warnings).most_common()
