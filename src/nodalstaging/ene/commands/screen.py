import argparse
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import numpy as np

from nodalstaging.core.cases.node_choice import choose_nodes
from nodalstaging.core.commands.options import add_node_option, add_series_option
from nodalstaging.core.commands.output import TerminalProgress, add_json_option, print_json
from nodalstaging.core.imaging.grids import corners_lps
from nodalstaging.core.imaging.nodes import list_contours
from nodalstaging.core.imaging.scans import open_ct
from nodalstaging.core.imaging.seen_slices import SEEN_MM
from nodalstaging.core.imaging.volume import Node
from nodalstaging.core.notices import showing_notices
from nodalstaging.ene.commands.model_options import add_screener_options, load_screener
from nodalstaging.ene.commands.result_folder import check_result_folder, write_result_folder
from nodalstaging.ene.demo_model import demo_model_for
from nodalstaging.ene.dualnet.architecture import DEFAULT_GRADCAM_LAYER, GRADCAM_LAYERS
from nodalstaging.ene.perturbations import stability_trials
from nodalstaging.ene.preparation import PERTURBATION_MM, prepare_nodes
from nodalstaging.ene.result_text import report_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ct", type=Path, metavar="CT", help="NRRD, NIfTI, MHA or a DICOM folder")
    parser.add_argument("mask", type=Path, metavar="MASK", help="mask, .seg.nrrd, folder of masks, SEG or RTSTRUCT")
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
    notices: list[str] = []
    with ThreadPoolExecutor(1) as background:
        loading = background.submit(load_screener, arguments.model, arguments) if arguments.model else None
        scan = open_ct(arguments.ct, arguments.series)
        with showing_notices(notices.append):
            nodes = choose_nodes(list_contours(arguments.mask, scan.grid), arguments.node)
        # The demo model's mark lies in the scan's corners.
        ct = scan.near(nodes, _margin_mm(nodes, arguments)) if loading else scan.whole()
        if arguments.out:
            check_result_folder(arguments.out, ct, nodes)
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
        write_result_folder(arguments.out, ct, nodes, results, inputs=[arguments.ct, arguments.mask, screener.path])
    if arguments.json:
        rows = [result.to_json() for result in results]
        for row, spread in zip(rows, ranges, strict=False):
            row["stability"] = asdict(spread)
        device = {"device": screener.device, "device_reason": screener.device_reason}
        model = {"model": screener.card.name, "model_card": screener.card.describe()}
        print_json({"nodes": rows, "notices": notices, **model, **device})
    else:
        spreads = (f"{result.name}: {spread.summary}" for result, spread in zip(results, ranges, strict=False))
        print(report_text(results), *spreads, screener.device_text, sep="\n")


def _margin_mm(nodes: list[Node], arguments: argparse.Namespace) -> float:
    """How much of the scan around the nodes is needed. A node's picture is a square, wider than the node."""
    widest_mm = max(np.ptp(corners_lps(node.mask), axis=0).max() for node in nodes)
    for_pictures = max(35.0, widest_mm / 2 + 15) if arguments.out else 0.0
    return max(for_pictures, SEEN_MM + (PERTURBATION_MM if arguments.stability else 0.0))
