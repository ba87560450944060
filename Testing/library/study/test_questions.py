import argparse
import base64
import hashlib
import io
import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from nodalstaging.core.errors import InputError
from nodalstaging.study.commands.protocol_options import add_protocol_options, protocol_from_options
from nodalstaging.study.protocol import NodeMarker, Protocol, load_protocol, scale_of
from nodalstaging.study.question_table import read_questions
from nodalstaging.study.questions import GRADE_QUESTION, SIGNS_QUESTION, QuestionKind, Scope, key_for, reply_columns
from nodalstaging.study.teaching import teaching_picture
from support.questions import ARTEFACTS, CONFIDENCE, COUNT, EVERY_QUESTION, MUSCLE

TABLE = """question,kind,about,options,lowest,highest,required
Does it touch the muscle?,One choice,,No | Yes,,,
Grade,number,scan,,0,9,no
Artefacts,several,scan,Dental|Motion,,,
"""


def from_options(*options):
    parser = argparse.ArgumentParser()
    add_protocol_options(parser)
    return protocol_from_options(parser.parse_args(list(map(str, options)), argparse.Namespace(study=Path("trial"))))


def test_a_protocol_comes_back_whole_from_its_stored_form():
    protocol = Protocol("T", scale=scale_of(continuous=True), questions=EVERY_QUESTION, node_marker=NodeMarker.MARKER)
    protocol.check()
    assert load_protocol(json.loads(json.dumps(asdict(protocol)))) == protocol


def test_format_1_keeps_the_questions_that_it_asked():
    protocol = load_protocol({"title": "T", "extras": ["signs", "grade", "cannot-assess", "comment", "survey"]})
    assert protocol.cannot_assess
    assert [len(protocol.questions_about(scope)) for scope in Scope] == [3, 1, 5]
    wording = json.dumps([(question.key, question.text, question.options) for question in protocol.questions])
    assert hashlib.sha256(wording.encode()).hexdigest()[:12] == "15dd24d9a16b", "format 1 studies would be reworded"


def test_replies_become_the_exports_cells():
    assert reply_columns(GRADE_QUESTION, "2: Coalescent nodes") == {"grade": "2"}
    ticked = [column for column, cell in reply_columns(SIGNS_QUESTION, ("Size over 30 mm",)).items() if cell]
    assert ticked == ["sign_over_30mm"]
    assert reply_columns(ARTEFACTS, ("Motion",)) == {"q_artefacts_dental": False, "q_artefacts_motion": True}
    assert reply_columns(replace(MUSCLE, key="score"), "No") == {"q_score": "No"}


def test_typed_numbers_are_read_as_people_write_them():
    assert [replace(COUNT, whole=False).checked(typed) for typed in (" 2,5", "2.5", "0", " ")] == [2.5, 2.5, 0, None]


@pytest.mark.parametrize(
    ("question", "reply"),
    [(COUNT, "nan"), (COUNT, "2.5"), (COUNT, 41), (CONFIDENCE, "much"), (MUSCLE, "Maybe"), (ARTEFACTS, "Dental")],
)
def test_a_reply_that_was_not_offered_is_refused(question, reply):
    with pytest.raises(InputError, match=question.text[:9]):
        question.checked(reply)


@pytest.mark.parametrize(
    ("questions", "message"),
    [
        ([MUSCLE, MUSCLE], "share a column"),
        ([ARTEFACTS, replace(COUNT, key="artefacts_dental")], "share a column"),
        ([replace(MUSCLE, options=("No",))], "2 to 9 options"),
        ([replace(MUSCLE, options=("No", "No "))], "repeated option"),
        ([replace(COUNT, lowest=40)], "lowest value"),
        ([replace(COUNT, text=" ")], "no wording"),
    ],
)
def test_a_question_that_cannot_be_asked_is_refused(questions, message):
    with pytest.raises(InputError, match=message):
        Protocol("T", questions=tuple(questions)).check()


def test_a_wording_in_any_script_gets_a_key_of_its_own():
    assert [key_for("Nécrose centrale ?"), key_for("壊死"), key_for("癒合", ["item"])] == [
        "necrose_centrale",
        "item",
        "item_2",
    ]


def test_the_command_line_takes_ready_made_questions_and_a_table_of_its_own(tmp_path):
    (tmp_path / "q.csv").write_text(TABLE)
    protocol = from_options("--ask", "grade", "cannot-assess", "--questions", tmp_path / "q.csv", "--score-0-100")
    protocol.check()
    assert [(each.key, each.scope, each.kind, each.options, each.required) for each in protocol.questions[1:]] == [
        ("does_it_touch_the", Scope.NODE, QuestionKind.ONE_CHOICE, ("No", "Yes"), True),
        ("grade_2", Scope.SCAN, QuestionKind.NUMBER, (), False),
        ("artefacts", Scope.SCAN, QuestionKind.SEVERAL, ("Dental", "Motion"), False),
    ]
    assert (protocol.scale.worded, protocol.cannot_assess) == ({0: "ENE very unlikely", 100: "ENE very likely"}, True)
    assert from_options("--score-0-100", "--uncertain", 40, 60).scale.uncertain == tuple(range(40, 61))


def test_readers_who_see_no_model_are_not_asked_about_it():
    asked = [len(from_options("--ask", "survey", "--design", design).questions) for design in ("sequential", "unaided")]
    assert asked == [6, 5]


def test_each_bad_row_of_a_table_is_named(tmp_path):
    (tmp_path / "q.csv").write_text(TABLE.replace("No | Yes", "No/Yes").replace("number", "date"))
    with pytest.raises(InputError, match=r"(?s)Row 2.*between options.*Row 3.*'date'"):
        read_questions(tmp_path / "q.csv")


def test_a_teaching_picture_keeps_its_greys_and_loses_its_tags(tmp_path):
    tags = Image.Exif()
    tags[270] = "Patient 1234567"
    Image.fromarray(np.tile(np.arange(2000, dtype=np.uint16), (100, 1))).save(tmp_path / "p.png", exif=tags)
    stored = base64.b64decode(teaching_picture(tmp_path / "p.png").jpeg)
    assert b"1234567" not in stored
    assert np.asarray(Image.open(io.BytesIO(stored)))[0, [0, 360, 719], 0] == pytest.approx([0, 127, 255], abs=3)
    (tmp_path / "p.png").write_text("words")
    with pytest.raises(InputError, match="as a picture"):
        teaching_picture(tmp_path / "p.png")
