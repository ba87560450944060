"""A pack that is brought up to date, and a clock that is wrong."""

from dataclasses import replace
from datetime import timedelta

import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.study import reading as reading_module
from nodalstaging.study.answers import WHOLE_SCAN, AnswerSheet
from nodalstaging.study.journal import Event, Journal, timestamp, utc_now
from nodalstaging.study.looking_back import LookingBack, debriefing
from nodalstaging.study.pack import ANSWERS, OpenPack, Purpose
from nodalstaging.study.packing import pack_study
from nodalstaging.study.protocol import Condition, Design
from nodalstaging.study.questions import Question, QuestionKind
from nodalstaging.study.reading import Reading
from nodalstaging.study.reviewing import Reviewing
from nodalstaging.study.voxels import mask_text
from support.study import ball, make_packs, make_study, opened, read_steps, tiny_scan, write_cases

UNAIDED, AIDED = Condition


@pytest.fixture
def open_pack(tmp_path, narrow_model):
    packs = []

    def make(scans=1, practice=0, **protocol):
        rows = write_cases(tmp_path / "source", scans, practice)
        packs.append(OpenPack(make_packs(tmp_path, narrow_model, rows=rows, readers=["R1"], **protocol)[1][0]))
        return packs[0]

    yield make
    packs[0].close()


@pytest.fixture
def set_clock(monkeypatch):
    def set_to(pack, days):
        now = utc_now() + timedelta(days=days)
        monkeypatch.setattr(reading_module, "utc_now", lambda: now)
        monkeypatch.setattr(pack, "event", lambda kind, data: Event(kind, "R1", data, at=timestamp(now)))
        pack.record(pack.event("opened", {}))
        return Reading(pack)

    return set_to


def redraw_first_node(pack, code):
    first, *others = pack.manifest.nodes[code]
    redrawn = replace(first, mask=mask_text(ball(tiny_scan(0), (12, 4, 10), 7).mask))
    pack.manifest = replace(pack.manifest, nodes={**pack.manifest.nodes, code: (redrawn, *others)})
    return first, redrawn


def test_only_a_changed_node_is_read_again_unaided_and_then_aided(open_pack):
    pack = open_pack()
    read_steps(Reading(pack), score=lambda *_: 1)
    (code,) = pack.manifest.nodes
    old, new = redraw_first_node(pack, code)
    reading = Reading(pack)
    assert (reading.is_reread, reading.items, reading.answer(new.id).score) == (True, (new.id,), None)
    assert reading.present().assistance == {}
    read_steps(reading, 1, lambda *_: 3)
    assert (list(reading.present().assistance), reading.earlier_answer(new.id).score) == ([new.id], 3)
    read_steps(reading, 1, lambda *_: 4)
    assert (reading.step, pack.sheet.repeats) == (None, [])
    for condition, again in ((UNAIDED, 3), (AIDED, 4)):
        scores = [pack.sheet.read_of(code, condition, new.id, each.digest).answers[new.id].score for each in (old, new)]
        assert scores == [1, again]


def test_an_answer_to_the_old_contour_does_not_pass_to_the_new_one_before_the_lock(open_pack):
    pack = open_pack()
    reading = Reading(pack)
    reading.present()
    reading.score(4)
    reading.score(2)
    redraw_first_node(pack, reading.step.case)
    assert [Reading(pack).answer(item).score for item in reading.items] == [None, 2, None]


@pytest.mark.parametrize(("score", "aided_items"), [(1, []), (2, [1])])
def test_a_changed_node_is_assisted_only_if_its_new_score_is_uncertain(open_pack, score, aided_items):
    pack = open_pack(assist_uncertain_only=True)
    read_steps(Reading(pack), score=lambda *_: 2)
    redraw_first_node(pack, next(iter(pack.manifest.nodes)))
    given = read_steps(Reading(pack), score=lambda *_: score)
    assert [1 for _, condition, _ in given if condition is AIDED] == aided_items
    assert Reading(pack).step is None


def test_the_read_that_was_collected_first_counts_whatever_the_clocks_said():
    def lock(score, at):
        answers = {item: {"score": score, "cannot_assess": False, "replies": {}} for item in ("n", WHOLE_SCAN)}
        data = {"case": "c", "condition": "unaided", "answers": answers, "digests": {"n": "d"}, "seconds": {}}
        return Event("lock", "R1", data | {"shown": [], "order": 1, "session": 1, "frozen_key": "k"}, at=at)

    sheet = AnswerSheet([lock(1, "2027-01-01"), lock(4, "2020-01-01")])
    assert sheet.read_of("c", UNAIDED, "n", "d").answers["n"].score == 1
    assert (len(sheet.repeats), sheet.rereads, sheet.read_of("c", UNAIDED, "n", "other")) == (1, {}, None)


