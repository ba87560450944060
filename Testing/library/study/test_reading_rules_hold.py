"""No order of actions, closing and reopening included, reveals a result early or alters a locked answer."""

import shutil
import tempfile
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from nodalstaging.core.errors import InputError
from nodalstaging.study.answers import WHOLE_SCAN, AnswerSheet
from nodalstaging.study.journal import Journal
from nodalstaging.study.looking_back import LookingBack
from nodalstaging.study.pack import OpenPack, journal_owner
from nodalstaging.study.protocol import Condition, Design
from nodalstaging.study.questions import SIGNS_QUESTION, ready_made
from nodalstaging.study.reading import Reading
from support.study import make_packs, write_cases

SCORES = st.none() | st.integers(0, 5)


class Reader(RuleBasedStateMachine):
    def __init__(self, template, reached):
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp())
        self.reading = Reading(OpenPack(shutil.copytree(template, self.scratch / "pack")))
        self.reached, self.first_locks = reached, {}

    def teardown(self):
        self.reading.pack.close()
        shutil.rmtree(self.scratch)

    def on_disk(self):
        manifest = self.reading.pack.manifest
        journal = Journal(self.scratch / "pack/answers.sqlite", journal_owner(manifest.study, manifest.reader))
        return AnswerSheet(journal.unseen())

    @rule()
    def look(self):
        with suppress(InputError):
            step, protocol, nodes = self.reading.step, self.reading.protocol, self.reading.pack.manifest.nodes
            revealed, locks = self.reading.present().assistance, self.on_disk().locks
            if not revealed:
                return
            self.reached.add("revealed")
            assert step.condition is Condition.AIDED
            if protocol.design is Design.CROSSOVER:
                assert step.session == 1, "the washout has not passed"
                return
            for code in nodes if protocol.design is Design.UNAIDED_FIRST else [step.case]:
                answers = locks[code, Condition.UNAIDED].answers
                assert set(answers) == {WHOLE_SCAN, *(node.id for node in nodes[code])}
                assert all(answer.score or answer.cannot_assess for answer in answers.values())
            if protocol.assist_uncertain_only:
                assert {locks[step.case, Condition.UNAIDED].answers[node].score for node in revealed} <= {2, 3}

    @rule(
        action=st.tuples(st.just("score"), SCORES)
        | st.tuples(st.just("move"), st.integers(-1, 1))
        | st.tuples(st.just("choose"), st.sampled_from(["signs", "grade"]), st.sampled_from(SIGNS_QUESTION.options))
        | st.tuples(st.just("reply"), st.just("comment"), st.text(max_size=3))
        | st.tuples(st.sampled_from(["keep", "lock", "pause"]))
    )
    def act(self, action):
        with suppress(InputError):
            getattr(self.reading, action[0])(*action[1:])

    @rule(scores=st.lists(st.integers(1, 4), min_size=2, max_size=3))
    def hurry(self, scores):
        self.look()
        for score in scores:
            self.act(("score", score))
        self.act(("lock",))
        self.look()

    @rule(
        place=st.integers(0, 3),
        score=SCORES,
    )
    def amend(self, place, score):
        steps = [*self.reading.locked] or self.reading.pack.manifest.steps
        with suppress(InputError):
            back = LookingBack(self.reading, steps[place % len(steps)])
            back.score(score)
            back.amend("Slip")
            self.reached.add("amended")

    @rule()
    def reopen(self):
        step = self.reading.step
        self.reading.pack.close()
        self.reading = Reading(OpenPack(self.scratch / "pack"))
        assert self.reading.step == step

    @invariant()
    def locked_answers_never_change(self):
        sheet = self.on_disk()
        assert not sheet.repeats
        assert sheet.drafts == self.reading.pack.sheet.drafts
        for key, lock in sheet.locks.items():
            self.first_locks.setdefault(key, deepcopy(lock))
        assert sheet.locks == self.reading.pack.sheet.locks == self.first_locks


@pytest.mark.parametrize(
    ("design", "uncertain_only"),
    [(Design.SEQUENTIAL, False), (Design.SEQUENTIAL, True), (Design.UNAIDED_FIRST, False), (Design.CROSSOVER, False)],
)
def test_no_order_of_actions_reveals_a_result_early_or_alters_a_lock(tmp_path, narrow_model, design, uncertain_only):
    options = {"design": design, "assist_uncertain_only": uncertain_only, "rows": write_cases(tmp_path / "source", 2)}
    options |= {"questions": ready_made("signs", "comment"), "cannot_assess": True}
    _, (pack,) = make_packs(tmp_path, narrow_model, readers=["R1"], **options)
    reached = set()
    run_state_machine_as_test(lambda: Reader(pack, reached), settings=settings(max_examples=25, stateful_step_count=30))
    assert reached == {"revealed", "amended"}
