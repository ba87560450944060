import csv

import pytest

from nodalstaging.study.collecting import collect
from nodalstaging.study.outcome import load_results
from nodalstaging.study.protocol import Design, Endpoint, Measure, Scale, Target
from nodalstaging.study.questions import ready_made
from nodalstaging.study.record import Study
from nodalstaging.study.reviewing import Reviewing
from support.study import ball, make_packs, opened, read_pack, read_steps, write_cases, write_sheet


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as table:
        return list(csv.DictReader(table))


def test_a_study_runs_from_start_to_end_on_the_command_line(cli, tmp_path, narrow_model):
    def run(command, *words):
        outcome = cli("study", command, study, *words)
        assert outcome.code == 0, outcome.err
        return outcome.out

    study, rows = tmp_path / "neck trial", write_cases(tmp_path)
    cases = write_sheet(tmp_path / "cases.csv", [{key: row[key] for key in ("id", "ct", "mask")} for row in rows])
    created = run("create", "--cases", cases, "--readers", "R1", "R2", "--coordinator", "C", "--model", narrow_model)
    assert "3 scans, 5 nodes" in created
    assert "80% power" in created
    assert "Next: Finish annotating" in created
    assert "Cases changed: 3" in run("annotate", write_sheet(tmp_path / "truth.csv", rows), "--by", "C")
    run("exclude", "CASE-002", "--reason", "No contrast")

    run("review", "--out", tmp_path / "review", "--reader", "R2")
    with opened(tmp_path / "review/R2-review", Reviewing) as review:
        review.decide(ball(review.present()[0], (12, 4, 10), 6), "Wider")
    run("collect", tmp_path / "review")
    proposal = run("decide")
    assert "small reactive, by R2: from 0.5" in proposal
    assert run("decide", "--accept", proposal.split()[0]) == "Open proposals: 0\n"

    assert "Scans computed: 2" in run("freeze", "--device", "cpu")
    run("pack", "--out", tmp_path / "packs")
    read_pack(tmp_path / "packs/R1")
    read_pack(tmp_path / "packs/R2", 1)
    assert "new reads" in run("collect", tmp_path / "packs")
    assert run("collect", tmp_path / "packs") == "R1: nothing new.\nR2: nothing new.\n"
    status = cli("study", "status", study, "--json").json
    assert [(r["name"], r["state"], r["reads_done"], r["reads_planned"]) for r in status["readers"]] == [
        ("R1", "finished", 4, 4),
        ("R2", "reading", 1, 4),
    ]
    assert "1 of 4 reads" in run("status")
    assert "R2 has not finished" in cli("study", "export", study, "--out", tmp_path / "tables").err
    assert len(rows_of(tmp_path / "tables/answers.csv")) == 3 * 2 * 2
    assert rows_of(tmp_path / "tables/exclusions.csv") == [{"case": "CASE-002", "reason": "No contrast"}]


def test_create_stores_the_protocol_that_its_options_give(cli, tmp_path, narrow_model):
    cases = write_sheet(tmp_path / "cases.csv", write_cases(tmp_path, 1))
    cli(
        *("study", "create", tmp_path / "s", "--cases", cases, "--readers", "R1", "--coordinator", "C"),
        *("--model", narrow_model, "--design", "crossover", "--washout-days", "10", "--ask", "survey", "signs"),
        *("--endpoint", "sensitivity", "--target", "ene-over-1mm", "--scale", "No", "Maybe", "Yes", "--uncertain", "2"),
    )
    protocol = Study(tmp_path / "s").protocol
    assert (protocol.design, protocol.washout_days) == (Design.CROSSOVER, 10)
    assert protocol.questions == ready_made("signs", "survey")
    assert protocol.endpoint == Endpoint(Measure.SENSITIVITY, target=Target.OVER_1_MM)
    assert protocol.scale == Scale(("No", "Maybe", "Yes"), 3, (2,))


def test_the_three_layouts_hold_the_same_ratings_and_text_stays_text(cli, tmp_path, narrow_model):
    rows = write_cases(tmp_path / "source")
    rows[2]["certain"], rows[3]["extent_mm"] = False, 1
    options = {"questions": ready_made("comment"), "cannot_assess": True, "endpoint": Endpoint(target=Target.OVER_1_MM)}
    study, packs = make_packs(tmp_path, narrow_model, rows=rows, **options)
    skipped = Study(study).case_named("CASE-000").contours[0].id
    with opened(packs[0]) as reading:
        reading.present()
        reading.reply("comment", "=HYPERLINK(1)")
        read_steps(reading)
    read_pack(packs[1], score=lambda _, step, item: None if item == skipped else 3)
    collect(study, packs)
    outcome = cli("study", "export", study, "--out", tmp_path / "out")
    assert "leave out 2 ratings: unread, unassessable" in outcome.err
    tidy, mrmcaov, imrmc = (rows_of(tmp_path / "out" / f"{name}.csv") for name in ("answers", "mrmcaov", "imrmc"))

    assert [row["comment"] for row in tidy if row["comment"]] == ["'=HYPERLINK(1)"]
    assert len(tidy) == 20
    assert sum(row["status"] == "cannot assess" for row in tidy) == 2
    results = load_results(study)
    analysed = {node.id for node in results.nodes}
    expected = {(r.reader, r.node, r.condition, str(r.score)) for r in results.reads if r.score and r.node in analysed}
    assert len(expected) == 14
    assert expected == {(row["reader"], row["case"], row["treatment"], row["rating"]) for row in mrmcaov}
    assert expected == {tuple(row.values()) for row in imrmc if row["readerID"] != "truth"}
    assert expected == {
        (row["reader"], f"{row['case']}/{row['node']}", row["condition"], row["score"])
        for row in tidy
        if row["certain"] == "true" and row["score"]
    }
    truth = {node: str(int(node == "CASE-000/big one with ENE")) for node in analysed}
    assert truth == {row["case"]: row["truth"] for row in mrmcaov}
    assert truth == {row["caseID"]: row["score"] for row in imrmc if row["readerID"] == row["modalityID"] == "truth"}


@pytest.mark.parametrize("words", [["status"], ["freeze"], ["pack", "--out", "p"], ["export", "--out", "e"]])
def test_a_folder_that_is_not_a_study_gets_a_sentence(cli, tmp_path, words):
    outcome = cli("study", words[0], tmp_path, *words[1:])
    assert (outcome.code, outcome.out) == (1, "")
    assert "is not a study" in outcome.err
