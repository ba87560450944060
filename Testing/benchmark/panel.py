"""ENEScreen in the real Slicer, from the click to the overlay."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmark.screening import full_size_scan
from benchmark.timing import Figure
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.core.imaging.volume import Node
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
        arguments = {"folder": name, "model": str(write_full_model(folder)), "cases": list(cases)}
        return [Figure(**figure) for figure in call_in_slicer("benchmark.panel_in_slicer:measure", **arguments)]


def moved(node, index):
    affine = node.mask.affine.copy()
    affine[:3, 3] = node.mask.to_lps([40 * (index % 2), 40 * (index // 2 % 2), 12 * (index // 4)])
    return Node(f"Node {index}", replace(node.mask, affine=affine))
