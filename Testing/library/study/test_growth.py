from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodalstaging.core.cases.case_list import CaseRow, with_patients
from nodalstaging.core.cases.pathology import NodeTruth, Pathology, PatientEne
from nodalstaging.core.errors import InputError
from nodalstaging.study import journal, reading
from nodalstaging.study.access import open_with_passphrase, reset_passphrase, set_passphrase
from nodalstaging.study.annotation import EditConflictError, NodeDraft, annotate_case, drafts_of, snapshot
from nodalstaging.study.closing import close_study, reopen_study
from nodalstaging.study.collecting import collect
from nodalstaging.study.creation import create_study
from nodalstaging.study.export import export_study
from nodalstaging.study.freezing import freeze_study
from nodalstaging.study.growth import add_cases, set_context, set_patient, set_practice, skip_unread_case
from nodalstaging.study.intake import relabelled
from nodalstaging.study.outcome import load_results
from nodalstaging.study.pack import read_manifest
from nodalstaging.study.packing import pack_study, preview_pack, update_packs
from nodalstaging.study.protocol import Condition, Design, Protocol
from nodalstaging.study.readers import add_readers, release_reader, withdraw_reader
from nodalstaging.study.record import Study
from nodalstaging.study.status import reads_by_case, study_status
from support.study import (
    ball,
    copy_of,
    make_packs,
    make_study,
    opened,
    read_pack,
    read_steps,
    tiny_scan,
    write_cases,
    write_sheet,
)

BY = "Coordinator"


def grown_list(folder, count):
    return write_sheet(folder / "more/cases.csv", write_cases(folder / "more", count))


def set_clock(monkeypatch, days):
    monkeypatch.undo()
    now = journal.utc_now
    for module in (journal, reading):
        monkeypatch.setattr(module, "utc_now", lambda: now() + timedelta(days=days))


def test_a_study_starts_with_nothing_and_grows_freely_until_the_freeze(tmp_path, narrow_model):
    create_study(folder := tmp_path / "study", [], Protocol("T"), [], BY)
    assert study_status(folder).next_step == "Add the scans."
    assert [add_cases(folder, grown_list(tmp_path, count), BY) for count in (1, 2, 2)] == [1, 1, 0]
    add_readers(folder, ["Ana", "Ben"], BY)
    withdraw_reader(folder, "ben", BY)
    with pytest.raises(InputError, match="no model file"):
        freeze_study(folder)
    assert freeze_study(folder, narrow_model, device="cpu") == 2
    assert [pack.name for pack in pack_study(folder, tmp_path / "packs")] == ["Ana"]
    assert load_results(folder).deviations == ()
    assert len(list((folder / "scans").iterdir())) == 2


@pytest.mark.parametrize("design", [Design.SEQUENTIAL, Design.UNAIDED_FIRST, Design.CROSSOVER])
def test_added_scans_reach_a_half_read_pack_whose_answers_and_order_stay(tmp_path, narrow_model, design):
    folder, (pack, _) = make_packs(tmp_path, narrow_model, design=design)
    read_pack(pack, 2)
    before = read_manifest(pack).steps
    with pytest.raises(InputError, match="protocol deviation"):
        add_cases(folder, grown_list(tmp_path, 5), BY)
    assert add_cases(folder, grown_list(tmp_path, 5), BY, "Second year") == 2
    assert freeze_study(folder, device="cpu") == 2
    assert study_status(folder).outdated_packs == ("R1", "R2")
    update_packs(folder, [pack])
    after = read_manifest(pack).steps
    assert tuple(step for step in after if step in before) == before
    assert (after[:3], len(after)) == (before[:3], 10)
    assert [step.session for step in after] == sorted(step.session for step in after)
    status = study_status(folder)
    assert (status.readers[0].reads_done, status.outdated_packs) == (2, ("R2",))
    assert load_results(folder).deviations[0].change == "Added case CASE-003, case CASE-004"


