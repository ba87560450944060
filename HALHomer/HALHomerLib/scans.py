"""The choice of CT and PET, and the sample."""

from pathlib import Path
from typing import Any

import qt
import slicer
from slicer import vtkMRMLScalarVolumeNode
from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from HALHomerLib.pet_loader import PetLoader
from nodalstaging.core.mrml.views import jump_to
from nodalstaging.core.ui.dialogs import choose_folder
from nodalstaging.core.ui.forms import Note, form
from nodalstaging.core.ui.widgets import button, column, node_selector, row
from nodalstaging.core.worker.calls import call
from nodalstaging.lung.assessment import Assessment
from nodalstaging.lung.jobs import dicom_age_years
from nodalstaging.lung.scene import pet as lung_pet
from nodalstaging.samples.jobs import sample_chest
from nodalstaging.samples.scene.chest import open_sample


class Scans:
    def __init__(self, controller: StagingController) -> None:
        self._controller, session, guarded = controller, controller.session, controller.messages.guarded
        self.loader = PetLoader(controller)
        self.ct = node_selector("vtkMRMLScalarVolumeNode", _("No scan"))
        self.pet = node_selector("vtkMRMLScalarVolumeNode", _("No PET"))
        self.ct.connect("nodeActivated(vtkMRMLNode*)", guarded(self._choose_ct))
        self.pet.connect("nodeActivated(vtkMRMLNode*)", guarded(self._choose_pet))
        self.sample_button = button(_("Load sample"), guarded(self._load_sample), _("A synthetic PET/CT, staged."))
        self.folder_button = button(_("DICOM…"), guarded(self._load_folder), _("Read a PET's DICOM folder as SUVbw."))
        self.overlay_box = qt.QCheckBox(_("Show"))
        self.overlay_box.connect("clicked(bool)", guarded(self._set_overlay))
        self._pet_note = Note()
        self.declare_button = button(
            _("It is SUVbw"),
            guarded(lambda: lung_pet.declare_suv(session.record.get("pet"))),
            _("Only if you know that this volume's values are SUV by body weight. Your word is recorded."),
        )
        rows = [
            (_("CT"), row(self.ct, self.sample_button, stretch=self.ct)),
            (_("PET"), row(self.pet, self.overlay_box, self.folder_button, stretch=self.pet)),
            ("", self._pet_note.label, self.declare_button),
        ]
        self.widget = column(form(rows), self.loader.widget)

    def show(self, _assessment: Assessment, new_case: bool) -> None:
        record = self._controller.session.record
        pet_node, has_suv = record.get("pet"), lung_pet.has_suv(record.get("pet"))
        self.ct.setCurrentNode(record.ct_node)
        self.pet.setCurrentNode(pet_node)
        for each in (self.pet, self.folder_button):
            each.setEnabled(record.ct_node is not None)
        self.overlay_box.setEnabled(pet_node is not None)
        self.overlay_box.setChecked(bool(lung_pet.views_showing(pet_node)))
        self._pet_note.say(lung_pet.suv_source(pet_node), urgent=not has_suv)
        self.declare_button.setVisible(pet_node is not None and not has_suv and not _dicom_file(pet_node))
        if new_case:
            self.loader.dismiss()
            self._offer_age(_dicom_file(record.ct_node))

    def _choose_ct(self, ct_node: vtkMRMLScalarVolumeNode) -> None:
        self._controller.session.choose_ct(ct_node)

    def _choose_pet(self, pet_node: vtkMRMLScalarVolumeNode) -> None:
        self.loader.dismiss()
        self._controller.session.choose_pet(pet_node)
        if not lung_pet.has_suv(pet_node) and (file := _dicom_file(pet_node)):
            self.loader.load(file, pet_node.GetTransformNodeID())

    def _load_folder(self) -> None:
        if folder := choose_folder(_("The PET's DICOM folder")):
            self.loader.load(folder)

    def _set_overlay(self, shown: bool) -> None:
        (lung_pet.show_pet if shown else lung_pet.hide_pet)(self._controller.session.record.get("pet"))

    def _offer_age(self, file: Path | None) -> None:
        controller = self._controller
        if file and controller.session.case.dicom_age_years is None:
            offer = controller.for_this_case(
                lambda years: controller.session.change(dicom_age_years=years) if years else None
            )
            controller.worker.run(
                call(dicom_age_years, file), on_result=offer, on_refusal=controller.messages.show_error
            )

    def _load_sample(self) -> None:
        controller = self._controller
        controller.warm_up()
        controller.job_bar.run(controller.worker, call(sample_chest), self._open, _("Making the sample"))

    def _open(self, sample: Any) -> None:
        open_sample(self._controller.session, sample)
        slicer.util.resetSliceViews()
        jump_to(slicer.mrmlScene, sample.nodes[0].centre_lps_mm)


def _dicom_file(volume_node: vtkMRMLScalarVolumeNode) -> Path | None:
    """One of the files that Slicer's DICOM module loaded the volume from."""
    uids = (volume_node.GetAttribute("DICOM.instanceUIDs") or "").split() if volume_node else []
    database = getattr(slicer, "dicomDatabase", None)
    file = database.fileForInstance(uids[0]) if uids and database and database.isOpen else ""
    return Path(file) if file else None
