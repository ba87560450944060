"""DualNet through the API and the commands, beside a layer-for-layer export and eager PyTorch."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from benchmark.timing import Figure, command, median_seconds, peak_megabytes
from nodalstaging import api
from nodalstaging.core.files.table_output import write_csv
from nodalstaging.core.imaging.grids import box_around, corners_lps, occupied_box
from nodalstaging.core.imaging.nodes import write_nodes
from nodalstaging.core.imaging.scans import checked_ct, write_volume
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.ene.demo_model import DEMO_MODEL
from nodalstaging.ene.dualnet.engine import runtime
from nodalstaging.ene.dualnet.inputs import Region, dilate, network_inputs
from nodalstaging.ene.dualnet.model_file import read_model
from nodalstaging.ene.preparation import prepare_node
from nodalstaging.samples.neck import neck_case
from support.dualnet import reference_case, write_full_model

THREADS = 2
EXPORT = "layer-for-layer export"
WHOLE_SCAN = "whole-scan resampling and the export"
TARGETS = {"small": (None, None), "typical": (4, 2.5), "large": (2.5, 1.8)}


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = write_full_model(folder)
        screener = api.Screener(model, "cpu", threads=THREADS)
        options = runtime.onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS
        options.add_session_config_entry("session.force_spinning_stop", "1")  # or it would slow our turn
        session = runtime.Session(model, options, ["CPUExecutionProvider"])

        def export(inputs):
            return session.run(None, {"box": inputs.box[None, None], "small": inputs.small[None, None]})

        return [
            *network(screener, export),
            *against_autograd(model),
            *preparation(),
            *grid_position(),
            small_scans(folder, screener, export),
            *from_files(folder, screener, export),
        ]


def inputs_of(ct, node):
    return network_inputs(prepare_node(checked_ct(ct), node).region)


def network(screener, export):
    unseen = neck_case(90210, ["ene"])
    cases = {name: reference_case(name) for name in TARGETS} | {"generated": (unseen.ct, unseen.nodes[0].node)}
    for name, case in cases.items():
        inputs = inputs_of(*case)
        actions = partial(export, inputs), partial(screener.run, inputs), partial(screener.run, inputs, "conv3a")
        plain, *ours = median_seconds(*actions, repeats=11)
        for what, seconds, target in zip(("", " and GradCAM"), ours, TARGETS.get(name, (None, None)), strict=True):
            yield Figure(f"Probabilities{what}, {name} node", seconds, "s", EXPORT, plain, at_least_times=target)


def against_autograd(model):
    import torch

    from support.eager_dualnet import eager_dualnet

    torch.set_num_threads(THREADS)
    screener, inputs = api.Screener(model, threads=THREADS), inputs_of(*reference_case("typical"))
    device = screener.device if torch.cuda.is_available() else "cpu"
    eager = partial(eager_dualnet(read_model(model), device=device), vars(inputs), ["conv3a"])
    theirs, ours = median_seconds(eager, partial(screener.run, inputs, "conv3a"))
    what = f"Probabilities and GradCAM, typical node, {screener.device.upper()}"
    limit = 0.005 if screener.device == "cuda" else None
    yield Figure(what, ours, "s", f"eager PyTorch, {device.upper()}", theirs, limit, at_least_times=2)


def full_size_scan(shape):
    """The typical node in a scan with a scanner's noise, which is what makes a file slow to read."""
    ct, node = reference_case("typical")
    padding = [(0, size - present) for size, present in zip(shape, ct.voxels.shape, strict=True)]
    noise = np.random.default_rng(0).normal(0, 8, (16, *shape[1:])).astype(np.int16)
    return Volume(np.pad(ct.voxels, padding, "symmetric") + np.resize(noise, shape), ct.affine), node


def preparation():
    for shape in ((107, 512, 512), (600, 1024, 1024)):
        (seconds,) = median_seconds(partial(inputs_of, *full_size_scan(shape)), repeats=15)
        yield Figure(
            f"Checks, measurements and inputs, {' x '.join(map(str, shape[::-1]))} scan", seconds, at_most=0.03
        )


def grid_position(scans=20):
    """The demo model on synthetic nodes and 1 mm slices, when the scan starts one or two slices higher."""
    screener, moves = api.Screener(DEMO_MODEL, "cpu", threads=THREADS), []
    for seed in range(scans):
        case = neck_case(seed, 3, slice_mm=1.0, pixel_mm=0.8)
        for planted in case.nodes:
            own, *higher = (screener.screen(case.ct.crop(np.s_[k:, :, :]), planted.node, None).p_ene for k in range(3))
            moves.append(max(abs(other - own) for other in higher))
    for what, share in (("median", 50), ("90th percentile", 90), ("largest", 100)):
        yield Figure(f"Move with the grid's position, {len(moves)} nodes, {what}", np.percentile(moves, share), "")


