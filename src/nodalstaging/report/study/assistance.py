"""What the assistance did to scores, beside the assistance that Kann et al. simulated."""

from dataclasses import dataclass

import numpy as np

from nodalstaging.report.cells import Column
from nodalstaging.report.page import Page
from nodalstaging.report.readers.tables import fleiss_table, pair_table
from nodalstaging.report.study.data import SAME_DATA, TARGETS, StudyData, target_heading
from nodalstaging.stats.accuracy import proportion
from nodalstaging.study.protocol import Condition, Design, Target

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


def score_changes(data: StudyData, target: Target, readers: np.ndarray) -> Changes:
    truth, (before, after) = data.truth[target], (data.scores[condition][readers] for condition in Condition)
    assisted = data.assistance_shown[readers] & ~np.isnan(before + after)
    gain = np.where(truth, after - before, before - after)
    was_right, is_right, model_right = (
        calls == truth for calls in (*map(data.calls, (before, after)), data.model_calls)
    )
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
    """In a simulation, the model's call replaces the reader's wherever the unaided score was uncertain."""
    unaided = data.scores[Condition.UNAIDED]
    uncertain, own = np.isin(unaided, data.results.protocol.scale.uncertain), data.calls(unaided)
    readings = {"Unaided": own}
    if not np.isnan(youden := data.cases(target).youden_calls(data.p_ene)).any():
        readings["Simulated, best Youden†"] = np.where(uncertain, youden, own)
    readings["Simulated, frozen threshold"] = np.where(uncertain, data.model_calls, own)
    return readings | ({"Aided, real": data.calls(data.scores[Condition.AIDED])} if data.aided else {})


def add_assistance(page: Page, data: StudyData) -> None:
    page.section("What the assistance did")
    for target in data.targets:
        _add_simulation(page, data, target)
    if data.aided:
        _add_changes(page, data)
    else:
        page.paragraph("Readers never saw the model in this study, so there is no real rescoring to compare.")


def add_agreement(page: Page, data: StudyData) -> None:
    page.section("Agreement between readers")
    target = data.targets[0]
    scores = {condition.capitalize(): given for condition, given in data.scores.items()}
    if data.pooled.sum() < 2:
        page.paragraph("Agreement needs the answers of at least two readers.")
        return
    calls = data.ratings(target, calls_by_reading(data, target))
    note = f"Simulation gives uncertain readers the same call, so it raises agreement by itself. {SAME_DATA}"
    fleiss_table(page, "Reading", {"Yes/no call": calls, "Likert score": data.ratings(target, scores)}, note)
    everyone = data.ratings(target, scores, np.ones(len(data.readers), dtype=bool))
    pair_table(page, "Reading", everyone, data.results.protocol.scale.scores)


def _add_simulation(page: Page, data: StudyData, target: Target) -> None:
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
    uncertain = ", ".join(map(str, data.results.protocol.scale.uncertain)) or "none in this study"
    page.table(
        f"simulated-assistance-{target}",
        f"Simulated assistance{' beside the real rescoring' * data.aided}, for {TARGETS[target]}.",
        [
            *("Reader", "Reading", "Nodes", "AUC of the call"),
            *("Sensitivity", Column("Change in sensitivity", "+.2f")),
            *("Specificity", Column("Change in specificity", "+.2f")),
        ],
        rows,
        f"The simulation puts the model's call in place of each uncertain unaided score ({uncertain}). {SAME_DATA}",
        grouped=1,
    )


def _add_changes(page: Page, data: StudyData) -> None:
    moved, followed = [], []
    alone = np.eye(len(data.readers), dtype=bool)
    for target in data.targets:
        for reader, mask in (*zip(data.readers, alone, strict=True), (_ALL, data.pooled)):
            of, start = score_changes(data, target, mask), [target_heading(target), reader]
            kept = of.assisted & ~of.toward & ~of.away
            counts = (of.assisted, kept, of.toward, of.away, of.made_right, of.made_wrong)
            moved.append([*start, *(int(count.sum()) for count in counts)])
            patients, cells = np.broadcast_to(data.patients, of.assisted.shape), []
            for chances, taken in ((of.could_mislead, of.misled), (of.could_correct, of.corrected)):
                cells += [int(chances.sum()), int(taken.sum()), proportion(taken[chances], patients[chances])]
            followed.append([*start, *cells])
    note = "On the nodes scored both ways with the model shown."
    if data.results.protocol.design is not Design.SEQUENTIAL:
        note += " The two reads were apart in time, so a change may also be the reader's own variation."
    page.table(
        "score-changes",
        "Scores and calls that changed with assistance.",
        [
            *("Target", "Reader", "Assisted", "Score kept", "Toward the truth", "Away from the truth"),
            *("Call made right", "Call made wrong"),
        ],
        moved,
        note,
        grouped=1,
    )
    page.table(
        "following-the-model",
        "How often readers changed their call to the model's, when the two disagreed.",
        [
            *(
                "Target",
                "Reader",
                "Model wrong, reader right",
                "Followed the wrong call",
                Column("Share misled", ".0%"),
            ),
            *("Model right, reader wrong", "Followed the right call", Column("Share corrected", ".0%")),
        ],
        followed,
        f"{note} The intervals hold for these readers.",
        grouped=1,
    )
