"""NRRD, NIfTI and MetaImage files, through SimpleITK."""

import locale
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.names import readable
from nodalstaging.core.files.writing import whole_file
from nodalstaging.core.imaging.limits import check_size, check_spacing, raise_if_out_of_memory
from nodalstaging.core.imaging.nifti import is_sheared, read_nifti
from nodalstaging.core.imaging.payloads import detached_data_files, meta_header, meta_voxels, nrrd_header, nrrd_voxels

if os.name == "nt":
    locale.setlocale(locale.LC_CTYPE, ".UTF-8")  # SimpleITK hands UTF-8 paths to the ANSI fopen

_NRRD, _NIFTI, _META = "NrrdImageIO", "NiftiImageIO", "MetaImageIO"
_FORMATS = {
    ".seg.nrrd": _NRRD,
    ".nrrd": _NRRD,
    ".nhdr": _NRRD,
    ".nii.gz": _NIFTI,
    ".nii": _NIFTI,
    ".mha": _META,
    ".mhd": _META,
}
_WRITABLE = (".seg.nrrd", ".nrrd", ".nii.gz", ".nii", ".mha")
_MM_PER_UNIT = {"": 1.0, "?": 1.0, "mm": 1.0, "milli": 1.0, "cm": 10.0, "centi": 10.0, "m": 1000.0, "um": 1e-3}


@dataclass(frozen=True, eq=False)
class ImageFile:
    layers: NDArray  # indexed (k, j, i, layer)
    affine: NDArray[np.float64]
    fields: Mapping[str, str]


def check_exists(path: Path) -> None:
    """Refuse a path that leads nowhere."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")


def image_suffix(path: Path) -> str:
    """Return the suffix that names an image format, or an empty string."""
    return next((suffix for suffix in _FORMATS if path.name.lower().endswith(suffix)), "")


def is_image_file(path: Path) -> bool:
    """Tell an image file by its name. Anything else is taken for DICOM, whose files have any name."""
    return bool(image_suffix(path)) and not path.is_dir()


def read_image_file(path: Path) -> ImageFile:
    """Read the voxels, their place in the patient and the header's fields. A fourth axis becomes the layers."""
    check_exists(path)
    file_format = _FORMATS[image_suffix(path)]
    try:
        layers, affine, fields = (*read_nifti(path), {}) if file_format == _NIFTI else _read_by_itk(path, file_format)
    except (RuntimeError, EOFError) as error:
        raise_if_out_of_memory(error)
        raise InputError(
            f"{path} is damaged, cut short or not the format that its name says. Export it again."
        ) from error
    if affine is None or not np.isfinite(affine).all() or _is_flat(affine):
        raise InputError(f"{path} does not say where its voxels lie in the patient. Export it again with its geometry.")
    check_spacing(np.linalg.norm(affine[:3, :3], axis=0).tolist(), layers.shape[:3], str(path))
    return ImageFile(layers, affine, fields)


def write_image_file(image: ImageFile, path: Path, inputs: tuple[Path, ...] = ()) -> None:
    """Write a compressed image, in the format that the name says."""
    import SimpleITK as sitk

    suffix = image_suffix(path)
    if suffix not in _WRITABLE or not path.name.endswith(suffix):
        raise InputError(f"{path.name} cannot be written as an image. End its name in one of {', '.join(_WRITABLE)}.")
    if _FORMATS[suffix] == _NIFTI and is_sheared(image.affine):
        raise InputError(f"The scan has gantry tilt, which {path.name} would lose. End the name in .nrrd.")
    layers = image.layers.view(np.uint8) if image.layers.dtype == bool else image.layers
    several = layers.shape[3] > 1
    written = sitk.GetImageFromArray(layers if several else layers[..., 0], isVector=several)
    spacing = np.linalg.norm(image.affine[:3, :3], axis=0)
    written.SetSpacing(spacing.tolist())
    written.SetDirection((image.affine[:3, :3] / spacing).ravel().tolist())
    written.SetOrigin(image.affine[:3, 3].tolist())
    for key, value in image.fields.items():
        written.SetMetaData(key, value)
    with whole_file(path, inputs) as draft:
        try:
            sitk.WriteImage(written, _itk_name(draft), useCompression=True, compressionLevel=1)
            del written
            # On a full disk ITK can leave a file cut short, and report nothing.
            read_nifti(draft) if _FORMATS[suffix] == _NIFTI else _read_by_itk(draft, _FORMATS[suffix])
        except (RuntimeError, EOFError) as error:
            raise OSError("the image was not stored whole") from error


