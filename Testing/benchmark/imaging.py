"""Reading and measuring, beside SimpleITK and, where NODALSTAGING_BASELINE_PYTHON names one, an earlier version."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom import uid

from benchmark.timing import EARLIER_PYTHON, Figure, command, median_seconds, peak_megabytes
from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.core.imaging.measure import measure_node
from nodalstaging.core.imaging.nodes import read_nodes, write_nodes
from nodalstaging.core.imaging.scans import checked_ct, read_ct, write_volume
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.ene.demo_model import DEMO_MODEL
from support.dicom import as_from_a_scanner, ball_outlines, save, slices_of, structure_set, whole_plan
from support.images import CENTRE, ellipsoid, grid

NEAR = grid((0.5, 0.5, 2.5), (100, 100, 100))
NODES = {"20 mm node": ellipsoid(NEAR, (10, 13, 14)), "45 mm node": ellipsoid(NEAR, (22.5, 27, 30))}
# Runs each line that it is sent as a command, so that two versions can take turns with their imports done.
_SERVER = """
import contextlib, io, runpy, sys
for line in sys.stdin:
    sys.argv[1:] = line.rstrip("\\n").split("\\t")
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            runpy.run_module("nodalstaging", run_name="__main__")
    except SystemExit as ended:
        print(ended.code, flush=True)
"""


def run():
    with tempfile.TemporaryDirectory() as name:
        return [*from_a_plan(Path(name)), *from_files(Path(name)), *measurements()]


def scan_with(node, shape):
    """Fat with a scanner's noise, which is what makes a file slow to read, and the node in one corner."""
    hu = np.resize(np.random.default_rng(0).normal(-90, 12, (16, *shape[1:])).astype(np.int16), shape)
    hu[tuple(map(slice, NEAR.voxels.shape))][node.mask.voxels] += 170
    return Volume(hu, NEAR.affine)


def write_exports(folder):
    """A 512 x 512 x 300 series, plain and as JPEG-LS, with its node alone and in a whole structure set."""
    ct = scan_with(NODES["20 mm node"], (300, 512, 512))
    slices = as_from_a_scanner(slices_of(ct))
    save(slices, folder / "plain")
    for one in slices:
        one.compress(uid.JPEGLSLossless)
    save(slices, folder / "compressed")
    node = {"GTVn": ball_outlines(ct, CENTRE, 11)}
    structure_set(node, folder / "node.dcm")
    structure_set(whole_plan(ct, node, points=200), folder / "plan.dcm")


def from_a_plan(folder):
    write_exports(folder)
    pythons = [sys.executable, *filter(None, [EARLIER_PYTHON])]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    servers = [subprocess.Popen([python, "-c", _SERVER], cwd=folder, **pipes) for python in pythons]

    def warm(server, words):
        print(*words, sep="\t", file=server.stdin, flush=True)
        assert server.stdout.readline() == "0\n"

    def cold(python, words):
        command(*words, python=python)()

    def screen(series, contours):
        return "screen", folder / series, folder / contours, "--node", "GTVn", "--model", DEMO_MODEL, "--device", "cpu"

    for what, words, action, runners, target in (
        ("DICOM folder to a node's result, 512 x 512 x 300", screen("plain", "node.dcm"), warm, servers, 2.5),
        ("... compressed as JPEG-LS", screen("compressed", "node.dcm"), warm, servers, 5),
        ("... plain, with the body and 34 other structures", screen("plain", "plan.dcm"), warm, servers, 2.5),
        ("`screen`, cold, from that folder and one contour", screen("plain", "node.dcm"), cold, pythons, 1.5),
    ):
        ours, *earlier = median_seconds(*(partial(action, runner, words) for runner in runners), repeats=3)
        baseline = ("the earlier version", *earlier) if earlier else ()
        yield Figure(what, ours, "s", *baseline, at_least_times=target if earlier else None)
    for server in servers:
        server.communicate()
    measure = ("measure", folder / "plain", folder / "plan.dcm")
    yield Figure("`measure`, cold, all 36 structures", *median_seconds(command(*measure), repeats=1, warm_up=False))
    for words in (screen("plain", "plan.dcm"), measure):
        yield Figure(f"Peak memory of `{words[0]}` on that plan", peak_megabytes(*words), "MB", at_most=800)


def itk_sizes(labels):
    shapes = sitk.LabelShapeStatisticsImageFilter()
    shapes.ComputeOrientedBoundingBoxOn()
    shapes.Execute(labels)


def from_files(folder):
    node = NODES["20 mm node"]
    ct, mask = scan_with(node, (107, 512, 512)), folder / "mask.nrrd"
    write_nodes([node], mask, grid=ct)
    dicom = save(slices_of(ct), folder / "dicom")
    for suffix in (".nrrd", ".nii.gz"):
        write_volume(ct, folder / f"ct{suffix}")

    def ours(path):
        scan = read_ct(path)
        measure_node(checked_node(read_nodes(mask, scan)[0], scan).node, scan)

    def theirs(path):
        sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)) if path.is_dir() else path)
        itk_sizes(sitk.ReadImage(mask))

    for what, path in (("NRRD", folder / "ct.nrrd"), ("NIfTI", folder / "ct.nii.gz"), ("DICOM", dicom)):
        seconds, baseline = median_seconds(partial(ours, path), partial(theirs, path), repeats=3)
        yield Figure(f"Read a 512 x 512 x 107 {what} and its mask, and measure", seconds, "s", "SimpleITK", baseline)
    yield Figure(
        "`measure`, cold, 512 x 512 x 107 scan",
        *median_seconds(command("measure", folder / "ct.nrrd", mask), repeats=2),
    )


def scans_in_memory():
    for shape in ((107, 512, 512), (600, 1024, 1024)):
        for name, node in NODES.items():
            yield f"{name}, {' x '.join(map(str, shape[::-1]))} scan", scan_with(node, shape), node


def measurements():
    def sizes(ct, node):
        measure_node(checked_node(node, checked_ct(ct)).node, ct)

    for what, ct, node in scans_in_memory():
        (seconds,) = median_seconds(partial(sizes, ct, checked_node(node, ct).node), repeats=11)
        yield Figure(f"Checks and measurements, {what}", seconds)
