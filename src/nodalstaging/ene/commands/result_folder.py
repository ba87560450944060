"""The folder that `screen --out` writes: one scan's heat maps and pictures, and the table that lists them."""

import hashlib
from pathlib import Path

import numpy as np

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.names import file_stems
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.files.writing import whole_file
from nodalstaging.core.imaging.scans import write_volume
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.predictions.result import HEAT_MAP_LEGEND, RESULT_COLUMNS, NodeResult
from nodalstaging.ene.result_text import report_text

_LONGEST_HEADER = 2**16


def check_result_folder(folder: Path, ct: Volume, nodes: list[Node]) -> None:
    """Refuse a folder with results of another scan, or of nodes that the new table would not list."""
    stems, mark = file_stems(node.name for node in nodes), _scan_mark(ct).encode()
    for earlier in sorted([*folder.glob("[!.]*_gradcam.nrrd"), *folder.glob("[!.]*_gradcam.png")]):
        is_replaced = earlier.stem.removesuffix("_gradcam") in stems
        if is_replaced and earlier.suffix == ".nrrd":
            with earlier.open("rb") as file:
                is_replaced = mark in file.read(_LONGEST_HEADER)
        if not is_replaced:
            raise InputError(
                f"{folder} already holds results of another scan or other nodes, such as {earlier.name}. "
                "Give each scan a folder of its own, or empty this one."
            )


def write_result_folder(
    folder: Path, ct: Volume, nodes: list[Node], results: list[NodeResult], inputs: list[Path]
) -> None:
    """Write each node's heat map and picture, and then the table."""
    from nodalstaging.ene.reports.node_picture import node_picture

    check_result_folder(folder, ct, nodes)
    for stem, node, result in zip(file_stems(node.name for node in nodes), nodes, results, strict=True):
        if result.heat_map is not None:
            note = " ".join([f"{HEAT_MAP_LEGEND}.", *report_text([result]).splitlines(), _scan_mark(ct)])
            write_volume(result.heat_map, folder / f"{stem}_gradcam.nrrd", inputs, note)
        with whole_file(folder / f"{stem}_gradcam.png", inputs) as draft:
            draft.write_bytes(node_picture(ct, node, result))
    write_csv(folder / "nodes.csv", RESULT_COLUMNS, (result.to_row() for result in results), inputs)


def _scan_mark(ct: Volume) -> str:
    """From the middle slice, which is read whichever nodes are chosen."""
    middle = np.ascontiguousarray(ct.voxels[len(ct.voxels) // 2], np.float32)
    return f"Scan {hashlib.sha256(middle.tobytes() + ct.affine.round(2).tobytes()).hexdigest()[:16]}."