def test_a_changed_or_added_node_is_read_again_and_the_others_are_not(packed):
    folder, (pack, _) = packed
    read_pack(pack, score=lambda *_: 1)
    study = Study(folder)
    case = study.case_named("CASE-000")
    small, big = drafts_of(case)
    added = NodeDraft(ball(tiny_scan(0), (0, 15, 0), 4, "third"), NodeTruth(pathology=Pathology.BENIGN))
    wider = replace(big, node=ball(tiny_scan(0), (-12, 0, -12), 9, big.node.name))
    annotate_case(study, case.code, [small, wider, added], None, BY, "Slides reviewed")
    freeze_study(folder, device="cpu")
    update_packs(folder, [pack])
    assert study_status(folder).readers[0].state == "reading"
    assert reads_by_case(Study(folder))[case.code] == (0, 4)
    assert len(read_pack(pack, score=lambda *_: 4)) == 4
    collect(folder, [pack])
    results = load_results(folder)
    assert {read.node for read in results.reads if read.score == 4} == {"CASE-000/third"}
    assert [(read.node, read.score) for read in results.unblinded_reads] == [("CASE-000/big one with ENE", 4)] * 2
    assert (len(results.reads), results.readers[0].finished) == (10, True)
    assert "read 2 of the nodes after" in results.deviations[-2].change
    assert "scores of 1 node are not analysed" in results.deviations[-1].change


@given(st.lists(st.sampled_from([None, "0", "1", "2", "a", "A", "case 1"]), min_size=1, max_size=5), st.integers(0, 5))
@settings(derandomize=True, max_examples=200)
def test_two_lists_give_the_same_patients_as_one(patients, first):
    class Stored:
        def __init__(self, number, patient):
            self.id = self.code = str(number)
            self.patient_given, self.patient = patient or "", ""

    cases = [Stored(number, patient) for number, patient in enumerate(patients)]
    relabelled([], cases[:first], {}, BY)
    events, _ = relabelled(cases[:first], cases[first:], {}, BY)
    labels = {case.code: case.patient for case in cases}
    labels |= {event.data["case"]: event.data["details"]["patient"] for event in events}
    at_once = with_patients([CaseRow(id=str(number), patient=patient) for number, patient in enumerate(patients)])
    assert list(labels.values()) == [row.patient_label for row in at_once]


def test_a_later_scan_joins_its_patient_and_never_a_case_that_only_has_that_id(tmp_path, narrow_model):
    rows = write_cases(tmp_path / "source", 4)
    first = [row | {"patient": "" if row["id"] == "CASE-000" else row["patient"]} for row in rows[:3]]
    folder = make_study(tmp_path, narrow_model, first, frozen=False)
    later = [row | {"patient": "CASE-000", "patient_ene": "unknown"} for row in rows[3:5]]
    clash = write_sheet(tmp_path / "source/2.csv", [*later, rows[5] | {"patient": "mrn-00001", "patient_ene": "yes"}])
    with pytest.raises(InputError, match="CASE-003: another case of this patient has a different ENE status"):
        add_cases(folder, clash, BY)
    assert len(list((folder / "scans").iterdir())) == 2
    add_cases(folder, write_sheet(clash, [*later, rows[5] | {"patient": "mrn-00001", "patient_ene": ""}]), BY)
    study = Study(folder)
    assert [(case.patient, study.patients[case.patient]) for case in study.cases.values()] == [
        ("case CASE-000", "yes"),
        ("MRN-00001", "no"),
        ("CASE-000", "unknown"),
        ("MRN-00001", "no"),
    ]
    set_patient(folder, study.case_named("CASE-000").code, "Someone", BY)
    assert Study(folder).patients == {"Someone": "yes", "MRN-00001": "no", "CASE-000": "unknown"}


def test_a_known_id_with_another_scan_and_a_known_scan_with_another_id_are_refused(packed, tmp_path):
    rows = write_cases(tmp_path / "more", 4)
    for row, expected in ((rows[5] | {"id": "CASE-001"}, "another scan"), (rows[2] | {"id": "new"}, "the same scan")):
        with pytest.raises(InputError, match=expected):
            add_cases(packed[0], write_sheet(tmp_path / "more/t.csv", [row]), BY, "More")


