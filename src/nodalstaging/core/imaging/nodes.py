"""Nodes from masks, label maps, Slicer segmentations, DICOM SEG and RTSTRUCT, and back to files."""

import colorsys
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.files.names import readable
from nodalstaging.core.imaging.grids import box_around, corners_lps, grid_around, in_lps_order, occupied_box, tight_mask
from nodalstaging.core.imaging.image_files import (
    ImageFile,
    image_suffix,
    is_image_file,
    read_image_file,
    write_image_file,
)
from nodalstaging.core.imaging.limits import check_node_count, check_size
from nodalstaging.core.imaging.listed_contour import NO_VOXELS, ListedContour
from nodalstaging.core.imaging.resample import mask_on_grid, resample
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.core.notices import notify

_NEARLY_WHOLE = 0.05


def read_nodes(path: Path | str, scan: Volume) -> list[Node]:
    """Read every contour in the file, tightly cropped. An empty one is kept, and one that cannot be read is named."""
    nodes, problems = [], Problems()
    for contour in list_contours(path, scan):
        with problems.noted():
            nodes.append(contour.filled())
    if not nodes:
        problems.refuse_any()
    for sentence in problems.sentences:
        notify(f"Passed over: {sentence}")
    return nodes


def list_contours(path: Path | str, scan: Volume) -> list[ListedContour]:
    """List the contours of a mask, a folder of masks, a SEG or a structure set. Only the scan's grid is used."""
    path = Path(path)
    if is_image_file(path):
        contours = [ListedContour.of(node) for node in _read_mask(path, scan)]
    else:
        from nodalstaging.core.imaging.dicom.contours import contour_files, list_dicom_contours

        masks = _mask_files(path)
        if masks and not contour_files(path, scan):
            contours = [contour for mask in masks for contour in _folder_contours(mask, scan)]
        else:
            contours = list_dicom_contours(path, scan)
    if not contours:
        raise InputError(f"The mask {path} is empty. Contour at least one node in it.")
    return contours


def _mask_files(folder: Path) -> list[Path]:
    files = sorted(folder.iterdir()) if folder.is_dir() else []
    return [file for file in files if is_image_file(file) and not file.name.startswith(".")]


