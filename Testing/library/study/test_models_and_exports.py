from dataclasses import replace

import numpy as np
import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.scans import read_ct, write_volume
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.notices import showing_notices
from nodalstaging.ene.dualnet.card import Calibration, OperatingPoint
from nodalstaging.study.analysis_plan import AnalysisPlan, Population, PowerAssumptions
from nodalstaging.study.annotation import set_exclusion
from nodalstaging.study.codes import with_codes
from nodalstaging.study.collecting import collect
from nodalstaging.study.freezing import freeze_study
from nodalstaging.study.jobs import chosen_model
from nodalstaging.study.outcome import load_results
from nodalstaging.study.outside_results import freeze_with_results
from nodalstaging.study.pack import Purpose
from nodalstaging.study.packing import pack_study
from nodalstaging.study.protocol import Condition
from nodalstaging.study.questions import Question, QuestionKind, Scope, ready_made
from nodalstaging.study.readers import add_readers, withdraw_reader
from nodalstaging.study.record import Study
from support.dualnet import write_keras_weights, write_narrow_model
from support.lung import rows_of
from support.study import make_packs, make_study, opened, read_pack, read_steps, tiny_scan, write_cases, write_sheet

POINTS = (OperatingPoint("low", "low on secret list.csv", 1e-6), OperatingPoint("high", "high", 1 - 1e-6))


def vendor_rows(rows):
    return [{"Case": row["id"], "Node": row["node"], "Probability": 0.9 if row["extent_mm"] else 0.4} for row in rows]


def test_another_models_table_is_read_and_reported_like_our_own(cli, tmp_path):
    rows = write_cases(tmp_path / "source")
    folder, given = make_study(tmp_path, None, rows, frozen=False), vendor_rows(rows)
    write_volume(Volume(np.full((24, 56, 56), 0.25, np.float32), tiny_scan(0).affine), tmp_path / "heat.nii.gz")
    given[0]["Heat map"] = "heat.nii.gz"
    table = write_sheet(tmp_path / "vendor.csv", given)
    assert "needs its threshold" in cli("study", "freeze", folder, "--results", table).err
    assert cli("study", "freeze", folder, "--results", table, "--name", "Aid 2", "--threshold", "0.9").code == 0
    packs, seen = pack_study(folder, tmp_path / "packs"), []
    with opened(packs[0]) as reading:
        while reading.step:
            seen += reading.present().assistance.values()
            read_steps(reading, 1)
    assert sorted((each.p_ene, each.ene_call) for each in seen) == [(0.4, False)] * 3 + [(0.9, True)] * 2
    assert [set(each.heat_map.voxels.flat) for each in seen if each.heat_map] == [{0.25}]
    read_pack(packs[1])
    collect(folder, packs)
    assert cli("study", "export", folder, "--out", tmp_path / "tables").code == 0
    assert {(row["model"], row["p_metastasis"]) for row in rows_of(tmp_path / "tables/answers.csv")} == {("Aid 2", "")}
    assert cli("study", "report", folder, "--out", tmp_path / "report.html").code == 0


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda rows: rows[1:], "no result for 'big one with ENE'"),
        (lambda rows: [*rows, rows[0]], "has a row already"),
        (lambda rows: [rows[0] | {"Probability": 90}, *rows[1:]], "90 is not a probability"),
        (lambda rows: [rows[0] | {"Node": ""}, *rows[1:]], "must name one node"),
        (lambda rows: [rows[0] | {"heat_map": "source/hospital-file-0.nrrd"}, *rows[1:]], "outside 0 to 1"),
    ],
)
def test_a_table_that_does_not_give_each_node_one_probability_freezes_nothing(tmp_path, edit, expected):
    rows = write_cases(tmp_path / "source", 1)
    folder = make_study(tmp_path, None, rows, frozen=False)
    with pytest.raises(InputError, match=expected):
        freeze_with_results(folder, write_sheet(tmp_path / "t.csv", edit(vendor_rows(rows))), "Aid", 0.5)
    assert Study(folder).model is None