def test_a_bad_case_waits_to_be_fixed_or_skipped_and_keeps_no_other_out(tmp_path, narrow_model):
    rows = write_cases(tmp_path, 3)
    sheet = write_sheet(tmp_path / "t.csv", [*rows[:2], rows[2] | {"ct": "gone.nrrd"}, rows[3] | {"level": "11"}])
    create_study(folder := tmp_path / "study", sheet, Protocol("T"), ["R1"], BY, narrow_model, keep_unread=True)
    study = Study(folder)
    assert ([case.id for case in study.cases.values()], list(study.unread_cases)) == (
        ["CASE-000"],
        ["CASE-001", "CASE-002"],
    )
    with pytest.raises(InputError, match="Fix it, or skip it"):
        freeze_study(folder)
    add_cases(folder, [replace(row, ct=tmp_path / rows[2]["ct"]) for row in study.unread_cases["CASE-001"].rows], BY)
    skip_unread_case(folder, "CASE-002", BY)
    assert freeze_study(folder, device="cpu") == 2
    assert load_results(folder).nodes[-1].pathology is Pathology.BENIGN


def test_a_replaced_reader_keeps_their_answers_and_the_new_one_takes_their_halves(tmp_path, narrow_model):
    folder, packs = make_packs(tmp_path, narrow_model, readers=("A", "B", "C"), design=Design.CROSSOVER)
    read_pack(packs[1], 2)
    collect(folder, packs)
    for name, expected in (("b", "name of their own"), (BY, "cannot be one")):
        with pytest.raises(InputError, match=expected):
            withdraw_reader(folder, "B", BY, "Moved away", name)
    withdraw_reader(folder, "B", BY, "Moved away", "D")
    assert [pack.name for pack in pack_study(folder, packs[0].parent)] == ["A", "C", "D"]
    assert set(read_manifest(packs[0].parent / "D").steps) == set(read_manifest(packs[1]).steps)
    readers = load_results(folder).readers
    assert [(each.code, each.withdrawn, each.reads_done) for each in readers[1::2]] == [
        ("R2", True, 2),
        ("R4", False, 0),
    ]


def test_a_reader_who_was_withdrawn_by_mistake_is_taken_back_with_their_answers(packed):
    folder, (pack, _) = packed
    read_pack(pack, 2)
    collect(folder, [pack])
    before = load_results(folder).readers
    withdraw_reader(folder, "R1", BY, "Left")
    add_readers(folder, ["r1"], BY, "That was R2")
    assert load_results(folder).readers == before


def test_closing_fixes_the_data_and_ends_the_looks(packed, tmp_path):
    folder, (pack, _) = packed
    read_pack(pack, 2)
    collect(folder, [pack])
    export_study(folder, tmp_path / "interim")
    close_study(folder, BY)
    closed = load_results(folder)
    assert not collect(folder, [pack])[0].new_records
    read_pack(pack)
    for change in (
        lambda: collect(folder, [pack]),
        lambda: add_readers(folder, ["R3"], BY, "Late"),
        lambda: freeze_study(folder),
    ):
        with pytest.raises(InputError, match="is closed"):
            change()
    export_study(folder, tmp_path / "final")
    assert load_results(folder) == closed
    assert [look.what for look in closed.looks] == ["export"]
    reopen_study(folder, BY, "Late answers")
    collect(folder, [pack])
    assert load_results(folder).deviations[0].reason == "Late answers"


def test_a_stale_form_writes_only_its_own_edits_and_stops_on_a_conflict(packed):
    mine, theirs = Study(packed[0]), Study(packed[0])
    code = mine.case_named("CASE-000").code
    form = snapshot(mine, code)
    small, big = form.drafts

    def edited(draft, **truth):
        return replace(draft, truth=replace(draft.truth, **truth))

    annotate_case(
        theirs, code, [edited(small, pathology=Pathology.METASTATIC), big], PatientEne.UNKNOWN, "Other", "Slides"
    )
    annotate_case(mine, code, [edited(small, level="III"), big], form.patient_ene, BY, "Level")
    assert drafts_of(mine.cases[code])[0].truth == NodeTruth("III", Pathology.METASTATIC)
    assert mine.patients["MRN-00000"] is PatientEne.UNKNOWN
    for drafts in ([edited(small, pathology=Pathology.ENE), big], [big]):
        with pytest.raises(EditConflictError, match="'small reactive'"):
            annotate_case(mine, code, drafts, None, BY, "Stale", opened=form)
    assert len(Study(packed[0]).deviations) == 2


