"""Keys answer the item on screen, and do the same in both steps."""

import shutil
from contextlib import suppress
from uuid import uuid4

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nodalstaging.core.errors import InputError
from nodalstaging.study.answer_keys import AnswerKeys
from nodalstaging.study.answers import WHOLE_SCAN, Answer
from nodalstaging.study.guide import reader_guide
from nodalstaging.study.protocol import Design, Protocol, scale_of
from nodalstaging.study.questions import GRADE_QUESTION, SIGNS_QUESTION
from support.questions import EVERY_QUESTION, MUSCLE
from support.study import make_packs, opened, write_cases

KEYS = st.sampled_from([*"012345QWASDFBN", "I1", "I2", "I9", "4SI1"])


@pytest.fixture(scope="module")
def template(tmp_path_factory, narrow_model):
    folder = tmp_path_factory.mktemp("keys")
    rows = write_cases(folder / "source", 1)
    return make_packs(folder, narrow_model, rows=rows, readers=["R1"], questions=EVERY_QUESTION, cannot_assess=True)[1][
        0
    ]


@pytest.fixture
def reading(template, tmp_path):
    with opened(shutil.copytree(template, tmp_path / "pack")) as reading:
        reading.present()
        yield reading


def press(reading, keys):
    keyboard = AnswerKeys(reading.protocol)
    for key in keys:
        with suppress(InputError):
            if key in "BN":
                reading.move({"B": -1, "N": 1}[key])
            elif keyboard.press(reading, key) is not None:
                return  # the panel gives the keys that follow to that question's field


def after(answer, keys, on_a_node):
    """What the keys mean, as the manual gives it."""
    replies = dict(answer.replies)
    if keys in "01234":
        return Answer(int(keys) or None, keys == "0", replies)
    if on_a_node and keys in "QW":
        ticked = set(replies.pop("signs", ())) ^ {SIGNS_QUESTION.options["QW".index(keys)]}
        replies |= {"signs": tuple(filter(ticked.__contains__, SIGNS_QUESTION.options))} if ticked else {}
    elif on_a_node and keys in "ASDF":
        replies["grade"] = GRADE_QUESTION.options["ASDF".index(keys)]
    elif on_a_node and keys in ("I1", "I2"):
        replies["muscle"] = MUSCLE.options[int(keys[1]) - 1]
    return Answer(answer.score, answer.cannot_assess, replies)


@settings(max_examples=40, deadline=None)
@given(sequence=st.lists(KEYS, max_size=14))
@example(sequence=["B", "I1"])
def test_each_answer_is_stored_for_the_item_on_screen_and_both_steps_visit_the_same_items(template, sequence):
    sequence = [keys for each in sequence for keys in (["4", "S", "I1"] if each == "4SI1" else [each])]
    visits = []
    with opened(shutil.copytree(template, template.with_name(uuid4().hex))) as reading:
        for _ in ("unaided", "aided"):
            reading.present()
            step, expected = reading.step, {item: reading.answer(item) for item in reading.items}
            visits.append([])
            for keys in sequence:
                on_screen = reading.item
                expected[on_screen] = after(expected[on_screen], keys, on_screen != WHOLE_SCAN)
                press(reading, keys)
                visits[-1].append(reading.item)
                assert {item: reading.answer(item) for item in reading.items} == expected
            for item in filter(reading.missing, reading.items):
                reading.go_to(item)
                press(reading, "0")
                expected[item] = after(expected[item], "0", True)
            reading.lock()
            assert reading.locked_answers(step) == expected
    assert visits[0] == visits[1]


def test_the_digit_of_a_nodes_question_never_scores_the_whole_scan(tmp_path, narrow_model):
    rows = write_cases(tmp_path / "source", 1)
    _, (pack,) = make_packs(tmp_path, narrow_model, rows=rows, readers=["R1"], questions=(MUSCLE,))
    with opened(pack) as reading:
        reading.present()
        reading.go_to(WHOLE_SCAN)
        press(reading, "I1")
        assert reading.answer(WHOLE_SCAN) == Answer()
        press(reading, "I12")
        assert reading.answer(WHOLE_SCAN).score == 2


