"""The end of the supplement: the plan, the model, and everything that was left out or changed."""

from datetime import UTC, datetime

from nodalstaging.core.pages.cells import MISSING, Column, counted
from nodalstaging.core.pages.page import Page
from nodalstaging.study.analysis.data import StudyData
from nodalstaging.study.analysis.flow import completeness_rows, model_warning_rows, reader_state, unblinded_pairs
from nodalstaging.study.analysis.subgroups import subgroup_exclusions
from nodalstaging.study.plan_text import plan_text
from nodalstaging.study.protocol import Condition, Design
from nodalstaging.study.questions import reply_text
from nodalstaging.study.results import Amendment, StudyResults

_NOT_BLIND = "scored it after seeing the model's result"


def add_record(page: Page, data: StudyData) -> None:
    """Add the analysis plan, the supplement's methods, the model, the exclusions and the changes."""
    results, model = data.results, data.results.model
    page.section("The analysis plan")
    page.bullets(plan_text(results.protocol, len(data.readers)).splitlines())
    page.section("Methods of the supplement")
    page.paragraph(_methods(data))
    page.section("The model")
    facts = {
        "Name": model.name,
        "SHA-256": model.sha256,
        "Origin": model.origin,
        "Calibration": model.calibration,
        "Frozen threshold": f"{model.threshold:.4g} ({model.threshold_source})",
        "Protocol fixed": _when(results.created_at),
        "Results first frozen": _when(results.frozen_at),
        "Study closed": _when(results.closed_at),
    }
    page.facts({name: fact for name, fact in facts.items() if fact})
    if warned := model_warning_rows(data):
        caption = "The model's warnings. These nodes stay in the analysis."
        page.table("model-warnings", caption, ["Warning", "Nodes"], warned)
    page.section("Exclusions, amendments and deviations")
    _add_readers(page, data)
    _add_exclusions(page, data)
    _add_changes(page, data)


def _methods(data: StudyData) -> str:
    if data.clustered:
        intervals = (
            "One rater's AUC has an interval from a jackknife by patient, or DeLong's where no patient has two of the "
            "nodes in question, and one rater's proportions have Wilson's interval on the effective sample size."
        )
    else:
        intervals = "One rater's AUC has DeLong's interval, and one rater's proportions have Wilson's."
    return (
        f"{intervals} Means over readers, and their differences, have Obuchowski-Rockette intervals. A reader's AUC is "
        "of the score unless it is said to be of the call. For ENE over 1 mm, ENE of unknown extent counts as "
        "positive, and ENE of 1 mm or less as negative. The tables of single raters follow those of "
        "Kann et al. (Lancet Digit Health 2023), who made no multi-reader analysis. In a table, "
        f"'{MISSING}' is a measure with no cases to be made from, and 'no interval' one whose cases are too few, or "
        "too alike, to show its uncertainty."
    )


def _add_readers(page: Page, data: StudyData) -> None:
    crossover = data.results.protocol.design is Design.CROSSOVER
    columns = [Column(name) for name in ("Reader", "State", "Scan reads done", "Scan reads planned")]
    columns += [Column("Has reads in the population"), Column("Saw scans in the contour review")]
    rows: list[list[object]] = []
    for one in data.results.readers:
        progress = one.name, reader_state(one), one.reads_done, one.reads_planned, one.name in data.readers
        rows.append([*progress, bool(one.reviewed_contours), *([one.washout_days] if crossover else [])])
    washout = [Column("Shortest washout, days", ".2f")] if crossover else []
    page.table("readers", "The readers.", [*columns, *washout], rows, "A scan read is one scan in one condition.")


def _add_exclusions(page: Page, data: StudyData) -> None:
    results, analysed = data.results, {node.id: node for node in data.results.nodes}
    if lines := subgroup_exclusions(data):
        page.bullets(lines)
    columns = ["Reader", "Reading", "Nodes scored", "Cannot assess", "Not read"]
    columns += ["Scan impressions", "Scans not assessable", "Nodes not read blind"]
    caption = f"What each reader did with the {counted(len(analysed), 'node')}."
    page.table("completeness", caption, columns, completeness_rows(data), grouped=1)
    declined = [read for read in results.reads if read.node in analysed and read.score is None]
    declined_scans = [impression for impression in results.impressions if impression.score is None]

    def declined_by(reader: str, condition: Condition) -> str:
        return f"{reader} could not assess it, {condition}"

    left_out = [(one.case, "Whole scan", one.reason) for one in results.exclusions]
    left_out += [(node.case, node.name, "Uncertain correlation with pathology") for node in results.uncertain_nodes]
    left_out += [
        (analysed[one.node].case, analysed[one.node].name, declined_by(one.reader, one.condition)) for one in declined
    ]
    left_out += [(one.case, "Impression", declined_by(one.reader, one.condition)) for one in declined_scans]
    left_out += [
        (analysed[node].case, analysed[node].name, f"{reader} {_NOT_BLIND}")
        for reader, node in unblinded_pairs(results)
    ]
    scans_seen = dict.fromkeys((one.case, one.reader) for one in results.unblinded_impressions)
    left_out += [(scan, "Impression", f"{reader} {_NOT_BLIND}") for scan, reader in scans_seen]
    if left_out:
        page.table("exclusions", "Every scan, node and answer that was left out.", ["Scan", "Node", "Reason"], left_out)


def _add_changes(page: Page, data: StudyData) -> None:
    results = data.results
    names = {node.id: node.name for node in (*results.nodes, *results.uncertain_nodes)}
    if amendments := results.amendments:
        page.table(
            "amendments",
            "Amendments after the lock. The first answer is the one analysed.",
            ["Reader", "Scan", "Node", "Reading", "First answer", "Amended to", "Other replies", "Reason", "When"],
            [
                [
                    *(one.reader, one.case, names.get(one.node, one.node) if one.node else "Impression"),
                    one.condition.capitalize(),
                    *("cannot assess" if score is None else score for score in (one.first_score, one.score)),
                    *(_replies_text(results, one), one.reason, _when(one.at)),
                ]
                for one in amendments
            ],
        )
    else:
        page.paragraph("No answer was amended.")
    if results.deviations:
        rows = [(_when(one.at), one.by, one.change, one.reason) for one in results.deviations]
        page.table("deviations", "Protocol deviations.", ["When", "By", "Change", "Reason"], rows)
    else:
        page.paragraph("No protocol deviation was logged.")
    if results.looks:
        looks = [(_when(one.at), one.by, one.what) for one in results.looks]
        page.table("looks", "Earlier looks at the results while the study was open.", ["When", "By", "For"], looks)


def _when(at: str) -> str:
    return at and f"{datetime.fromisoformat(at).astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _replies_text(results: StudyResults, amendment: Amendment) -> str:
    asked = (question for question in results.protocol.questions if question.key in amendment.replies)
    return "; ".join(f"{question.text}: {reply_text(amendment.replies[question.key])}" for question in asked)
