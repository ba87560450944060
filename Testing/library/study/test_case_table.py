from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodalstaging.core.cases.pathology import LEVELS, NodeTruth, PatientEne
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.samples.neck import neck_case
from nodalstaging.study.annotation import snapshot
from nodalstaging.study.case_table import study_home
from nodalstaging.study.closing import close_study
from nodalstaging.study.collecting import collect
from nodalstaging.study.discordance import JudgedScore, discordant_nodes
from nodalstaging.study.labelling import is_edited, level_after_key, side_and_size
from nodalstaging.study.outside_results import freeze_with_results
from nodalstaging.study.packing import pack_study
from nodalstaging.study.protocol import Condition
from nodalstaging.study.record import Study
from support.study import ball, make_study, read_pack


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "source").mkdir()
    return make_study(tmp_path, None, frozen=False)


def test_the_table_counts_by_pathology_and_hides_all_of_it_on_request(folder):
    home = study_home(folder)
    assert home.counts == "3 scans of 3 patients, with 5 nodes: 2 ENE, 3 benign."
    assert [(line.patient, line.labels) for line in home.cases[:2]] == [
        ("MRN-00000", "1 ENE, 1 benign"),
        ("MRN-00001", "1 benign"),
    ]
    hidden = study_home(folder, hide_pathology=True)
    assert [line.nodes for line in hidden.cases] == [2, 1, 2]
    assert [word for word in ("ENE", "benign", "reactive") if word in repr((hidden.cases, hidden.counts))] == []


def test_discordant_nodes_come_after_closing_with_the_most_wrong_calls_first(folder, tmp_path):
    study = Study(folder)
    right = {c.id: 4 if "ENE" in c.name else 1 for case in study.included for c in case.contours}
    missed = next(c.id for c in study.case_named("CASE-002").contours if "ENE" in c.name)
    rows = [
        {"id": case.id, "node": c.name, "p_ene": 0.9 if right[c.id] == 4 or case.id == "CASE-001" else 0.1}
        for case in study.included
        for c in case.contours
    ]
    write_csv(tmp_path / "results.csv", list(rows[0]), rows)
    freeze_with_results(folder, tmp_path / "results.csv", "Other", 0.5)
    for pack in pack_study(folder, tmp_path / "packs"):
        read_pack(
            pack,
            score=lambda _r, step, item: 2 if (item, step.condition) == (missed, "unaided") else right.get(item, 4),
        )
    collect(folder, [tmp_path / "packs"])
    assert [line.reading for line in study_home(folder).cases] == ["4 of 4"] * 3
    with pytest.raises(InputError, match="Close the study first"):
        discordant_nodes(folder)
    close_study(folder, "Coordinator")
    first, second = discordant_nodes(folder)
    assert (first.node_id, first.model_wrong, first.truth) == (missed, False, "Pathology: ENE of 2.5 mm. Level IIA.")
    assert first.scores["R2"] == {Condition.UNAIDED: JudgedScore(2, True), Condition.AIDED: JudgedScore(4, False)}
    assert (second.title, second.model_wrong, second.wrong_calls) == ("CASE-001, small reactive", True, 1)


def test_only_a_real_change_counts_as_an_edit(folder):
    study = Study(folder)
    opened = snapshot(study, study.case_named("CASE-000").code)
    first, second = opened.drafts
    assert not is_edited(opened, [second, first], opened.patient_ene)
    assert is_edited(opened, [first, second], PatientEne.UNKNOWN)
    for changed in ([first], [first, replace(second, truth=NodeTruth())], [first, replace(second, node=first.node)]):
        assert is_edited(opened, changed, opened.patient_ene)


def test_a_node_is_given_its_side_and_its_size_in_centimetres():
    neck = neck_case(3, ["ene", "benign"], pixel_mm=1.0, slice_mm=2.5)
    assert [side_and_size(each.node, neck.ct)[0] for each in neck.nodes] == [each.side for each in neck.nodes]
    long_cm, _, short_cm, unit = side_and_size(ball(neck.ct, neck.nodes[0].centre_lps_mm, 14), neck.ct)[1].split()
    assert (float(long_cm), float(short_cm), unit) == (pytest.approx(2.8, abs=0.11), pytest.approx(2.8, abs=0.11), "cm")


@given(st.sampled_from(("", *LEVELS)), st.integers(1, 7))
def test_a_digit_steps_through_all_of_its_level_and_no_other(level, digit):
    numeral = ("I", "II", "III", "IV", "V", "VI", "VII")[digit - 1]
    reached = {level := level_after_key(level, digit) for _ in range(3)}
    assert reached == {numeral, f"{numeral}A", f"{numeral}B"} & set(LEVELS)
