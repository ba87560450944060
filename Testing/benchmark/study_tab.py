"""The Study tab: looking through a PACS export, and its handlers with 200 cases."""

import tempfile
from pathlib import Path

import pydicom

from benchmark.timing import Figure, median_seconds
from nodalstaging.study.case_search import search_folder
from nodalstaging.study.case_table import study_home
from support.dualnet import write_narrow_model
from support.pacs import examination, save_flat
from support.slicer_app import call_in_slicer, why_slicer_cannot_run
from support.study import grow_study, make_study, write_cases

SCANS, PATIENTS_EXPORTED = 200, 40


def run():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for seed in range(PATIENTS_EXPORTED):
            save_flat(examination(seed, f"P{seed}", StudyDate="20240101"), folder / "export")
        files = sorted((folder / "export").iterdir())
        search, headers = median_seconds(
            lambda: search_folder(folder / "export"),
            lambda: [pydicom.dcmread(file, stop_before_pixels=True) for file in files],
            repeats=3,
        )
        model = write_narrow_model(folder / "model.onnx")
        study = grow_study(make_study(folder, model, write_cases(folder / "source", 3)), SCANS)
        (home,) = median_seconds(lambda: study_home(study), repeats=3)
        figures = [
            Figure(f"Sort a flat export of {len(files)} files", search, "s", "opening each header once", headers),
            Figure(f"Gather the case table of {SCANS} scans, in the worker", home),
        ]
        if not why_slicer_cannot_run():
            rows = write_cases(folder / "large/source", 3, shape=(107, 512, 512))
            large = make_study(folder / "large", None, rows, frozen=False)
            handlers = call_in_slicer("benchmark.study_tab_in_slicer:measure", many=study, large=large)
            for part, size in (("many", f"{SCANS} scans"), ("large", "usual scan")):
                figures += [Figure(f"{what} ({size})", took, at_most=0.05) for what, took in handlers[part].items()]
        return figures
