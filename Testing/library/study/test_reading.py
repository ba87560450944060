from datetime import timedelta

import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.study import reading as reading_module
from nodalstaging.study.answers import WHOLE_SCAN
from nodalstaging.study.collecting import collect
from nodalstaging.study.journal import utc_now
from nodalstaging.study.looking_back import LookingBack
from nodalstaging.study.outcome import load_results
from nodalstaging.study.protocol import Comparison, Condition, Design, Endpoint
from nodalstaging.study.questions import READY_MADE, ready_made
from nodalstaging.study.record import Study
from nodalstaging.study.status import study_status
from nodalstaging.study.stopwatch import IDLE_SECONDS, Stopwatch
from support.study import make_packs, opened, read_pack, read_steps, write_cases

UNAIDED, AIDED = Condition


def results_of(study, pack):
    collect(study, [pack])
    return load_results(study)


def test_each_score_reaches_the_results_for_its_own_node_reader_and_condition(packed):
    folder, packs = packed
    given = {reader: read_pack(pack) for reader, pack in zip(("R1", "R2"), packs, strict=True)}
    results, cases = results_of(folder, packs[0].parent), Study(folder).cases.values()
    items = {f"{case.id}/{c.name}": (case.code, c.id) for case in cases for c in case.contours}
    codes = {case.id: case.code for case in cases}
    assert (len(results.reads), len(results.impressions)) == (20, 12)
    for read in results.reads:
        code, item = items[read.node]
        assert read.score == given[read.reader][code, read.condition, item]
        assert (read.assistance_shown, read.model_sha256) == (read.condition is AIDED, results.model.sha256)
    for each in results.impressions:
        assert each.score == given[each.reader][codes[each.case], each.condition, WHOLE_SCAN]
    assert [each.order for each in results.impressions] == [1, 1, 2, 2, 3, 3] * 2


def test_nothing_from_the_model_appears_until_every_node_and_the_impression_are_locked(packed):
    with opened(packed[1][0]) as reading:
        for _ in reading.items:
            assert reading.present().assistance == {}
            with pytest.raises(InputError, match="unanswered"):
                reading.lock()
            reading.score(2)
        assert reading.item == WHOLE_SCAN
        assert reading.present().assistance == {}
        reading.lock()
        assert tuple(reading.present().assistance) == reading.items[:-1]


def test_a_slip_is_corrected_before_the_lock_and_amended_after_it(packed):
    folder, (pack, _) = packed
    with opened(pack) as reading:
        reading.present()
        step, node = reading.step, reading.item
        reading.score(1)
        reading.go_to(node)
        reading.score(3)
        while not reading.can_lock:
            reading.score(2)
        with pytest.raises(InputError, match="Only a locked answer"):
            LookingBack(reading, step)
        reading.lock()
        back = LookingBack(reading, step)
        with pytest.raises(InputError, match="No answer is changed"):
            back.amend("None")
        back.score(4)
        with pytest.raises(InputError, match="needs a reason"):
            back.amend(" ")
        back.amend("Wrong key")
        again = LookingBack(reading, step)
        assert (again.earlier_answer(node).score, again.answer(node).score) == (3, 4)
        assert again.present().assistance == {}
        reading.present()
        reading.keep()
        assert reading.answer(node).score == 3
    results = results_of(folder, pack)
    (amendment,) = results.amendments
    assert (amendment.first_score, amendment.score, amendment.reason) == (3, 4, "Wrong key")
    assert [read.score for read in results.reads if read.node == amendment.node] == [3]


def test_only_uncertain_scores_are_assisted_and_the_others_carry_over(tmp_path, narrow_model):
    folder, (pack, _) = make_packs(tmp_path, narrow_model, assist_uncertain_only=True)
    unsure = Study(folder).case_named("CASE-000").contours[1].id
    given = read_pack(pack, score=lambda _, step, item: 4 if step.condition is AIDED else 2 if item == unsure else 1)
    assert [item for _, condition, item in given if condition is AIDED] == [unsure, WHOLE_SCAN]
    results = results_of(folder, pack)
    aided = sorted((read.score, read.assistance_shown) for read in results.reads if read.condition is AIDED)
    assert aided == [(1, False)] * 4 + [(4, True)]
    assert results.readers[0].finished


def test_unaided_first_shows_the_model_only_after_the_last_unaided_lock_practice_included(tmp_path, narrow_model):
    rows = write_cases(tmp_path / "source", 2, practice=1)
    folder, (pack, _) = make_packs(tmp_path, narrow_model, rows=rows, design=Design.UNAIDED_FIRST)
    seen = []
    with opened(pack) as reading:
        while reading.step:
            seen.append((reading.step.practice, bool(reading.present().assistance)))
            read_steps(reading, 1)
    assert seen == [(practice, aided) for aided in (False, True) for practice in (True, False, False)]
    results = results_of(folder, pack)
    assert ({each.case for each in results.impressions}, results.practice_cases) == ({"CASE-000", "CASE-001"}, 1)


