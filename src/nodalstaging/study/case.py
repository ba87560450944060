"""One scan of a study, with its contours, their truth and their frozen results."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from nodalstaging.core.cases.case_list import CaseRow
from nodalstaging.core.cases.pathology import NodeTruth
from nodalstaging.core.files.records import load_record
from nodalstaging.core.imaging.codec import volume_from_text
from nodalstaging.core.imaging.volume import SliceGap, Volume
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.study.pack import PackedNode

_FROZEN_FIELDS = ("p_ene", "p_ene_raw", "p_metastasis", "ene_call", "warnings", "side", "out_of_scope", "grid_flips")


@dataclass(frozen=True)
class Contour:
    id: str
    mask: str  # as `voxels.mask_text` writes it
    name: str
    short_axis_mm: float
    long_axis_mm: float
    volume_ml: float
    warnings: Sequence[str]

    @cached_property
    def digest(self) -> str:
        return PackedNode(self.id, self.mask).digest


@dataclass(frozen=True)
class ContourVersion:
    at: str
    by: str
    contours: tuple[Contour, ...]  # in anatomical order


@dataclass(frozen=True)
class FrozenCase:
    key: str  # of the model and the contours that gave these results
    digests: Sequence[str]
    predictions: Mapping[str, NodeResult]

    @property
    def digest_by_node(self) -> dict[str, str]:
        return dict(entry.split(":") for entry in self.digests)

    def stored(self) -> dict[str, Any]:
        def given(result: NodeResult) -> dict[str, Any]:
            values = {name: getattr(result, name) for name in _FROZEN_FIELDS}
            return {name: each for name, each in values.items() if not (isinstance(each, float) and math.isnan(each))}

        results = {node: given(result) for node, result in self.predictions.items()}
        return {"key": self.key, "digests": self.digests, "predictions": results}


@dataclass
class Case:
    code: str  # random; the only name that a pack knows
    id: str
    patient: str  # a label that is equal for the cases of one patient, and only for those
    practice: bool
    hpv: bool | None
    maker: str | None
    slice_thickness_mm: float
    pixel_mm: float
    scanner_model: str | None
    kvp: float | None
    contrast_agent: str | None
    fingerprint: str
    synthetic: bool
    warnings: Sequence[str]  # about the scan
    patient_given: str = ""  # as the list gave it; empty for a case that is a patient of its own
    gaps: Sequence[SliceGap] = ()  # near which no node can be contoured
    series: str = ""  # in words, for the coordinator alone
    context: str = ""  # a line that readers see
    attributes: Mapping[str, str] = field(default_factory=dict)  # further columns, which readers never see
    replaces: str = ""  # the code of the excluded case whose name it took, as after a wrong choice of series
    versions: list[ContourVersion] = field(default_factory=list)
    truth: dict[str, NodeTruth] = field(default_factory=dict)  # by node id
    exclusion: str = ""  # its reason
    frozen: FrozenCase | None = None

    @property
    def contours(self) -> tuple[Contour, ...]:
        return self.versions[-1].contours if self.versions else ()

    @property
    def masks(self) -> list[Volume]:
        return [volume_from_text(contour.mask) for contour in self.contours]

    @property
    def digest_by_node(self) -> dict[str, str]:
        return {contour.id: contour.digest for contour in self.contours}

    @property
    def digests(self) -> list[str]:
        return [f"{contour.id}:{contour.digest}" for contour in self.contours]

    @property
    def is_frozen(self) -> bool:
        """Whether the frozen results are those of today's contours."""
        return self.frozen is not None and list(self.frozen.digests) == self.digests

    def with_gaps(self, ct: Volume) -> Volume:
        """Put back what the stored voxels do not say: where the series had no slice."""
        return replace(ct, facts=replace(ct.facts, gaps=tuple(self.gaps)))

    def truth_of(self, contour: Contour) -> NodeTruth:
        return self.truth.get(contour.id, NodeTruth())


@dataclass(frozen=True)
class UnreadCase:
    """An entry of a list that could not be taken in. It waits to be fixed or skipped."""

    id: str
    problems: Sequence[str]
    rows: list[CaseRow]


def load_case(stored: Mapping[str, Any]) -> Case:
    """Read a stored case of any format."""
    case = load_record(Case, stored)
    if "patient_given" not in stored:
        # Format 1 kept only the label. One that equals the ID may have been given, so it is taken as given.
        renamed = case.patient != case.id and not case.patient.removesuffix(case.id).replace("case ", "")
        case.patient_given = "" if renamed else case.patient
    return case


def stored_row(row: CaseRow) -> dict[str, Any]:
    """Turn a row of a list into plain JSON."""
    paths = {name: path and str(path.resolve()) for name, path in (("ct", row.ct), ("mask", row.mask))}
    return {**vars(row), **paths, "files": [str(file) for file in row.files]}


def load_row(stored: Mapping[str, Any]) -> CaseRow:
    """Read back what `stored_row` gave."""
    truth = load_record(NodeTruth, stored["truth"])
    paths = {name: stored[name] and Path(stored[name]) for name in ("ct", "mask")}
    typed = {"files": tuple(map(Path, stored["files"])), "truth": {key: getattr(truth, key) for key in stored["truth"]}}
    return load_record(CaseRow, {**stored, **paths, **typed})
