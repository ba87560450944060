import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from nodalstaging.core.errors import InputError
from nodalstaging.study.annotation import set_exclusion
from nodalstaging.study.closing import close_study
from nodalstaging.study.collecting import collect
from nodalstaging.study.freezing import freeze_study
from nodalstaging.study.growth import set_context
from nodalstaging.study.journal import Event, Journal
from nodalstaging.study.outcome import load_results
from nodalstaging.study.pack import SHARED_SCANS, read_manifest
from nodalstaging.study.packing import pack_size, pack_study, update_packs
from nodalstaging.study.record import Study
from nodalstaging.study.repair import repair_study, verify_study
from support.study import copy_of, make_study, opened, read_pack, read_steps, write_cases
from support.study_flips import KINDS, flip_bits, prepare


def spoil(path, text, which=-1):
    """Flip one bit, in the first or last place where the file holds this text."""
    content = bytearray(path.read_bytes())
    content[(content.rindex if which else content.index)(text) + len(text) - 1] ^= 1
    path.unlink()
    path.write_bytes(content)


def test_no_flipped_bit_changes_anything_in_silence_and_an_intact_copy_mends_each(packed, tmp_path):
    prepare(packed[0].parent)
    tally = flip_bits(packed[0].parent, tmp_path, 3 * len(KINDS))
    assert sum(tally.values()) == 3 * len(KINDS)
    assert tally["packs/R1/sealed/*.sealed", "refused, then mended"] == 3


def test_a_damaged_file_is_refused_and_the_other_readers_are_still_collected(packed):
    folder, packs = packed
    for pack in packs:
        read_pack(pack, 2, lambda *_: 2)
    spoil(packs[0] / "answers.sqlite", b'"score": 2')
    with pytest.raises(InputError, match=r"R1: answers\.sqlite is damaged(.|\n)*R2: \d+ new read"):
        collect(folder, [packs[0].parent])
    assert [reader.reads_done for reader in load_results(folder).readers] == [0, 2]


def test_a_lost_last_event_is_noticed(tmp_path):
    Journal.create(path := tmp_path / "j.sqlite", "me", [Event("a", "me", {}), Event("b", "me", {})])
    with closing(sqlite3.connect(path)) as database:
        database.executescript("DROP TRIGGER never_delete; DELETE FROM events WHERE seq = 2")
    with pytest.raises(InputError, match="is damaged"):
        Journal(path, "me").unseen()


def test_one_id_with_other_content_is_refused(tmp_path):
    event = Event("lock", "me", {"score": 1})
    journal = Journal.create(tmp_path / "j.sqlite", "me", [event])
    with pytest.raises(InputError, match="one copy was altered"):
        journal.merge([Event("lock", "me", {}), replace(event, data={"score": 4})])
    assert journal.unseen() == [event]


@pytest.mark.parametrize("harm", ["flipped", "deleted", "replaced by an older copy"])
def test_collecting_an_intact_pack_mends_the_studys_copy_and_keeps_the_read_that_came_first(packed, tmp_path, harm):
    folder, (pack, _) = packed
    kept, laptop = folder / "answers/R1.sqlite", copy_of(pack, tmp_path / "laptop")
    empty = kept.read_bytes()
    read_pack(laptop, 1, lambda *_: 4)
    read_pack(pack, 2, lambda *_: 2)
    for copy in (pack, laptop):
        collect(folder, [copy])
    before = load_results(folder)
    {"flipped": lambda: spoil(kept, b'"score": 2'), "deleted": kept.unlink}.get(harm, lambda: kept.write_bytes(empty))()
    with pytest.raises(InputError, match="Collect that reader's pack again"):
        load_results(folder)
    assert collect(folder, [laptop, pack])[0].mended
    assert load_results(folder) == before
    assert {read.score for read in before.reads} == {2}


def test_a_copy_that_lacks_what_was_lost_mends_nothing(packed, tmp_path):
    folder, (pack, _) = packed
    unread = copy_of(pack, tmp_path / "unread")
    read_pack(pack, 2)
    collect(folder, [pack])
    (folder / "answers/R1.sqlite").unlink()
    with pytest.raises(InputError, match="this copy lacks 2"):
        collect(folder, [unread])


def test_updating_a_damaged_pack_saves_its_other_answers_and_reports_the_loss(packed):
    folder, (pack, _) = packed
    read_pack(pack, 4, lambda *_: 2)
    spoil(pack / "answers.sqlite", b'"frozen_key')
    with pytest.raises(InputError, match="updating the pack"):
        read_pack(pack)
    update_packs(folder, [pack])
    results = load_results(folder)
    assert results.readers[0].reads_done == 3
    assert "were damaged" in results.deviations[0].change
    read_pack(pack)
    collect(folder, [pack])
    assert load_results(folder).readers[0].finished


def test_the_studys_journal_mends_itself_or_else_from_an_older_backup(packed, tmp_path):
    folder = packed[0]
    backup, study = copy_of(folder, tmp_path / "backup"), Study(folder)
    set_exclusion(study, study.case_named("CASE-002").code, True, "Coordinator", "No contrast")
    before = load_results(folder)
    spoil(folder / "study.sqlite", b"No contrast")
    assert load_results(folder) == before
    for name in ("study.sqlite", "study-spare.sqlite"):
        spoil(folder / name, b"MRN-00001")
    assert "study.sqlite is damaged" in verify_study(folder)[0]
    assert "study.sqlite" in repair_study(folder, backup)
    assert (load_results(folder), verify_study(folder)) == (before, [])