@pytest.mark.parametrize(("first_pass", "later"), [(365, 0), (0, -365)])
def test_a_clock_that_was_a_year_out_costs_one_washout_and_no_more(open_pack, set_clock, first_pass, later):
    pack = open_pack(2, design=Design.CROSSOVER, washout_days=14)
    read_steps(set_clock(pack, first_pass), 2)
    waiting = [set_clock(pack, later + days).washout_ends is not None for days in (0, 13.9, 14.1)]
    assert waiting == [True, True, False]


def test_one_opening_on_a_slow_clock_does_not_shorten_the_washout(open_pack, set_clock):
    pack = open_pack(2, design=Design.CROSSOVER)
    read_steps(set_clock(pack, 0), 2)
    set_clock(pack, -365)
    assert set_clock(pack, 1).washout_ends
    pack.manifest = replace(pack.manifest, released=True)
    assert set_clock(pack, 1).washout_ends is None


def test_a_scan_that_changes_in_the_second_pass_waits_alone(open_pack, set_clock):
    pack = open_pack(3, design=Design.CROSSOVER, washout_days=14)
    read_steps(set_clock(pack, 0), 3)
    read_steps(reading := set_clock(pack, 15), 1)
    changed = reading.step.case
    redraw_first_node(pack, changed)
    reading = set_clock(pack, 15)
    assert (reading.step.case, reading.step.session) == (changed, 1)
    read_steps(reading, 1)
    assert reading.step.case != changed
    read_steps(reading, 1)
    assert (reading.step.case, reading.washout_ends is not None) == (changed, True)
    assert read_steps(set_clock(pack, 30))


def test_the_first_pass_cannot_be_looked_at_again_until_its_scan_is_read_twice(open_pack, set_clock):
    pack = open_pack(2, design=Design.CROSSOVER)
    read_steps(reading := set_clock(pack, 0), 2)
    assert len(reading.amendable) == 2
    with pytest.raises(InputError, match="during a washout"):
        LookingBack(set_clock(pack, 1), reading.amendable[0])
    reading = set_clock(pack, 29)
    case = reading.step.case
    assert reading.amendable == []
    read_steps(reading, 1)
    assert [step.case for step in reading.amendable] == [case, case]


def test_a_practice_scan_shows_its_truth_after_its_last_lock_and_no_other_scan_does(open_pack):
    reading, truths = Reading(open_pack(practice=1)), []
    while step := reading.step:
        read_steps(reading, 1)
        back = debriefing(reading, step)
        truths.append(back and [truth.pathology for truth in back.truth.values()])
    assert truths == [None, ["benign"], None, None]


def test_a_review_tells_a_correction_from_a_contour_of_another_node(tmp_path, narrow_model):
    study = make_study(tmp_path, narrow_model, write_cases(tmp_path / "source", 2)[2:], ["R1"], frozen=False)
    with opened(pack_study(study, tmp_path / "packs", purpose=Purpose.REVIEW)[0], Reviewing) as reviewing:
        scan, _ = reviewing.present()
        drawn = [ball(scan, centre, 4) for centre in ((12, 4, 10), (19, 4, 10), (-12, 0, -12))]
        empty = Node("", Volume(drawn[0].mask.voxels & False, scan.affine))
        assert [reviewing.is_elsewhere(node) for node in (*drawn, empty)] == [False, False, True, False]


def test_a_text_is_on_disk_while_it_is_typed_and_only_its_end_moves_on(open_pack):
    pack = open_pack(questions=(Question("why", "Why?", kind=QuestionKind.TEXT, required=True),))
    reading = Reading(pack)
    reading.present()
    first, second, _ = reading.items
    reading.score(3)
    reading.go_to(first)
    for text in ("Str", "Strand"):
        reading.reply_so_far("why", text)
    stored = AnswerSheet(Journal(pack.folder / ANSWERS, pack.manifest.owner).unseen())
    assert (stored.drafts[reading.step.key][first].replies, reading.item) == ({"why": "Strand"}, first)
    reading.reply("why", "Stranding")
    assert reading.item == second


def test_a_reviewers_comment_is_kept_before_the_contour_is_confirmed(tmp_path):
    study = make_study(tmp_path, None, write_cases(tmp_path / "source", 1), ["R1"], frozen=False)
    (pack,) = pack_study(study, tmp_path / "packs", purpose=Purpose.REVIEW)
    with opened(pack, Reviewing) as reviewing:
        reviewing.save_comment("Too sm")
    with opened(pack, Reviewing) as reviewing:
        assert (reviewing.place, reviewing.comment) == (0, "Too sm")
