"""The choice of CT and PET, the reader's word on their fusion, and the sample."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import qt
import slicer
from slicer import vtkMRMLScalarVolumeNode
from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from HALHomerLib.pet_loader import PetLoader
from nodalstaging.core.mrml.views import centre_lps
from nodalstaging.core.ui.dialogs import choose_folder
from nodalstaging.core.ui.forms import Note, form
from nodalstaging.core.ui.widgets import button, column, node_selector, row
from nodalstaging.core.worker.calls import call
from nodalstaging.lung.assessment import Assessment
from nodalstaging.lung.jobs import dicom_identity
from nodalstaging.lung.scene import case_pet
from nodalstaging.lung.scene import pet as lung_pet
from nodalstaging.samples.jobs import sample_chest
from nodalstaging.samples.scene.chest import open_sample, open_sample_scans

if TYPE_CHECKING:
    from nodalstaging.samples.chest import ChestCase


class Scans:
    """`on_ready` is called when the reader has finished with the scans."""

    def __init__(self, controller: StagingController, on_ready: Callable[[], object]) -> None:
        self._controller, session, guarded = controller, controller.session, controller.messages.guarded
        self._on_ready = on_ready
        self.loader = PetLoader(controller)
        self.ct = node_selector("vtkMRMLScalarVolumeNode", _("No scan"))
        self.pet = node_selector("vtkMRMLScalarVolumeNode", _("No PET"))
        self.ct.connect("nodeActivated(vtkMRMLNode*)", guarded(self._choose_ct))
        self.pet.connect("nodeActivated(vtkMRMLNode*)", guarded(self._choose_pet))
        self.sample_button, self.staged_button = (
            button(text, guarded(partial(self._load_sample, staged)), tip)
            for text, staged, tip in (
                (_("Load sample"), False, _("A synthetic PET/CT for you to stage.")),
                (_("Load staged sample"), True, _("The same, with everything marked.")),
            )
        )
        self.folder_button = button(_("DICOM…"), guarded(self._load_folder), _("Read a PET's DICOM folder as SUVbw."))
        self.overlay_box = qt.QCheckBox(_("Show (H)"))
        self.overlay_box.connect("clicked(bool)", guarded(self.toggle_fusion))
        self._pet_note, self._question = Note(), Note()
        self.declare_button = button(
            _("It is SUVbw"),
            guarded(lambda: lung_pet.declare_suv(session.record.get("pet"))),
            _("Only if you know that this volume's values are SUV by body weight. Your word is recorded."),
        )
        self.confirm_button = button(_("Same patient, and it lines up"), guarded(lambda: case_pet.confirm_pet(session)))
        self.reject_button = button(_("Do not use this PET"), guarded(lambda: case_pet.choose_pet(session, None)))
        self._confirmation = column(self._question.label, row(self.confirm_button, self.reject_button))
        self.next_button = button(_("Go on to the tumour"), on_ready)
        rows = [
            (_("CT"), self.ct),
            (_("PET"), row(self.pet, self.overlay_box, self.folder_button, stretch=self.pet)),
            ("", self._pet_note.label, self.declare_button),
        ]
        samples = row(self.sample_button, self.staged_button)
        self._hint = Note(_("Load the chest CT with Slicer's DICOM module or Add Data, or try the sample."))
        parts = form(rows), self.loader.widget, self._confirmation, self.next_button, self._hint.label, samples
        self.widget = column(*parts)

    def show(self, _assessment: Assessment, new_case: bool) -> None:
        record = self._controller.session.record
        pet_node, waiting = record.get("pet"), lung_pet.awaits_confirmation(record)
        self.ct.setCurrentNode(record.ct_node)
        self.pet.setCurrentNode(pet_node)
        for each in (self.pet, self.folder_button, self.next_button):
            each.setEnabled(record.ct_node is not None)
        self._hint.label.setVisible(record.ct_node is None)
        self.overlay_box.setEnabled(pet_node is not None)
        self.overlay_box.setChecked(bool(lung_pet.views_showing(pet_node)))
        self._pet_note.say("" if waiting else lung_pet.suv_source(record), urgent=not lung_pet.counted_pet(record))
        unknown_units = pet_node is not None and not lung_pet.has_suv(pet_node)
        self.declare_button.setVisible(unknown_units and not waiting and not _dicom_file(pet_node))
        self._confirmation.setVisible(waiting)
        self.next_button.setVisible(not waiting)
        if waiting:
            question = _(
                "Scroll through the fusion: is it this patient's, and does it line up? Until then, no SUV counts."
            )
            self._question.say(f"{lung_pet.pet_match(record)} {question}", urgent=True)
        if new_case:
            self.loader.dismiss()
            self._identify(record.ct_node)

    def toggle_fusion(self) -> None:
        if pet_node := self._controller.session.record.get("pet"):
            (lung_pet.hide_pet if lung_pet.views_showing(pet_node) else lung_pet.show_pet)(pet_node)
            self._controller.changed()

    def _choose_ct(self, ct_node: vtkMRMLScalarVolumeNode) -> None:
        session = self._controller.session
        earlier = session.record.ct_node
        session.choose_ct(ct_node)
        if ct_node not in (None, earlier):  # two scans seldom lie at the same place
            slicer.util.resetSliceViews()

    def _choose_pet(self, pet_node: vtkMRMLScalarVolumeNode) -> None:
        self.loader.dismiss()
        case_pet.choose_pet(self._controller.session, pet_node)
        self._identify(pet_node)
        if not lung_pet.has_suv(pet_node) and (file := _dicom_file(pet_node)):
            self.loader.load(file, pet_node.GetTransformNodeID())

    def _load_folder(self) -> None:
        if folder := choose_folder(_("The PET's DICOM folder")):
            self.loader.load(folder)

    def _identify(self, volume_node: vtkMRMLScalarVolumeNode) -> None:
        """The worker takes its jobs in order, so the CT is known before any PET is read."""
        controller = self._controller
        if file := _dicom_file(volume_node) or _loaded_file(volume_node):
            take = controller.for_this_case(partial(case_pet.identify, controller.session, volume_node))
            controller.worker.run(call(dicom_identity, file), on_result=take, on_refusal=controller.messages.show_error)

    def _load_sample(self, staged: bool) -> None:
        controller = self._controller
        controller.warm_up()
        controller.job_bar.run(
            controller.worker, call(sample_chest), partial(self._open, staged), _("Making the sample")
        )

    def _open(self, staged: bool, sample: "ChestCase") -> None:
        (open_sample if staged else open_sample_scans)(self._controller.session, sample)
        self._controller.refresh()
        slicer.util.resetSliceViews()
        self._controller.go_to(centre_lps(sample.tumour.mask))
        self._on_ready()


def _dicom_file(volume_node: vtkMRMLScalarVolumeNode) -> Path | None:
    """One of the files that Slicer's DICOM module loaded the volume from."""
    uids = (volume_node.GetAttribute("DICOM.instanceUIDs") or "").split() if volume_node else []
    database = getattr(slicer, "dicomDatabase", None)
    file = database.fileForInstance(uids[0]) if uids and database and database.isOpen else ""
    return Path(file) if file and Path(file).is_file() else None


def _loaded_file(volume_node: vtkMRMLScalarVolumeNode) -> Path | None:
    """The file that was given to Add Data, which may be DICOM too."""
    storage = volume_node and volume_node.GetStorageNode()
    file = storage and storage.GetFileName()
    return Path(file) if file and Path(file).is_file() else None
