import json
import shutil
import sqlite3
import struct
import subprocess
import sys
from collections import Counter
from contextlib import closing
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.codec import volume_bytes, volume_from
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.study.collecting import collect
from nodalstaging.study.outcome import load_results
from nodalstaging.study.pack import read_manifest
from nodalstaging.study.packing import pack_study, packs_folder
from nodalstaging.study.plan import plan_steps
from nodalstaging.study.protocol import Condition, Design
from nodalstaging.study.record import Study
from nodalstaging.study.seal import seal, unseal
from support.study import copy_of, make_study, opened, read_pack, write_cases


def all_bytes(folder):
    return b"".join(str(p.relative_to(folder)).encode() + p.read_bytes() for p in folder.rglob("*") if p.is_file())


def test_a_pack_holds_no_truth_no_identifier_no_file_name_and_no_other_reader(packed, tmp_path):
    folder, (_, other) = packed
    read_pack(other)
    collect(folder, [other])
    (pack,) = pack_study(folder, tmp_path / "fresh", ["R1"])
    content = all_bytes(pack)
    secrets = (
        "MRN-",
        "CASE-",
        "hospital-file",
        "reactive",
        "big one",
        "benign",
        "pathology",
        "extent",
        '"IIA"',
        '"R2"',
    )
    for secret in (*secrets, "Coordinator", Study(folder).seed, str(folder.parent)):
        assert secret.encode() not in content
    with opened(pack) as reading:
        assert not reading.locked


def test_no_result_can_be_read_from_a_packs_files(packed):
    folder, (pack, _) = packed
    content = all_bytes(pack)
    for node in load_results(folder).nodes:
        for p in (node.prediction.p_ene, node.prediction.p_metastasis):
            assert struct.pack("<d", p) not in content
            assert repr(p)[:8].encode() not in content


def test_a_sealed_files_size_says_nothing_of_its_results_and_it_opens_only_with_its_key():
    def sealed(p):
        heat = Volume(np.random.default_rng(0).random((4, 9, 9)) * p, np.eye(4))
        return seal(
            {"n": NodeResult(p_ene=p, p_metastasis=p, ene_call=p > 0.3, warnings=("Cut by the edge.",), heat_map=heat)},
            "key",
        )

    assert len(sealed(0.0)) == len(sealed(0.987654321))
    result = unseal(sealed(0.75), "key")["n"]
    assert (result.p_ene, result.ene_call, result.warnings) == (0.75, True, ("Cut by the edge.",))
    assert "0.75" not in repr(result)
    with pytest.raises(ValueError, match="damaged"):
        unseal(sealed(0.75), "another scan's key")


@given(arrays(st.sampled_from(["<i2", ">i2", "<i4", "<f4", "<f8", "?"]), array_shapes(min_dims=3, max_dims=3)))
def test_any_voxels_come_back_exactly(voxels):
    back = volume_from(volume_bytes(Volume(voxels[:, ::-1], np.eye(4) / 3)))
    assert back.voxels.tobytes() == voxels[:, ::-1].tobytes()
    assert (back.voxels.dtype, back.voxels.shape) == (voxels.dtype, voxels.shape)
    assert np.array_equal(back.affine, np.eye(4) / 3)


def test_nodes_have_neutral_names_from_the_head_down(packed):
    folder, (pack, _) = packed
    with opened(pack) as reading:
        nodes = list(reading.pack.contours(Study(folder).case_named("CASE-000").code).values())
    assert [node.name for node in nodes] == ["Node 1", "Node 2"]
    assert nodes[0].mask.affine[2, 3] > nodes[1].mask.affine[2, 3]


def test_each_reader_has_an_order_of_their_own_which_a_new_pack_keeps(packed, tmp_path):
    codes = [f"{number:02}" for number in range(30)]
    one, other = ([s.case for s in plan_steps(Design.UNAIDED, codes, [], seed, set())] for seed in ("a", "b"))
    assert sorted(one) == sorted(other) == codes
    assert codes != one != other
    again = pack_study(packed[0], tmp_path / "again")
    assert [read_manifest(pack).steps for pack in again] == [read_manifest(pack).steps for pack in packed[1]]


def test_a_crossover_is_balanced_over_readers_and_scans(tmp_path, narrow_model):
    rows, readers = write_cases(tmp_path / "source", 4), ("A", "B", "C", "D")
    study = Study(make_study(tmp_path, narrow_model, rows, readers, design=Design.CROSSOVER))
    aided_first = [
        (reader, step.case)
        for reader in readers
        for step in study.steps_of(reader)
        if step.session == 1 and step.condition is Condition.AIDED
    ]
    assert Counter(reader for reader, _ in aided_first) == dict.fromkeys(readers, 2)
    assert Counter(case for _, case in aided_first) == dict.fromkeys(study.cases, 2)
    assert len({step.key for step in study.steps_of("A")}) == 8


