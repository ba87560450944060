"""The main result, the cautions that go with it, and the Results, in sentences."""

from collections import defaultdict

from nodalstaging.core.pages.cells import counted, estimate_text, interval_text, listed, number_text
from nodalstaging.study.analysis.comparisons import AS_WRONG, by_measure
from nodalstaging.study.analysis.contrast import MATCHED_SENSITIVITY, SCALED_AUC, Contrast
from nodalstaging.study.analysis.findings import StudyFindings
from nodalstaging.study.analysis.flow import reader_state, reads_with_other_advice, washouts_days
from nodalstaging.study.plan_text import TARGETS, endpoint_text
from nodalstaging.study.planning import measure_name
from nodalstaging.study.protocol import Comparison
from nodalstaging.study.reports.multireader import WORDING
from nodalstaging.study.reports.readers.sentences import result_sentences
from nodalstaging.study.results import ReaderProgress

_MOST_READERS_DETAILED = 4
INTERIM = "Interim report: the study is not closed, so these results can still change."


def cautions(findings: StudyFindings) -> list[str]:
    """Word what a reader of the report must know first."""
    data, found = findings.data, []
    results = data.results
    if not results.closed_at:
        found.append(f"{INTERIM} Every look is recorded, and no test allows for repeated looks.")
    departures = []
    if results.deviations:
        departures.append(f"The supplement lists {counted(len(results.deviations), 'protocol deviation')}.")
    if short := [name for name, days in washouts_days(data).items() if days < results.protocol.washout_days]:
        departures.append(f"The washout was shorter than the protocol's for {listed(short)}.")
    if other := reads_with_other_advice(data):
        departures.append(
            f"In {counted(other, 'aided read')}, the reader saw another result than the one now frozen. The effect of "
            "advice is analysed with what was shown, and the model alone with what is frozen."
        )
    if not data.by_patient:
        departures.append("As asked, nodes are taken as independent, so intervals may be too narrow.")
    return [*found, " ".join(departures)] if departures else found


def main_result(findings: StudyFindings) -> list[str]:
    """Word the primary endpoint's result, with the readers and nodes behind it."""
    protocol = findings.data.results.protocol
    endpoint, plan, wording = protocol.endpoint, protocol.analysis, WORDING[protocol.endpoint.comparison]
    opening = "The co-primary endpoints are" if plan.co_primary else "The primary endpoint is the"
    lines = [f"{opening} {endpoint_text(endpoint, plan)}."]
    for measure, contrast in findings.primary.items():
        if contrast is None:
            lines.append(
                f"The {measure_name(measure)} cannot be estimated: no reader has completed the reads of two patients "
                "in each class that it needs."
            )
            continue
        kind = {"auc": "", "sensitivity": "positive ", "specificity": "negative "}[measure]
        basis = (
            f"{counted(len(contrast.analysis.readers), 'reader')} and {counted(contrast.analysis.cases, f'{kind}node')}"
        )
        phrases = wording.first_phrase, wording.second_phrase
        lines.append(result_sentences(contrast, measure_name(measure), *phrases, plan.margin_of(measure), basis))
    if all(findings.primary.values()):
        subject = "the co-primary endpoints, which must both succeed," if plan.co_primary else "the endpoint"
        negation = "" if findings.met else "not "
        if findings.data.results.closed_at:
            lines.append(f"{subject.capitalize()} {'were' if plan.co_primary else 'was'} {negation}met.")
        else:
            lines.append(f"On the reads so far, {subject} would {negation}be met.")
    return [" ".join(lines), *_unassessable(findings)]


def _unassessable(findings: StudyFindings) -> list[str]:
    rates = findings.unassessable
    if not any(rate.count for rate in rates.values()):
        return ["No read was 'cannot assess'."] if findings.data.results.protocol.cannot_assess else []
    shares = [
        f"{rate.count:,} of {counted(rate.reads, f'{condition} read')} ({rate.share.value:.1%})"
        for condition, rate in rates.items()
    ]
    return [f"Readers answered 'cannot assess' in {listed(shares)}. {_variant(findings, AS_WRONG)}"]


def _variant(findings: StudyFindings, name: str) -> str:
    gaps = [
        f"in {measure_name(measure)} was {estimate_text(contrast.gap, '+.3f')} over "
        f"{counted(len(contrast.analysis.readers), 'reader')}"
        for measure, contrast in findings.variants[name].items()
        if contrast
    ]
    return f"With {name[0].lower()}{name[1:]}, the difference {' and '.join(gaps)}." if gaps else ""