def test_each_read_keeps_the_result_that_was_shown(tmp_path):
    rows = write_cases(tmp_path / "source", 2)
    folder, table = make_study(tmp_path, None, rows, frozen=False), write_sheet(tmp_path / "t.csv", vendor_rows(rows))
    assert [freeze_with_results(folder, table, "Aid", 0.5) for _ in range(2)] == [2, 0]
    read_pack(pack_study(folder, tmp_path / "packs")[0])
    write_sheet(table, [{"id": "CASE-001", "p_ene": 0.7}])
    with pytest.raises(InputError, match="protocol deviation"):
        freeze_with_results(folder, table)
    assert freeze_with_results(folder, table, reason="Wrong series") == 1
    read_pack(pack_study(folder, tmp_path / "packs")[1])
    collect(folder, [tmp_path / "packs"])
    results = load_results(folder)
    aided = [read for read in results.reads if read.node.startswith("CASE-001") and read.condition is Condition.AIDED]
    assert [(read.shown.p_ene, read.shown.ene_call) for read in aided] == [(0.4, False), (0.7, True)]
    assert all(read.shown is None for read in results.reads if read.condition is Condition.UNAIDED)
    assert [deviation.by for deviation in results.deviations] == ["Coordinator", "R1"]


def test_the_study_fixes_its_operating_point(tmp_path):
    model = write_narrow_model(tmp_path / "m.onnx", operating_points=POINTS, operating_point="high")
    folder = make_study(tmp_path, model, write_cases(tmp_path / "source", 1), frozen=False)

    def calls(**choice):
        freeze_study(folder, device="cpu", **choice)
        return {node.prediction.ene_call for node in load_results(folder).nodes}

    assert calls(operating_point="low") == calls() == {True}
    with pytest.raises(InputError, match="protocol deviation"):
        freeze_study(folder, device="cpu", operating_point="high")
    assert calls(operating_point="high", reason="Too many false alarms") == calls() == {False}
    assert len(load_results(folder).deviations) == 1


def test_an_interrupted_freeze_resumes_and_names_those_who_are_still_reviewing(tmp_path, narrow_model):
    folder, notices = make_study(tmp_path, narrow_model, frozen=False), []
    pack_study(folder, tmp_path / "review", ["R2"], Purpose.REVIEW)

    def stop(done, *_):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        freeze_study(folder, device="cpu", progress=stop)
    assert not Study(folder).frozen_at
    with showing_notices(notices.append):
        assert freeze_study(folder, device="cpu") == 1
    assert notices[0].endswith("have not finished: R2.")
    assert all(0 < node.prediction.p_ene_raw < 1 for node in load_results(folder).nodes)


def test_no_file_name_further_column_or_expected_prevalence_reaches_a_pack(cli, tmp_path):
    fit = Calibration(2, "fitted on 9 nodes of secret list.csv")
    model = write_narrow_model(tmp_path / "m.onnx", operating_points=POINTS, operating_point="low", calibration=fit)
    rows = write_cases(tmp_path / "source", 2)
    rows[1]["T Stage"], rows[2]["T Stage"] = "secret T4", "secret T1"
    plan = AnalysisPlan(cohort_columns=("T stage",), power=PowerAssumptions(negatives_per_positive=3.14159))
    folder, (pack, _) = make_packs(tmp_path, model, rows=rows, analysis=plan)
    content = b"".join(path.read_bytes() for path in pack.rglob("*") if path.is_file())
    assert not [text for text in (b"secret", b"T stage", b"3.14159") if text in content]
    reported = with_codes(load_results(folder)).model
    assert "fitted on 9 nodes of the site's list)" in reported.calibration
    assert reported.threshold_source == "low on the site's list"
    assert [case.attributes for case in load_results(folder).cases] == [{"T stage": f"secret T{n}"} for n in (4, 1)]
    cli("study", "export", folder, "--out", tmp_path / "tables")
    assert rows_of(tmp_path / "tables/answers.csv")[0]["case_T stage"] == "secret T4"


def test_exported_scans_are_exactly_those_that_readers_see(cli, packed, tmp_path):
    folder, (pack, _) = packed
    assert cli("study", "export", folder, "--out", tmp_path / "out", "--scans").code == 0
    assert (tmp_path / "out/answers.csv").is_file()
    with opened(pack) as reading:
        for code, case in Study(folder).cases.items():
            written, seen = read_ct(tmp_path / f"out/scans/{case.id}.nrrd"), reading.pack.scan(code)
            assert np.array_equal(written.voxels, seen.voxels)
            assert np.allclose(written.affine, seen.affine)


