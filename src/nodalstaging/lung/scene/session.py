"""The open lung case: follows the patient on screen, and drops every measurement as soon as it may be out of date."""

import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import slicer
from numpy.typing import ArrayLike
from slicer import vtkMRMLMarkupsNode, vtkMRMLNode, vtkMRMLScalarVolumeNode, vtkMRMLScene

from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.grids import voxel_centres_lps
from nodalstaging.core.imaging.limits import check_node_count
from nodalstaging.core.imaging.scans import checked_ct
from nodalstaging.core.mrml import segments
from nodalstaging.core.mrml.observers import CONTOUR_EVENTS, SCAN_EVENTS, Observers
from nodalstaging.core.mrml.strokes import StrokeTarget
from nodalstaging.core.mrml.viewed_scan import ViewedScan, ct_on_screen, goes_with, other_patient
from nodalstaging.core.mrml.views import nodes_of_class, show_scan
from nodalstaging.core.mrml.volumes import is_ct, remove_node, stored_volume
from nodalstaging.lung.assessment import Assessment, assess
from nodalstaging.lung.case import LUNG, TUMOUR, LungCase, Mark, PetCheck
from nodalstaging.lung.findings import Findings, MarkedImages, is_near
from nodalstaging.lung.hot_spots import HotSpot
from nodalstaging.lung.model import StagingModel
from nodalstaging.lung.pet_match import OTHER_PATIENTS_PET, PetMatch, ScanIdentity, match_of
from nodalstaging.lung.scene import pet as lung_pet
from nodalstaging.lung.scene.marks import (
    Boundary,
    MarkSource,
    add_markup,
    mark_role,
    read_source,
    source_of,
    sources_in,
)
from nodalstaging.lung.scene.measurements import Measurements
from nodalstaging.lung.scene.stored_case import StoredCase, case_nodes

