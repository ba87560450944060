"""The report's sections on assistance and on agreement."""

import numpy as np

from nodalstaging.core.pages.cells import Column
from nodalstaging.core.pages.page import Page
from nodalstaging.study.analysis.assistance import calls_by_reading, change_rows, simulation_rows
from nodalstaging.study.analysis.data import SAME_DATA, TARGETS, StudyData
from nodalstaging.study.protocol import Design, Target
from nodalstaging.study.reports.readers.tables import fleiss_table, pair_table


def add_assistance(page: Page, data: StudyData) -> None:
    """Add what the assistance did to the scores."""
    page.section("What the assistance did")
    for target in data.targets:
        _add_simulation(page, data, target)
    if data.aided:
        _add_changes(page, data)
    else:
        page.paragraph("Readers never saw the model in this study, so there is no real rescoring to compare.")


def add_agreement(page: Page, data: StudyData) -> None:
    """Add the agreement between readers."""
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
    uncertain = ", ".join(map(str, data.results.protocol.scale.uncertain)) or "none in this study"
    page.table(
        f"simulated-assistance-{target}",
        f"Simulated assistance{' beside the real rescoring' if data.aided else ''}, for {TARGETS[target]}.",
        [
            *("Reader", "Reading", "Nodes", "AUC of the call"),
            *("Sensitivity", Column("Change in sensitivity", "+.2f")),
            *("Specificity", Column("Change in specificity", "+.2f")),
        ],
        simulation_rows(data, target),
        f"The simulation puts the model's call in place of each uncertain unaided score ({uncertain}). {SAME_DATA}",
        grouped=1,
    )


def _add_changes(page: Page, data: StudyData) -> None:
    moved, followed = change_rows(data)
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
