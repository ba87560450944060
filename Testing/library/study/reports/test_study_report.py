import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from nodalstaging.core.cases.pathology import Pathology
from nodalstaging.core.errors import InputError
from nodalstaging.study.protocol import Comparison, Condition, Design, Endpoint, Measure, Protocol, Target, scale_of
from nodalstaging.study.questions import Question, QuestionKind, Scope, ready_made
from nodalstaging.study.results import Amendment, CaseResult, Deviation, Exclusion, ReaderProgress
from support.study_report import Report, study_page
from support.study_results import node, results_of, simulated_results

BENIGN, METASTATIC, ENE = Pathology


@pytest.fixture(scope="module")
def results():
    return simulated_results()


@pytest.fixture(scope="module")
def report(results, tmp_path_factory):
    return Report(results, tmp_path_factory.mktemp("report"))


def scores_of(results, reader, condition):
    return np.array([read.score for read in results.reads if (read.reader, read.condition) == (reader, condition)])


def test_it_opens_with_the_result_and_ends_with_the_record(report):
    headings = re.findall(r"<h2[^>]*>(.*?)</h2>", report.text)
    assert headings[:5] == ["Main result", "Methods", "Results", "References", "Multi-reader analysis"]
    assert headings[-1] == "Exclusions, amendments and deviations"
    assert re.findall(r"<b>(Table|Figure) (\d+)\.", report.text) == [
        *(("Figure", "1"), ("Table", "1"), ("Table", "2"), ("Figure", "2"), ("Figure", "3"))
    ]
    assert "<b>Table S1." in report.text
    assert len(list(report.files.glob("*.csv"))) == report.html.count("<table>")
    assert len(list(report.files.glob("*.svg"))) == report.html.count("<svg")
    assert "leaves out one patient at a time" in report.text
    assert "ab" * 32 in report.text
    assert not re.search(r'(src|href)="(?!#|data:)', report.html)


def test_the_main_result_is_the_mean_change_in_auc(results, report):
    truth = [one.pathology is ENE for one in results.nodes]
    before, after = (
        np.mean([roc_auc_score(truth, scores_of(results, reader.name, condition)) for reader in results.readers])
        for condition in Condition
    )
    assert (
        f"{after:.3f} with the model and {before:.3f} without it, a difference of {after - before:+.3f}" in report.text
    )


@pytest.mark.parametrize(
    ("table", "group", "keeps", "positive"),
    [
        ("size-any-ene", "Short axis ≥ 20 mm", lambda one: one.short_axis_mm >= 20, (0.5, 1, 2, 4, None)),
        ("size-ene-over-1mm", "Short axis ≥ 10 mm", lambda one: one.short_axis_mm >= 10, (2, 4, None)),
        ("extent-ene-over-1mm", "Extent known", lambda one: one.pathology is not ENE or one.extent_mm, (2, 4)),
        ("extent-any-ene", "ENE under 1 mm", lambda one: one.pathology is not ENE or one.extent_mm == 0.5, (0.5,)),
    ],
)
def test_subgroups_hold_the_papers_nodes(results, report, table, group, keeps, positive):
    kept = np.array([bool(keeps(one)) for one in results.nodes])
    truth = np.array([one.pathology is ENE and one.extent_mm in positive for one in results.nodes])[kept]
    p_ene = np.array([one.prediction.p_ene for one in results.nodes])[kept]
    found = report.numbers(table, (group, "Model, frozen"), "Cases", "Positive", "AUC of the score", "Sensitivity")
    assert found == pytest.approx([kept.sum(), truth.sum(), roc_auc_score(truth, p_ene), np.mean(p_ene[truth] > 0.3)])
    unaided, aided = (scores_of(results, "R2", condition)[kept] for condition in Condition)
    found = report.numbers(table, (group, "R2"), "AUC of the score", "AUC of the call", "AUC of the aided score")
    assert found == pytest.approx([roc_auc_score(truth, scores) for scores in (unaided, unaided >= 3, aided)])


def test_a_printed_threshold_gives_its_confusion_matrix(results, report):
    truth, p_ene = np.array([(one.pathology is ENE, one.prediction.p_ene) for one in results.nodes]).T
    rows = report.rows("confusion-any-ene", "Model")
    assert ["†" in row["Reading"] for row in rows] == [False, True, True, True, True]
    for row in rows:
        called = truth[p_ene > float(row["Threshold"])]
        assert (int(row["True positives"]), int(row["False positives"])) == (called.sum(), len(called) - called.sum())