@pytest.mark.parametrize("collected_after_days", [0, 30])
def test_the_washout_is_the_one_that_happened(tmp_path, narrow_model, monkeypatch, collected_after_days):
    folder, (pack, _) = make_packs(tmp_path, narrow_model, design=Design.CROSSOVER)
    read_pack(pack, 3)
    set_clock(monkeypatch, 29)
    read_pack(pack)
    set_clock(monkeypatch, collected_after_days)
    collect(folder, [pack])
    results = load_results(folder)
    assert results.readers[0].washout_days == pytest.approx(min(collected_after_days, 29), abs=0.01)
    assert [deviation.change for deviation in results.deviations] == [
        "The times of 3 of this reader's reads cannot be true",
        "This reader's shortest washout was 0.0 days, and not the 28 of the protocol",
    ] * (not collected_after_days)


def test_a_released_reader_goes_on_and_the_short_washout_is_reported(tmp_path, narrow_model):
    folder, (pack, _) = make_packs(tmp_path, narrow_model, design=Design.CROSSOVER)
    read_pack(pack, 3)
    release_reader(folder, "R1", BY, "Their clock was a year fast")
    update_packs(folder, [pack])
    read_pack(pack)
    collect(folder, [pack])
    assert load_results(folder).deviations[-1].reason == "The reader was released early."


def test_a_later_read_on_a_slow_clock_never_displaces_a_collected_one(packed, tmp_path, monkeypatch):
    folder, (pack, _) = packed
    laptop = copy_of(pack, tmp_path / "laptop")
    read_pack(pack, 1, lambda *_: 1)
    collect(folder, [pack])
    set_clock(monkeypatch, -365)
    read_pack(laptop, 1, lambda *_: 4)
    set_clock(monkeypatch, 0)
    collect(folder, [laptop])
    assert {read.score for read in load_results(folder).reads} == {1}


def test_a_pack_holds_the_context_and_only_a_practice_cases_truth(tmp_path, narrow_model):
    rows = [
        row | {"context": f"Tonsil,\n{row['id'][-1]} cm"} for row in write_cases(tmp_path / "source", 1, practice=1)
    ]
    folder, (pack, _) = make_packs(tmp_path, narrow_model, rows=rows)
    (scored, practice), manifest = Study(folder).cases, read_manifest(pack)
    assert manifest.contexts == {scored: "Tonsil, 0 cm", practice: "Tonsil, 1 cm"}
    assert {code: list(truth.values()) for code, truth in manifest.practice_truth.items()} == {
        practice: [NodeTruth("IIA", Pathology.BENIGN)]
    }
    with pytest.raises(InputError, match="never be scored"):
        set_practice(folder, practice, False, BY, "Short of cases")
    set_context(folder, scored, "", BY, "It gave the answer away")
    assert list(read_manifest(update_packs(folder, [pack])[0]).contexts) == [practice]


@pytest.mark.parametrize("frozen", [False, True])
def test_a_preview_reads_like_a_pack_and_is_never_collected(tmp_path, narrow_model, frozen):
    folder = make_study(tmp_path, narrow_model, write_cases(tmp_path / "source", 1), frozen=frozen)
    with opened(preview_pack(folder, tmp_path / "preview")) as preview:
        assert {key[1] for key in read_steps(preview)} == (set(Condition) if frozen else {Condition.UNAIDED})
    with pytest.raises(InputError, match="is a preview"):
        collect(folder, [tmp_path / "preview"])


def test_each_opening_is_recorded_and_a_lost_passphrase_loses_nothing(packed):
    folder, before = packed[0], load_results(packed[0])
    set_passphrase(folder, "café au lait", BY)
    open_with_passphrase(folder, "cafe\N{COMBINING ACUTE ACCENT} au lait", "Annotator")
    for phrase, name, expected in (("guess", "Visitor", "not the study's"), ("café au lait", "R1", "is a reader")):
        with pytest.raises(InputError, match=expected):
            open_with_passphrase(folder, phrase, name)
    reset_passphrase(folder, "another", BY, "Forgotten")
    assert [(each.by, each.what) for each in open_with_passphrase(folder, "another", BY).openings] == [
        (BY, "set the passphrase"),
        ("Annotator", "opened the study"),
        ("Visitor", "gave a wrong passphrase"),
        (BY, "reset the passphrase"),
        (BY, "opened the study"),
    ]
    assert b"au lait" not in (folder / "study.sqlite").read_bytes()
    after = load_results(folder)
    assert (after.nodes, after.deviations[0].reason) == (before.nodes, "Forgotten")
    with pytest.raises(InputError, match="cannot be one"):
        add_readers(folder, ["Annotator"], BY, "Short of readers")
