import argparse
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from nodalstaging.core.cases.node_choice import pick_nodes
from nodalstaging.core.commands.options import add_node_option, add_series_option
from nodalstaging.core.commands.output import TerminalProgress, add_json_option, print_json
from nodalstaging.core.files.names import file_stems
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.files.writing import whole_file
from nodalstaging.core.imaging.nodes import read_nodes
from nodalstaging.core.imaging.scans import read_ct, write_volume
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.predictions.result import HEAT_MAP_LEGEND, RESULT_COLUMNS, NodeResult
from nodalstaging.ene.commands.model_options import add_screener_options, load_screener
from nodalstaging.ene.demo_model import demo_model_for
from nodalstaging.ene.dualnet.architecture import DEFAULT_GRADCAM_LAYER, GRADCAM_LAYERS
from nodalstaging.ene.perturbations import stability_trials
from nodalstaging.ene.preparation import PERTURBATION_MM, prepare_nodes
from nodalstaging.ene.result_text import report_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ct", type=Path, metavar="CT", help="NRRD, NIfTI, MHA or a DICOM folder")
    parser.add_argument("mask", type=Path, metavar="MASK", help="mask, label map, .seg.nrrd, DICOM SEG or RTSTRUCT")
    parser.add_argument("--model", type=Path, metavar="MODEL.onnx", help="may be left out for the synthetic samples")
    parser.add_argument("--out", type=Path, metavar="DIR", help="write each node's heat map and picture, and a table")
    add_series_option(parser)
    add_node_option(parser)
    parser.add_argument("--layer", choices=GRADCAM_LAYERS, default=DEFAULT_GRADCAM_LAYER, help="of the heat map")
    parser.add_argument("--hpv", choices=("positive", "negative"), help="HPV/p16 status, for a model that needs it")
    parser.add_argument("--stability", action="store_true", help="add the range over varied contours and noise")
    add_screener_options(parser)
    add_json_option(parser)


def run(arguments: argparse.Namespace) -> None:
    with ThreadPoolExecutor(1) as background:
        loading = background.submit(load_screener, arguments.model, arguments) if arguments.model else None
        ct = read_ct(arguments.ct, arguments.series)
        nodes = pick_nodes(read_nodes(arguments.mask, ct), arguments.node)
        prepared = prepare_nodes(ct, nodes, PERTURBATION_MM if arguments.stability else 0.0)
        screener = loading.result() if loading else load_screener(demo_model_for(ct), arguments)
    hpv = None if arguments.hpv is None else arguments.hpv == "positive"
    progress = TerminalProgress(quiet_s=2.0)
    results, ranges = [], []
    for node in prepared:
        results.append(screener.score(node, arguments.layer if arguments.out else None, hpv))
        if arguments.stability:
            ranges.append(deque(stability_trials(screener, node, hpv), maxlen=1).pop())
        progress(len(results), len(prepared), "Screening nodes")
    if arguments.out:
        _write(arguments.out, ct, nodes, results, inputs=[arguments.ct, arguments.mask, screener.path])
    if arguments.json:
        rows = [result.to_json() for result in results]
        for row, spread in zip(rows, ranges, strict=False):
            row["stability"] = asdict(spread)
        device = {"device": screener.device, "device_reason": screener.device_reason}
        print_json({"nodes": rows, "model": screener.card.name, "model_card": screener.card.describe(), **device})
    else:
        spreads = (f"{result.name}: {spread.summary}" for result, spread in zip(results, ranges, strict=False))
        print(report_text(results), *spreads, screener.device_text, sep="\n")


def _write(folder: Path, ct: Volume, nodes: list[Node], results: list[NodeResult], inputs: list[Path]) -> None:
    from nodalstaging.ene.reports.node_picture import node_picture

    for stem, node, result in zip(file_stems(node.name for node in nodes), nodes, results, strict=True):
        if result.heat_map is not None:
            note = " ".join([f"{HEAT_MAP_LEGEND}.", *report_text([result]).splitlines()])
            write_volume(result.heat_map, folder / f"{stem}_gradcam.nrrd", inputs, note)
        with whole_file(folder / f"{stem}_gradcam.png", inputs) as draft:
            draft.write_bytes(node_picture(ct, node, result))
    write_csv(folder / "nodes.csv", RESULT_COLUMNS, (result.to_row() for result in results), inputs)
