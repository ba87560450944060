import csv
import subprocess
import sys
import time

import pytest

from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.core.imaging.volume import Node
from nodalstaging.ene.cohort import run
from nodalstaging.ene.cohort.checkpoint import open_checkpoint
from nodalstaging.ene.screener import Screener
from support.dualnet import blob_case, write_narrow_model


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def folder(tmp_path):
    for seed in (0, 1):
        write_volume(blob_case(seed=seed)[0], tmp_path / "scans" / f"ct{seed}.nrrd")
    big, little = blob_case()[1].mask, blob_case((4, 4, 5), (15, 45, 12))[1].mask
    write_nodes([Node("little", little), Node("big", big)], tmp_path / "scans" / "two.seg.nrrd")
    write_volume(little, tmp_path / "scans" / "one.nrrd")
    return tmp_path


def manifest(folder, *lines):
    (folder / "manifest.csv").write_text("\n".join(["id,ct,mask,patient", *lines]), encoding="utf-8")
    return folder / "manifest.csv"


def many(folder, count):
    return manifest(folder, *(f"{n:03},scans/ct{n % 2}.nrrd,scans/one.nrrd," for n in range(count)))


def test_rows_keep_the_manifests_order_and_each_scan_is_read_once(cli, folder, narrow_model, monkeypatch):
    reads, read_ct = [], run.open_ct
    monkeypatch.setattr(run, "open_ct", lambda path, series: reads.append(path) or read_ct(path, series))
    lines = (
        r"007,scans\ct0.nrrd,scans\two.seg.nrrd,A",
        "8,scans/ct1.nrrd,scans/one.nrrd,",
        "9,scans/ct0.nrrd,scans/one.nrrd,A",
    )
    assert cli("cohort", manifest(folder, *lines), "--model", narrow_model, "--out", folder / "out.csv").code == 0
    rows = rows_of(folder / "out.csv")
    assert [(row["id"], row["name"]) for row in rows] == [("007", "little"), ("007", "big"), ("8", "one"), ("9", "one")]
    assert len(reads) == 2
    alone = cli("screen", folder / "scans/ct1.nrrd", folder / "scans/one.nrrd", "--model", narrow_model, "--json").json
    assert float(rows[2]["p_ene"]) == alone["nodes"][0]["p_ene"]

    first, second = rows_of(folder / "out_patients.csv")
    own = [row for row in rows if row["patient"] == "A"]
    assert (first["patient"], first["nodes"], first["largest_node"], second["patient"]) == ("A", "3", "big", "8")
    assert first["largest_p_ene"] == rows[1]["p_ene"]
    assert float(first["highest_p_ene"]) == max(float(row["p_ene"]) for row in own)
    assert int(first["nodes_positive"]) == sum(row["ene_call"] == "true" for row in own)
    assert not (folder / "out.csv.progress").exists()


def test_bad_cases_become_rows_and_only_they_are_redone(cli, folder, narrow_model):
    good = "1,scans/ct0.nrrd,scans/one.nrrd,A"
    table = manifest(folder, good, "2,scans/ct2.nrrd,scans/one.nrrd,A", "3,scans/ct0.nrrd,,B", good)
    words = ("cohort", table, "--model", narrow_model, "--out", folder / "out.csv")
    outcome = cli(*words)
    assert outcome.code == 1
    assert outcome.err.splitlines()[-1].startswith("3 of 4 cases failed")
    rows = rows_of(folder / "out.csv")
    assert [bool(row["p_ene"]) for row in rows] == [True, False, False, False]
    for row, words_of_error in zip(rows[1:], ("does not exist", "column 'mask'", "repeats row 2"), strict=True):
        assert words_of_error in row["error"]
    assert "Incomplete" in rows_of(folder / "out_patients.csv")[0]["error"]
    manifest(folder, good, "2,scans/ct1.nrrd,scans/one.nrrd,A")
    assert cli(*words, "--json").json["resumed"] == 1


def stop_after(count):
    def progress(done, total, activity):
        if done == count:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize(("change", "resumed"), [("nothing", 3), ("model", 0), ("mask", 0)])
def test_a_stopped_run_reuses_only_what_still_holds(folder, narrow_model, change, resumed):
    table, screener = many(folder, 6), Screener(narrow_model)
    with pytest.raises(KeyboardInterrupt):
        run.screen_cohort(table, screener, folder / "out.csv", stop_after(3))
    assert not (folder / "out.csv").exists()
    if change == "model":
        screener = Screener(write_narrow_model(folder / "other.onnx", seed=1))
    if change == "mask":
        write_volume(blob_case()[1].mask, folder / "scans" / "one.nrrd")
    assert run.screen_cohort(table, screener, folder / "out.csv").resumed == resumed
    run.screen_cohort(table, screener, folder / "fresh.csv")
    assert rows_of(folder / "out.csv") == rows_of(folder / "fresh.csv")


def test_a_killed_run_loses_and_repeats_no_row(cli, folder, narrow_model):
    words = ["cohort", many(folder, 60), "--model", narrow_model, "--out", folder / "out.csv"]
    checkpoint = folder / "out.csv.progress"
    with subprocess.Popen([sys.executable, "-m", "nodalstaging", *words], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (checkpoint.exists() and checkpoint.stat().st_size > 20_000):
            time.sleep(0.002)
        process.kill()
    assert 0 < cli(*words, "--json").json["resumed"] < 60
    assert [row["id"] for row in rows_of(folder / "out.csv")] == [f"{n:03}" for n in range(60)]


def test_two_runs_cannot_share_an_output(cli, folder, narrow_model):
    with open_checkpoint(folder / "out.csv.progress"):
        assert (
            "no other run" in cli("cohort", many(folder, 1), "--model", narrow_model, "--out", folder / "out.csv").err
        )


def test_the_manifest_is_never_overwritten(cli, folder, narrow_model):
    table = many(folder, 1)
    assert "one of the inputs" in cli("cohort", table, "--model", narrow_model, "--out", table).err
    assert rows_of(table)[0]["ct"] == "scans/ct0.nrrd"