def test_a_score_waits_for_the_grade_in_both_steps_and_on_a_second_visit(reading):
    first, second, _ = reading.items
    for _ in ("unaided", "aided"):
        reading.present()
        for _visit in range(2):
            reading.go_to(first)
            press(reading, "4S")
            assert reading.item == first
            press(reading, "I2")
            assert reading.item == second
        press(reading, "04")
        reading.lock()


def test_a_refused_lock_names_what_is_missing_and_goes_there(reading):
    press(reading, "4SI1" + "3I1N4")
    with pytest.raises(InputError, match=r"Node 2 is unanswered. Give it a reply to 'Grade \(HNCIG\)'\.$"):
        reading.lock()
    assert reading.item == reading.items[1]


@pytest.mark.parametrize("interrupt", ["lock", "pause"])
def test_the_last_missing_reply_moves_on_so_that_the_next_score_is_the_next_nodes(reading, interrupt):
    press(reading, "4")
    with suppress(InputError):
        getattr(reading, interrupt)()
    reading.present()
    press(reading, "SI1" + "2")
    assert [reading.answer(item).score for item in reading.items] == [4, 2, None]


def test_keeping_never_replaces_what_was_answered_with_the_model(reading):
    first, second, _ = reading.items
    press(reading, "Q4SI1" + "3SI1" + "4")
    reading.lock()
    reading.present()
    for keys in ("Q2", "F"):
        press(reading, keys)
        reading.keep()
    muscle = {"muscle": MUSCLE.options[0]}
    assert reading.answer(first) == Answer(2, False, {"grade": "1: Perinodal fat"} | muscle)
    assert reading.answer(second) == Answer(3, False, {"grade": "3: Adjacent structures"} | muscle)
    reading.go_to(first)
    with pytest.raises(InputError, match="Your new answers for this row stand"):
        reading.keep()
    assert (reading.item, reading.answer(first).score) == (first, 2)


def test_a_contradiction_is_raised_once_for_a_scan(reading):
    press(reading, "4SI1" + "1FI1" + "1")
    assert reading.doubts() == [
        "Node 1 is scored 4, which is positive, but the whole scan 1.",
        "Node 2 is scored 1, but graded '3: Adjacent structures'.",
    ]
    assert reading.doubts() == []
    reading.lock()
    reading.present()
    for _ in reading.items:
        reading.keep()
    assert reading.doubts() == []
    press(reading, "2")
    assert reading.doubts() == ["Node 1 is scored 4, which is positive, but the whole scan 2."]


def test_a_positive_scan_with_negative_nodes_is_no_contradiction(reading):
    press(reading, "1AI1" + "2SI1" + "4")
    assert reading.doubts() == []


def test_a_score_of_zero_is_a_score(tmp_path, narrow_model):
    rows = write_cases(tmp_path / "source", 1)
    _, (pack,) = make_packs(tmp_path, narrow_model, rows=rows, readers=["R1"], scale=scale_of(continuous=True))
    with opened(pack) as reading:
        reading.present()
        assert AnswerKeys(reading.protocol).press(reading, "0") == ""
        with pytest.raises(InputError, match="from 0 to 100"):
            reading.score(101)
        for score in (0, 100, 50):
            reading.score(score)
        reading.lock()
        assert [reading.earlier_answer(item).score for item in reading.items] == [0, 100, 50]


def test_the_guide_lists_this_studys_keys_and_keeps_its_text_as_text():
    protocol = Protocol("<b>Trial", questions=EVERY_QUESTION, instructions="Look <script>\ntwice")
    page = reader_guide(protocol, model_accuracy="AUC 0.86")
    for wanted in ("&lt;b&gt;Trial", "Look &lt;script&gt;<br>twice", "AUC 0.86", "QWERTYU", "I, then a digit"):
        assert wanted in page
    assert "1, ENE very unlikely; 2, ENE unlikely" in page
    assert "AUC" not in reader_guide(Protocol("T", Design.UNAIDED), model_accuracy="AUC 0.86")
    assert "confirm the contour" in reader_guide(protocol, reviewing=True)
