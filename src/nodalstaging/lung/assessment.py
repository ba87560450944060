"""Joins the reader's word and the images' findings into the models' inputs, each with its origin."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from nodalstaging.lung.case import TUMOUR, LungCase
from nodalstaging.lung.findings import Findings, NodeFinding, is_near
from nodalstaging.lung.hot_spots import HotSpot
from nodalstaging.lung.model import StagingModel
from nodalstaging.lung.node_stage import NodeReading, stage_from_nodes
from nodalstaging.lung.patient import Patient
from nodalstaging.lung.population import DiseaseExtent
from nodalstaging.lung.prediction import Staging, stage_patient
from nodalstaging.lung.spellings import read_ct_stage
from nodalstaging.lung.station_check import station_query

INPUT_NAMES = {"age": "Age", "histology": "Histology", "location": "Location", "ct": "CT stage", "pet": "PET stage"}


class Origin(StrEnum):
    NONE = ""
    READER = "given by the reader"
    DICOM = "from DICOM"
    MEASURED = "from the images"
    NODES = "from the marked nodes"
    CONFIRMED = "proposed from the images, confirmed by the reader"
    OVERRIDE = "the reader's call, overriding the images"


class StationFinding(StrEnum):
    BOTH = "abnormal on CT and PET"
    PET = "abnormal on PET"
    CT = "abnormal on CT"
    UNDECIDED = "not fully assessed"
    NORMAL = "normal"


@dataclass(frozen=True)
class Input:
    value: Any = None
    origin: Origin = Origin.NONE
    detail: str = ""  # what set it or, without a value, what is still needed


@dataclass(frozen=True)
class Assessment:
    case: LungCase
    findings: Findings
    inputs: Mapping[str, Input]  # by the keys of INPUT_NAMES
    side: Input
    size: Input  # of the tumour, in cm
    extent: DiseaseExtent
    proposal: Input  # for the location
    readings: Mapping[str, Mapping[str, NodeReading]]  # by "ct" or "pet", then by node
    staging: Staging | None  # only with all five inputs

    @property
    def missing(self) -> list[str]:
        return [INPUT_NAMES[name] for name, given in self.inputs.items() if given.value is None]

    @property
    def warnings(self) -> list[str]:
        """About the nodes, each named."""
        lines = []
        for key, mark in self.case.nodes.items():
            notes = self.findings.nodes.get(key, NodeFinding()).notes
            lines += [note if mark.name in note else f"{mark.name}: {note}" for note in notes]
        if self.case.nodes and self.findings.nodes and not any(self.findings.places.values()):
            lines.append("The two lungs were not found, so no station is checked against its node's place.")
        return lines

    @property
    def remarks(self) -> list[str]:
        """What a later reader should know about the nodes. Unlike `warnings`, none says what to do."""
        lines = []
        for key, mark in self.case.nodes.items():
            found = self.findings.nodes.get(key, NodeFinding())
            if found.centre_lps is None:
                lines.append(f"{mark.name} could not be measured.")
            else:
                lines += [f"{mark.name}: {note.split('. ')[0].rstrip('.')}." for note in found.notes]
            if query := self.query(key):
                kept = "the reader kept" if mark.kept_station == mark.station else "it does not suit"
                lines.append(f"{mark.name} {query}; {kept} station {mark.station}.")
        if count := len(self.findings.hot_spots) - len(self.hot_spots):
            lines.append(f"Hot spots that the reader dismissed: {count}.")
        return lines

    @property
    def hot_spots(self) -> list[HotSpot]:
        """Those that the reader has yet to accept or dismiss, the hottest first."""
        dismissed = self.case.dismissed_hot_spots
        return [spot for spot in self.findings.hot_spots if not is_near(dismissed, spot.centre_lps)]

    @property
    def pet_gap(self) -> str:
        """Without it, a PET that misses the chest would read as one with no hot spot."""
        share = self.findings.survey.searched_share if self.findings.survey else 1.0
        if share == 0:
            return "The PET does not cover the space between the lungs, so no hot spot could be found."
        covered = f"{min(max(share, 0.01), 0.99):.0%}"
        return f"The PET covers only {covered} of the space between the lungs." if share < 1 else ""

    @property
    def hot_spot_caution(self) -> str:
        count = len(self.hot_spots)
        subject = "1 hot spot on the PET is" if count == 1 else f"{count} hot spots on the PET are"
        undecided = f"{subject} undecided, and so not counted." if count else ""
        return f"{self.pet_gap} {undecided}".strip()

    @property
    def cautions(self) -> list[str]:
        """What must stand beside the result."""
        return list(filter(None, (self.extent.outside, self.hot_spot_caution)))

    @property
    def size_text(self) -> str:
        return f"{self.size.value:g} cm" if self.size.value else ""

    @property
    def abnormal_nodes(self) -> list[str]:
        return [key for key in self.case.nodes if any(each[key].abnormal for each in self.readings.values())]

    @property
    def station_findings(self) -> dict[str, StationFinding]:
        """For each station with a marked node."""
        calls: dict[str, list[tuple[bool | None, bool | None]]] = {}
        for key, mark in self.case.nodes.items():
            if mark.station:
                both = self.readings["ct"][key].abnormal, self.readings["pet"][key].abnormal
                calls.setdefault(mark.station, []).append(both)
        return {station: _station_finding(*zip(*each, strict=True)) for station, each in calls.items()}

    def evidence(self, key: str, brief: bool = False) -> str:
        """Word a node's findings on both scans."""
        ct, pet = self.readings["ct"][key], self.readings["pet"][key]
        if brief:
            return ", ".join(filter(None, (ct.number and f"{ct.number} mm", pet.number and f"SUV {pet.number}")))
        return f"CT {ct.evidence}; PET {pet.evidence}"

    def query(self, key: str) -> str:
        """Word where a node lies, if that rules its station out."""
        return _query(self.case, self.findings, key)

    def choosing_location(self, location: str | None) -> LungCase:
        """The case after the reader's choice, which confirms the proposal if it agrees with it."""
        if location is not None and location == self.proposal.value:
            return replace(self.case, confirmed_location=location, own_location=None)
        return replace(self.case, confirmed_location=None, own_location=location)