def test_own_questions_reach_the_export_and_codes_replace_every_name(cli, tmp_path, narrow_model):
    own = (
        Question("sure", "How sure?", Scope.NODE, QuestionKind.SLIDER),
        Question("quality", "Quality", Scope.SCAN, QuestionKind.SEVERAL, ("Motion", "Metal")),
    )
    readers = ("Dr Okafor", "R1")
    folder, packs = make_packs(tmp_path, narrow_model, readers=readers, questions=ready_made("comment") + own)
    study = Study(folder)
    with opened(packs[0]) as reading:
        reading.present()
        read_first = reading.step.case
        reading.reply("sure", 0)
        reading.reply("comment", "Like case-001 of MRN-00002; ask dr okafor")
        reading.go_to("scan")
        reading.reply("quality", ("Metal",))
        read_steps(reading, 1)
    collect(folder, packs)
    other = next(code for code in study.cases if code != read_first)
    set_exclusion(study, other, True, "Coordinator", f"{study.cases[other].patient} withdrew consent")
    withdraw_reader(folder, "R1", "Coordinator", "R1 left")
    cli("study", "export", folder, "--out", tmp_path / "tables")
    (row,) = [row for row in rows_of(tmp_path / "tables/answers.csv") if row["q_sure"]]
    assert (row["q_sure"], row["q_quality_motion"], row["q_quality_metal"]) == ("0", "false", "true")
    assert {"code": "R1", "kind": "reader", "name": "Dr Okafor"} in rows_of(tmp_path / "tables/key.csv")
    coded = with_codes(load_results(folder))
    printed = repr(replace(coded, protocol=None)).casefold()
    assert not [name for name in ("case-0", "mrn-", "okafor", "reactive", "big one") if name in printed]
    assert coded.deviations[1].change == "Withdrew reader R2"


def test_a_reader_who_left_before_any_pack_has_a_code_and_so_has_a_short_name(cli, tmp_path, narrow_model):
    folder, _packs = make_packs(tmp_path, narrow_model, readers=("AS", "Dr Okafor"))
    add_readers(folder, ["Dr Lindqvist"], "Coordinator", "As fast as AS")
    withdraw_reader(folder, "Dr Lindqvist", "Coordinator", "dr lindqvist is away")
    assert [(each.change, each.reason) for each in with_codes(load_results(folder)).deviations] == [
        ("Added reader R3", "As fast as R1"),
        ("Withdrew reader R3", "R3 is away"),
    ]
    cli("study", "export", folder, "--out", tmp_path / "tables")
    assert {"code": "R3", "kind": "reader", "name": "Dr Lindqvist"} in rows_of(tmp_path / "tables/key.csv")


def test_a_part_of_a_name_in_a_reason_is_taken_out(tmp_path, narrow_model):
    rows = [row | {"id": "Neck_MÜLLER_Eva_CT", "patient": ""} for row in write_cases(tmp_path / "source", 1)]
    folder = make_study(tmp_path, narrow_model, rows, ["Dr Li Okafor-Smith"])
    add_readers(folder, ["R2"], "Coordinator", "Li and okafor know Mrs Eva Müller, whose neck CT it is")
    (deviation,) = with_codes(load_results(folder)).deviations
    assert deviation.reason == "[name] and [name] know Mrs [name] [name], whose neck CT it is"


def test_no_pack_is_written_inside_another_readers_pack(tmp_path, narrow_model):
    folder, packs = make_packs(tmp_path, narrow_model)
    before = sorted(packs[0].rglob("*"))
    for out in (packs[0], packs[0] / "new"):
        with pytest.raises(InputError, match="one reader's pack"):
            pack_study(folder, out)
    assert sorted(packs[0].rglob("*")) == before


def test_the_published_weights_are_imported_once_for_a_study(tmp_path):
    write_keras_weights(tmp_path / "weights.h5")
    path, needs = chosen_model(tmp_path / "weights.h5", tmp_path / "models")
    assert list((tmp_path / "models").iterdir()) == [path]
    assert chosen_model(tmp_path / "weights.h5", tmp_path / "models") == (path, needs) == chosen_model(path, tmp_path)


def test_the_ratings_tables_hold_only_the_protocols_population(cli, tmp_path, narrow_model):
    folder, packs = make_packs(tmp_path, narrow_model, analysis=AnalysisPlan(Population.FINISHED))
    read_pack(packs[0])
    read_pack(packs[1], 4)
    collect(folder, packs)
    cli("study", "export", folder, "--out", tmp_path / "tables")
    assert {row["reader"] for row in rows_of(tmp_path / "tables/mrmcaov.csv")} == {"R1"}
    assert {row["reader"] for row in rows_of(tmp_path / "tables/answers.csv") if row["score"]} == {"R1", "R2"}
    standalone = rows_of(tmp_path / "tables/standalone.csv")
    assert {(row["reader"], row["treatment"]) for row in standalone} == {("R1", "unaided"), ("Frozen model", "model")}
    assert [float(row["rating"]) for row in standalone[5:]] == [n.prediction.p_ene for n in load_results(folder).nodes]