def test_the_papers_counts_give_its_readers(tmp_path):
    nodes = [node(n, f"S{n % 178}", ENE if n < 71 else BENIGN) for n in range(313)]
    counts = {"R1": (33, 33), "R2": (45, 54), "R3": (68, 137)}
    scores = {
        reader: [4 if n < true or 71 <= n < 71 + false else 1 for n in range(313)]
        for reader, (true, false) in counts.items()
    }
    report = Report(results_of(nodes, scores), tmp_path)
    paper = {
        "R1": (0.48, 0.50, 0.85, 0.66, 0.46, 0.86),
        "R2": (0.53, 0.45, 0.88, 0.71, 0.63, 0.78),
        "R3": (0.49, 0.33, 0.97, 0.70, 0.96, 0.43),
    }
    for reader, expected in paper.items():
        s8 = report.numbers("accuracy-any-ene", (reader, "Unaided"), "F1", "PPV", "NPV")
        s15 = report.numbers(
            "simulated-assistance-any-ene", (reader, "Unaided"), "AUC of the call", "Sensitivity", "Specificity"
        )
        assert tuple(round(value, 2) for value in s8 + s15) == expected


def test_assistance_and_the_largest_node_by_counting(tmp_path):
    # Scan, pathology, probability, short axis, unaided score, aided score.
    table = [
        ("A", ENE, 0.9, 10, 2, 4),  # corrected
        ("A", METASTATIC, 0.8, 25, 2, 3),  # misled
        ("B", ENE, 0.1, 20, 4, 4),  # not misled
        ("C", BENIGN, 0.2, 8, 2, 1),  # toward the truth, with the same call
        ("D", BENIGN, 0.05, 6, 4, 4),  # not corrected
        ("E", BENIGN, 0.15, 7, 1, 1),
    ]
    nodes = [node(n, *row[:4]) for n, row in enumerate(table)]
    cases = [
        CaseResult(scan, scan, ene, None, None)
        for scan, ene in zip("ABCDE", (True, True, False, None, False), strict=True)
    ]
    results = results_of(nodes, {"R": [row[4] for row in table]}, {"R": [row[5] for row in table]}, cases=cases)
    report = Report(replace(results, uncertain_nodes=(node(9, "E", None, short_axis_mm=30),)), tmp_path)

    assert list(report.rows("score-changes", "Any ENE", "R")[0].values())[2:] == ["6", "3", "2", "1", "1", "1"]
    columns = (
        "Model wrong, reader right",
        "Followed the wrong call",
        "Model right, reader wrong",
        "Followed the right call",
    )
    assert report.numbers("following-the-model", ("Any ENE", "R"), *columns) == [2, 1, 2, 1]
    simulated = ("R", "Simulated, frozen threshold")
    assert report.numbers("simulated-assistance-any-ene", simulated, "Sensitivity", "Specificity") == [1, 0.5]
    assert report.numbers("size-any-ene", ("Largest node of each scan", "Model, frozen"), "Cases", "Positive") == [4, 1]
    # A's largest node has no ENE, but its patient has; and the impression of A is its highest score.
    assert report.numbers("patient-level", ("Patient's ENE", "Model, frozen"), "Cases", "Positive", "Sensitivity") == [
        3,
        2,
        0.5,
    ]
    assert report.numbers("patient-level", ("Patient's ENE", "R"), "Sensitivity", "Specificity") == [0.5, 1]
    for statement in (
        "1 scan whose largest node is uncertain",
        "1 scan with no ENE status",
        "With one reader",
        "Short axis ≥ 30 mm; ",
    ):
        assert statement in report.text


def test_drift_shows_a_reader_who_tires(tmp_path):
    nodes = [node(n, f"S{n}", ENE if n % 2 else BENIGN) for n in range(30)]
    results = results_of(nodes, {"R": [4 if (n % 2) == (n < 20) else 1 for n in range(30)]})
    reads = tuple(replace(read, order=int(read.node[1:]) + 1, seconds=7) for read in results.reads)
    report = Report(replace(results, reads=reads), tmp_path)
    *thirds, trend = report.numbers(
        "drift", ("R",), "First third", "Middle third", "Last third", "Trend, first scan to last"
    )
    assert thirds == [1, 1, 0]
    assert trend == pytest.approx(np.polyfit(np.arange(30) / 29, np.arange(30) < 20, 1)[0])
    assert report.numbers("reading-time", ("R", "Unaided"), "Nodes", "Median per node") == [30, 7]
    assert "No patient had more than one node" in report.text


