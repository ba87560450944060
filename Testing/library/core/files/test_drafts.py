import subprocess
import sys
from pathlib import Path

import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.core.files import writing
from nodalstaging.core.files.drafts import remove_leftover_drafts, remove_own_drafts
from nodalstaging.core.files.writing import check_free_space, whole_file, whole_folder, write_text

WRITER = """
import pathlib, sys
from nodalstaging.core.files.writing import whole_folder
with whole_folder(pathlib.Path(sys.argv[1])) as draft:
    (draft / "scan").write_text("a patient")
    print(flush=True)
    sys.stdin.read()
"""


def test_a_killed_runs_draft_is_removed_and_a_living_ones_is_kept(tmp_path):
    command = [sys.executable, "-c", WRITER, tmp_path / "study"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        write_text(tmp_path / "a", "")
        assert list(tmp_path.rglob("scan"))
        run.kill()
        run.wait()
    write_text(tmp_path / "a", "")
    assert list(tmp_path.iterdir()) == [tmp_path / "a"]


def test_a_folder_with_only_a_left_over_draft_counts_as_empty(tmp_path):
    (tmp_path / "packs" / ".draft-0123abcd-Ana").mkdir(parents=True)
    with whole_folder(tmp_path / "packs") as draft:
        (draft / "Ana").touch()
    assert [path.name for path in tmp_path.rglob("*")] == ["packs", "Ana"]


def test_a_deep_sweep_takes_only_our_drafts(tmp_path):
    (tmp_path / "scans").mkdir()
    for name in (".draft-0123abcd-C001.bin", ".draft-of-my-paper"):
        (tmp_path / "scans" / name).touch()
    remove_leftover_drafts(tmp_path, deep=True)
    assert [path.name for path in (tmp_path / "scans").iterdir()] == [".draft-of-my-paper"]


def test_a_process_that_must_exit_removes_its_own(tmp_path):
    with pytest.raises(InputError), whole_file(tmp_path / "a") as draft:  # noqa: PT012
        draft.touch()
        remove_own_drafts()
        assert not draft.exists()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("refusals", "kept"), [(4, "new"), (99, "old")])
def test_a_rename_that_a_virus_scanner_blocks_is_tried_again(tmp_path, monkeypatch, refusals, kept):
    (tmp_path / "a").write_text("old")
    waits, rename = [], Path.replace

    def blocked(source, target):
        if len(waits) < refusals:
            raise PermissionError(13, "Access is denied")
        rename(source, target)

    monkeypatch.setattr(Path, "replace", blocked)
    monkeypatch.setattr(writing.time, "sleep", waits.append)
    if kept == "old":
        with pytest.raises(InputError, match="no other program has the file open"):
            write_text(tmp_path / "a", "new")
    else:
        write_text(tmp_path / "a", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == [kept]


def test_too_little_room_is_refused_beforehand(tmp_path):
    check_free_space(tmp_path / "new" / "study", 1)
    with pytest.raises(InputError, match="MB free"):
        check_free_space(tmp_path / "new" / "study", 2**60)
