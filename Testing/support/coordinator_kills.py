"""Kills the coordinator's work at random moments, runs it again, and checks that the study ends as if it had not been.

Run as `python -m support.coordinator_kills FOLDER SCRATCH KILLS`, where FOLDER holds a frozen `study` and its `packs`.
"""

import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

from nodalstaging.study.collecting import collect
from nodalstaging.study.growth import add_cases
from nodalstaging.study.outcome import load_results
from nodalstaging.study.outside_results import freeze_with_results
from nodalstaging.study.packing import pack_study
from nodalstaging.study.repair import verify_study
from support.study import read_pack, write_cases, write_sheet


def work(folder):
    study = folder / "study"
    collect(study, [folder / "packs/R1"])
    add_cases(study, folder / "more/cases.csv", "Coordinator", "More scans")
    freeze_with_results(study, folder / "more/results.csv", "Aid", 0.5, "Another model")
    pack_study(study, folder / "packs")
    pack_study(study, folder / "new packs")


def outcome(folder):
    assert verify_study(folder / "study") == []
    assert not list(folder.rglob(".draft-*")), "a draft was left behind"
    results = load_results(folder / "study")
    unread = [len(read_pack(folder / pack)) for pack in ("packs/R1", "new packs/R2")]
    return [(read.reader, read.node, read.score) for read in results.reads], len(results.deviations), unread


def main(template, scratch, kills):
    rows = write_cases(template / "more", 4)
    write_sheet(template / "more/cases.csv", rows[-1:])
    write_sheet(template / "more/results.csv", [{"id": row["id"], "node": row["node"], "p_ene": 0.2} for row in rows])
    read_pack(template / "packs/R1", 2)
    read_pack(template / "packs/R2", 2)
    rng, folder = random.Random(0), scratch / "killed"
    for _ in range(2):  # the first time includes the imports
        shutil.rmtree(folder, ignore_errors=True)
        start = time.perf_counter()
        work(shutil.copytree(template, folder))
        seconds = time.perf_counter() - start
    expected = outcome(folder)
    while kills:
        shutil.rmtree(folder)
        shutil.copytree(template, folder)
        if not (child := os.fork()):
            try:
                work(folder)
                os._exit(0)
            finally:
                os._exit(1)
        time.sleep(rng.uniform(0, seconds))
        os.kill(child, signal.SIGKILL)
        status = os.waitpid(child, 0)[1]
        assert status in (0, signal.SIGKILL), "the work failed by itself"
        kills -= status == signal.SIGKILL
        work(folder)
        assert outcome(folder) == expected


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
