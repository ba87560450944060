"""NRRD, NIfTI and MetaImage files, through SimpleITK."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from nodalstaging.errors import InputError
from nodalstaging.files.writing import whole_file
from nodalstaging.imaging.limits import check_size

_FORMATS = {
    ".seg.nrrd": "NrrdImageIO",
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".nii.gz": "NiftiImageIO",
    ".nii": "NiftiImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}


@dataclass(frozen=True, eq=False)
class ImageFile:
    layers: NDArray  # indexed (k, j, i, layer)
    affine: NDArray[np.float64]
    fields: Mapping[str, str]


def image_suffix(path: Path) -> str | None:
    return next((suffix for suffix in _FORMATS if path.name.lower().endswith(suffix)), None)


def read_image_file(path: Path) -> ImageFile:
    import SimpleITK as sitk

    reader = sitk.ImageFileReader()
    reader.SetImageIO(_FORMATS[image_suffix(path) or ""])
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        if reader.GetDimension() != 3:
            raise InputError(f"{path} has {reader.GetDimension()} dimensions. Give one three-dimensional volume.")
        shape = (*reader.GetSize()[::-1], reader.GetNumberOfComponents())
        check_size(shape, 2, str(path))
        layers = sitk.GetArrayFromImage(reader.Execute()).reshape(shape)
    except RuntimeError as error:
        raise InputError(f"{path} is damaged or is not the format that its name says. Export it again.") from error
    affine = np.eye(4)
    affine[:3, :3] = np.reshape(reader.GetDirection(), (3, 3)) * reader.GetSpacing()
    affine[:3, 3] = reader.GetOrigin()
    return ImageFile(layers, affine, {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()})


def write_image_file(image: ImageFile, path: Path, inputs: tuple[Path, ...] = ()) -> None:
    import SimpleITK as sitk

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
