"""The order in which one reader meets the scans, and in which condition."""

import hashlib
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

from nodalstaging.study.protocol import Condition, Design

BOTH = (Condition.UNAIDED, Condition.AIDED)
StepKey = tuple[str, Condition]


@dataclass(frozen=True)
class Step:
    """One scan in one condition. It ends with a lock."""

    case: str  # its code
    condition: Condition
    session: int = 1
    practice: bool = False

    @property
    def key(self) -> StepKey:
        return self.case, self.condition


def shuffled(codes: Iterable[str], seed: str) -> list[str]:
    """Shuffle by a hash, so that leaving one scan out does not reorder the rest."""
    return sorted(codes, key=lambda code: hashlib.sha256(f"{seed}/{code}".encode()).digest())


def plan_steps(
    design: Design, cases: Sequence[str], practice: Sequence[str], seed: str, aided_first: Set[str]
) -> list[Step]:
    """Order a reader's steps. `aided_first` holds the scans that are aided in the first pass of a crossover."""
    order = shuffled(cases, seed)

    def block(condition: Condition) -> list[Step]:
        return [Step(code, condition, practice=True) for code in practice] + [Step(code, condition) for code in order]

    if design is Design.UNAIDED:
        return block(Condition.UNAIDED)
    if design is Design.UNAIDED_FIRST:
        return block(Condition.UNAIDED) + block(Condition.AIDED)
    steps = [Step(code, condition, practice=True) for code in practice for condition in BOTH]
    if design is Design.SEQUENTIAL:
        return steps + [Step(code, condition) for code in order for condition in BOTH]
    steps += [Step(code, BOTH[code in aided_first]) for code in order]
    return steps + [Step(code, BOTH[code not in aided_first], session=2) for code in shuffled(cases, f"{seed}/2")]
