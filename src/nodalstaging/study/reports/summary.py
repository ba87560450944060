"""The opening of the report: the main result in plain sentences, and the two figures that show it."""

from nodalstaging.core.files.text import comparable
from nodalstaging.core.pages.cells import counted, estimate_text, number_text
from nodalstaging.core.pages.page import Page
from nodalstaging.study.analysis.assistance import score_changes
from nodalstaging.study.analysis.comparisons import Analyses, primary
from nodalstaging.study.analysis.data import TARGETS, StudyData
from nodalstaging.study.protocol import Measure, Target
from nodalstaging.study.reports.multireader import WORDING, add_before_after
from nodalstaging.study.reports.performance import add_roc_curves
from nodalstaging.study.reports.readers.sentences import result_sentences


def main_result(data: StudyData, analyses: Analyses) -> list[str]:
    """Word the main result."""
    results, target = data.results, data.targets[0]
    patients = {comparable(results.cases[scan].patient) for scan in data.scans}
    size = (
        f"The study has {counted(len(data.readers), 'reader')} and {counted(len(results.nodes), 'node')} from "
        f"{counted(len(patients), 'patient')}. "
        f"By pathology, {data.truth[target].sum():,} are positive for {TARGETS[target]}."
    )
    return [size, _primary_result(data, analyses), *_model_alone(data, target), *_assistance(data, target)]


def warnings(data: StudyData, analyses: Analyses) -> list[str]:
    """Word what a reader of the report must know first."""
    results, found = data.results, []
    if unfinished := [reader for reader in results.readers if not reader.finished]:
        who = "; ".join(f"{one.name}, {one.reads_done} of {one.reads_planned} reads" for one in unfinished)
        handling = (
            "Results for all readers together are of the finished readers only."
            if len(results.readers) - len(unfinished) >= 2
            else "Fewer than two have finished, so this is an interim report on the answers so far."
        )
        found.append(f"Not every reader has finished ({who}). {handling}")
    if (analysis := primary(data, analyses)) and len(analysis.readers) < data.pooled.sum():
        names = [name for name, pooled in zip(data.readers, data.pooled, strict=True) if pooled]
        left_out = ", ".join(name for name in names if name not in analysis.readers)
        found.append(f"Too few nodes were scored by {left_out} to count in the primary endpoint.")
    if results.deviations:
        found.append(
            f"The study logged {counted(len(results.deviations), 'protocol deviation')}: see the last section."
        )
    if not data.by_patient:
        found.append("As asked, nodes are taken as independent. Where patients have several, intervals are too narrow.")
    return found


def add_summary(page: Page, data: StudyData, analyses: Analyses) -> None:
    """Add the opening section."""
    page.section("Main result")
    for paragraph in main_result(data, analyses):
        page.paragraph(paragraph)
    for warning in warnings(data, analyses):
        page.notice(warning)
    add_roc_curves(page, data, data.targets[0])
    add_before_after(page, data, analyses, data.targets[0])


def _primary_result(data: StudyData, analyses: Analyses) -> str:
    endpoint = data.results.protocol.endpoint
    opening = f"The primary endpoint is the {endpoint}."
    if (analysis := primary(data, analyses)) is None:
        return f"{opening} It cannot be estimated: no reader has scored nodes of two patients in each class it needs."
    wording, measure = WORDING[endpoint.comparison], "AUC" if endpoint.measure is Measure.AUC else endpoint.measure
    clustering = " Intervals and tests allow for several nodes in one patient." if data.clustered else ""
    return f"{opening} {result_sentences(analysis, measure, wording.first_phrase, wording.second_phrase)}{clustering}"


def _model_alone(data: StudyData, target: Target) -> list[str]:
    cases = data.cases(target)
    model, size = cases.auc(data.p_ene), cases.auc(data.short_axis_mm)
    gap, calls = cases.auc_difference(data.p_ene, data.short_axis_mm), cases.accuracy(data.model_calls)
    if not (model and size and gap and calls.sensitivity and calls.specificity):
        return [f"For {TARGETS[target]} the nodes are of one class only, so no AUC can be estimated."]
    return [
        f"The model alone had an AUC of {estimate_text(model)}, and short axis alone {number_text(size.value)}: a "
        f"difference of {estimate_text(gap, '+.2f')}. At its frozen threshold the model's sensitivity was "
        f"{calls.sensitivity.value:.0%} and its specificity {calls.specificity.value:.0%}."
    ]


def _assistance(data: StudyData, target: Target) -> list[str]:
    if not data.aided:
        return []
    changes = score_changes(data, target, data.pooled)
    if not changes.assisted.any():
        return []
    misled = ""
    if changes.could_mislead.any():
        misled = (
            f" Where the model's call was wrong and theirs was right, they followed it {changes.misled.sum():,} of "
            f"{counted(int(changes.could_mislead.sum()), 'time')}."
        )
    return [
        f"Shown the model, readers moved {counted(int(changes.toward.sum()), 'score')} toward the truth and "
        f"{changes.away.sum():,} away from it, of {changes.assisted.sum():,}.{misled}"
    ]
