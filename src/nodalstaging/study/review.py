"""The coordinator's part of the review round: deciding on the corrections that readers proposed."""

from dataclasses import dataclass, replace
from functools import cache, partial

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.codec import volume_from_text
from nodalstaging.core.imaging.grids import voxel_volume_mm3
from nodalstaging.core.imaging.volume import Node
from nodalstaging.study.annotation import drafts_of, node_events
from nodalstaging.study.case import Case, Contour
from nodalstaging.study.journal import Event
from nodalstaging.study.pack import Purpose
from nodalstaging.study.record import Study, refuse_reader_as_annotator
from nodalstaging.study.voxels import load_scan


@dataclass(frozen=True)
class Proposal:
    """A reader's correction of a contour, or their remark on one."""

    id: str
    reader: str
    case: Case
    contour: Contour  # as it is now
    mask: str | None
    comment: str

    @property
    def node(self) -> Node:
        return Node(self.contour.name, volume_from_text(self.mask or self.contour.mask))

    @property
    def summary(self) -> str:
        return self.summary_as(self.contour.name)

    def summary_as(self, node_name: str) -> str:
        proposed = self.node.mask
        volume_ml = proposed.voxels.sum() * voxel_volume_mm3(proposed) / 1000
        change = f"from {self.contour.volume_ml:.2f} to {volume_ml:.2f} ml" if self.mask else "remark only"
        return f"Case {self.case.id}, {node_name}, by {self.reader}: {change}. {self.comment}".strip()


def proposals(study: Study) -> list[Proposal]:
    """List the readers' proposals, decided or not, in the order of the cases."""
    by_node: dict[str, list[Event]] = {}
    for reader in (reader for reader in study.readers if (reader, Purpose.REVIEW) in study.packed):
        for verdict in study.answers_of(reader).verdicts.values():
            if verdict.data["mask"] or verdict.data["comment"]:
                by_node.setdefault(verdict.data["node"], []).append(verdict)
    return [
        Proposal(verdict.id[:10], verdict.who, case, contour, verdict.data["mask"], verdict.data["comment"])
        for case in study.included
        for contour in case.contours
        for verdict in by_node.get(contour.id, ())
    ]


def open_proposals(study: Study) -> list[Proposal]:
    """List the proposals that are not yet decided."""
    return [proposal for proposal in proposals(study) if proposal.id not in study.decisions]


def unfinished_reviewers(study: Study) -> list[str]:
    """Name the readers who were given contours to review and have not returned them all. The freeze ends the round."""
    unfinished = []
    for reader in () if study.frozen_at else study.active_readers:
        if packs := study.packed.get((reader, Purpose.REVIEW)):
            given = {code for code, _ in packs[-1].data["order"]}
            nodes = {contour.id for case in study.included if case.code in given for contour in case.contours}
            if nodes - {node for node, _ in study.answers_of(reader).verdicts}:
                unfinished.append(reader)
    return unfinished


def decide(study: Study, proposal: Proposal, accept: bool, by: str, reason: str = "") -> None:
    """Record a decision. An accepted correction becomes the contours' next version; a rejected one is kept too."""
    refuse_reader_as_annotator(by, study.readers)
    study.refresh()
    study.check_open()
    if proposal.id in study.decisions:
        raise InputError(
            f"The proposal {proposal.id} has been decided. To change the contour again, annotate the case."
        )
    decision, case = Event("decision", by, {"proposal": proposal.id, "accepted": accept}), proposal.case
    if not (accept and proposal.mask):
        study.record(decision)
        return
    drafts = [
        replace(draft, node=Node(draft.node.name, proposal.node.mask)) if draft.id == proposal.contour.id else draft
        for draft in drafts_of(case)
    ]
    events = node_events(case, drafts, cache(partial(load_scan, study.folder, case.code)), proposal.reader)
    study.change([*events, decision], by, f"Changed a contour of case {case.id} as {proposal.reader} proposed", reason)
