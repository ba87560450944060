"""The report's sections on assistance and on agreement."""

from nodalstaging.core.pages.cells import Column
from nodalstaging.core.pages.page import Page
from nodalstaging.study.analysis.agreement import in_tens
from nodalstaging.study.analysis.assistance import calls_by_reading, change_rows, simulation_rows
from nodalstaging.study.analysis.data import SAME_DATA, StudyData
from nodalstaging.study.plan_text import TARGETS
from nodalstaging.study.protocol import Design, Target
from nodalstaging.study.reports.readers.tables import fleiss_table, pair_table
from nodalstaging.study.reports.short.methods import uncertain_text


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
    if len(data.readers) < 2:
        page.paragraph("Agreement needs the answers of at least two readers.")
        return
    scales, given = {"Yes/no call": data.ratings(target, calls_by_reading(data, target))}, data.ratings(target, scores)
    note = f"Simulation gives uncertain readers the same call, so it raises agreement by itself. {SAME_DATA}"
    if (scale := data.results.protocol.scale).continuous:
        fleiss_table(page, "Reading", scales, note)
        pair_table(page, "Reading", in_tens(given), range(10), "Scores from 0 to 100 are grouped in tens.")
    else:
        fleiss_table(page, "Reading", scales | {data.score_name: given}, note)
        pair_table(page, "Reading", given, scale.scores)


def _add_simulation(page: Page, data: StudyData, target: Target) -> None:
    uncertain = uncertain_text(data.results.protocol.scale)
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
    note = "On the nodes scored both ways with the model shown. The model's call is the one that the reader saw."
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
            *("Target", "Reader"),
            *("Model wrong, reader right", "Followed the wrong call", Column("Share misled", ".0%")),
            *("Model right, reader wrong", "Followed the right call", Column("Share corrected", ".0%")),
        ],
        followed,
        f"{note} The intervals hold for these readers.",
        grouped=1,
    )
