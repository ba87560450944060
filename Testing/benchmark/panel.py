"""ENEScreen in the real Slicer, from the click to the overlay."""

import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmark.imaging import write_exports
from benchmark.screening import full_size_scan
from benchmark.timing import Figure
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.core.imaging.volume import Node
from support import mrml
from support.dualnet import reference_case, write_full_model
from support.slicer_app import call_in_slicer, why_slicer_cannot_run


def run():
    if reason := why_slicer_cannot_run():
        print(reason, file=sys.stderr)
        return []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        scan, typical = full_size_scan((107, 512, 512))
        cases = {
            "small node": reference_case("small"),
            "large node": reference_case("large"),
            "typical node, 512 x 512 x 107 scan": (scan, typical),
            "typical node, 512 x 512 x 600 scan": full_size_scan((600, 512, 512)),
        }
        for index, (ct, node) in enumerate(cases.values()):
            write_volume(ct, folder / f"{index}.mha")
            write_nodes([node], folder / f"{index}.seg.nrrd")
        write_nodes([moved(typical, index) for index in range(20)], folder / "many.seg.nrrd")
        write_nodes([one_of_many(scan, index) for index in range(100)], folder / "hundred.seg.nrrd")
        write_patients(folder)
        arguments = {"folder": name, "model": str(write_full_model(folder)), "cases": list(cases)}
        return [Figure(**figure) for figure in call_in_slicer("benchmark.panel_in_slicer:measure", **arguments)]


def write_patients(folder):
    """The series of the imaging benchmark, each in a folder with its structure set."""
    write_exports(folder / "exports")
    for export, patient in (("plain", "plain"), ("compressed", "JPEG-LS")):
        (folder / patient).mkdir()
        shutil.move(folder / "exports" / export, folder / patient / "CT")
        shutil.copy(folder / "exports" / "plan.dcm", folder / patient)


def moved(node, index):
    affine = node.mask.affine.copy()
    affine[:3, 3] = node.mask.to_lps([40 * (index % 2), 40 * (index // 2 % 2), 12 * (index // 4)])
    return Node(f"Node {index}", replace(node.mask, affine=affine))


def one_of_many(scan, index):
    k, j, i = 10 + 20 * (index // 25), 100 + 50 * (index // 5 % 5), 100 + 50 * (index % 5)
    part = scan.crop(np.s_[k : k + 8, j : j + 30, i : i + 30])
    return Node(f"Node {index}", mrml.ball(part, part.to_lps([15, 15, 4]), 6))
