"""The end of the report: the methods as they ran, the model, and everything that was left out or changed."""

from collections import Counter

import numpy as np

from nodalstaging import __version__
from nodalstaging.core.pages.cells import MISSING, counted
from nodalstaging.core.pages.page import Page
from nodalstaging.study.analysis.data import StudyData, extents_mm
from nodalstaging.study.analysis.subgroups import subgroup_exclusions
from nodalstaging.study.protocol import Condition, Design, Protocol, Target
from nodalstaging.study.reports.readers.sentences import METHOD


def add_record(page: Page, data: StudyData) -> None:
    """Add the methods, the model, the exclusions and the changes."""
    results, model = data.results, data.results.model
    page.section("Methods")
    page.paragraph(" ".join([*_reading_methods(data), *_statistical_methods(data)]))
    page.section("The model")
    warned = Counter(warning for node in results.nodes for warning in node.prediction.warnings)
    facts = {
        "Name": model.name,
        "SHA-256": model.sha256,
        "Origin": model.origin,
        "Calibration": model.calibration,
        "Frozen threshold": f"{model.threshold:.4g} ({model.threshold_source})",
        "Results frozen": results.frozen_at,
        "Protocol fixed": results.created_at,
    }
    page.facts({name: fact for name, fact in facts.items() if fact})
    if warned:
        caption = "The model's warnings. These nodes stay in the analysis."
        page.table("model-warnings", caption, ["Warning", "Nodes"], warned.most_common())
    page.section("Exclusions, amendments and deviations")
    _add_exclusions(page, data)
    _add_changes(page, data)


def _design(protocol: Protocol) -> str:
    order = {
        Design.SEQUENTIAL: "Each scan was scored unaided and locked, then scored again with the model's result shown.",
        Design.UNAIDED_FIRST: "All scans were scored unaided before any was rescored with the model's result shown.",
        Design.CROSSOVER: "Each scan was scored once unaided and once with the model's result shown, in a crossover "
        f"with a washout of {protocol.washout_days:g} days.",
        Design.UNAIDED: "Readers never saw the model's result.",
    }[protocol.design]
    return (
        f"{order} Only uncertain scores were assisted; the others stood." if protocol.assist_uncertain_only else order
    )


def _reading_methods(data: StudyData) -> list[str]:
    results, scale = data.results, data.results.protocol.scale
    points = "; ".join(f"{score}, {words}" for score, words in zip(scale.scores, scale.wording, strict=True))
    unknown = int(np.sum(data.truth[Target.ANY_ENE] & np.isnan(extents_mm(results.nodes))))
    return [
        f"The study gave {counted(len(results.cases), 'scan')} to {counted(len(data.readers), 'reader')}, who scored "
        f"each node on a {len(scale.scores)}-point scale ({points}).",
        f"A score of {scale.positive_from} or more was a positive call.",
        _design(results.protocol),
        f"The reference was pathology, in the {counted(len(results.nodes), 'node')} with a certain correlation.",
        f"For ENE over 1 mm, ENE of unknown extent ({counted(unknown, 'node')}) counted as positive, and ENE of 1 mm "
        "or less as negative.",
        "Each first locked answer was analysed, and no missing answer was imputed.",
    ]


def _statistical_methods(data: StudyData) -> list[str]:
    pooled = int(data.pooled.sum())
    if data.clustered:
        intervals = (
            "Nodes of one patient are not independent, so intervals and tests use a jackknife that leaves out one "
            "patient at a time; proportions have Wilson's interval on the effective sample size that it gives. "
            "DeLong's method is given beside it, and is used alone where no patient has two of the nodes in question."
        )
    else:
        why = "No patient had more than one node" if data.by_patient else "Nodes were taken as independent"
        intervals = (
            f"{why}, so one rater's AUC and the paired tests against the model use DeLong's method, proportions have "
            "Wilson's interval, and the rest use a jackknife that leaves out one node at a time."
        )
    together = f"The {pooled} readers were analysed together by {METHOD}, with jackknife covariances."
    return [
        f"The primary endpoint was the {data.results.protocol.endpoint}.",
        "AUCs are empirical (trapezoidal), and a reader's is of the Likert score unless it is said to be of the call.",
        together if pooled > 1 else "Fewer than two readers could be analysed, so readers were not taken as random.",
        "A comparison uses the nodes that a reader scored on both its sides.",
        intervals,
        "Intervals are 95% and tests two-sided. All results but the primary endpoint are exploratory, and none is "
        "adjusted for multiple testing.",
        f"The analysis follows Kann et al., Lancet Digit Health 2023, and was made with NodalStaging {__version__}.",
    ]


