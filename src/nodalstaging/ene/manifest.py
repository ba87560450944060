"""Tables that list scans and their masks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nodalstaging.files.tables import YES_OR_NO, Row, Table, read_table

_ALIASES = {
    **dict.fromkeys(("case", "case id", "scan id"), "id"),
    **dict.fromkeys(("image", "scan", "ct path", "ct file"), "ct"),
    **dict.fromkeys(("segmentation", "contours", "mask path", "mask file"), "mask"),
    **dict.fromkeys(("patient id",), "patient"),
    **dict.fromkeys(("p16", "hpv/p16", "hpv status"), "hpv"),
}


@dataclass(frozen=True)
class ScanEntry:
    ct: Path
    mask: Path
    series: str | None  # of a DICOM folder that holds several
    hpv: bool | None


def read_manifest(path: Path, required: Sequence[str] = (), optional: Sequence[str] = ()) -> Table:
    """Every manifest has ct and mask, and may have patient, series and hpv."""
    required = (*required, "ct", "mask")
    optional = [column for column in ("patient", "series", "hpv", *optional) if column not in required]
    aliases = {alias: column for alias, column in _ALIASES.items() if column in (*required, *optional)}
    return read_table(path, required, optional, aliases)


def scan_entry(row: Row, needs_hpv: bool) -> ScanEntry:
    hpv = row.choice("hpv", YES_OR_NO) if needs_hpv else None
    return ScanEntry(row.path("ct"), row.path("mask"), row.get("series") or None, hpv)
