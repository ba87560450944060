"""When the second pass of a crossover opens for each scan."""

from datetime import datetime, timedelta
from itertools import takewhile

from nodalstaging.study.answers import AnswerSheet
from nodalstaging.study.journal import timestamp
from nodalstaging.study.pack import Manifest


def washout_ends(manifest: Manifest, sheet: AnswerSheet, now: datetime) -> dict[str, datetime]:
    """Give the end of each washout that is still running, by case code.

    The second pass waits for the end of the whole first pass. Once it has begun, a scan that is added or read again
    waits for itself alone. A lock from a clock that ran fast counts from when the right time was first seen.
    """
    steps = [step for step in manifest.steps if not step.practice]
    if manifest.released or all(step.session == 1 for step in steps):
        return {}
    present = timestamp(now)
    last_read = {
        step.case: max(sheet.locked_by(lock, present) for lock in sheet.locks_of(*step.key))
        for step in steps
        if step.session == 1 and step.key in sheet.locks
    }
    begun = any(step.session == 2 and step.key in sheet.locks for step in steps)
    first_pass = () if begun else takewhile(lambda step: step.session == 1, steps)
    finished = max((last_read.get(step.case, "") for step in first_pass), default="")
    washout = timedelta(days=manifest.protocol.washout_days)
    ends = {case: datetime.fromisoformat(max(at, finished)) + washout for case, at in last_read.items()}
    return {case: end for case, end in ends.items() if now < end}