def _add_exclusions(page: Page, data: StudyData) -> None:
    results, analysed = data.results, {node.id: node for node in data.results.nodes}
    lines = [
        f"Scans excluded by the coordinator: {len(results.exclusions)}.",
        f"Practice scans, which are never analysed: {results.practice_cases}.",
        f"Nodes left out for an uncertain correlation with pathology: {len(results.uncertain_nodes)}.",
        *(
            f"{reader.name} has not finished, and is {'' if pooled else 'not '}in the results for all readers together."
            for reader, pooled in zip(results.readers, data.pooled, strict=True)
            if not reader.finished
        ),
        *subgroup_exclusions(data),
        f"In a table, '{MISSING}' is a measure with no cases to be made from, and 'no interval' one whose cases are "
        "too few, or too alike, to show its uncertainty.",
    ]
    page.bullets(lines)

    answered = Counter((read.reader, read.condition) for read in results.reads if read.node in analysed)
    declined = [read for read in results.reads if read.node in analysed and read.score is None]
    declined_scans = [impression for impression in results.impressions if impression.score is None]
    no_impression = Counter((impression.reader, impression.condition) for impression in declined_scans)
    rows = []
    for place, reader in enumerate(data.readers):
        for condition in data.scores:
            scored, impressions = (
                int(np.sum(~np.isnan(of[condition][place]))) for of in (data.scores, data.impressions)
            )
            done = answered[reader, condition]
            counts = scored, done - scored, len(analysed) - done, impressions, no_impression[reader, condition]
            rows.append([reader, condition.capitalize(), *counts])
    columns = [
        "Reader",
        "Reading",
        "Nodes scored",
        "Cannot assess",
        "Not read",
        "Scan impressions",
        "Scans not assessable",
    ]
    page.table(
        "completeness", f"What each reader did with the {counted(len(analysed), 'node')}.", columns, rows, grouped=1
    )

    def declined_by(reader: str, condition: Condition) -> str:
        return f"{reader} could not assess it, {condition}"

    left_out = [(one.case, "Whole scan", one.reason) for one in results.exclusions]
    left_out += [(node.case, node.name, "Uncertain correlation with pathology") for node in results.uncertain_nodes]
    left_out += [
        (analysed[one.node].case, analysed[one.node].name, declined_by(one.reader, one.condition)) for one in declined
    ]
    left_out += [(one.case, "Impression", declined_by(one.reader, one.condition)) for one in declined_scans]
    if left_out:
        page.table("exclusions", "Every scan, node and answer that was left out.", ["Scan", "Node", "Reason"], left_out)


def _add_changes(page: Page, data: StudyData) -> None:
    results = data.results
    other_model = sum(
        read.assistance_shown and read.model_sha256 not in ("", results.model.sha256) for read in results.reads
    )
    if other_model:
        page.notice(f"In {counted(other_model, 'aided read')}, the reader saw another model than the one named above.")
    names = {node.id: node.name for node in (*results.nodes, *results.uncertain_nodes)}
    if amendments := results.amendments:
        page.table(
            "amendments",
            "Amendments after the lock. The first answer is the one analysed.",
            ["Reader", "Scan", "Node", "Reading", "First answer", "Amended to", "Reason", "When"],
            [
                [
                    *(one.reader, one.case, names.get(one.node, one.node) if one.node else "Impression"),
                    one.condition.capitalize(),
                    *("cannot assess" if score is None else score for score in (one.first_score, one.score)),
                    *(one.reason, one.at),
                ]
                for one in amendments
            ],
        )
    else:
        page.paragraph("No answer was amended.")
    if results.deviations:
        rows = [(one.at, one.by, one.change, one.reason) for one in results.deviations]
        page.table("deviations", "Protocol deviations.", ["When", "By", "Change", "Reason"], rows)
    else:
        page.paragraph("No protocol deviation was logged.")