def write_nodes(
    nodes: Sequence[Node], path: Path | str, inputs: Iterable[Path] = (), grid: Volume | None = None
) -> None:
    """Write a .seg.nrrd, which keeps names and overlaps, or a label map numbered from 1 in the nodes' order.

    The file has the extent of `grid` if one is given, and otherwise covers the masks on the first one's voxels.
    """
    path = Path(path)
    if not nodes:
        raise InputError("There are no nodes to write. Contour at least one.")
    if grid is None:
        affine, shape = grid_around(nodes[0].mask, np.concatenate([corners_lps(node.mask) for node in nodes]))
        check_size(shape, 1, "The mask")
        grid = Volume(np.broadcast_to(False, shape), affine)
    layers: list[np.ndarray] = []
    fields = {
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
    for index, node in enumerate(nodes):
        box = box_around(grid, corners_lps(node.mask))
        part = grid.crop(box)
        inside = resample(mask_on_grid(node.mask, grid), part.affine, part.voxels.shape, order=0).voxels
        layer = next((n for n, labels in enumerate(layers) if not labels[box][inside].any()), len(layers))
        if layer == len(layers):
            layers.append(np.zeros(grid.voxels.shape, np.min_scalar_type(len(nodes))))
        layers[layer][box][inside] = index + 1
        fields |= _segment_fields(index, node.name, layer, grid.voxels.shape)
    if image_suffix(path) != ".seg.nrrd":
        if len(layers) > 1:
            raise InputError(f"The nodes overlap, which the label map {path.name} cannot hold. Name it .seg.nrrd.")
        fields = {}
    write_image_file(ImageFile(np.stack(layers, axis=-1), grid.affine, fields), path, tuple(inputs))


def _segment_fields(index: int, name: str, layer: int, shape: tuple[int, ...]) -> dict[str, str]:
    colour = colorsys.hsv_to_rgb((0.15 + 0.382 * index) % 1, 0.65, 0.95)
    values = {
        "ID": f"Segment_{index + 1}",
        "Name": " ".join(name.splitlines()),
        "Layer": str(layer),
        "LabelValue": str(index + 1),
        "Color": " ".join(f"{part:.3f}" for part in colour),
        "Extent": " ".join(f"0 {size - 1}" for size in shape[::-1]),
    }
    return {f"Segment{index}_{key}": value for key, value in values.items()}


def _read_mask(path: Path, scan: Volume) -> list[Node]:
    image = read_image_file(path)
    _check_placed(image, scan, path)
    return _nodes_of(image, path)


def _folder_contours(path: Path, scan: Volume) -> list[ListedContour]:
    """A file is one structure, which bears its name and is read only if it is chosen. A .seg.nrrd has its own names."""
    name = _stem(path)

    def fill() -> Node:
        nodes = _read_mask(path, scan)
        if len(nodes) > 1:
            raise InputError(f"{path} holds {len(nodes)} labels, and not one structure. Give that file on its own.")
        return Node(name, nodes[0].mask if nodes else NO_VOXELS, in_set=True)

    if image_suffix(path) == ".seg.nrrd":
        with suppress(InputError):  # `fill` gives the same refusal, if the file is chosen
            return [ListedContour.of(replace(node, in_set=True)) for node in _read_mask(path, scan)]
    return [ListedContour.in_a_set(name, fill, scan)]


def _stem(path: Path) -> str:
    return readable(path.name[: -len(image_suffix(path))])


def _check_placed(image: ImageFile, scan: Volume, path: Path) -> None:
    """A mask saved from a bare array has the scan's size and a made-up geometry, and can land on other anatomy."""
    mask = Volume(image.layers[..., 0], image.affine)
    is_bare = np.allclose(np.abs(image.affine), np.eye(4)) and sorted(mask.voxels.shape) == sorted(scan.voxels.shape)
    if is_bare and not np.allclose(in_lps_order(mask).affine, in_lps_order(scan).affine, atol=0.01):
        raise InputError(
            f"{path} has the scan's size but not its place: 1 mm voxels at the origin, as in an array saved alone. "
            "Save the mask again with the scan's spacing, origin and direction."
        )


def _nodes_of(image: ImageFile, path: Path) -> list[Node]:
    numbers = sorted({int(match[1]) for key in image.fields if (match := re.match(r"Segment(\d+)_", key))})
    check_node_count(len(numbers), str(path))
    if not numbers and image.layers.shape[3] > 1:
        return _channel_nodes(image, path)
    layers = [_occupied(image, layer) for layer in range(image.layers.shape[3])]
    unnamed = [_label_values(labels, path) for labels in layers]
    nodes = []
    for number in numbers:
        prefix = f"Segment{number}_"
        # Before Slicer 4.11 each segment had a layer of its own, and no label value.
        layer, label = image.fields.get(prefix + "Layer", str(number)), image.fields.get(prefix + "LabelValue", "")
        if not layer.isdecimal() or int(layer) >= len(layers) or not (label or "1").isdecimal():
            raise InputError(f"{path} lists a segment that it does not hold. Save the segmentation again from Slicer.")
        labels = layers[int(layer)]
        mask = _label(labels, int(label)) if label else tight_mask(labels)
        nodes.append(
            Node(image.fields.get(prefix + "Name") or f"Segment {number + 1}", mask, int(label) if label else None)
        )
        unnamed[int(layer)] = [value for value in unnamed[int(layer)] if label and value != int(label)]
    stem = _stem(path)
    is_binary = not numbers and len(unnamed[0]) == 1
    for labels, values in zip(layers, unnamed, strict=True):
        nodes += [
            Node(stem if is_binary else f"{stem} {value}", _label(labels, value), value, named=False)
            for value in values
        ]
    return nodes


def _channel_nodes(image: ImageFile, path: Path) -> list[Node]:
    """A node in each volume of a four-dimensional file, as segmenters save them. One may be the background."""
    check_node_count(image.layers.shape[3], str(path))
    channels = [_occupied(image, layer) for layer in range(image.layers.shape[3])]
    first, second = channels[:2]
    is_grey_picture = np.array_equal(first.voxels, second.voxels) and np.allclose(first.affine, second.affine)
    if (is_grey_picture and first.voxels.any()) or any(len(_label_values(channel, path)) > 1 for channel in channels):
        raise InputError(
            f"{path} has several values a voxel, and they are not one mask each. Save it as a label map or .seg.nrrd."
        )
    has_background = np.count_nonzero(first.voxels) > image.layers[..., 0].size / 2
    return [
        Node(f"{_stem(path)} {number}", tight_mask(channel), number, named=False)
        for number, channel in enumerate(channels[int(has_background) :], 1)
        if channel.voxels.any()
    ]


def _label_values(labels: Volume, path: Path) -> list[int]:
    # Every value starts a row or follows another, which spares sorting a whole body's voxels.
    changes = (plane[:, 1:][plane[:, 1:] != plane[:, :-1]] for plane in labels.voxels)
    values = np.unique(np.concatenate([labels.voxels[:, :, 0].ravel(), *map(np.unique, changes)]))
    values = values[values != 0]
    if (values < 0).any():
        raise InputError(f"{path} has negative values, so it is not a mask. Give the scan first and the mask second.")
    if not np.isfinite(values).all() or (values != np.rint(values)).any():
        raise InputError(
            f"{path} has fractions, as a probability map or a smoothly resampled mask has. "
            "Threshold it, so that each node has one whole number."
        )
    check_node_count(len(values), str(path))
    return [int(value) for value in values]


def _label(labels: Volume, value: int) -> Volume:
    return tight_mask(Volume(labels.voxels == value, labels.affine))


def _occupied(image: ImageFile, layer: int) -> Volume:
    labels = Volume(image.layers[..., layer], image.affine)
    labels = labels.crop(occupied_box(labels.voxels) or (slice(0, 1),) * 3)
    # Labels that were stored with a slope, as nibabel stores floats, read as 1.000015 or 0.996.
    if labels.voxels.dtype.kind == "f" and all(
        np.abs(np.rint(one) - one).max() < _NEARLY_WHOLE for one in labels.voxels
    ):
        return Volume(np.rint(labels.voxels), labels.affine)
    return labels
