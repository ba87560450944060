"""NRRD, NIfTI and MetaImage files, through SimpleITK."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodalstaging.core.errors import InputError
from nodalstaging.core.files.writing import whole_file
from nodalstaging.core.imaging.limits import check_size
from nodalstaging.core.imaging.payloads import meta_voxels, nifti_voxels, nrrd_voxels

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
_PAYLOADS = {_NRRD: nrrd_voxels, _NIFTI: nifti_voxels, _META: meta_voxels}
_WRITABLE = (".seg.nrrd", ".nrrd", ".nii.gz", ".nii", ".mha")
_SPACING_RANGE_MM = (0.02, 50.0)
_MM_PER_NIFTI_UNIT = {1: 1000.0, 3: 0.001}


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
    """Read the voxels, their place in the patient and the header's fields."""
    import SimpleITK as sitk

    check_exists(path)
    file_format = _FORMATS[image_suffix(path)]
    reader = sitk.ImageFileReader()
    reader.SetImageIO(file_format)
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        fields = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
        size = reader.GetSize()
        if len(size) < 3 or max(size[3:], default=1) > 1:
            raise InputError(f"{path} has {len(size)} dimensions. Give one three-dimensional volume.")
        shape = (*size[2::-1], reader.GetNumberOfComponents())
        dtype = sitk.GetArrayViewFromImage(sitk.Image([1, 1, 1], reader.GetPixelID())).dtype
        check_size(shape[:3], dtype.itemsize * shape[3], str(path))
        affine = _affine(reader, fields, file_format, path)
        layers = _PAYLOADS[file_format](path, shape, dtype, fields)
        if layers is None:
            layers = sitk.GetArrayFromImage(reader.Execute()).reshape(shape)
    except (RuntimeError, EOFError) as error:
        if "orthonormal" in str(error):
            raise InputError(
                f"{path} has sheared axes, as after gantry tilt, which cannot be read from NIfTI. "
                "Use the DICOM folder or a NRRD file."
            ) from error
        raise InputError(
            f"{path} is damaged, cut short or not the format that its name says. Export it again."
        ) from error
    if dtype.kind == "c":
        raise InputError(f"{path} holds complex numbers, so it is neither a scan nor a mask. Choose another file.")
    return ImageFile(layers, affine, fields)


def write_image_file(image: ImageFile, path: Path, inputs: tuple[Path, ...] = ()) -> None:
    """Write a compressed image, in the format that the name says."""
    import SimpleITK as sitk

    suffix = image_suffix(path)
    if suffix not in _WRITABLE or not path.name.endswith(suffix):
        raise InputError(f"{path.name} cannot be written as an image. End its name in one of {', '.join(_WRITABLE)}.")
    if _FORMATS[suffix] == _NIFTI and _is_sheared(image.affine):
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
            sitk.WriteImage(written, str(draft), useCompression=True, compressionLevel=1)
        except RuntimeError as error:
            raise OSError("the image writer failed") from error


def _affine(reader: Any, fields: Mapping[str, str], file_format: str, path: Path) -> NDArray[np.float64]:
    """ITK makes up a geometry for a file that has none, which would give sizes that only look right."""
    affine = np.eye(4)
    direction = np.reshape(reader.GetDirection(), (reader.GetDimension(), -1))[:3, :3]
    affine[:3] = np.column_stack([direction * reader.GetSpacing()[:3], reader.GetOrigin()[:3]])
    if file_format == _NIFTI:
        is_placed = fields.get("qform_code") != "0" or fields.get("sform_code") != "0"
        affine = _sheared_sform(fields, affine)
    else:
        with path.open("rb") as file:
            is_placed = bool(re.search(rb"(?im)^(space directions:|ElementSpacing|ElementSize)", file.read(2**16)))
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    if not is_placed or not np.isfinite(affine).all() or not abs(np.linalg.det(affine)) > 0.1 * spacing.prod():
        raise InputError(f"{path} does not say where its voxels lie in the patient. Export it again with its geometry.")
    if spacing.min() < _SPACING_RANGE_MM[0] or spacing.max() > _SPACING_RANGE_MM[1]:
        raise InputError(
            f"{path} has voxels of {' x '.join(f'{step:.3g}' for step in spacing)} mm, which no patient scan has. "
            "Export it again with its spacing in millimetres."
        )
    return affine


def _sheared_sform(fields: Mapping[str, str], otherwise: NDArray[np.float64]) -> NDArray[np.float64]:
    """ITK drops a sheared sform for the qform, which cannot hold gantry tilt."""
    if fields.get("sform_code", "0") == "0":
        return otherwise
    sform = np.eye(4)
    sform[:3] = [np.array(fields[f"srow_{axis}"].split(), float) for axis in "xyz"]
    units = fields.get("xyzt_units", "")
    sform[:3] *= _MM_PER_NIFTI_UNIT.get(int(units) & 7 if units.isdecimal() else 0, 1.0)
    sform[:2] *= -1  # from RAS
    return sform if np.linalg.det(sform) and _is_sheared(sform) else otherwise


def _is_sheared(affine: NDArray[np.float64]) -> bool:
    cosines = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    return not np.allclose(cosines.T @ cosines, np.eye(3), atol=1e-4)
