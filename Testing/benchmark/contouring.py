"""Contours from marks: their accuracy on real and synthetic nodes, and their time, beside Slicer's Grow from seeds."""

import tarfile
import tempfile
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from benchmark.timing import Figure, median_seconds
from nodalstaging.core.contouring.marks import Edge, Line
from nodalstaging.core.contouring.stroke import contour_from_marks, refined_contour
from nodalstaging.core.imaging.grids import box_around
from nodalstaging.core.imaging.measure import measure_node
from nodalstaging.core.imaging.volume import Node, Volume
from support import reader_marks
from support.images import CENTRE, ellipsoid, grid
from support.slicer_app import TESTING, call_in_slicer, why_slicer_cannot_run
from support.stroke_nodes import KINDS, contour_from_line, dice, hard_node, reader_line, sample_neck_node

DATA = TESTING.parent.parent / "shared" / "data"
GROW = "Grow from seeds"
UNSEEN_SEEDS = {hard_node: range(2000, 2010), sample_neck_node: range(2000, 2004)}
JITTERS = range(2000, 2010)
LINES = {"longest line": reader_marks.longest_line, "short-axis line": reader_marks.short_line}
NEAR = grid((0.5, 0.5, 2.5), (100, 100, 100))
NODES = {"20 mm node": ellipsoid(NEAR, (10, 13, 14)), "45 mm node": ellipsoid(NEAR, (22.5, 27, 30))}


def run():
    real = {}
    if DATA.is_dir():
        with tempfile.TemporaryDirectory() as folder, tarfile.open(DATA / "neck/dicom.tar.xz") as archive:
            archive.extractall(folder, filter="data")
            real = reader_marks.real_nodes(DATA, Path(folder, "dicom"))
    figures = [*(real_accuracy(real) if real else ()), *shape_accuracy(real), *steadiness(real), *click_times()]
    if why_slicer_cannot_run():
        return [*figures, *line_times(None), *line_accuracy(None)]
    return [*figures, *(Figure(**figure) for figure in call_in_slicer("benchmark.contouring:in_slicer"))]


def in_slicer():
    import vtkITK

    alternative = grow_from_seeds if hasattr(vtkITK, "vtkITKGrowCut") else None  # some builds of Slicer lack it
    return [asdict(figure) for figure in (*line_times(alternative), *line_accuracy(alternative), *crowding())]


def real_accuracy(real):
    steps = "short-axis line", "longest line", "a click at each end", "four more clicks"
    scores = np.zeros((len(real), len(JITTERS), len(steps)))
    for row, (name, (ct, truth)) in zip(scores, real.items(), strict=True):
        for cells, rng in zip(row, map(np.random.default_rng, JITTERS), strict=True):
            masks = reader_marks.contours_mark_by_mark(ct, truth, rng)
            short = contour_from_marks(ct, [reader_marks.short_line(truth, rng)])
            cells[:] = [dice(truth, mask) for mask in (short, *masks)]
        for step, value in zip(steps, np.median(row, axis=0), strict=True):
            yield Figure(f"Median Dice, {name}, {step}", float(value), "")
    for step, value in zip(steps, np.median(scores, axis=(0, 1)), strict=True):
        yield Figure(f"Median Dice, six real nodes, {step}", float(value), "")


def shape_accuracy(real):
    rng = np.random.default_rng(2000)
    groups = {shape: [reader_marks.irregular_node(seed, shape) for seed in JITTERS] for shape in reader_marks.SHAPES}
    if real:
        groups["real"] = [reader_marks.in_fat(truth, rng) for _, truth in real.values() for _ in range(3)]
    for shape, nodes in groups.items():
        for name, line in LINES.items():
            scores = [dice(truth, contour_from_marks(ct, [line(truth, rng)])) for ct, truth in nodes]
            yield Figure(f"Median Dice, {shape} shapes in clean fat, {name}", float(np.median(scores)), "")


def steadiness(real):
    def short_axis_mm(ct, mask):
        return measure_node(Node("", mask), ct).short_axis_mm

    synthetic = [hard_node(seed, kind) for seed in range(2000, 2020) for kind in KINDS]
    groups = {
        "synthetic nodes of 8 to 12 mm": [each for each in synthetic if 8 <= short_axis_mm(*each) <= 12],
        "real nodes of 10 to 13 mm": [each for each in real.values() if short_axis_mm(*each) <= 13],
    }
    for what, nodes in groups.items():
        moves = []
        for ct, truth in nodes:
            for line in LINES.values():
                masks = [contour_from_marks(ct, [line(truth, np.random.default_rng(seed))]) for seed in JITTERS]
                axes = np.array([short_axis_mm(ct, mask) for mask in masks])
                moves += list(np.abs(axes - np.median(axes)))
        if moves:
            yield Figure(
                f"Short axis within 1.5 mm of its median, {len(nodes)} {what}", 100 * np.mean(np.less(moves, 1.5)), "%"
            )


def scans():
    for name, node in NODES.items():
        hu = np.resize(np.random.default_rng(0).normal(-90, 12, (16, 512, 512)).astype(np.int16), (300, 512, 512))
        hu[tuple(map(slice, NEAR.voxels.shape))][node.mask.voxels] += 170
        yield f"{name}, 512 x 512 x 300 scan", Volume(hu, NEAR.affine), reader_line(node.mask, np.random.default_rng(0))


