"""Scans from files and DICOM folders, and back to files."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.hounsfield import check_hounsfield
from nodalstaging.core.imaging.image_files import ImageFile, is_image_file, read_image_file, write_image_file
from nodalstaging.core.imaging.series_choice import SeriesChoice
from nodalstaging.core.imaging.suv import suv_of_series
from nodalstaging.core.imaging.suv_inputs import SuvInputs
from nodalstaging.core.imaging.volume import ScanFacts, Volume

_MODALITY, _UNITS, _NOTE = "nodalstaging_modality", "nodalstaging_units", "nodalstaging_note"


def read_scan(path: Path | str, series: str | None = None) -> Volume:
    """Read a NRRD, NIfTI or MetaImage file, or a DICOM folder. `series` chooses among a folder's several series."""
    return _read(Path(path), series, modality=None)


def read_ct(path: Path | str, series: str | None = None) -> Volume:
    """Read a CT, also from a folder that holds other modalities, and refuse any other scan."""
    return checked_ct(_read(Path(path), series, modality="CT"))


def read_measurable(path: Path | str, series: str | None, supplied: SuvInputs) -> Volume:
    """Read a scan, with a PET DICOM series in SUVbw."""
    if is_image_file(Path(path)):
        return read_scan(path)
    from nodalstaging.core.imaging.dicom.series import choose_series
    from nodalstaging.core.imaging.dicom.stacking import stack_series

    chosen = choose_series(Path(path), series, modality=None)
    return suv_of_series(chosen, supplied) if chosen.choice.modality == "PT" else stack_series(chosen)


def list_series(folder: Path | str) -> list[SeriesChoice]:
    """List the volumes in a DICOM folder, from their headers alone."""
    from nodalstaging.core.imaging.dicom.series import find_series

    return [series.choice for series in find_series(Path(folder))]


def find_contour_files(folder: Path | str, scan: Volume) -> list[Path]:
    """Find the structure sets and DICOM SEGs under a folder that share the scan's frame of reference."""
    from nodalstaging.core.imaging.dicom.contours import contour_files

    return contour_files(Path(folder), scan)


def checked_ct(volume: Volume) -> Volume:
    """The volume, if it is a CT in Hounsfield units. The cost does not depend on its size."""
    check_hounsfield(volume)
    return volume


def write_volume(volume: Volume, path: Path | str, inputs: Iterable[Path] = (), note: str = "") -> None:
    """Write the voxels, geometry, modality, units and note: nothing about the patient, the date or the site."""
    facts = {_MODALITY: volume.facts.modality, _UNITS: volume.facts.units, _NOTE: " ".join(note.split())}
    fields = {key: value for key, value in facts.items() if value}
    write_image_file(ImageFile(volume.voxels[..., None], volume.affine, fields), Path(path), tuple(inputs))


def _read(path: Path, series: str | None, modality: str | None) -> Volume:
    if not is_image_file(path):
        from nodalstaging.core.imaging.dicom.series import choose_series
        from nodalstaging.core.imaging.dicom.stacking import stack_series

        return stack_series(choose_series(path, series, modality))
    image = read_image_file(path)
    if image.layers.shape[3] > 1:
        raise InputError(
            f"{path} has several values a voxel, as a colour picture has, and is not a scan. Choose the scan."
        )
    return Volume(image.layers[..., 0], image.affine, _facts(image.fields))


def _facts(fields: Mapping[str, str]) -> ScanFacts:
    """From our own fields, or the DICOM tags that ITK carries into a converted file."""
    modality = fields.get(_MODALITY) or fields.get("0008|0060") or fields.get("Modality", "").removeprefix("MET_MOD_")
    modality = modality.strip().upper()
    return ScanFacts(
        modality=None if modality in ("", "UNKNOWN", "OTHER", "OT") else modality,
        units=fields.get(_UNITS),
        maker=fields.get("0008|0070", "").strip() or None,
    )