def test_collecting_twice_or_from_older_copies_in_any_order_loses_and_doubles_nothing(packed, tmp_path):
    folder, (pack, _) = packed
    copies = [copy_of(pack, tmp_path / "unread")]
    given_scores = read_pack(pack, 3)
    copies.append(copy_of(pack, tmp_path / "half"))
    given_scores |= read_pack(pack)
    outcomes = []
    for number, order in enumerate(permutations([*copies, pack])):
        study = copy_of(folder, tmp_path / f"study{number}")
        collect(study, order)
        assert [each.new_records for each in collect(study, order)] == [0]
        outcomes.append(load_results(study))
    assert all(outcome == outcomes[0] for outcome in outcomes)
    stored = [each.score for each in (*outcomes[0].reads, *outcomes[0].impressions)]
    assert sorted(stored) == sorted(given_scores.values())
    assert [(reader.reads_done, reader.finished) for reader in outcomes[0].readers] == [(6, True), (0, False)]


def test_a_scan_read_in_two_copies_counts_once_as_first_read_and_is_reported(packed, tmp_path):
    folder, (pack, _) = packed
    laptop = copy_of(pack, tmp_path / "laptop")
    read_pack(pack, 1, lambda *_: 1)
    read_pack(laptop, 2, lambda *_: 4)
    collect(folder, [laptop, pack])
    results = load_results(folder)
    assert {(read.condition, read.score) for read in results.reads} == {(Condition.UNAIDED, 1), (Condition.AIDED, 4)}
    assert "read unaided a second time" in results.deviations[0].change


def test_a_new_pack_resumes_from_what_was_collected_and_never_replaces_anothers_folder(packed, tmp_path):
    folder, (pack, _) = packed
    read_pack(pack, 3)
    copy_of(pack, tmp_path / "mixed" / "R2")
    with pytest.raises(InputError, match="may hold answers"):
        pack_study(folder, tmp_path / "mixed")
    collect(folder, [pack / "answers.sqlite"])
    with opened(pack_study(folder, tmp_path / "new", ["R1"])[0]) as reading:
        assert reading.step == reading.pack.manifest.steps[3]


def test_answers_are_collected_while_the_reader_has_the_pack_open_and_without_its_scans(packed):
    folder, (pack, _) = packed
    read_pack(pack, 2)
    shutil.rmtree(pack / "scans")
    with opened(pack):
        collect(folder, [pack])
    assert load_results(folder).readers[0].reads_done == 2


def test_another_studys_pack_and_swapped_answers_are_refused(packed, tmp_path, narrow_model):
    folder, (pack, other) = packed
    with pytest.raises(InputError, match="belongs to another study"):
        collect(make_study(tmp_path / "second", narrow_model, frozen=False), [pack])
    shutil.copy(other / "answers.sqlite", pack)
    with pytest.raises(InputError, match="another study or reader"):
        collect(folder, [pack])


def test_a_newer_format_is_refused(packed):
    folder, (pack, other) = packed
    (pack / "pack.json").write_text(json.dumps({"format_version": 3}))
    for path in (other / "answers.sqlite", folder / "study.sqlite"):
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 3")
    for attempt in (lambda: read_pack(pack), lambda: read_pack(other), lambda: Study(folder)):
        with pytest.raises(InputError, match="newer NodalStaging"):
            attempt()


def test_reading_needs_nothing_that_slicer_lacks(packed):
    script = (
        "import sys, pathlib; sys.modules.update(dict.fromkeys(sys.argv[2:]))\n"
        "from nodalstaging.study import pack, reading, reviewing, packing, status, export\n"
        "read = reading.Reading(pack.OpenPack(pathlib.Path(sys.argv[1])))\n"
        "read.present(); [read.score(2) for _ in read.items]; read.lock(); print(len(read.present().assistance) > 0)"
    )
    absent = ("onnx", "onnxruntime", "h5py", "pandas", "matplotlib", "sklearn", "statsmodels", "python_calamine")
    done = subprocess.run([sys.executable, "-c", script, packed[1][0], *absent], capture_output=True, check=False)
    assert done.stdout.strip() == b"True", done.stderr


def test_packs_get_a_folder_of_their_own_in_one_that_holds_the_study(tmp_path):
    study = tmp_path / "work" / "Pilot"
    study.mkdir(parents=True)
    assert packs_folder(study, tmp_path / "work") == tmp_path / "work" / "Pilot packs"
    assert packs_folder(study, tmp_path) == tmp_path / "Pilot packs"
    assert packs_folder(study, tmp_path / "stick") == tmp_path / "stick"
