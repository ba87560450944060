"""Scans from files and DICOM folders, and back to files."""

from collections.abc import Iterable
from pathlib import Path

from nodalstaging.errors import InputError
from nodalstaging.imaging.hounsfield import check_hounsfield
from nodalstaging.imaging.image_files import ImageFile, image_suffix, read_image_file, write_image_file
from nodalstaging.imaging.volume import ScanFacts, Volume

_MODALITY, _UNITS = "nodalstaging_modality", "nodalstaging_units"


def read_scan(path: Path | str, series: str | None = None) -> Volume:
    """A NRRD, NIfTI or MetaImage file, or a DICOM folder. `series` chooses among a folder's several series."""
    return _read(Path(path), series, modality=None)


def read_ct(path: Path | str, series: str | None = None) -> Volume:
    """As `read_scan`, but it takes the CT from a folder that also holds other modalities, and refuses any other."""
    return checked_ct(_read(Path(path), series, modality="CT"))


def checked_ct(volume: Volume) -> Volume:
    """The volume, if it is a CT in Hounsfield units. The cost does not depend on its size."""
    check_hounsfield(volume)
    return volume


def write_volume(volume: Volume, path: Path | str, inputs: Iterable[Path] = ()) -> None:
    """Voxels, geometry, modality and units, and nothing else: nothing about the patient, the date or the site."""
    facts = {_MODALITY: volume.facts.modality, _UNITS: volume.facts.units}
    fields = {key: value for key, value in facts.items() if value}
    write_image_file(ImageFile(volume.voxels[..., None], volume.affine, fields), Path(path), tuple(inputs))


def _read(path: Path, series: str | None, modality: str | None) -> Volume:
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.is_dir() or not image_suffix(path):
        from nodalstaging.imaging.dicom.stacking import read_dicom_scan

        return read_dicom_scan(path, series, modality)
    image = read_image_file(path)
    if image.layers.shape[3] > 1:
        raise InputError(
            f"{path} has several values a voxel, as a colour picture has, and is not a scan. Choose the scan."
        )
    return Volume(image.layers[..., 0], image.affine, ScanFacts(image.fields.get(_MODALITY), image.fields.get(_UNITS)))