def test_the_unaided_design_packs_no_results_at_all(tmp_path, narrow_model):
    endpoint = Endpoint(comparison=Comparison.MODEL_VS_READERS)
    folder, (pack, _) = make_packs(tmp_path, narrow_model, design=Design.UNAIDED, endpoint=endpoint)
    read_pack(pack)
    assert not (pack / "sealed").exists()
    assert {read.condition for read in results_of(folder, pack).reads} == {UNAIDED}


def test_a_crossover_enforces_its_washout_and_hides_the_first_pass(tmp_path, narrow_model, monkeypatch):
    folder, (pack, _) = make_packs(tmp_path, narrow_model, design=Design.CROSSOVER, washout_days=14)
    read_pack(pack, 3)
    monkeypatch.setattr(reading_module, "utc_now", lambda: utc_now() + timedelta(days=13.99))
    with opened(pack) as reading:
        with pytest.raises(InputError, match="washout lasts until"):
            reading.present()
        with pytest.raises(InputError, match="No scan is on screen"):
            reading.score(1)
        monkeypatch.setattr(reading_module, "utc_now", lambda: utc_now() + timedelta(days=14.01))
        while reading.step:
            reading.present()
            with pytest.raises(InputError, match="no earlier score"):
                reading.keep()
            read_steps(reading, 1)
    reads = results_of(folder, pack).reads
    assert len({(read.node, read.session) for read in reads}) == len({(r.node, r.condition) for r in reads}) == 10


def test_the_optional_questions_are_stored_and_carried_into_the_rescoring(tmp_path, narrow_model):
    rows = write_cases(tmp_path / "source", 1)
    folder, (pack, _) = make_packs(
        tmp_path, narrow_model, rows=rows, questions=ready_made(*READY_MADE), cannot_assess=True
    )
    with opened(pack) as reading:
        reading.present()
        first = reading.item
        for sign in ("Central necrosis", "Matted nodes", "Fat stranding", "Matted nodes"):
            reading.choose("signs", sign)
        reading.reply("comment", "=1+1")
        reading.score(3)
        assert reading.item == first, "the grade is still to give"
        reading.choose("grade", "1: Perinodal fat")
        reading.score(None)
        reading.score(3)
        reading.lock()
        reading.present()
        for _ in reading.items:
            reading.keep()
        reading.lock()
        collect(folder, [pack])
        assert study_status(folder).missing_surveys == ("R1",)
        with pytest.raises(InputError, match="not on its scale"):
            reading.answer_survey({"tendency": 6})
        reading.answer_survey({"years": 0, "tendency": 2})
        assert not reading.survey_due
    results = results_of(folder, pack)
    findings = {"signs": ("Fat stranding", "Central necrosis"), "grade": "1: Perinodal fat"}
    expected = [(3, findings | {"comment": "=1+1"}), (None, {}), (3, findings), (None, {})]
    assert [(read.score, read.replies) for read in results.reads] == expected
    assert results.readers[0].survey == {"years": 0, "tendency": 2}
    assert not study_status(folder).missing_surveys


def test_what_the_study_does_not_ask_is_refused(packed):
    with opened(packed[1][0]) as reading:
        reading.present()
        for attempt, *arguments in ((reading.score, None), (reading.score, 5), (reading.reply, "comment", "x")):
            with pytest.raises(InputError):
                attempt(*arguments)
        assert not reading.pack.sheet.drafts


def test_reading_time_leaves_out_pauses_and_absences_and_survives_closing(packed):
    folder, (pack, _) = packed
    now = [0.0]

    def after(seconds, action):
        now[0] += seconds
        action()

    with opened(pack, stopwatch=Stopwatch(lambda: now[0])) as reading:
        after(50, reading.present)
        node_count = len(reading.items) - 1
        after(4, reading.pause)
        after(60, reading.present)
        after(IDLE_SECONDS + 1, reading.stopwatch.note_activity)
        after(3, reading.pause)
    with opened(pack, stopwatch=Stopwatch(lambda: now[0])) as reading:
        after(900, reading.present)
        for _ in reading.items:
            after(2, lambda: reading.score(1))
        after(1, reading.lock)
    results = results_of(folder, pack)
    assert [read.seconds for read in results.reads] == [9, 2][:node_count]
    assert results.impressions[0].scan_seconds == 7 + 2 * node_count + 3
