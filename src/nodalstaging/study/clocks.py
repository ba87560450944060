"""Readers' clocks, checked against the coordinator's: a read lies between its packing and its collection."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import pairwise

from nodalstaging.study.answers import AnswerSheet, LockedRead
from nodalstaging.study.pack import Purpose
from nodalstaging.study.protocol import Condition, Design
from nodalstaging.study.record import Study
from nodalstaging.study.results import Deviation

CLOCK_SLACK = timedelta(hours=1)  # by which two computers may differ without remark
_DAY = timedelta(days=1)


def washout_days(study: Study, reader: str, sheet: AnswerSheet) -> float | None:
    """Give the shortest time between the two reads of a scan in a crossover; None until one has both."""
    if study.protocol.design is not Design.CROSSOVER:
        return None
    gaps = []
    for case in study.included:
        for node, digest in () if case.practice else case.digest_by_node.items():
            locks = [lock for how in Condition if (lock := sheet.read_of(case.code, how, node, digest))]
            if len(locks) == len(Condition):
                first, second = (_possible_time(study, reader, each) for each in sorted(locks, key=_number))
                gaps.append(max((second - first) / _DAY, 0.0))
    return min(gaps, default=None)


def clock_deviations(study: Study, reader: str, sheet: AnswerSheet) -> Iterator[Deviation]:
    """Report times that cannot be true, and a washout that was shorter than the protocol's."""
    locks = [lock for key in sheet.locks for lock in sheet.locks_of(*key)]
    if not locks:
        return
    noticed = max(_possible_time(study, reader, lock) for lock in locks).isoformat(timespec="microseconds")
    wrong = {lock.id for lock in locks if abs(_time(lock) - _possible_time(study, reader, lock)) > CLOCK_SLACK}
    # Only within one scan is the order certain: two copies of a pack may have been collected in either order.
    for code in {code for code, _ in sheet.locks}:
        pair = sorted((sheet.locks[code, how] for how in Condition if (code, how) in sheet.locks), key=_number)
        wrong |= {later.id for earlier, later in pairwise(pair) if _time(earlier) - _time(later) > CLOCK_SLACK}
    if wrong:
        change = f"The times of {len(wrong)} of this reader's reads cannot be true"
        reason = "They lie before the packing, after the collection or before an earlier read. The clock was wrong."
        yield Deviation(noticed, reader, change, reason)
    planned, happened = study.protocol.washout_days, washout_days(study, reader, sheet)
    if happened is not None and happened < planned - min(CLOCK_SLACK / _DAY, planned / 10):
        change = f"This reader's shortest washout was {happened:.1f} days, and not the {planned:g} of the protocol"
        reason = "The reader was released early." if reader in study.released else "The reader's clock was wrong."
        yield Deviation(noticed, reader, change, reason)


def _possible_time(study: Study, reader: str, lock: LockedRead) -> datetime:
    """The lock's own time, moved to the nearest that can be true."""
    moment = _time(lock)
    if packs := study.packed.get((reader, Purpose.READING)):
        moment = max(moment, datetime.fromisoformat(packs[0].at))
    if collected_at := study.collected_at[reader].get(lock.id):
        moment = min(moment, datetime.fromisoformat(collected_at))
    return moment


def _time(lock: LockedRead) -> datetime:
    return datetime.fromisoformat(lock.at)


def _number(lock: LockedRead) -> int:
    return lock.number