def test_everything_left_out_is_stated_and_names_stay_text(tmp_path):
    name, text = "<b onclick=x>$a^$", "=HYPERLINK(1) <script>"
    whole = simulated_results(30, 50, 4, Protocol(text, questions=ready_made("signs", "grade", "comment", "survey")))
    reads = [read for read in whole.reads if read.reader != "R4" and (read.reader != "R3" or read.order <= 20)]
    reads[0] = replace(reads[0], score=None, replies={"comment": text})
    reads[1] = replace(reads[1], replies={"signs": ("Fat stranding",)})
    results = replace(
        whole,
        model=replace(whole.model, synthetic=True),
        readers=(
            replace(whole.readers[0], survey={"years": 6}),
            whole.readers[1],
            ReaderProgress(name, 40, 60),
            ReaderProgress("R4", 0, 60),
        ),
        reads=tuple(replace(read, reader=name) if read.reader == "R3" else read for read in reads),
        impressions=tuple(one for one in whole.impressions if one.reader in ("R1", "R2")),
        uncertain_nodes=(node(99, "S0001", None, short_axis_mm=1),),
        amendments=(Amendment("R2", "S0000", "n0", Condition.UNAIDED, 1, None, text, "2027-01-02"),),
        deviations=(Deviation("2027-01-02", name, text, text),),
        exclusions=(Exclusion("S9999", text),),
    )
    report = Report(results, tmp_path)
    assert not re.search("<script|<b onclick", report.html)
    assert [
        report.rows(table)[0][column]
        for table, column in (("comments", "Reply"), ("amendments", "Reason"), ("deviations", "Change"))
    ] == [f"'{text}"] * 3
    assert [row["Node"] for row in report.rows("exclusions")] == ["Whole scan", "Node 99", "Node 0"]
    assert report.numbers("completeness", ("R1", "Unaided"), "Nodes scored", "Cannot assess", "Not read") == [49, 1, 0]
    assert report.numbers("completeness", ("R4", "Aided"), "Nodes scored", "Not read") == [0, 50]
    assert report.numbers("aided-vs-unaided", ("Any ENE", "AUC of the score"), "Readers") == [3]
    assert report.numbers("sensitivity-analyses", ("Finished readers only",), "Readers") == [2]
    assert report.numbers("node-choices", ("Signs", "Unaided", "Fat stranding"), "All reads") == [1]
    assert report.rows("survey")[0]["Answer"] == "6"
    assert (
        "R4 (0 of 60 scan reads) had not finished; too few reads were completed for the primary analysis" in report.text
    )
    assert all("never seen a patient" in file.read_text(encoding="utf-8") for file in report.files.iterdir())


def test_the_report_follows_the_protocol_and_the_option(tmp_path):
    endpoint = Endpoint(Measure.SPECIFICITY, Comparison.MODEL_VS_READERS, Target.OVER_1_MM)
    results = simulated_results(30, 50, 2, Protocol("Unaided", Design.UNAIDED, endpoint))
    report = Report(results, tmp_path, by_patient=False)
    specificity = np.mean(
        [not one.prediction.ene_call for one in results.nodes if not one.is_positive(Target.OVER_1_MM)]
    )
    assert f"the mean specificity was {specificity:.3f} for the model" in report.text
    assert "Nodes were taken as independent" in report.text
    assert not re.search("one patient at a time|Aided|by patient", report.text)


def test_a_study_with_one_class_says_so(tmp_path):
    report = Report(results_of([node(n, f"S{n}") for n in range(3)], {"R1": [1, 1, 1], "R2": [1, 1, 1]}), tmp_path)
    assert "The AUC cannot be estimated" in report.text
    assert report.rows("auc-any-ene", "Model")[0]["AUC"] == "one class only"


def test_a_study_without_answers_is_refused(results):
    with pytest.raises(InputError, match="Collect the readers' packs"):
        study_page(replace(results, reads=()))


