"""An unaided read by someone who has seen the model's result for that node is exported, and never analysed."""

import csv
from dataclasses import replace

import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.study.annotation import annotate_case, drafts_of, set_exclusion
from nodalstaging.study.codes import with_codes
from nodalstaging.study.collecting import collect
from nodalstaging.study.export import export_study
from nodalstaging.study.freezing import freeze_study
from nodalstaging.study.growth import add_cases
from nodalstaging.study.outcome import load_results
from nodalstaging.study.packing import update_packs
from nodalstaging.study.protocol import Condition, Design
from nodalstaging.study.readers import release_reader
from nodalstaging.study.record import Study
from support.study import ball, make_packs, opened, read_pack, tiny_scan, write_cases, write_sheet

BY = "Coordinator"
BIG = "big one with ENE"


def one_scan(folder, model, **protocol):
    return make_packs(folder, model, rows=write_cases(folder / "source", 1), **protocol)


def redraw(folder, anew=False):
    study = Study(folder)
    small, big = drafts_of(case := study.case_named("CASE-000"))
    wider = replace(big, node=ball(tiny_scan(0), (-12, 0, -12), 9, BIG), id="" if anew else big.id)
    annotate_case(study, case.code, [small, wider], None, BY, "Drawn too small")


def read_again(folder, packs):
    freeze_study(folder, device="cpu")
    update_packs(folder, packs)
    for pack in packs:
        read_pack(pack)
    collect(folder, packs)
    return load_results(folder)


def not_blind(results):
    return {(read.reader, read.node.split("/")[1]) for read in results.unblinded_reads}


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("anew", [False, True])
def test_only_the_reader_who_saw_the_result_loses_the_redrawn_node(tmp_path, narrow_model, anew):
    folder, packs = one_scan(tmp_path, narrow_model)
    read_pack(packs[0])
    redraw(folder, anew)
    results = read_again(folder, packs)
    assert (not_blind(results), len(results.reads), results.unblinded_impressions) == ({("R1", BIG)}, 6, ())
    assert BIG not in repr(with_codes(results))
    export_study(folder, tmp_path / "tables")
    rows = [row for row in table(tmp_path / "tables/answers.csv") if (row["reader"], row["node"]) == ("R1", BIG)]
    assert [(row["status"], row["blind"]) for row in rows] == [("scored", "false")] * 2
    assert len(table(tmp_path / "tables/mrmcaov.csv")) == 6


@pytest.mark.parametrize(
    ("protocol", "score", "glimpse", "blind"),
    [
        ({}, 1, False, False),  # the result follows the lock at once
        ({"assist_uncertain_only": True}, 1, False, True),
        ({"assist_uncertain_only": True}, 2, False, False),
        ({"design": Design.UNAIDED_FIRST}, 1, False, True),
        ({"design": Design.UNAIDED_FIRST}, 1, True, False),
    ],
)
def test_a_result_counts_as_seen_also_without_an_aided_lock(tmp_path, narrow_model, protocol, score, glimpse, blind):
    folder, packs = one_scan(tmp_path, narrow_model, readers=["R1"], **protocol)
    read_pack(packs[0], 1, lambda *_: score)
    if glimpse:
        with opened(packs[0]) as reading:
            reading.present()
            reading.pause()
    redraw(folder)
    assert not_blind(read_again(folder, packs)) == (set() if blind else {("R1", BIG)})


def test_in_a_crossover_only_an_unaided_first_pass_follows_the_result_without_a_washout(tmp_path, narrow_model):
    folder, packs = one_scan(tmp_path, narrow_model, design=Design.CROSSOVER)
    for reader in ("R1", "R2"):
        release_reader(folder, reader, BY, "No time to wait")
    first = read_again(folder, packs)
    (unaided_first,) = {read.reader for read in first.reads if (read.session, read.condition) == (1, Condition.UNAIDED)}
    redraw(folder)
    assert (not_blind(first), not_blind(read_again(folder, packs))) == (set(), {(unaided_first, BIG)})


def another_series(folder, source, case_id):
    study = Study(folder)
    set_exclusion(study, study.case_named(case_id).code, True, BY, "Wrong series")
    rows = [row | {"id": case_id, "patient": ""} for row in write_cases(source, 5) if row["id"] == "CASE-004"]
    return write_sheet(source / "cases.csv", rows)


def test_another_scan_takes_an_excluded_cases_name_and_code_and_is_blind_only_to_new_eyes(packed, tmp_path):
    folder, packs = packed
    read_pack(packs[0])
    wrong = Study(folder).case_named("CASE-000")
    assert add_cases(folder, another_series(folder, tmp_path / "right", "CASE-000"), BY, "Venous phase") == 1
    results = read_again(folder, packs)
    assert {case.id: case.code for case in results.cases}["CASE-000"] == "C001"
    assert [(each.case, each.code) for each in results.exclusions] == [("CASE-000 (replaced)", "C004")]
    assert not_blind(results) == {("R1", BIG), ("R1", "small reactive")}
    assert [(each.reader, each.case) for each in results.unblinded_impressions] == [("R1", "CASE-000")] * 2
    assert "Added another scan for case C001" in [each.change for each in with_codes(results).deviations]
    with pytest.raises(InputError, match="has taken this scan's place"):
        set_exclusion(Study(folder), wrong.code, False, BY, "After all")


def test_a_practice_case_that_readers_were_given_is_not_scored_through_another_series(tmp_path, narrow_model):
    folder, _ = make_packs(tmp_path, narrow_model, rows=write_cases(tmp_path / "source", 1, practice=1))
    with pytest.raises(InputError, match="can never be scored"):
        add_cases(folder, another_series(folder, tmp_path / "right", "CASE-001"), BY, "Venous phase")
    assert [case.id for case in Study(folder).cases.values()] == ["CASE-000", "CASE-001"]


def test_an_excluded_case_is_replaced_neither_by_another_patient_nor_by_a_file_that_is_gone(packed, tmp_path):
    folder, _ = packed
    set_exclusion(Study(folder), Study(folder).case_named("CASE-000").code, True, BY, "Withdrew consent")
    rows = write_cases(tmp_path / "more", 4)
    (tmp_path / "more/hospital-file-0.nrrd").unlink()
    with pytest.raises(InputError, match="another patient's"):
        add_cases(folder, write_sheet(tmp_path / "more/other.csv", [rows[-1] | {"id": "CASE-000"}]), BY, "More")
    assert add_cases(folder, write_sheet(tmp_path / "more/cases.csv", rows), BY, "More") == 1
