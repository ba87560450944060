import json
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.study import journal
from nodalstaging.study.journal import Event, Journal
from nodalstaging.study.pack import OpenPack, journal_owner, sealed_path
from nodalstaging.study.voxels import scan_path
from support.study import copy_of, opened, read_pack, read_steps


def with_setting(monkeypatch, pragma):
    """SQLite then fails for itself, as it does on a full disk or in a read-only folder."""
    connect = sqlite3.connect

    def limited(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute(pragma)
        return database

    monkeypatch.setattr(journal.sqlite3, "connect", limited)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="starts its readers by fork")
def test_200_kills_at_random_moments_lose_and_double_no_confirmed_answer(packed, tmp_path):
    command = [sys.executable, "-m", "support.study_kills", packed[1][0], tmp_path, "200"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    tally = json.loads(done.stdout)
    assert tally["kills"] == 200
    assert tally["confirmed"] > 200
    assert tally["kills_inside_a_write"] > 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="starts its work by fork")
def test_the_coordinators_work_can_be_killed_at_any_moment_and_run_again(packed, tmp_path):
    command = [sys.executable, "-m", "support.coordinator_kills", packed[0].parent, tmp_path, "6"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_a_full_disk_is_named_and_the_reading_does_not_move_on(packed, monkeypatch):
    with opened(packed[1][0]) as reading:
        reading.present()
        with_setting(monkeypatch, "PRAGMA max_page_count = 1")
        states = []

        def score_until_full():
            for score in [1, 2, 3, 4] * 50:
                states.append((reading.item, reading.answer(reading.item)))
                reading.score(score)

        with pytest.raises(InputError, match="nothing was saved: the disk is full"):
            score_until_full()
        assert (reading.item, reading.answer(reading.item)) == states[-1]
        monkeypatch.undo()
        read_steps(reading)
        assert reading.step is None


def test_a_lock_that_cannot_be_written_reveals_nothing(packed, monkeypatch):
    with opened(packed[1][0]) as reading:
        reading.present()
        for _ in reading.items:
            reading.score(2)
        with_setting(monkeypatch, "PRAGMA query_only = ON")
        with pytest.raises(InputError, match="read-only"):
            reading.lock()
        assert reading.present().assistance == {}


@pytest.mark.skipif(not hasattr(os, "seteuid"), reason="needs POSIX permissions")
def test_a_read_only_folder_is_refused_when_the_pack_is_opened(packed):
    user = os.geteuid()
    with tempfile.TemporaryDirectory() as scratch:
        pack = copy_of(packed[1][0], Path(scratch, "pack"))
        read_pack(pack, 1)
        for folder in (pack, pack.parent):
            folder.chmod(0o555)
        try:
            os.seteuid(user or 65534)  # permissions do not bind root
            with pytest.raises(InputError, match="read-only"):
                OpenPack(pack)
        finally:
            os.seteuid(user)
            for folder in (pack, pack.parent):
                folder.chmod(0o755)
        assert read_pack(pack, 1)


@pytest.mark.parametrize("path_of", [scan_path, sealed_path])
@pytest.mark.parametrize("damaged", [False, True])
def test_a_missing_or_damaged_file_is_named_and_nothing_is_answered_until_it_is_back(packed, path_of, damaged):
    pack = packed[1][0]
    read_pack(pack, 1)
    with opened(pack) as reading:
        step = reading.step
        path = path_of(pack, step.case)
        whole = path.read_bytes()
        path.write_bytes(whole[:-9]) if damaged else path.unlink()
        with pytest.raises(InputError, match=path.name):
            reading.present()
        with pytest.raises(InputError, match="No scan is on screen"):
            reading.score(1)
        path.write_bytes(whole)
        assert reading.present().assistance
        assert reading.step == step


def test_a_share_that_drops_and_comes_back_loses_nothing(packed):
    pack = packed[1][0]
    with opened(pack) as reading:
        reading.present()
        item, away = reading.item, (pack / "answers.sqlite").rename(pack / "away")
        with pytest.raises(InputError, match=r"answers\.sqlite is missing"):
            reading.score(4)
        away.rename(pack / "answers.sqlite")
        reading.score(3)
    with opened(pack) as reading:
        assert reading.answer(item).score == 3


def test_the_same_pack_cannot_be_opened_twice(packed):
    pack = packed[1][0]
    script = "import sys, pathlib; from nodalstaging.study.pack import OpenPack; OpenPack(pathlib.Path(sys.argv[1]))"
    with opened(pack):
        with pytest.raises(InputError, match="already open"):
            OpenPack(pack)
        other = subprocess.run([sys.executable, "-c", script, pack], capture_output=True, check=False)
        assert b"already open" in other.stderr
    assert read_pack(pack, 1)


def test_a_second_writer_is_noticed_even_where_the_share_ignores_locks(packed):
    with opened(packed[1][0]) as reading:
        reading.present()
        other = Journal(packed[1][0] / "answers.sqlite", journal_owner(reading.pack.manifest.study, "R1"))
        other.merge([Event("opened", "R1", {})])
        with pytest.raises(InputError, match="changed from elsewhere"):
            reading.score(1)


def test_the_record_is_append_only_names_reader_and_model_and_needs_no_shared_memory(packed):
    read_pack(packed[1][0], 1)
    with closing(sqlite3.connect(packed[1][0] / "answers.sqlite")) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("delete",)
        assert database.execute("SELECT DISTINCT who, length(model) FROM events").fetchall() == [("R1", 64)]
        for statement in ("UPDATE events SET who = 'x'", "DELETE FROM events"):
            with pytest.raises(sqlite3.IntegrityError, match="append only"):
                database.execute(statement)
