"""Reader studies: at the paper's size and at ten times that, and from scan to scan in Slicer."""

import itertools
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from benchmark.timing import Figure, command, median_seconds
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.imaging.scans import read_ct, write_volume
from nodalstaging.study.collecting import collect
from nodalstaging.study.export import export_study
from nodalstaging.study.pack import OpenPack
from nodalstaging.study.packing import pack_study
from nodalstaging.study.record import Study
from nodalstaging.study.repair import verify_study
from nodalstaging.study.status import study_status
from support.dualnet import write_narrow_model
from support.slicer_app import call_in_slicer, why_slicer_cannot_run
from support.study import grow_study, make_study, opened, read_in_one_transaction, write_cases

PAPER_SCANS, READERS, FULL_SHAPE = 178, ("R1", "R2", "R3", "R4"), (107, 512, 512)


def run():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model = write_narrow_model(folder / "model.onnx")
        figures = [each for scans in (PAPER_SCANS, 10 * PAPER_SCANS) for each in _many_scans(folder, model, scans)]
        return figures + _full_size_scans(folder / "full", model)


def _many_scans(folder, model, scans):
    """The scans are tiny: nothing that is timed here opens one."""
    folder, names = folder / str(scans), itertools.count()
    study = grow_study(make_study(folder, model, write_cases(folder / "source", 3), READERS), scans)
    (pack,) = pack_study(study, folder / "packs", READERS[:1])
    events = read_in_one_transaction(pack, steps_left=1)
    size = f"{scans} scans, {study_status(study).nodes} nodes"
    for reader in READERS[1:]:
        Study(study).answers_journal(reader).merge(replace(event, who=reader) for event in events)

    rows = [{"case": "case", "node": n, "score": 3, "time": events[0].at} for n in range(len(events) * 2 // 3)]
    with opened(pack) as reading:
        reading.present()
        save, rewrite = median_seconds(
            lambda: reading.score(2), lambda: write_csv(folder / "sheet.csv", list(rows[0]), rows), repeats=21
        )
    (reopen,) = median_seconds(lambda: OpenPack(pack).close(), repeats=3)
    (gather,) = median_seconds(lambda: collect(study, [pack]), repeats=1, warm_up=False)
    export, status = median_seconds(
        lambda: export_study(study, folder / f"tables{next(names)}"),
        command("study", "status", study),
        repeats=1,
        warm_up=False,
    )
    return [
        Figure(f"Save one answer ({size})", save, "s", "saving a CSV of the answers", rewrite, at_most=0.05),
        Figure(f"Open a nearly finished pack ({size})", reopen),
        Figure(f"Collect one reader ({size})", gather),
        Figure(f"Export four readers ({size})", export),
        Figure(f"`study status` ({size})", status),
    ]


def _full_size_scans(folder, model):
    rows, names = write_cases(folder / "source", 2, shape=FULL_SHAPE), itertools.count()
    scans = sorted({folder / "source" / row["ct"] for row in rows})
    for path in scans:  # like a real CT, constant outside the round field of view
        ct = read_ct(path)
        ct.voxels[:, np.hypot(*(np.indices(FULL_SHAPE[1:]) - 255.5)) > 256] = -1024
        write_volume(ct, path)
    made = []
    (prepare,) = median_seconds(lambda: made.append(make_study(folder, model, rows, READERS)), repeats=1, warm_up=False)

    def anonymise_for_four():
        for path in scans:
            image = sitk.ReadImage(path)
            for key in image.GetMetaDataKeys():
                image.EraseMetaData(key)
            sitk.WriteImage(image, folder / "anonymous.nrrd", useCompression=True, compressionLevel=1)
            for reader in READERS:
                shutil.copyfile(folder / "anonymous.nrrd", folder / f"{reader}.nrrd")

    pack, by_script = median_seconds(
        lambda: pack_study(made[0], folder / f"packs{next(names)}"), anonymise_for_four, repeats=1, warm_up=False
    )
    script = "stripping headers with SimpleITK, which leaves the face, then copying"
    (verify,) = median_seconds(lambda: verify_study(made[0]), repeats=1, warm_up=False)
    figures = [
        Figure("Create and freeze with a narrow model, a 512 x 512 x 107 scan", prepare / len(scans)),
        Figure("Pack that scan for four readers, once created", pack / len(scans), "s", script, by_script / len(scans)),
        Figure("Verify that scan and its results", verify / len(scans)),
    ]
    if why_slicer_cannot_run():
        return figures
    (long_pack,) = pack_study(grow_study(made[0], 6), folder / "long", READERS[:1])
    timed = call_in_slicer("benchmark.study_in_slicer:measure", pack=str(long_pack), scan=str(scans[0]))
    loading = "loadVolume and loadSegmentation"
    return [
        *figures,
        Figure("Slicer: lock to next scan, painted", timed["next"], "s", loading, timed["load"], 0.5, 2),
        Figure("Slicer: lock to next scan, without painting", timed["next_handler"]),
        Figure("Slicer: the slowest lock, without painting", timed["slowest_lock_handler"], at_most=0.05),
        Figure("Slicer: the first scan, without painting", timed["start_handler"], at_most=0.05),
        Figure("Slicer: longest handler while an earlier scan loads", timed["amend_handler"], at_most=0.05),
        Figure("Slicer: lock to the model's result, without painting", timed["reveal_handler"], at_most=0.05),
        Figure("Slicer: a score key, without painting", timed["score_handler"], at_most=0.05),
    ]
