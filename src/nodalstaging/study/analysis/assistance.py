"""What the assistance did to scores, beside the assistance that Kann et al. simulated."""

from dataclasses import dataclass, fields

import numpy as np

from nodalstaging.core.stats.accuracy import proportion
from nodalstaging.study.analysis.data import StudyData, target_heading
from nodalstaging.study.protocol import Condition, Target

_ALL = "Readers together"


@dataclass(frozen=True)
class Changes:
    """Masks over readers and nodes."""

    assisted: np.ndarray  # scored both ways, the second time with the model shown
    toward: np.ndarray  # the score moved toward the truth
    away: np.ndarray
    could_correct: np.ndarray  # the model's call was right, and the reader's unaided call wrong
    corrected: np.ndarray
    could_mislead: np.ndarray  # the other way round
    misled: np.ndarray
    made_right: np.ndarray  # the call changed, whatever the model said
    made_wrong: np.ndarray


@dataclass(frozen=True)
class ChangeTotals:
    assisted: int
    toward: int
    away: int
    could_mislead: int
    misled: int


def change_totals(data: StudyData) -> ChangeTotals:
    """Count all readers' changes for the primary target."""
    changes = score_changes(data, data.targets[0], np.ones(len(data.readers), dtype=bool))
    return ChangeTotals(*(int(getattr(changes, part.name).sum()) for part in fields(ChangeTotals)))


def score_changes(data: StudyData, target: Target, readers: np.ndarray) -> Changes:
    """Find which of these readers' scores and calls changed with the model."""
    truth, (before, after) = data.truth[target], (data.scores[condition][readers] for condition in Condition)
    shown = data.shown_calls[readers]
    assisted = ~np.isnan(before + after + shown)
    gain = np.where(truth, after - before, before - after)
    was_right, is_right, model_right = (calls == truth for calls in (*map(data.calls, (before, after)), shown))
    could_correct, could_mislead = assisted & model_right & ~was_right, assisted & ~model_right & was_right
    return Changes(
        assisted,
        toward=assisted & (gain > 0),
        away=assisted & (gain < 0),
        could_correct=could_correct,
        corrected=could_correct & is_right,
        could_mislead=could_mislead,
        misled=could_mislead & ~is_right,
        made_right=assisted & ~was_right & is_right,
        made_wrong=assisted & was_right & ~is_right,
    )


def calls_by_reading(data: StudyData, target: Target) -> dict[str, np.ndarray]:
    """Give the calls unaided, aided, and with the model's call simulated in place of each uncertain score."""
    unaided = data.scores[Condition.UNAIDED]
    uncertain, own = np.isin(unaided, data.results.protocol.scale.uncertain), data.calls(unaided)
    readings = {"Unaided": own}
    if not np.isnan(youden := data.cases(target).youden_calls(data.p_ene)).any():
        readings["Simulated, best Youden†"] = np.where(uncertain, youden, own)
    readings["Simulated, frozen threshold"] = np.where(uncertain, data.model_calls, own)
    return readings | ({"Aided, real": data.calls(data.scores[Condition.AIDED])} if data.aided else {})


def simulation_rows(data: StudyData, target: Target) -> list[list[object]]:
    """Give each reader's accuracy unaided, with simulated assistance and with the real one."""
    cases, readings, rows = data.cases(target), calls_by_reading(data, target), []
    for place, reader in enumerate(data.readers):
        common = ~np.isnan([calls[place] for calls in readings.values()]).any(axis=0)
        before = cases.accuracy(np.where(common, readings["Unaided"][place], np.nan))
        for number, (reading, calls) in enumerate(readings.items()):
            given = np.where(common, calls[place], np.nan)
            now = cases.accuracy(given)
            row: list[object] = [reader, reading, int(common.sum()), cases.auc(given)]
            for new, old in ((now.sensitivity, before.sensitivity), (now.specificity, before.specificity)):
                row += [new, new.value - old.value if number and new and old else ""]
            rows.append(row)
    return rows


def change_rows(data: StudyData) -> tuple[list[list[object]], list[list[object]]]:
    """Count how each reader's scores moved, and how often they followed the model."""
    moved, followed = list[list[object]](), list[list[object]]()
    alone = np.eye(len(data.readers), dtype=bool)
    for target in data.targets:
        for reader, mask in (*zip(data.readers, alone, strict=True), (_ALL, np.ones(len(alone), dtype=bool))):
            of, start = score_changes(data, target, mask), [target_heading(target), reader]
            kept = of.assisted & ~of.toward & ~of.away
            counts = (of.assisted, kept, of.toward, of.away, of.made_right, of.made_wrong)
            moved.append([*start, *(int(count.sum()) for count in counts)])
            patients, cells = np.broadcast_to(data.patients, of.assisted.shape), []
            for chances, taken in ((of.could_mislead, of.misled), (of.could_correct, of.corrected)):
                cells += [int(chances.sum()), int(taken.sum()), proportion(taken[chances], patients[chances])]
            followed.append([*start, *cells])
    return moved, followed
