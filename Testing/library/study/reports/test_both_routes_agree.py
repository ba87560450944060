"""A real study of six readers, with a dropout, a withdrawn reader and unassessable nodes."""

import hashlib

import pytest

from nodalstaging.study.analysis_plan import AnalysisPlan, Population
from nodalstaging.study.closing import close_study
from nodalstaging.study.collecting import collect
from nodalstaging.study.packing import pack_study
from nodalstaging.study.protocol import Comparison, Endpoint
from nodalstaging.study.readers import withdraw_reader
from nodalstaging.study.record import Study
from support.dualnet import write_narrow_model
from support.study import make_study, read_pack, rule_score, write_cases
from support.study_report import WrittenReport

SCANS = 12
STEPS = {"Almond": None, "Beech": None, "Cedar": None, "Damson": 2 * SCANS - 1, "Elder": 19, "Filbert": 18}


def score_or_decline(reader, step, item):
    declined = hashlib.sha256(f"{item}{reader}{step.case}{step.condition}".encode()).digest()[0] < 12
    return None if declined and reader in ("Almond", "Beech") else rule_score(reader, step, item)


@pytest.fixture(
    scope="module",
    params=[(Population.ALL_PAIRS, Comparison.AIDED_VS_UNAIDED), (Population.FINISHED, Comparison.MODEL_VS_READERS)],
    ids=["aided", "model"],
)
def study(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("six")
    rows = write_cases(folder / "source", SCANS)
    for row in rows:
        row["patient"] = f"MRN-{int(row['id'][-3:]) % 10:05}"
    population, comparison = request.param
    plan, endpoint = AnalysisPlan(population, margin=0.1), Endpoint(comparison=comparison)
    options = {"cannot_assess": True, "analysis": plan, "endpoint": endpoint}
    study = make_study(folder, write_narrow_model(folder / "model.onnx"), rows, tuple(STEPS), **options)
    packs = pack_study(study, folder / "packs")
    for pack, steps in zip(packs, STEPS.values(), strict=True):
        read_pack(pack, steps, score_or_decline)
    collect(study, packs)
    withdraw_reader(study, "Filbert", "Coordinator", "Filbert moved away after CASE-003")
    return study


def test_the_report_and_analyze_give_one_answer(cli, study, tmp_path):
    assert cli("study", "report", study, "--out", tmp_path).code == 0
    assert cli("study", "export", study, "--out", tmp_path / "tables").code == 0
    aided = Study(study).protocol.endpoint.comparison is Comparison.AIDED_VS_UNAIDED
    if aided:
        table, options, group = "mrmcaov.csv", (), "Aided against unaided reading"
        rows = {"mrmc": "AUC of the score (primary)", "sensitivity": "Sensitivity", "specificity": "Specificity"}
    else:
        table, options, group = "standalone.csv", ("--standalone", "Frozen model"), "The model against readers"
        rows = {"mrmc": "AUC on the reader's scale (primary)", "sensitivity": "Sensitivity at the reader's specificity"}
    found = cli("analyze", tmp_path / "tables" / table, *options, "--positive-from", 3, "--json").json
    report = WrittenReport(tmp_path)
    columns = "Readers", "Nodes", "Difference", "Difference, lower 95% limit", "Difference, upper 95% limit", "p"
    for key, measure in rows.items():
        theirs = [found[key][part] for part in ("cases", "difference", "low", "high", "p")]
        ours = report.numbers("main-results", (group, measure), *columns)
        assert ours == pytest.approx([len(found[key]["by_reader"]), *theirs], rel=1e-9, abs=1e-12)
    assert len(found["mrmc"]["by_reader"]) == (6 if aided else 3)

    for file in (tmp_path / "report.html", *report.files.iterdir()):
        text = file.read_text(encoding="utf-8")
        assert [name for name in (*STEPS, "CASE-0", "MRN-", "big one", "small reactive") if name in text] == []


def test_each_look_is_recorded_until_the_study_is_closed(cli, study, tmp_path):
    before = len(Study(study).looks)
    assert cli("power", "--pilot", study, "--readers", 6, "--cases", 100).code == 0
    assert "ends in .docx" in cli("study", "report", study, "--manuscript", tmp_path / "paper.pdf").err
    assert len(Study(study).looks) == before + 1
    close_study(study, "Coordinator")
    assert cli("study", "report", study, "--out", tmp_path, "--names", "--manuscript", tmp_path / "a.docx").code == 0
    report = WrittenReport(tmp_path)
    assert len(Study(study).looks) == len(report.rows("looks")) == before + 1
    assert "nterim" not in report.text
    assert "Filbert (18 of 24 scan reads) was withdrawn" in report.text
    assert (tmp_path / "a.docx").exists()