def small_scans(folder, screener, export, scans=60):
    """Each node comes with its own crop of a scan, as research data sets do."""
    rows = []
    for seed in range(scans):
        case = neck_case(seed, 1)
        node = case.nodes[0].node
        ct = case.ct.crop(box_around(case.ct, corners_lps(node.mask), 24))
        write_volume(ct, folder / f"crop{seed}.nrrd")
        write_nodes([node], folder / f"node{seed}.nrrd", grid=ct)
        rows.append({"id": seed, "ct": f"crop{seed}.nrrd", "mask": f"node{seed}.nrrd"})
    write_csv(folder / "crops.csv", list(rows[0]), rows)
    inputs = inputs_of(ct, node)
    cohort = partial(api.screen_cohort, folder / "crops.csv", screener, folder / "crops-out.csv")
    ours, plain = median_seconds(cohort, lambda: [export(inputs) for _ in range(10)], repeats=3)
    return Figure(
        "API, a node with its files, in a cohort of small scans", ours / scans, "s", EXPORT, plain / 10, None, 3
    )


def whole_scan_baseline(ct_path, mask_path, export):
    def on_grid(path, interpolator):
        image = sitk.ReadImage(path)
        size = [
            round(n * old / new) for n, old, new in zip(image.GetSize(), image.GetSpacing(), (1, 1, 3), strict=True)
        ]
        placed = image.GetOrigin(), (1, 1, 3), image.GetDirection()
        return sitk.GetArrayFromImage(sitk.Resample(image, size, sitk.Transform(), interpolator, *placed))

    hu, labels = on_grid(ct_path, sitk.sitkLinear), on_grid(mask_path, sitk.sitkNearestNeighbor)
    for label in range(1, labels.max() + 1):
        around = tuple(slice(max(0, span.start - 4), span.stop + 4) for span in occupied_box(labels == label))
        contour = labels[around] == label
        export(network_inputs(Region("", hu[around], contour, dilate(contour), np.eye(4))))


def from_files(folder, screener, export):
    ct, node = full_size_scan((107, 512, 512))
    ct_path, one, many = folder / "ct.nrrd", folder / "one.nrrd", folder / "twenty.nrrd"
    write_volume(ct, ct_path)
    write_nodes([node], one, grid=ct)
    moves = [np.eye(4) + np.outer([80 * (n % 2), 0, 40 * (n // 2 % 5) - 20, 0], [0, 0, 0, 1]) for n in range(20)]
    for move in moves[10:]:
        move[1, 3] = 80
    write_nodes([Node("", Volume(node.mask.voxels, move @ node.mask.affine)) for move in moves], many, grid=ct)

    for what, mask, repeats in (("one node", one, 7), ("20 nodes", many, 1)):
        baseline, ours = (
            partial(whole_scan_baseline, ct_path, mask, export),
            partial(api.screen, ct_path, mask, screener),
        )
        plain, *times = median_seconds(baseline, partial(ours, layer=None), ours, repeats=repeats)
        for extra, seconds in zip(("", ", with GradCAM"), times, strict=True):
            target = 3 if mask == one else None
            yield Figure(
                f"API, from 512 x 512 x 107 files, {what}{extra}", seconds, "s", WHOLE_SCAN, plain, None, target
            )
        if mask == one:
            one_scan_baseline = plain

    model = ("--model", screener.path, "--device", "cpu")
    screen, pictures = ("screen", ct_path, one, *model), ("screen", ct_path, one, *model, "--out", folder / "out")
    twenty = ("screen", ct_path, many, *model)
    times = median_seconds(*(command(*words) for words in (screen, pictures, twenty)), repeats=3)
    yield Figure("`screen`, cold, one node", times[0], at_most=2.5)
    yield Figure("`screen --out`, cold, one node", times[1], at_most=2.5)
    yield Figure("`screen`, cold, 20 nodes", times[2])
    yield Figure("`screen --out`, peak memory", peak_megabytes(*pictures), "MB", at_most=800)
    importing = ("model", "import", screener.path.with_suffix(".h5"), "--out", folder / "again.onnx")
    yield Figure("`model import`, peak memory", peak_megabytes(*importing), "MB", at_most=800)

    for scans in (6, 60):
        rows = [f"{n},{shutil.copy(ct_path, folder / f'ct{n}.nrrd')},{one}" for n in range(scans)]
        (folder / "manifest.csv").write_text("\n".join(["id,ct,mask", *rows]), encoding="utf-8")
        cohort = ("cohort", folder / "manifest.csv", *model, "--out", folder / "results.csv")
        in_process = partial(api.screen_cohort, folder / "manifest.csv", screener, folder / "results.csv")
        warm, cold = median_seconds(in_process, command(*cohort), repeats=1, warm_up=False)
        yield Figure(f"API, a scan in a cohort of {scans}", warm / scans, "s", WHOLE_SCAN, one_scan_baseline, None, 2)
        yield Figure(f"`cohort`, cold, {scans} scans", cold)
        yield Figure(f"`cohort`, peak memory, {scans} scans", peak_megabytes(*cohort), "MB", at_most=800)