def _read_by_itk(path: Path, file_format: str) -> tuple[NDArray, NDArray[np.float64] | None, dict[str, str]]:
    import SimpleITK as sitk

    header, _ = nrrd_header(path) if file_format == _NRRD else meta_header(path)
    if header.get("datafile", header.get("elementdatafile", "local")) != "local":
        files = detached_data_files(path)
        if not files or not all(file.is_file() for file in files):
            raise InputError(f"{path} is only a header, and its file of voxels is missing. Copy both to one folder.")
    reader = sitk.ImageFileReader()
    reader.SetImageIO(file_format)
    reader.SetFileName(_itk_name(path))
    reader.ReadImageInformation()
    fields = {key: readable(reader.GetMetaData(key)) for key in reader.GetMetaDataKeys() if key == readable(key)}
    size, components = reader.GetSize(), reader.GetNumberOfComponents()
    if len(size) < 3:
        raise InputError(f"{path} has {len(size)} dimensions. Give one three-dimensional volume.")
    dtype = sitk.GetArrayViewFromImage(sitk.Image([1, 1, 1], reader.GetPixelID())).dtype
    if dtype.kind == "c":
        raise InputError(f"{path} holds complex numbers, so it is neither a scan nor a mask. Choose another file.")
    shape = (math.prod(size[3:]), *size[2::-1], components)
    check_size(shape[1:4], dtype.itemsize * shape[0] * components, str(path))
    # ITK makes up a geometry for a file that has none, which would give sizes that only look right.
    if not header.keys() & {"spacedirections", "elementspacing", "elementsize"}:
        return np.empty((0, 0, 0, 1)), None, fields
    affine = np.eye(4)
    direction = np.reshape(reader.GetDirection(), (len(size), -1))[:3, :3]
    affine[:3] = np.column_stack([direction * reader.GetSpacing()[:3], reader.GetOrigin()[:3]])
    affine[:3] *= _mm_per_unit(header.get("spaceunits", header.get("distanceunits", "")), path)
    voxels = (nrrd_voxels if file_format == _NRRD else meta_voxels)(path, shape, dtype)
    if voxels is None:
        voxels = sitk.GetArrayFromImage(reader.Execute()).reshape(shape)
    return np.moveaxis(voxels, 0, 3).reshape(*shape[1:4], -1), affine, fields


def _itk_name(path: Path) -> str:
    if readable(str(path)) != str(path):  # SimpleITK would end the process
        raise InputError(f"The name of {readable(str(path))} is not in UTF-8. Rename the file and its folders.")
    return str(path)


def _mm_per_unit(stated: str, path: Path) -> NDArray[np.float64]:
    """For each axis of space, as a column. ITK takes every unit for millimetres."""
    units = [re.sub(r"met(er|re)s?$", "", unit) or "m" for unit in stated.replace('"', " ").split()][:3] or [""]
    if len(units) == 2 or not all(unit in _MM_PER_UNIT for unit in units):
        raise InputError(f"{path} gives its sizes in {stated}, which is not known. Export it again in millimetres.")
    return np.array([[_MM_PER_UNIT[unit]] for unit in units])


def _is_flat(affine: NDArray[np.float64]) -> bool:
    return not abs(np.linalg.det(affine)) > 0.1 * np.linalg.norm(affine[:3, :3], axis=0).prod()