def test_any_question_reaches_the_report(tmp_path):
    questions = (
        Question("level", "Which level?", options=("II", "III")),
        Question("sure", "How sure?", kind=QuestionKind.SLIDER),
        Question("quality", "Faults?", Scope.SCAN, QuestionKind.SEVERAL, ("Motion", "Metal")),
        Question("count", "Other nodes?", Scope.SCAN, QuestionKind.NUMBER),
        Question("note", "Anything else?", Scope.SCAN, QuestionKind.TEXT),
        Question("again", "Would you again?", Scope.SURVEY, options=("Yes", "No")),
    )
    nodes = [node(n, f"S{n}", ENE if n < 2 else BENIGN) for n in range(6)]
    results = results_of(nodes, {"R": [4, 3, 1, 2, 1, 3]}, protocol=Protocol("Asked", questions=questions))
    of_node = {f"n{n}": {"level": "II" if n < 3 else "III", "sure": 10 * n} for n in range(6)}
    of_scan = {"S0": {"quality": ("Motion", "Metal"), "count": 3, "note": "Streaks"}, "S5": {"quality": ("Metal",)}}
    report = Report(
        replace(
            results,
            reads=tuple(replace(read, replies=of_node[read.node]) for read in results.reads),
            impressions=tuple(replace(one, replies=of_scan.get(one.case, {})) for one in results.impressions),
            readers=(replace(results.readers[0], survey={"again": "No"}),),
        ),
        tmp_path,
    )
    shares = "All reads", "Share of positive", "Share of negative"
    assert report.numbers("node-choices", ("Which level?", "Unaided", "II"), *shares) == [3, 1, 0.25]
    assert report.numbers("scan-choices", ("Faults?", "Aided", "Metal"), *shares) == [2, 0.5, 0.25]
    assert report.numbers("node-numbers", ("How sure?", "Unaided", "Negative"), "Replies", "Median") == [4, 35]
    assert report.numbers("scan-numbers", ("Other nodes?", "Unaided", "All"), "Replies", "Median") == [1, 3]
    assert [row["Reply"] for row in report.rows("comments", "Anything else?")] == ["Streaks"] * 2
    assert report.rows("survey", "Would you again?")[0]["Answer"] == "No"


def test_a_score_from_0_to_100_and_a_model_without_a_raw_output(tmp_path):
    random = np.random.default_rng(3)
    nodes = [node(n, f"S{n}", ENE if n % 3 == 0 else BENIGN, random.uniform(0.1, 0.9)) for n in range(30)]
    nodes = [replace(one, prediction=replace(one.prediction, p_ene_raw=np.nan, p_metastasis=np.nan)) for one in nodes]
    scores = {reader: [0, 100, *random.integers(101, size=28).tolist()] for reader in ("A", "B")}
    report = Report(results_of(nodes, scores, protocol=Protocol("Slider", scale=scale_of(continuous=True))), tmp_path)
    area = roc_auc_score([one.pathology is ENE for one in nodes], scores["A"])
    found = report.numbers("auc-any-ene", ("A", "Unaided", "Score from 0 to 100"), "Nodes", "AUC")
    assert found == pytest.approx([30, area])
    assert [row["Probability"] for row in report.rows("calibration")] == ["As supplied"] * 2
    assert "a scale from 0 to 100" in report.text
    assert "(25 to 75)" in report.text
    assert "Likert" not in report.text


def test_a_read_is_analysed_with_the_advice_that_was_shown(tmp_path):
    nodes = [node(n, f"S{n}", ENE if n % 2 else BENIGN, 0.9 if n % 2 else 0.1) for n in range(4)]
    results = results_of(nodes, {"R": [1, 4, 1, 4]}, {"R": [4, 4, 1, 4]})
    earlier = replace(nodes[0].prediction, p_ene=0.8, ene_call=True)
    reads = [
        replace(read, shown=earlier) if read.assistance_shown and read.node == "n0" else read for read in results.reads
    ]
    report = Report(replace(results, reads=tuple(reads)), tmp_path)
    misled = report.numbers(
        "following-the-model", ("Any ENE", "R"), "Model wrong, reader right", "Followed the wrong call"
    )
    assert misled == [1, 1]
    assert report.numbers("accuracy-any-ene", ("Model", "Frozen threshold"), "Specificity") == [1]
    assert "In 1 aided read, the reader saw another result" in report.text


def test_the_tables_for_ene_over_1_mm_say_how_many_extents_are_unknown(results, report):
    unknown = sum(one.pathology is ENE and one.truth.extent_mm is None for one in results.nodes)
    assert report.text.count(f"ENE of unknown extent ({unknown} nodes) counts here as over 1 mm.") == 2
