"""The open lung case: follows the patient on screen, and drops every measurement as soon as it may be out of date."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import slicer
from slicer import vtkMRMLNode, vtkMRMLScalarVolumeNode, vtkMRMLScene

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.scans import checked_ct
from nodalstaging.core.mrml.observers import CONTOUR_EVENTS, SCAN_EVENTS, Observers
from nodalstaging.core.mrml.viewed_scan import ViewedScan, ct_on_screen, goes_with
from nodalstaging.core.mrml.views import show_scan
from nodalstaging.core.mrml.volumes import stored_volume
from nodalstaging.lung.assessment import Assessment, assess
from nodalstaging.lung.case import LUNG, LungCase, Mark
from nodalstaging.lung.findings import Findings, MarkedImages
from nodalstaging.lung.model import StagingModel
from nodalstaging.lung.scene import pet as lung_pet
from nodalstaging.lung.scene.boundary import Boundary
from nodalstaging.lung.scene.marks import (
    DRAWN_FOR_CASE,
    claim_contours,
    mark_role,
    source_of,
)
from nodalstaging.lung.scene.measurements import Measurements
from nodalstaging.lung.scene.stored_case import StoredCase, case_nodes, show_as_saved

_SCAN_ROLES = 3  # the CT, the PET and the lung outline, on which every measurement depends
_MARKUP_EVENTS = (
    slicer.vtkMRMLMarkupsNode.PointModifiedEvent,
    slicer.vtkMRMLMarkupsNode.PointPositionDefinedEvent,
    slicer.vtkMRMLMarkupsNode.PointRemovedEvent,
    slicer.vtkMRMLTransformableNode.TransformModifiedEvent,
)


class LungSession:
    """`on_change` may be called from inside the scene's own events. It should have `update` called soon after."""

    def __init__(self, scene: vtkMRMLScene, on_change: Callable[[], object]) -> None:
        self.scene, self.on_change = scene, on_change
        self.record = StoredCase(scene, None)
        self.boundary = Boundary(scene)
        self.revision = 0  # of the images and marks; findings count only for the revision that they were read from
        self._findings: Findings | None = None
        self.typed_earlier: LungCase | None = None  # without a scan; on offer for the scan that was opened next
        self.measurements = Measurements()
        self.removed_marks: dict[str, tuple[Mark, tuple[float, ...]]] = {}  # by segment ID, with its centre, for redo
        self._known: list[vtkMRMLNode] = []
        self._watched: list[vtkMRMLNode] = []
        self._viewed, self._case_observers = ViewedScan(scene, on_change), Observers()
        self._viewed.start()

    @property
    def case(self) -> LungCase:
        return self.record.case

    @property
    def measuring(self) -> bool:
        return self._findings is None and bool(self.case.marks or lung_pet.counted_pet(self.record))

    def assessment(self, models: Sequence[StagingModel] | None = None) -> Assessment:
        return assess(self.case, self._findings or Findings(), models)

    def update(self) -> None:
        """Catch up with the scene."""
        self._follow_patient()
        if self._watched != self._nodes_of_case():
            self._watch_case()
            self.outdate()
        self._offer_age()
        for key, mark in self.case.marks.items():
            if (name := source_of(self.record, key).name) not in (None, mark.name):
                self.record.keep(self.case.with_mark_changed(key, name=name))
        if self._findings is None:
            self.boundary.show(None)

    def close(self) -> None:
        self._viewed.stop()
        self._case_observers.clear()
        self.boundary.remove()

    def marked(self) -> MarkedImages:
        """For `read_images`, whose answer goes to `take_findings` with the present revision."""
        return self.measurements.next_part(self.record)

    def take_findings(self, findings: Findings, revision: int) -> None:
        """The case may go on `measuring`: a large one is measured in parts."""
        if revision != self.revision:
            return
        if not self.measurements.take(self.record, findings):
            self.outdate()
            return
        self._findings = findings
        self.boundary.show(findings.centrality)
        self.on_change()

    def keep(self, case: LungCase) -> None:
        if case.own_side != self.case.own_side:
            self.outdate()
        self.record.keep(case)
        self.on_change()

    def change(self, **fields: Any) -> None:
        self.keep(replace(self.case, **fields))

    def keep_typed_inputs(self) -> None:
        """Take the reader's word that what they typed before is of this patient."""
        typed, self.typed_earlier, blank = vars(self.typed_earlier or LungCase()), None, vars(LungCase())
        self.change(**{name: value for name, value in typed.items() if value != blank[name]})

    def drop_typed_inputs(self) -> None:
        self.typed_earlier = None
        self.on_change()

    def choose_ct(self, ct_node: vtkMRMLScalarVolumeNode) -> None:
        """Show that CT with its own case; with None, start an empty case that has no scan."""
        self.on_change()
        if ct_node is not None:
            checked_ct(stored_volume(ct_node))
            show_scan(ct_node)
        if ct_node is not self.record.ct_node:
            self.open(StoredCase.of_ct(self.scene, ct_node))
            if pet_node := self.record.get("pet"):
                lung_pet.show_pet(pet_node)

    def ct_node(self) -> vtkMRMLScalarVolumeNode:
        if self.record.ct_node is None:
            raise InputError("No CT is chosen. Load the chest CT, or choose it in the list.")
        return self.record.ct_node

    def open(self, record: StoredCase) -> None:
        """Make this the open case."""
        if self.record.get("pet") is not record.get("pet"):
            lung_pet.hide_pet(self.record.get("pet"))
        _show_marks(self.record, False)
        typed = self.record.ct_node is None and self.record.intact and self.case != LungCase()
        self.typed_earlier = self.case if typed and record.ct_node is not None and record.node is None else None
        self.record, self.removed_marks = record, {}
        if contours := record.get("contours"):
            claim_contours(contours)  # scenes of format 1 lack it
        self._viewed.poll()
        _show_marks(record, True)
        record.mark_open()
        self.outdate(scans_too=True)

    def outdate(self, scans_too: bool = False) -> None:
        """Drop the findings and, with `scans_too`, every measurement that was kept."""
        self.revision += 1
        self._findings = None
        if scans_too:
            self.measurements.forget()
        self.on_change()

    def _offer_age(self) -> None:
        scans = self.record.ct_node, lung_pet.trusted_pet(self.record)
        years = next(filter(None, (lung_pet.identity_of(scan).age_years for scan in scans)), None)
        if years and self.case.dicom_age_years is None:
            self.record.keep(self.case.with_age_on_offer(years))

    def _follow_patient(self) -> None:
        view_changed, known = self._viewed.poll(), case_nodes(self.scene)
        arrived = [node for node in known if node not in self._known and node is not self.record.node]
        self._known = known
        if self.record.scan_replaced:
            lung_pet.forget_identity(self.record.ct_node)
        try:
            for node in arrived:
                _show_marks(StoredCase(self.scene, node.GetNodeReference("ct"), node), False)
            # When a scene is added to another, Slicer may not show its scan, and the earlier patient would stay open.
            if not (view_changed and self._viewed.volume_node):
                show_as_saved(self.scene, arrived)
            if reopened := StoredCase.left_open(self.scene, arrived):
                self.open(reopened)
            elif not self.record.intact or (
                view_changed and not goes_with(self.record.ct_node, self._viewed.volume_node)
            ):
                self.open(StoredCase.of_ct(self.scene, ct_on_screen(self.scene)))
            elif view_changed:
                self.record.mark_open()
        except InputError:
            self.open(StoredCase(self.scene, ct_on_screen(self.scene)))
            raise

    def _nodes_of_case(self) -> list[vtkMRMLNode]:
        record = self.record
        return [record.ct_node, *map(record.get, ("pet", mark_role(LUNG), "hilum", *map(mark_role, self.case.marks)))]

    def _watch_case(self) -> None:
        earlier, self._watched = self._watched, self._nodes_of_case()
        scans = self._watched[:_SCAN_ROLES]
        if scans != earlier[:_SCAN_ROLES]:
            self.measurements.forget()
        self._case_observers.clear()
        for node in set(filter(None, self._watched)):
            markup, contours = node.IsA("vtkMRMLMarkupsNode"), node.IsA("vtkMRMLSegmentationNode")
            events = _MARKUP_EVENTS if markup else CONTOUR_EVENTS if contours else SCAN_EVENTS
            self._case_observers.add(node, events, partial(self.outdate, node in scans))


def _show_marks(record: StoredCase, shown: bool) -> None:
    """So that one patient's marks never lie over another's scan."""
    sources = (source_of(record, key).node for key in record.case.marks)
    rulers = [node for node in sources if node and node.GetAttribute(DRAWN_FOR_CASE)]
    for node in filter(None, (record.get("contours"), record.get("hilum"), *rulers)):
        node.SetDisplayVisibility(shown)
