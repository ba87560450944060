import io
import re
from dataclasses import astuple, replace
from html import unescape

import docx
import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from nodalstaging.core.cases.pathology import Pathology
from nodalstaging.study.analysis.cohort_columns import cohort_column
from nodalstaging.study.analysis.data import study_data
from nodalstaging.study.analysis.findings import study_findings
from nodalstaging.study.analysis.scanner_codes import with_scanner_codes
from nodalstaging.study.analysis_plan import AnalysisPlan, Population
from nodalstaging.study.protocol import Condition, Design, Protocol
from nodalstaging.study.reports.short.results import aided_reading, main_result
from nodalstaging.study.reports.study_report import write_study_manuscript
from nodalstaging.study.results import CaseResult
from support.study_report import Report
from support.study_results import eventful_results, node, results_of

PLAN = AnalysisPlan(cohort_columns=("age", "T stage"), subgroup_columns=("age",))
PROTOCOL = Protocol("A \x07<b>trial", Design.CROSSOVER, cannot_assess=True, analysis=PLAN)
AIDED = "Aided against unaided reading"


@pytest.fixture(scope="module")
def results():
    return eventful_results(60, 100, PROTOCOL)


@pytest.fixture(scope="module")
def findings(results):
    return study_findings(study_data(results))


@pytest.fixture(scope="module")
def report(results, tmp_path_factory):
    return Report(results, tmp_path_factory.mktemp("report"))


def under(results, **plan):
    return study_findings(study_data(replace(results, protocol=replace(PROTOCOL, analysis=AnalysisPlan(**plan)))))


def test_a_mean_over_other_readers_than_the_primary_result_says_so():
    nodes = [node(n, f"S{n}", Pathology.ENE if n < 4 else Pathology.BENIGN) for n in range(8)]
    scores = [4, 3, 2, 4, 1, 2, 3, 1]
    whole = results_of(nodes, {"R1": scores, "R2": scores}, {"R1": scores[::-1], "R2": scores[::-1]})
    only_positives = tuple(read for read in whole.reads if read.reader == "R1" or read.node < "n4")
    text = aided_reading(study_findings(study_data(replace(whole, reads=only_positives))))
    assert "Mean AUC was" in text
    assert "Mean sensitivity over 2 readers was" in text


def test_scores_that_were_not_blind_are_counted_as_such_and_not_as_unread(results, findings, tmp_path):
    first = results.nodes[0].id
    told = tuple(read for read in results.reads if read.node == first)
    changed = replace(results, reads=tuple(read for read in results.reads if read.node != first), unblinded_reads=told)
    flow, readers = study_findings(study_data(changed)).flow, {read.reader for read in told}
    assert flow.pairs_unblinded == len(readers)
    assert flow.pairs_unread == findings.flow.pairs_unread
    left_out = flow.pairs_unread + flow.pairs_unblinded + flow.pairs_unassessable + flow.pairs_of_other_readers
    assert flow.pairs == flow.pairs_planned - left_out
    report = Report(changed, tmp_path)
    assert f"In {len(readers)} instances, a node was changed and scored again" in report.text
    assert f"Scored after the model was seen: {len(readers)}" in report.html
    assert report.numbers("completeness", ("R1", "Aided"), "Not read", "Nodes not read blind") == [0, 1]
    assert sum("after seeing the model" in row["Reason"] for row in report.rows("exclusions")) == len(readers)


def mean_gain(results, kept=lambda _node: True, unassessable=lambda _positive: None):
    truth = {one.id: one.pathology is Pathology.ENE for one in results.nodes if kept(one)}
    scores = {(r.reader, r.node, r.condition): r.score or unassessable(truth.get(r.node)) for r in results.reads}
    gains = []
    for reader in results.readers:
        pairs = [one for one in truth if all(scores.get((reader.name, one, condition)) for condition in Condition)]
        before, after = (
            roc_auc_score([truth[one] for one in pairs], [scores[reader.name, one, condition] for one in pairs])
            for condition in Condition
        )
        gains.append(after - before)
    return np.mean(gains)


def test_every_completed_pair_counts_unless_the_protocol_says_otherwise(results, findings):
    assert findings.primary["auc"].gap.value == pytest.approx(mean_gain(results))
    readers = [len(under(results, population=each).flow.analysed_readers) for each in Population]
    assert readers == [6, 5, 3]


@pytest.mark.parametrize("population", Population)
def test_the_flow_adds_up(results, population):
    found = under(results, population=population)
    flow = found.flow
    assert flow.scans_entered - flow.practice_scans - flow.excluded_scans == flow.scans == 60
    assert flow.nodes_marked - flow.uncertain_nodes == flow.positives + flow.negatives == 100
    assert (flow.finished, flow.unfinished, flow.withdrawn) == (3, 2, 1)
    assert flow.pairs_planned - flow.pairs_unread - flow.pairs_unassessable - flow.pairs_of_other_readers == flow.pairs
    assert {sum(astuple(counts)) for counts in flow.calls.values()} == {flow.pairs}
    assert sum(found.primary["auc"].analysis.cases_by_reader.values()) == flow.pairs


def test_totals_equal_their_rows(report):
    *readers, together = report.rows("score-changes", "Any ENE")
    for column in list(together)[2:]:
        assert sum(int(row[column]) for row in readers) == int(together[column])


def test_unassessable_reads_have_a_rate_and_are_counted_as_wrong(results, report):
    unaided = [read for read in results.reads if read.condition is Condition.UNAIDED]
    assert f"in {sum(read.score is None for read in unaided)} of {len(unaided)} unaided reads" in report.text
    found = report.numbers("sensitivity-analyses", ("Unassessable reads counted as wrong",), "Difference")
    assert found == pytest.approx([mean_gain(results, unassessable=lambda positive: 1 if positive else 4)])


