"""From a hospital's export to the readers' packs, by command, beside an earlier version where there is one."""

import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from pydicom import uid

from benchmark.timing import EARLIER_PYTHON, Figure, command, median_seconds, peak_megabytes
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.imaging.volume import Volume
from support.dicom import as_from_a_scanner, ball_outlines, save, slices_of, structure_set, whole_plan
from support.dualnet import write_narrow_model
from support.head import NODE, head_scan

SCANS, READERS = 6, ("R1", "R2", "R3", "R4")
EXPORTS = {
    "plain DICOM with one contour": ("plain", "node.dcm"),
    "JPEG-LS with one contour": ("compressed", "node.dcm"),
    "plain DICOM with a whole structure set": ("plain", "plan.dcm"),
}


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_heads(folder)
        return [figure for what, export in EXPORTS.items() for figure in prepared(folder, what, *export)]


def write_heads(folder):
    """Heads of 512 x 512 x 300, each with a face to remove and a scanner's noise."""
    head, _ = head_scan(pixel_mm=420 / 512, slice_mm=1.2)
    voxels = np.pad(head.voxels[:300], [(0, 0), (0, 512 - head.voxels.shape[1]), (0, 0)], "reflect")
    voxels[:, head.voxels.shape[1] :] = voxels[:, :1]
    for number in range(SCANS):
        noise = np.random.default_rng(number).normal(0, 8, (16, 512, 512)).astype(np.int16)
        slices = as_from_a_scanner(slices_of(Volume(voxels + np.resize(noise, voxels.shape), head.affine), -2048))
        save(slices, folder / f"plain{number}")
        for one in slices:
            one.compress(uid.JPEGLSLossless)
        save(slices, folder / f"compressed{number}")
    node = {"GTVn": ball_outlines(head, NODE[0], 11)}
    structure_set(node, folder / "node.dcm")
    structure_set(whole_plan(head, node, points=200), folder / "plan.dcm")
    write_narrow_model(folder / "model.onnx")


def prepared(folder, what, series, contours):
    node = {"mask": contours, "node": "GTVn", "pathology": "ENE", "patient_ene": "yes"}
    rows = [{"id": f"S{n}", "patient": f"P{n}", "ct": f"{series}{n}", **node} for n in range(SCANS)]
    write_csv(folder / "cases.csv", list(rows[0]), rows)
    study, packs = folder / "study", folder / "packs"
    given = "--cases", folder / "cases.csv", "--model", folder / "model.onnx", "--coordinator", "C"
    create = "study", "create", study, *given, "--readers", *READERS

    def prepare(python):
        for words in (create, ("study", "freeze", study), ("study", "pack", study, "--out", packs)):
            command(*words, python=python)()
        for made in (study, packs):
            shutil.rmtree(made)

    is_plan = contours == "plan.dcm"  # 0.1.0 takes every organ in it for a node, and cannot freeze them
    pythons = [sys.executable, EARLIER_PYTHON] if EARLIER_PYTHON and not is_plan else [sys.executable]
    ours, *earlier = median_seconds(*(partial(prepare, python) for python in pythons), repeats=1, warm_up=False)
    baseline = ("the earlier version", earlier[0] / SCANS, None, 2) if earlier else ()
    yield Figure(f"Create, freeze and pack, for each scan: {what}", ours / SCANS, "s", *baseline)
    if is_plan:
        yield Figure("`study create` on those scans, peak memory", peak_megabytes(*create), "MB", at_most=800)
