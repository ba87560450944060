"""Reading, measuring and contouring, beside SimpleITK and Slicer's Grow from seeds."""

import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from benchmark.timing import Figure, command, median_seconds
from nodalstaging.core.contouring.stroke import contour_from_line
from nodalstaging.core.imaging.cleaning import checked_node
from nodalstaging.core.imaging.grids import box_around
from nodalstaging.core.imaging.measure import measure_node
from nodalstaging.core.imaging.nodes import read_nodes, write_nodes
from nodalstaging.core.imaging.scans import checked_ct, read_ct, write_volume
from nodalstaging.core.imaging.volume import Volume
from support.dicom import save, slices_of
from support.images import ellipsoid, grid
from support.slicer_app import call_in_slicer, why_slicer_cannot_run
from support.stroke_nodes import KINDS, dice, hard_node, reader_line, sample_neck_node

GROW = "Grow from seeds"
UNSEEN_SEEDS = {hard_node: range(2000, 2010), sample_neck_node: range(2000, 2004)}
NEAR = grid((0.5, 0.5, 2.5), (100, 100, 100))
NODES = {"20 mm node": ellipsoid(NEAR, (10, 13, 14)), "45 mm node": ellipsoid(NEAR, (22.5, 27, 30))}


def run():
    with tempfile.TemporaryDirectory() as name:
        figures = [*from_files(Path(name)), *measurements()]
    if why_slicer_cannot_run():
        return [*figures, *stroke_times(None), *stroke_accuracy(None)]
    return [*figures, *(Figure(**figure) for figure in call_in_slicer("benchmark.imaging:strokes_in_slicer"))]


def strokes_in_slicer():
    return [asdict(figure) for figure in (*stroke_times(grow_from_seeds), *stroke_accuracy(grow_from_seeds))]


def scan_with(node, shape):
    """Fat with a scanner's noise, which is what makes a file slow to read, and the node in one corner."""
    hu = np.resize(np.random.default_rng(0).normal(-90, 12, (16, *shape[1:])).astype(np.int16), shape)
    hu[tuple(map(slice, NEAR.voxels.shape))][node.mask.voxels] += 170
    return Volume(hu, NEAR.affine)


def line_across(node):
    return reader_line(node.mask, np.random.default_rng(0))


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
    line = "--diameter=" + ",".join(map(str, line_across(node).ravel()))
    measure = command("measure", folder / "ct.nrrd", mask)
    segment = command("segment", folder / "ct.nrrd", line, "--out", folder / "out.nrrd")
    for what, seconds in zip(("measure", "segment"), median_seconds(measure, segment, repeats=2), strict=True):
        yield Figure(f"`{what}`, cold, 512 x 512 x 107 scan", seconds)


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


def stroke_times(alternative):
    for what, ct, node in scans_in_memory():
        actions = [partial(method, ct, *line_across(node)) for method in (contour_from_line, alternative) if method]
        seconds, *baseline = median_seconds(*actions, repeats=3)
        yield Figure(f"One stroke, {what}", seconds, "s", GROW, *baseline, at_most=0.5)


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


def stroke_accuracy(alternative):
    methods = {"one stroke": contour_from_line} | ({GROW: alternative} if alternative else {})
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