def assess(case: LungCase, findings: Findings, models: Sequence[StagingModel] | None = None) -> Assessment:
    """Settle each input from the reader's word and the images, and stage the patient if all are known."""
    side = _own_or(case.own_side, Input(findings.side, Origin.MEASURED) if findings.side else Input())
    proposal = _proposal(case, findings, side.value)
    readings = {modality: _readings(case, findings, modality) for modality in ("ct", "pet")}
    inputs = {
        "age": Input(case.age_years, Origin.DICOM) if case.age_from_dicom else _own_or(case.age_years, Input()),
        "histology": _own_or(case.histology, Input()),
        "location": _location(case, proposal, findings),
        "ct": _own_or(case.own_ct, _stage(case, readings["ct"], side.value)),
        "pet": _own_or(case.own_pet, _stage(case, readings["pet"], side.value)),
    }
    age, histology, location, ct, pet = values = [given.value for given in inputs.values()]
    longest_mm = findings.tumour.longest_mm
    measured = Input(round(longest_mm / 10, 1), Origin.MEASURED, "greatest dimension") if longest_mm else Input()
    size = measured
    if case.own_size_cm is not None:
        size = Input(case.own_size_cm, Origin.READER, f"the images give {measured.value:g} cm" if longest_mm else "")
    extent = DiseaseExtent(size.value, "T4" if case.t4 else None, "M1" if case.m1 else None)
    staging = None
    if None not in values:
        patient = Patient(age, histology, location, read_ct_stage(ct), read_ct_stage(pet))
        staging = stage_patient(patient, case.sensitivity, models, extent)
    return Assessment(case, findings, inputs, side, size, extent, proposal, readings, staging)


def _station_finding(on_ct: Sequence[bool | None], on_pet: Sequence[bool | None]) -> StationFinding:
    if any(on_pet):
        return StationFinding.BOTH if any(on_ct) else StationFinding.PET
    if any(on_ct):
        return StationFinding.CT
    return StationFinding.UNDECIDED if None in (*on_ct, *on_pet) else StationFinding.NORMAL


def _query(case: LungCase, findings: Findings, key: str) -> str:
    station = case.marks[key].station
    return station_query(station, findings.places.get(key)) if station else ""


def _own_or(own: Any, found: Input) -> Input:
    if own is None:
        return found
    if found.value is None:
        return Input(own, Origin.READER)
    if str(found.value).startswith(own):  # N2 agrees with N2a
        return Input(own, Origin.READER, "the images agree")
    return Input(own, Origin.OVERRIDE, f"the images give {found.value}" + (found.detail and f": {found.detail}"))


def _readings(case: LungCase, findings: Findings, modality: str) -> dict[str, NodeReading]:
    readings = {}
    for key, mark in case.nodes.items():
        found = findings.nodes.get(key, NodeFinding())
        measured, call = (found.short_axis_mm, mark.ct_call) if modality == "ct" else (found.suv_max, mark.pet_call)
        queried = mark.kept_station != mark.station and bool(_query(case, findings, key))
        readings[key] = NodeReading(mark.name, mark.station, modality, measured, call, queried)
    return readings


def _stage(case: LungCase, readings: Mapping[str, NodeReading], side: str | None) -> Input:
    if case.n0_confirmed and not readings:
        return Input("N0", Origin.READER, "no abnormal node seen")
    found = stage_from_nodes(list(readings.values()), side)
    return Input(found.stage, Origin.NODES if found.stage else Origin.NONE, found.reason)


def _proposal(case: LungCase, findings: Findings, side: str | None) -> Input:
    if case.in_segmental_airway:
        return Input("central", Origin.MEASURED, "the tumour touches a segmental airway")
    if (centrality := findings.centrality) is not None:
        where = f"the tumour's centre is {centrality.share:.1%} of the way from the hilum to the chest wall"
        if centrality.borderline:
            where += ", close to the limit of a third"
        return Input(centrality.location, Origin.MEASURED, where)
    if TUMOUR not in case.marks:
        return Input(detail="mark the tumour")
    return Input(detail="click the hilum" if side else "give the tumour's side, and click the hilum")


def _location(case: LungCase, proposal: Input, findings: Findings) -> Input:
    if case.own_location is not None:
        return _own_or(case.own_location, proposal)
    if proposal.value is None:
        return Input(detail="no proposal: the Tumour step says why" if findings.location_notes else "")
    if case.confirmed_location == proposal.value:
        return Input(proposal.value, Origin.CONFIRMED, proposal.detail)
    return Input(detail=f"{proposal.value} is proposed: click it to confirm")