def click_times():
    for what, ct, ends in scans():
        mask, size_mm = contour_from_line(ct, *ends), np.linalg.norm(ends[1] - ends[0])
        for where, towards in (("an end", (0, 0, 0.4)), ("the side", (0.3, 0, 0))):
            marks = [Line(*ends), Edge(CENTRE + size_mm * np.array(towards))]
            (seconds,) = median_seconds(partial(refined_contour, ct, mask, marks, [], drawn=True))
            yield Figure(f"A click at {where}, {what}", seconds, at_most=0.1)


def line_times(alternative):
    for what, ct, ends in scans():
        actions = [partial(method, ct, *ends) for method in (contour_from_line, alternative) if method]
        seconds, *baseline = median_seconds(*actions, repeats=3)
        yield Figure(f"A first line, {what}", seconds, "s", GROW, *baseline, at_most=0.1)


def crowding():
    """A click through the real tool and its worker, until the contour is in the scene."""
    import slicer

    from nodalstaging.core.mrml import segments
    from nodalstaging.core.mrml.strokes import StrokeTarget
    from nodalstaging.core.mrml.volumes import add_volume
    from nodalstaging.core.ui.contour_editor import ContourEditor
    from nodalstaging.core.ui.widgets import MessageLine
    from support import gui

    _, ct, ends = next(scans())
    volume_node = add_volume(slicer.mrmlScene, ct, "CT")
    contours = segments.add_segmentation(slicer.mrmlScene, volume_node, "Nodes")
    editor = ContourEditor(MessageLine(), lambda: StrokeTarget(volume_node, contours))
    editor.show_contours(volume_node, contours)
    rng = np.random.default_rng(0)

    def mark(made=None):
        editor.stroke.add_mark(made or Edge(CENTRE + np.array([rng.uniform(7, 13), 0, 0])), None)
        with slicer.util.RenderBlocker():
            gui.wait_until(lambda: not editor.stroke.busy)
            return time.perf_counter()

    def medians():
        """Until the contour is in the scene, and then for painting the views."""
        times = []
        for _ in range(10):
            start, contoured = time.perf_counter(), mark()
            slicer.util.forceRenderAllViews()
            times.append((contoured - start, time.perf_counter() - contoured))
            gui.settle(0.1)
        return np.median(times[1:], axis=0).tolist()

    mark(Line(*ends))
    alone = medians()
    for corner in np.ndindex(11, 3, 3):
        box = tuple(
            slice(60 + step * at, 60 + step * at + size)
            for at, step, size in zip(corner, (20, 100, 100), (5, 20, 20), strict=True)
        )
        segments.add_segment(contours, Node("Other", Volume(np.ones((5, 20, 20), bool), ct.crop(box).affine)))
    crowded = medians()
    editor.cleanup()
    yield Figure("A click in Slicer, with 100 nodes", crowded[0], "s", "With one node", alone[0])
    yield Figure("Then painting the views, with 100 nodes", crowded[1], "s", "With one node", alone[1])


def grow_from_seeds(ct, start, end, background_radii=1.8):
    """The effect's own filter, given the line's middle 80% as the node and all beyond a ball as background."""

    import vtk
    import vtkITK
    from vtk.util.numpy_support import vtk_to_numpy

    from nodalstaging.core.mrml.geometry import fill_image

    middle, half_mm = (start + end) / 2, np.linalg.norm(end - start) / 2
    radius_mm = background_radii * half_mm
    part = ct.crop(box_around(ct, [middle - radius_mm, middle + radius_mm], margin_voxels=3))
    k, j, i = np.ogrid[tuple(map(slice, part.voxels.shape))]
    offsets = (
        (index - at) * step for index, at, step in zip((i, j, k), part.to_ijk(middle), part.spacing_mm, strict=True)
    )
    seeds = 2 * (sum(offset**2 for offset in offsets) > radius_mm**2).astype(np.int16)
    on_line = part.to_ijk(middle + np.outer(np.linspace(-0.4, 0.4, 200), end - start))
    seeds[tuple(np.rint(on_line).astype(int).T[::-1])] = 1
    images = [fill_image(vtk.vtkImageData(), voxels) for voxels in (part.voxels, seeds)]
    for image in images:
        image.SetSpacing(part.spacing_mm)
    grow = vtkITK.vtkITKGrowCut()
    grow.SetIntensityVolume(images[0])
    grow.SetSeedLabelVolume(images[1])
    grow.Update()
    return Volume(vtk_to_numpy(grow.GetOutput().GetPointData().GetScalars()).reshape(seeds.shape) == 1, part.affine)


def line_accuracy(alternative):
    methods = {"one line": contour_from_line} | ({GROW: alternative} if alternative else {})
    for (generator, seeds), name in zip(UNSEEN_SEEDS.items(), ("hard", "demo neck"), strict=True):
        scores = []
        for kind in KINDS:
            for seed in seeds:
                ct, truth = generator(seed, kind)
                line = reader_line(truth, np.random.default_rng([seed, len(scores)]), across=seed % 2)
                scores.append([dice(truth, method(ct, *line)) for method in methods.values()])
        for method, values in zip(methods, np.transpose(scores), strict=True):
            what = f"{len(values)} unseen {name} nodes, {method}"
            yield Figure(f"Median Dice, {what}", float(np.median(values)), "")
            yield Figure(f"Dice of 0.75 or more, {what}", 100 * float(np.mean(values >= 0.75)), "%")
