"""The report's section on the protocol's own questions."""

from nodalstaging.core.pages.cells import Column, Columns
from nodalstaging.core.pages.page import Page
from nodalstaging.study.analysis.data import StudyData
from nodalstaging.study.analysis.replies import choice_rows, number_rows, survey_rows, text_rows
from nodalstaging.study.plan_text import TARGETS
from nodalstaging.study.questions import Scope


def add_replies(page: Page, data: StudyData) -> None:
    """Add the replies to every question besides the score."""
    if not data.results.protocol.questions:
        return
    page.section("Replies to the further questions")
    notes = {
        Scope.NODE: f"A read is positive if its node has {TARGETS[data.targets[0]]}. 'All' also has uncertain nodes.",
        Scope.SCAN: "A read is positive if its patient has ENE. 'All' also has patients whose status is unknown.",
    }
    for scope, note in notes.items():
        if rows := choice_rows(data, scope):
            columns: Columns = ["Question", "Reading", "Reply"]
            for group in ("All", "Positive", "Negative"):
                columns += [f"{group} reads", Column(f"Share of {group.lower()}", ".0%")]
            page.table(f"{scope}-choices", f"Choices about each {scope}.", columns, rows, note, grouped=2)
        if rows := number_rows(data, scope):
            spread = [Column(name, ".4g") for name in ("Median", "Lower quartile", "Upper quartile")]
            columns = ["Question", "Reading", "Reads", "Replies", *spread]
            page.table(f"{scope}-numbers", f"Numbers given for each {scope}.", columns, rows, note, grouped=2)
    if texts := text_rows(data):
        page.table(
            "comments", "Written replies.", ["Question", "Reader", "Scan", "Node", "Reading", "Reply"], texts, grouped=2
        )
    if rows := survey_rows(data):
        page.table("survey", "The closing survey.", ["Question", "Reader", Column("Answer", "g")], rows, grouped=1)
    elif data.results.protocol.questions_about(Scope.SURVEY):
        page.paragraph("No reader has answered the closing survey.")