def test_another_study_is_no_backup(packed, tmp_path, narrow_model):
    other = make_study(tmp_path / "other", narrow_model, write_cases(tmp_path / "other/source", 1), frozen=False)
    for _ in range(2):
        with pytest.raises(InputError, match="is another study"):
            repair_study(packed[0], other)
        for name in ("study.sqlite", "study-spare.sqlite"):
            (packed[0] / name).write_bytes(b"nothing but noise" * 99)


def test_damaged_results_are_never_packed_and_the_next_freeze_makes_them_again(packed, tmp_path):
    sealed = next((packed[0] / "frozen").iterdir())
    spoil(sealed, sealed.read_bytes()[-9:])
    with pytest.raises(InputError, match="Freeze the study again"):
        pack_study(packed[0], tmp_path / "again")
    assert freeze_study(packed[0], device="cpu") == 1
    assert read_pack(pack_study(packed[0], tmp_path / "again")[0])


@pytest.mark.parametrize("name", ["answers-LAPTOP.sqlite", "answers (R1's conflicted copy 2027-01-04).sqlite"])
def test_a_sync_clients_conflict_copy_is_collected_and_its_scans_are_not_read_twice(packed, tmp_path, name):
    folder, (pack, _) = packed
    read_pack(laptop := copy_of(pack, tmp_path / "laptop"), 2)
    shutil.copy(laptop / "answers.sqlite", pack / name)
    collect(folder, [pack])
    assert load_results(folder).readers[0].reads_done == 2
    with opened(pack) as reading:
        assert len(reading.locked) == 2


def test_a_conflict_copy_of_the_study_itself_is_named(packed, tmp_path):
    study = Study(copy_of(packed[0], tmp_path / "laptop"))
    set_exclusion(study, study.case_named("CASE-002").code, True, "Coordinator", "No contrast")
    shutil.copy(study.folder / "study.sqlite", packed[0] / "study-LAPTOP.sqlite")
    assert "study-LAPTOP.sqlite holds 2 changes" in verify_study(packed[0])[0]


def test_the_one_file_that_a_reader_saves_is_collected_alone_or_from_a_folder(packed, tmp_path):
    folder, (pack, _) = packed
    with opened(pack) as reading:
        read_steps(reading, 2)
        reading.pack.save_answers_file(tmp_path / "mail/Mine (1).answers")
    assert collect(folder, [tmp_path / "mail"])[0].new_records
    assert not collect(folder, [tmp_path / "mail/Mine (1).answers"])[0].new_records
    assert load_results(folder).readers[0].reads_done == 2


def test_readers_on_one_drive_share_the_scans_and_the_size_is_known_beforehand(packed, tmp_path):
    size = pack_size(packed[0])
    packs = [pack_study(packed[0], tmp_path / "out", [reader])[0] for reader in ("R1", "R2")]
    for scan in (packs[0] / "scans").iterdir():
        assert scan.samefile(packs[1] / "scans" / scan.name)
        assert scan.stat().st_nlink == 2
    large = [path for path in packs[0].rglob("*") if path.suffix in (".scan", ".sealed", ".json")]
    assert size.pack_bytes == sum(path.stat().st_size for path in large)


def test_on_a_stick_without_hard_links_the_scans_lie_once_beside_the_packs(packed, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    packs = pack_study(packed[0], tmp_path / "stick")
    assert {path.parent for path in tmp_path.glob("stick/**/*.scan")} == {tmp_path / "stick" / SHARED_SCANS / "scans"}
    assert read_pack(packs[1])
    assert update_packs(packed[0], [tmp_path / "stick"]) == packs
    assert len(list(tmp_path.glob("stick/**/*.scan"))) == 3


def test_a_full_disk_is_refused_before_any_pack_is_written(packed, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(InputError, match="MB free"):
        pack_study(packed[0], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_packing_that_was_cut_short_can_be_run_again(packed, tmp_path):
    def stop(done, _, what):
        if (done, what) == (1, "Writing packs"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pack_study(packed[0], tmp_path / "out", progress=stop)
    assert [read_manifest(pack).reader for pack in pack_study(packed[0], tmp_path / "out")] == ["R1", "R2"]


def test_a_change_in_a_conflict_copy_of_the_study_is_named_and_keeps_it_from_closing(packed, tmp_path, cli):
    folder, (pack, _) = packed
    laptop = copy_of(folder, tmp_path / "laptop")
    set_context(laptop, next(iter(Study(laptop).cases)), "Left tonsil", "Coordinator", "Asked for")
    conflict = (laptop / "study.sqlite").rename(folder / "study-LAPTOP.sqlite")
    read_pack(pack)
    collect(folder, [pack])
    assert "study-LAPTOP.sqlite holds 2 changes" in cli("study", "status", folder).err
    with pytest.raises(InputError, match="holds 2 changes"):
        close_study(folder, "Coordinator")
    conflict.unlink()
    close_study(folder, "Coordinator")