def who_and_what(findings: StudyFindings) -> str:
    """Word the flow of scans, nodes and readers."""
    flow, results = findings.flow, findings.data.results
    lines = [
        f"Of {counted(flow.scans_entered, 'scan')} entered, the study kept {flow.scans:,}, from "
        f"{counted(flow.patients, 'patient')} (Figure 1, Table 1). Pathology was certain for "
        f"{counted(flow.nodes, 'node')} of {counted(flow.node_patients, 'patient')}, and showed "
        f"{TARGETS[results.protocol.endpoint.target].removeprefix('any ')} in {flow.positives:,}.",
        f"The primary analysis rests on {len(flow.analysed_readers)} of {counted(flow.readers, 'reader')}"
        + (f" ({listed(flow.analysed_readers)})." if flow.analysed_readers else "."),
    ]
    fates = defaultdict(list)
    for reader in results.readers:
        if reader.withdrawn or not reader.finished or reader.name not in flow.analysed_readers:
            fates[reader_state(reader), _fate(findings, reader)].append(reader)
    for (state, fate), readers in fates.items():
        names = [reader.name for reader in readers]
        if len(readers) <= _MOST_READERS_DETAILED:
            names = [f"{one.name} ({one.reads_done:,} of {counted(one.reads_planned, 'scan read')})" for one in readers]
        lines.append(f"{listed(names)} {state.replace('was', 'were') if len(names) > 1 else state}; {fate}.")
    if results.looks:
        before = "the study was closed" if results.closed_at else "this report"
        lines.append(f"The results were looked at {counted(len(results.looks), 'time')} before {before}.")
    return " ".join(lines)


def _fate(findings: StudyFindings, reader: ReaderProgress) -> str:
    if reader.name in findings.flow.analysed_readers:
        return "the completed reads count"
    outside = reader.reads_done and reader.name not in findings.data.readers
    return "the protocol leaves those reads out" if outside else "too few reads were completed for the primary analysis"


def _other_basis(findings: StudyFindings, contrast: Contrast) -> str:
    """A reader with too few nodes for one measure may have enough for another."""
    readers = contrast.analysis.readers
    return "" if set(readers) == set(findings.flow.analysed_readers) else f" over {counted(len(readers), 'reader')}"


def aided_reading(findings: StudyFindings) -> str:
    """Word what the model did to readers. Empty where no reader has read aided."""
    target, comparison = findings.data.targets[0], Comparison.AIDED_VS_UNAIDED
    if comparison not in findings.analyses:
        return ""
    contrasts, lines = by_measure(findings.analyses[comparison][target], comparison), []
    for measure, contrast in contrasts.items():
        if contrast:
            aided, unaided = contrast.mean_values
            lines.append(
                f"Mean {measure_name(measure)}{_other_basis(findings, contrast)} was {unaided:.3f} unaided and "
                f"{aided:.3f} aided, a difference of {estimate_text(contrast.gap, '+.3f')}."
            )
    if auc := contrasts["auc"]:
        lines.append(f"The AUC rose for {auc.readers_improved} of {counted(len(auc.analysis.readers), 'reader')}.")
    if (changes := findings.changes) and changes.assisted:
        lines.append(
            f"Shown the model, readers moved {counted(changes.toward, 'score')} toward the truth and {changes.away:,} "
            f"away from it, of {changes.assisted:,}."
        )
        if changes.could_mislead:
            lines.append(
                f"Where the model's call was wrong and theirs was right, they followed it in {changes.misled:,} of "
                f"{counted(changes.could_mislead, 'read')}."
            )
    lines += [
        f"For these readers, the period effect on {measure_name(measure)}, second pass minus first, was "
        f"{estimate_text(findings.periods[measure].period, '+.3f')}."
        for measure in findings.primary
        if measure in findings.periods
    ]
    return " ".join(lines)


def model_alone(findings: StudyFindings) -> str:
    """Word the model's own accuracy, and how it compares with unaided readers."""
    target, model = findings.data.targets[0], findings.model
    if not (model and (sensitivity := model.calls.sensitivity) and (specificity := model.calls.specificity)):
        return f"For {TARGETS[target]} the nodes are of one class only, so no AUC can be estimated."
    lines = [
        f"On all {findings.flow.nodes:,} nodes the model had an AUC of {estimate_text(model.auc, '.3f')}, and short "
        f"axis alone {number_text(model.short_axis_auc.value, '.3f')}, a difference of "
        f"{estimate_text(model.over_short_axis, '+.3f')}. At its threshold the model's sensitivity was "
        f"{sensitivity.value:.3f} ({interval_text(sensitivity, '.3f')}) and its specificity {specificity.value:.3f} "
        f"({interval_text(specificity, '.3f')})."
    ]
    contrasts = findings.analyses[Comparison.MODEL_VS_READERS][target]
    for name, opening in (
        (SCALED_AUC, "On the readers' scales its AUC"),
        (MATCHED_SENSITIVITY, "At the readers' specificity its sensitivity"),
    ):
        if contrast := contrasts[name]:
            own, theirs = contrast.mean_values
            lines.append(
                f"{opening} was {own:.3f} against their unaided {theirs:.3f}{_other_basis(findings, contrast)}, "
                f"a difference of {estimate_text(contrast.gap, '+.3f')}."
            )
    return " ".join(lines)


def other_populations(findings: StudyFindings) -> str:
    """Word the primary result for the readers whom another population would take."""
    return " ".join(_variant(findings, name) for name in findings.variants if name != AS_WRONG)