def test_the_methods_say_what_happened(report):
    for sentence in (
        "Interim report: the study is not closed",
        "The protocol asked for a washout of 28 days. The shortest time between a scan's two reads was 9 days.",
        "The washout was shorter than the protocol's for R2.",
        "R1 had reviewed the contours, and so saw scans before reading them.",
        "R6 (30 of 120 scan reads) was withdrawn; the completed reads count.",
        "the period effect on AUC",
    ):
        assert sentence in report.text
    assert not re.search(r"(?<![\d.,])1 (scans|nodes|readers|reads|times|days|patients)\b", report.text)


def test_one_quantity_has_one_interval(report):
    def interval(table, start, column):
        return report.numbers(table, start, column, f"{column}, lower 95% limit", f"{column}, upper 95% limit")

    assert interval("aided-by-reader", ("Any ENE", "AUC of the score", "R5"), "Value, unaided") == interval(
        "auc-any-ene", ("R5", "Unaided", "Likert score"), "AUC"
    )
    assert interval("aided-by-reader", ("Any ENE", "Sensitivity", "R5"), "Value, aided") == interval(
        "accuracy-any-ene", ("R5", "Aided"), "Sensitivity"
    )
    assert interval("main-results", (AIDED, "AUC of the score (primary)"), "Unaided") == interval(
        "model-vs-readers", ("Any ENE", "AUC on the reader's scale"), "Mean, unaided"
    )


def test_a_mean_curve_has_the_mean_area(findings):
    assert list(findings.curves) == ["Unaided", "Aided", "Model"]
    for each in findings.curves.values():
        assert np.trapezoid(each.curve.sensitivity, each.curve.false_positive_rate) == pytest.approx(each.auc)


def test_subgroups_have_the_aided_difference_and_a_flag(results, report):
    table = "subgroup-differences-any-ene"
    expected = mean_gain(results, lambda one: one.pathology is not Pathology.BENIGN)
    assert report.numbers(table, ("Metastatic nodes only",), "Difference") == pytest.approx([expected])
    rows = report.rows(table)
    assert {(int(row["Positive"]) < 10, row["Caution"]) for row in rows} == {(True, "few positives"), (False, "")}
    assert sum(int(row["Nodes"]) for row in rows if row["Subgroup"].startswith("age: ")) == 100


def test_further_columns_describe_the_cohort(results, report):
    stages = [case.attributes["T stage"].upper() for case in results.cases]
    found = [list(row.values())[2] for row in report.rows("characteristics", "T stage")]
    assert found == [f"{stages.count(stage)} ({stages.count(stage) / 60:.1%})" for stage in ("T1", "T2", "")]
    median = np.median([float(case.attributes["Age"]) for case in results.cases])
    assert list(report.rows("characteristics", "age")[0].values())[2].startswith(f"{median:g} (")


def test_free_text_from_a_list_or_a_header_is_not_printed(results):
    scans = [CaseResult(f"S{n}", "P", None, None, None, attributes={"Note": f"Mrs Name{n}"}) for n in range(20)]
    assert list(cohort_column(scans, "note").groups) == ["Recorded, in 20 different wordings"]
    typed = [
        replace(scans[0], maker="GE MEDICAL SYSTEMS", scanner_model="Room 2", contrast_agent="100 ml for Smith"),
        replace(scans[1], maker="Gerald's clinic", scanner_model="Room 2"),
    ]
    coded = with_scanner_codes(replace(results, cases=tuple(typed))).cases
    assert [(one.maker, one.scanner_model, one.contrast_agent) for one in coded] == [
        ("GE", "Scanner-1", "Agent-1"),
        ("Maker-1", "Scanner-1", None),
    ]


def test_co_primary_endpoints_must_both_succeed():
    nodes = [node(n, f"S{n}", Pathology.ENE if n < 40 else Pathology.BENIGN) for n in range(100)]
    # With the model each reader finds every ENE, and raises a false alarm or two.
    unaided = {f"R{r}": [4 if n < 20 + r else 1 for n in range(100)] for r in range(4)}
    aided = {f"R{r}": [4 if n < 41 + r % 2 else 1 for n in range(100)] for r in range(4)}
    results = replace(results_of(nodes, unaided, aided), closed_at="2027-01-01")
    plans = ({}, {"specificity_margin": 0.01}, {"specificity_margin": 0.1})
    found = [under(results, co_primary=True, **plan) for plan in plans]
    assert [each.met for each in found] == [False, False, True]
    assert "Non-inferiority within 0.1 was shown" in main_result(found[2])[0]


def test_the_manuscript_has_the_pages_words_and_figures_for_print(findings, report, tmp_path):
    write_study_manuscript(findings, tmp_path / "paper.docx")
    document = docx.Document(tmp_path / "paper.docx")
    page = unescape(re.sub("<[^>]+>", "", report.text))
    title, *paragraphs = (paragraph.text.strip() for paragraph in document.paragraphs)
    assert title == "A  <b>trial"
    assert len(paragraphs) > 25
    assert [text for text in paragraphs if text not in page] == []
    assert "Interim" in document.sections[0].header.paragraphs[0].text
    assert document.tables[1].cell(2, 5).text.startswith(f"{findings.primary['auc'].gap.value:+.3f}\n(")
    assert len(document.inline_shapes) == 3
    for shape in document.inline_shapes:
        png = document.part.related_parts[shape._inline.graphic.graphicData.pic.blipFill.blip.embed].blob
        assert Image.open(io.BytesIO(png)).width / shape.width.inches == pytest.approx(600, abs=1)
