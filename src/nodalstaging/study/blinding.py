"""Whether an unaided read was blind. It was not if its reader had seen the model's result for an earlier contour."""

import math

from nodalstaging.core.imaging.codec import volume_from_text
from nodalstaging.study.answers import WHOLE_SCAN, AnswerSheet, LockedRead
from nodalstaging.study.case import Case, Contour
from nodalstaging.study.protocol import Condition, Design, Protocol
from nodalstaging.study.record import Study
from nodalstaging.study.reviewing import overlaps


def is_blind(study: Study, sheet: AnswerSheet, case: Case, node: Contour | None) -> bool:
    """Tell whether a reader's unaided read of a node, or with None of the whole scan, came before any advice on it.

    A node that was removed and drawn anew has another ID, and is known by its place. In the second pass of a
    crossover the washout stands in for the blind.
    """
    item, digest = (node.id, node.digest) if node else (WHOLE_SCAN, None)
    lock = sheet.read_of(case.code, Condition.UNAIDED, item, digest)
    if lock is None or lock.session == 2:
        return True
    if any(_advised_before(study.protocol, sheet, earlier, lock) for earlier in study.replaced_by(case)):
        return False
    if node is None:
        return True
    return not any(
        seen.id == node.id or overlaps(volume_from_text(seen.mask), volume_from_text(node.mask))
        for seen in _advised_before(study.protocol, sheet, case, lock)
    )


def _advised_before(protocol: Protocol, sheet: AnswerSheet, case: Case, lock: LockedRead) -> list[Contour]:
    """The contours of a case whose results the reader had been shown by the time of a lock."""
    unaided, aided = (
        [each for each in sheet.locks_of(case.code, condition) if each.number < lock.number] for condition in Condition
    )
    shown = [(each, node) for each in aided for node in each.shown]
    # An aided step shows its results also to a reader who leaves it without a lock.
    left_open = sheet.first_pauses.get((case.code, Condition.AIDED), math.inf) <= lock.number
    if left_open or protocol.design is Design.SEQUENTIAL:
        shown += [
            (each, node)
            for each in unaided
            for node, answer in each.answers.items()
            if not protocol.assist_uncertain_only or answer.score in protocol.scale.uncertain
        ]
    return [
        contour
        for version in case.versions
        for contour in version.contours
        if any(node == contour.id and each.covers(node, contour.digest) for each, node in shown)
    ]
