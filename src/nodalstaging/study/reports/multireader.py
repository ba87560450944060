"""The supplement's section on all readers together."""

from dataclasses import dataclass

from nodalstaging.core.pages.cells import P_VALUE, Column, Columns
from nodalstaging.core.pages.page import Page
from nodalstaging.study.analysis.comparisons import FIRST_TREATMENT, by_measure, measure_labels
from nodalstaging.study.analysis.data import StudyData, target_heading
from nodalstaging.study.analysis.findings import StudyFindings
from nodalstaging.study.plan_text import TARGETS
from nodalstaging.study.protocol import Comparison, Target
from nodalstaging.study.reports.colours import AIDED_COLOUR, UNAIDED_COLOUR
from nodalstaging.study.reports.readers import comparison as tables
from nodalstaging.study.reports.readers.figures import before_after_figure


@dataclass(frozen=True)
class Wording:
    title: str
    first_phrase: str
    second_phrase: str


WORDING = {
    Comparison.AIDED_VS_UNAIDED: Wording("Aided against unaided reading", "with the model", "without it"),
    Comparison.MODEL_VS_READERS: Wording("The model against readers", "for the model", "for unaided readers"),
}


def add_multireader(page: Page, data: StudyData, findings: StudyFindings) -> None:
    """Add the analyses of all readers together."""
    page.section("Multi-reader analysis")
    for comparison, by_target in findings.analyses.items():
        wording, headings = WORDING[comparison], ("Target", FIRST_TREATMENT[comparison], "unaided")
        groups = {target_heading(target): contrasts for target, contrasts in by_target.items()}
        note = f"Each difference is {FIRST_TREATMENT[comparison]} minus unaided. A case is a node."
        if comparison is Comparison.MODEL_VS_READERS:
            note += (
                " The model is scored on each reader's own nodes. Its plain sensitivity and specificity are at its "
                "frozen threshold, and must be read together."
            )
        page.subsection(wording.title)
        caption = f"{wording.title}, readers and cases random."
        tables.comparison_table(page, comparison, caption, headings, groups, data.readers, note)
        if comparison is Comparison.AIDED_VS_UNAIDED:
            caption = "Each reader with and without the model, on the nodes they scored both ways."
            tables.per_reader_table(page, "aided-by-reader", caption, headings, groups)
            for target in data.targets:
                _add_before_after(page, findings, target)
            _add_periods(page, findings)
        if comparison is data.results.protocol.endpoint.comparison:
            tables.components_table(page, "variance-components", "Target", groups)
            _add_variants(page, findings)


def _add_before_after(page: Page, findings: StudyFindings, target: Target) -> None:
    comparison = Comparison.AIDED_VS_UNAIDED
    series = {1: ("Unaided", UNAIDED_COLOUR), 0: ("Aided", AIDED_COLOUR)}
    shown = by_measure(findings.analyses[comparison][target], comparison)
    panels = {label: shown[measure] for measure, label in measure_labels(comparison).items()}
    page.figure(
        f"before-after-{target}",
        f"Each reader before and after assistance, for {TARGETS[target]}, with 95% intervals.",
        before_after_figure(findings.data.readers, panels, series),
    )


def _add_variants(page: Page, findings: StudyFindings) -> None:
    if not findings.variants:
        return
    results, comparison = findings.data.results, findings.data.results.protocol.endpoint.comparison
    labels = measure_labels(comparison)
    tables.comparison_table(
        page,
        "sensitivity-analyses",
        "The primary comparison under other rules for what counts.",
        ("Analysis", FIRST_TREATMENT[comparison], "unaided"),
        {
            name: {labels[measure]: contrast for measure, contrast in primary.items()}
            for name, primary in {"As in the protocol": findings.primary, **findings.variants}.items()
        },
        [reader.name for reader in results.readers],
        "A read that is counted as wrong gets the end of the scale that lies furthest from the truth.",
    )


def _add_periods(page: Page, findings: StudyFindings) -> None:
    if not findings.periods:
        return
    labels = measure_labels(Comparison.AIDED_VS_UNAIDED)
    columns: Columns = ["Measure", "Readers", "Cases"]
    columns += [Column(name, "+.3f") for name in ("Gain, aided first", "Gain, unaided first", "Period effect")]
    page.table(
        "period-effect",
        "The gain with the model in each order of the crossover, and the period effect.",
        [*columns, Column("p", P_VALUE)],
        [
            [labels[measure], len(of.readers), of.cases, of.gain_when_early, of.gain_when_late, of.period, of.period.p]
            for measure, of in findings.periods.items()
        ],
        "The period effect is the second pass minus the first: half the difference between the two gains. It may be "
        "learning, or memory of the first read, and this design cannot tell those apart. The intervals hold for these "
        "readers, and come from a jackknife by patient.",
    )
