"""Scans from files and DICOM folders, and back to files."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.hounsfield import check_hounsfield, check_stated_ct
from nodalstaging.core.imaging.image_files import ImageFile, is_image_file, read_image_file, write_image_file
from nodalstaging.core.imaging.limits import MAX_NODE_ML
from nodalstaging.core.imaging.pieces import volume_ml
from nodalstaging.core.imaging.seen_slices import SEEN_MM, slices_near
from nodalstaging.core.imaging.suv import suv_of_series
from nodalstaging.core.imaging.suv_inputs import SuvInputs
from nodalstaging.core.imaging.volume import Node, ScanFacts, Volume

if TYPE_CHECKING:
    from nodalstaging.core.imaging.dicom.series import Series
    from nodalstaging.core.imaging.dicom.stacking import SliceStack

_MODALITY, _UNITS, _NOTE = "nodalstaging_modality", "nodalstaging_units", "nodalstaging_note"


@dataclass(frozen=True)
class OpenCt:
    """A CT of which only the headers need have been read."""

    grid: Volume  # its shape, place and facts, to read contours on; do not use its voxels
    read_slices: Callable[[Sequence[int]], Volume]

    def near(self, nodes: Iterable[Node], margin_mm: float = SEEN_MM) -> Volume:
        """Read the whole slices within a margin of the nodes, and the middle one. Other slices may be blank."""
        middle = len(self.grid.voxels) // 2
        # A larger contour is refused without a look at the scan.
        masks = [node.mask for node in nodes if volume_ml(node.mask) <= MAX_NODE_ML]
        return self.read_slices(sorted({middle - 1, middle} | slices_near(self.grid, masks, margin_mm)))

    def whole(self) -> Volume:
        return self.read_slices(range(len(self.grid.voxels)))


def read_scan(path: Path | str, series: str | None = None) -> Volume:
    """Read a NRRD, NIfTI or MetaImage file, or a DICOM folder. `series` chooses among a folder's several series."""
    return _read_file(Path(path)) if is_image_file(Path(path)) else _stack(Path(path), series, None).read()


def read_ct(path: Path | str, series: str | None = None, files: Sequence[Path] = ()) -> Volume:
    """Read a CT, also from a folder that holds other modalities, and refuse any other scan.

    With `files`, only those of a DICOM folder's files are read.
    """
    return open_ct(path, series, files).whole()


def open_ct(path: Path | str, series: str | None = None, files: Sequence[Path] = ()) -> OpenCt:
    """Open a CT as `read_ct` reads it, but leave a DICOM series' pixels on disk until they are asked for."""
    if is_image_file(Path(path)):
        ct = checked_ct(_read_file(Path(path)))
        return OpenCt(ct, lambda slices: ct)
    from nodalstaging.core.imaging.dicom.series import choose_series

    return open_series(choose_series(Path(path), series, "CT", files))


def open_series(series: "Series") -> OpenCt:
    """Open a DICOM series whose headers have been read, and refuse it unless it is a CT."""
    from nodalstaging.core.imaging.dicom.stacking import SliceStack

    stack = SliceStack(series)
    check_stated_ct(stack.grid.facts)

    def read_slices(slices: Sequence[int]) -> Volume:
        ct = stack.read(slices)
        checked_ct(ct if len(slices) == len(ct.voxels) else replace(ct, voxels=ct.voxels[slices, ::4, ::4]))
        return ct

    return OpenCt(stack.grid, read_slices)


def read_measurable(path: Path | str, series: str | None, supplied: SuvInputs) -> Volume:
    """Read what measuring needs: a PET DICOM series in SUVbw, and of any other series only its grid."""
    if is_image_file(Path(path)):
        return read_scan(path)
    from nodalstaging.core.imaging.dicom.series import choose_series
    from nodalstaging.core.imaging.dicom.stacking import SliceStack

    chosen = choose_series(Path(path), series, modality=None)
    return suv_of_series(chosen, supplied) if chosen.choice.modality == "PT" else SliceStack(chosen).grid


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


def _stack(path: Path, series: str | None, modality: str | None, files: Sequence[Path] = ()) -> "SliceStack":
    from nodalstaging.core.imaging.dicom.series import choose_series
    from nodalstaging.core.imaging.dicom.stacking import SliceStack

    return SliceStack(choose_series(path, series, modality, files))


def _read_file(path: Path) -> Volume:
    image = read_image_file(path)
    if image.layers.shape[3] > 1:
        raise InputError(
            f"{path} has 4 dimensions, as a colour picture or a time series has. Give one three-dimensional scan."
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