NODE = "node"  # with TUMOUR and LUNG, the kinds of mark
TUMOUR_NAME = "Tumour"
COLOURS = {TUMOUR: (0.9, 0.3, 0.25), NODE: (0.35, 0.9, 0.35)}
_OWN, _OWNER = "NodalStaging.DrawnForLungCase", "NodalStaging.Owner"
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
        self.scene, self._on_change = scene, on_change
        self.record = StoredCase(scene, None)
        self.boundary = Boundary(scene)
        self.revision = 0  # of the images and marks; findings count only for the revision that they were read from
        self._findings: Findings | None = None
        self.typed_earlier: LungCase | None = None  # without a scan; on offer for the scan that was opened next
        self._measurements = Measurements()
        self._removed: dict[str, tuple[Mark, tuple[float, ...]]] = {}  # by segment ID, with its centre, for redo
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
            self._outdate()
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
        return self._measurements.next_part(self.record)

    def take_findings(self, findings: Findings, revision: int) -> None:
        """The case may go on `measuring`: a large one is measured in parts."""
        if revision != self.revision:
            return
        if not self._measurements.take(self.record, findings):
            self._outdate()
            return
        self._findings = findings
        self.boundary.show(findings.centrality)
        self._on_change()

    def keep(self, case: LungCase) -> None:
        if case.own_side != self.case.own_side:
            self._outdate()
        self.record.keep(case)
        self._on_change()

    def change(self, **fields: Any) -> None:
        self.keep(replace(self.case, **fields))

    def keep_typed_inputs(self) -> None:
        """Take the reader's word that what they typed before is of this patient."""
        typed, self.typed_earlier, blank = vars(self.typed_earlier or LungCase()), None, vars(LungCase())
        self.change(**{name: value for name, value in typed.items() if value != blank[name]})

    def drop_typed_inputs(self) -> None:
        self.typed_earlier = None
        self._on_change()

    def choose_ct(self, ct_node: vtkMRMLScalarVolumeNode) -> None:
        """Show that CT with its own case; with None, start an empty case that has no scan."""
        self._on_change()
        if ct_node is not None:
            checked_ct(stored_volume(ct_node))
            show_scan(ct_node)
        if ct_node is not self.record.ct_node:
            self._open(StoredCase.of_ct(self.scene, ct_node))
            if pet_node := self.record.get("pet"):
                lung_pet.show_pet(pet_node)

    def choose_pet(self, pet_node: vtkMRMLScalarVolumeNode) -> None:
        self._on_change()
        if pet_node is not None:
            if is_ct(pet_node):
                raise InputError("That volume is a CT. Choose the PET.")
            if other_patient(self.ct_node(), pet_node):
                raise InputError(OTHER_PATIENTS_PET)
            self.refuse_other_patient(lung_pet.identity_of(pet_node))
        if pet_node is self.record.get("pet"):
            return
        lung_pet.hide_pet(self.record.get("pet"))
        self.record.set("pet", pet_node)
        self.record.keep(
            self.case.with_another_pet().with_age_on_offer(lung_pet.identity_of(self.record.ct_node).age_years)
        )
        self._outdate(scans_too=True)
        if pet_node is not None:
            lung_pet.show_pet(pet_node)

    def refuse_other_patient(self, pet: ScanIdentity) -> None:
        if match_of(lung_pet.identity_of(self.ct_node()), pet) is PetMatch.OTHER_PATIENT:
            raise InputError(OTHER_PATIENTS_PET)

    def confirm_pet(self) -> None:
        self.change(pet_check=PetCheck.CONFIRMED)
        self._outdate(scans_too=True)

    def identify(self, volume_node: vtkMRMLScalarVolumeNode, identity: ScanIdentity | None) -> None:
        """Take what a volume's DICOM says, once that has been read."""
        if identity and identity != lung_pet.identity_of(volume_node):
            lung_pet.set_identity(volume_node, identity)
            self._outdate(scans_too=True)

    def accept_hot_spot(self, spot: HotSpot) -> str:
        key = _new_key()
        self.keep(
            self.case.with_mark(
                key, Mark(name=self._new_name(NODE, "Hot spot"), hot_spot_lps=spot.centre_lps, only_hot_spot=True)
            )
        )
        self._outdate()
        return key

    def dismiss_hot_spots(self, spots: Sequence[HotSpot]) -> None:
        self.change(dismissed_hot_spots=(*self.case.dismissed_hot_spots, *(spot.centre_lps for spot in spots)))

    def clear(self) -> None:
        """Empty the case, and delete what was drawn for it."""
        for key in list(self.case.marks):
            self.remove_mark(key)
        record = self.record
        self._open(StoredCase(self.scene, record.ct_node))
        contours = record.get("contours")
        unused = contours if contours and not segments.segment_names(contours) else None
        for node in (record.get("hilum"), unused, record.node):
            remove_node(node)

    def ct_node(self) -> vtkMRMLScalarVolumeNode:
        if self.record.ct_node is None:
            raise InputError("No CT is chosen. Load the chest CT, or choose it in the list.")
        return self.record.ct_node

    def stroke_target(self, kind: str) -> StrokeTarget:
        name = self._new_name(kind)
        if self.record.get("contours") is None:
            contours = segments.add_segmentation(self.scene, self.ct_node(), "Lung staging")
            contours.SetAttribute(_OWNER, "HALHomer")
            self.record.set("contours", contours)
            self._on_change()
        # An empty name lets each of several quick strokes take the next number when its contour arrives.
        return StrokeTarget(
            self.ct_node(), self.record.get("contours"), name if kind == TUMOUR else "", None, COLOURS[kind]
        )

    def follow_contour(self, segment_id: str) -> str | None:
        """Bring the marks into line with a contour that was drawn, undone or redone. Returns its mark's key."""
        source = MarkSource(self.record.get("contours"), segment_id)
        key = self.key_of(source)
        if source.name is None:
            if key:
                mark = self.case.marks[key]
                self.remove_mark(key)
                if mark.hot_spot_lps:
                    self.keep(self.case.with_mark(key, replace(mark, segment_id=None, only_hot_spot=True)))
            return None
        if key is None:
            key = self.add_mark(
                TUMOUR if source.name == TUMOUR_NAME and TUMOUR not in self.case.marks else NODE, source
            )
            earlier = self._removed.pop(segment_id, None)
            if earlier and is_near(voxel_centres_lps(read_source(self.record, key)[0].mask), earlier[1]):
                self.keep(self.case.with_mark(key, earlier[0]))  # a new contour elsewhere may reuse the ID
        return key

    def add_ruler(self, kind: str, start_lps: ArrayLike, end_lps: ArrayLike) -> str:
        ends_lps = np.array([start_lps, end_lps])
        ruler = add_markup(self.scene, "vtkMRMLMarkupsLineNode", self._new_name(kind, "Ruler"), ends_lps)
        ruler.SetAttribute(_OWN, "yes")
        ruler.GetDisplayNode().SetSelectedColor(*COLOURS[kind])
        return self.add_mark(kind, MarkSource(ruler))

    def add_mark(self, kind: str, source: MarkSource) -> str:
        self._new_name(kind)
        if self.key_of(source):
            raise InputError(f'"{source.name}" is already marked. Choose another.')
        key = _new_key() if kind == NODE else kind
        self.record.set(mark_role(key), source.node)
        self.keep(self.case.with_mark(key, Mark(source.segment_id, source.name or "")))
        self._outdate(scans_too=kind == LUNG)
        return self._joined_to_hot_spot(key) if kind == NODE else key

    def remove_mark(self, key: str) -> None:
        """What was drawn here is deleted; a segment or ruler from elsewhere is only let go."""
        source, own = source_of(self.record, key), self.is_own(key)
        if source.segment_id and (centre := self._measurements.last_centre(key)):
            self._removed[source.segment_id] = self.case.marks[key], centre
        self.keep(self.case.without_mark(key))
        self.record.set(mark_role(key), None)
        self._outdate(scans_too=key == LUNG)
        if own and source.segment_id:
            source.node.RemoveSegment(source.segment_id)
        elif own:
            remove_node(source.node)

    def is_own(self, key: str) -> bool:
        source = source_of(self.record, key)
        return source.name is not None and bool(
            source.node is self.record.get("contours") or source.node.GetAttribute(_OWN)
        )

    def key_of(self, source: MarkSource) -> str | None:
        return next((key for key in self.case.marks if source_of(self.record, key) == source), None)

    def unmarked_sources(self, kind: str) -> list[MarkSource]:
        """Without those that were drawn on another scan which may be another patient's."""
        self.ct_node()
        return [
            source
            for source in sources_in(self.scene)
            if not self.key_of(source) and (source.segment_id or kind != LUNG) and not self._of_another_case(source)
        ]

    def new_hilum(self, point_lps: ArrayLike = ()) -> vtkMRMLMarkupsNode:
        """A markup with that one point, or with none for the reader to place."""
        self.ct_node()
        remove_node(self.record.get("hilum"))
        hilum = add_markup(self.scene, "vtkMRMLMarkupsFiducialNode", "Hilum", point_lps)
        hilum.SetControlPointLabelFormat("Hilum")
        hilum.SetMaximumNumberOfControlPoints(1)
        self.record.set("hilum", hilum)
        self._outdate()
        return hilum

    def _joined_to_hot_spot(self, key: str) -> str:
        """A node that is measured at an accepted hot spot is that hot spot, and takes its station and calls."""
        spots = {other: mark for other, mark in self.case.nodes.items() if mark.only_hot_spot}
        if spots:
            with suppress(InputError):
                points = voxel_centres_lps(read_source(self.record, key)[0].mask)
                if same := next((each for each in spots if is_near(points, spots[each].hot_spot_lps or ())), None):
                    new = self.case.marks[key]
                    joined = replace(spots[same], segment_id=new.segment_id, name=new.name, only_hot_spot=False)
                    self.keep(self.case.without_mark(same).with_mark(key, joined))
        return key

    def _offer_age(self) -> None:
        scans = self.record.ct_node, lung_pet.trusted_pet(self.record)
        years = next(filter(None, (lung_pet.identity_of(scan).age_years for scan in scans)), None)
        if years and self.case.dicom_age_years is None:
            self.record.keep(self.case.with_age_on_offer(years))

    def _of_another_case(self, source: MarkSource) -> bool:
        if source.segment_id:
            return not goes_with(self.record.ct_node, segments.scan_of(source.node))
        return bool(source.node.GetAttribute(_OWN))

    def _new_name(self, kind: str, word: str = "Node") -> str:
        """Refuses a mark that cannot be added."""
        self.ct_node()
        if kind == TUMOUR and TUMOUR in self.case.marks:
            raise InputError("The tumour is already marked. Remove it to mark it again, or go to Nodes to mark a node.")
        check_node_count(len(self.case.nodes) + 1, "The case")
        taken = {mark.name for mark in self.case.marks.values()}
        taken |= {ruler.GetName() for ruler in nodes_of_class(self.scene, "vtkMRMLMarkupsLineNode")}
        numbered = (f"{word} {number}" for number in range(1, len(taken) + 2))
        return TUMOUR_NAME if kind == TUMOUR else next(name for name in numbered if name not in taken)

    def _follow_patient(self) -> None:
        view_changed, known = self._viewed.poll(), case_nodes(self.scene)
        arrived = [node for node in known if node not in self._known and node is not self.record.node]
        self._known = known
        if self.record.scan_replaced:
            lung_pet.forget_identity(self.record.ct_node)
        try:
            for node in arrived:
                _show_marks(StoredCase(self.scene, node.GetNodeReference("ct"), node), False)
            if reopened := StoredCase.left_open(self.scene, arrived):
                self._open(reopened)
            elif not self.record.intact or (
                view_changed and not goes_with(self.record.ct_node, self._viewed.volume_node)
            ):
                self._open(StoredCase.of_ct(self.scene, ct_on_screen(self.scene)))
            elif view_changed:
                self.record.mark_open()
        except InputError:
            self._open(StoredCase(self.scene, ct_on_screen(self.scene)))
            raise

    def _open(self, record: StoredCase) -> None:
        if self.record.get("pet") is not record.get("pet"):
            lung_pet.hide_pet(self.record.get("pet"))
        _show_marks(self.record, False)
        typed = self.record.ct_node is None and self.record.intact and self.case != LungCase()
        self.typed_earlier = self.case if typed and record.ct_node is not None and record.node is None else None
        self.record, self._removed = record, {}
        if contours := record.get("contours"):
            contours.SetAttribute(_OWNER, "HALHomer")  # scenes of format 1 lack it
        self._viewed.poll()
        _show_marks(record, True)
        record.mark_open()
        self._outdate(scans_too=True)

    def _nodes_of_case(self) -> list[vtkMRMLNode]:
        record = self.record
        return [record.ct_node, *map(record.get, ("pet", mark_role(LUNG), "hilum", *map(mark_role, self.case.marks)))]

    def _watch_case(self) -> None:
        earlier, self._watched = self._watched, self._nodes_of_case()
        scans = self._watched[:_SCAN_ROLES]
        if scans != earlier[:_SCAN_ROLES]:
            self._measurements.forget()
        self._case_observers.clear()
        for node in set(filter(None, self._watched)):
            markup, contours = node.IsA("vtkMRMLMarkupsNode"), node.IsA("vtkMRMLSegmentationNode")
            events = _MARKUP_EVENTS if markup else CONTOUR_EVENTS if contours else SCAN_EVENTS
            self._case_observers.add(node, events, partial(self._outdate, node in scans))

    def _outdate(self, scans_too: bool = False) -> None:
        self.revision += 1
        self._findings = None
        if scans_too:
            self._measurements.forget()
        self._on_change()


def _new_key() -> str:
    return uuid.uuid4().hex[:8]


def _show_marks(record: StoredCase, shown: bool) -> None:
    """So that one patient's marks never lie over another's scan."""
    sources = (source_of(record, key).node for key in record.case.marks)
    rulers = [node for node in sources if node and node.GetAttribute(_OWN)]
    for node in filter(None, (record.get("contours"), record.get("hilum"), *rulers)):
        node.SetDisplayVisibility(shown)
