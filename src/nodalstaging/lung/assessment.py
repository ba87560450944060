"""Joins the reader's word and the images' findings into the models' inputs, each with its origin."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from nodalstaging.lung.case import TUMOUR, LungCase
from nodalstaging.lung.findings import Findings, NodeFinding
from nodalstaging.lung.model import StagingModel
from nodalstaging.lung.node_stage import NodeReading, stage_from_nodes
from nodalstaging.lung.patient import Patient
from nodalstaging.lung.prediction import Staging, stage_patient
from nodalstaging.lung.spellings import read_ct_stage

INPUT_NAMES = {"age": "Age", "histology": "Histology", "location": "Location", "ct": "CT stage", "pet": "PET stage"}


class Origin(StrEnum):
    NONE = ""
    READER = "given by the reader"
    DICOM = "from DICOM"
    MEASURED = "from the images"
    NODES = "from the marked nodes"
    CONFIRMED = "proposed from the images, confirmed by the reader"
    OVERRIDE = "the reader's call, overriding the images"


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
        return lines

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
        "location": _location(case, proposal),
        "ct": _own_or(case.own_ct, _stage(case, readings["ct"], side.value)),
        "pet": _own_or(case.own_pet, _stage(case, readings["pet"], side.value)),
    }
    age, histology, location, ct, pet = values = [given.value for given in inputs.values()]
    staging = None
    if None not in values:
        patient = Patient(age, histology, location, read_ct_stage(ct), read_ct_stage(pet))
        staging = stage_patient(patient, case.sensitivity, models)
    return Assessment(case, findings, inputs, side, proposal, readings, staging)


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
        readings[key] = NodeReading(mark.name, mark.station, modality, measured, call)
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
        return Input(centrality.location, Origin.MEASURED, where)
    if TUMOUR not in case.marks:
        return Input(detail="mark the tumour")
    return Input(detail="click the hilum" if side else "give the tumour's side, and click the hilum")


def _location(case: LungCase, proposal: Input) -> Input:
    if case.own_location is not None:
        return _own_or(case.own_location, proposal)
    if proposal.value is None:
        return Input()
    if case.confirmed_location == proposal.value:
        return Input(proposal.value, Origin.CONFIRMED, proposal.detail)
    return Input(detail=f"{proposal.value} is proposed: click it to confirm")
