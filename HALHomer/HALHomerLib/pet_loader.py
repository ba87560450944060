"""Reads a PET's DICOM as SUVbw, and asks the reader for whatever its header lacks."""

from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from HALHomerLib.controller import StagingController
from nodalstaging.core.errors import InputError
from nodalstaging.core.imaging.series_choice import SeveralSeriesError
from nodalstaging.core.imaging.suv import read_suv
from nodalstaging.core.imaging.suv_inputs import MissingSuvInputError
from nodalstaging.core.imaging.volume import Volume
from nodalstaging.core.ui.widgets import button, column, plain_label, row
from nodalstaging.core.ui.worker import Job
from nodalstaging.core.worker.calls import call
from nodalstaging.lung.pet_match import ScanIdentity
from nodalstaging.lung.scene import case_pet
from nodalstaging.lung.scene.pet import add_pet


class PetLoader:
    def __init__(self, controller: StagingController) -> None:
        self._controller = controller
        self._path = Path()
        self._transform_id: str | None = None
        self._job: Job | None = None
        labels = {
            "series": _("Series"),
            "weight_kg": _("Weight (kg)"),
            "height_cm": _("Height (cm)"),
            "dose_mbq": _("Injected dose (MBq)"),
            "injection_time": _("Injection time (09:45)"),
        }
        self.series = qt.QComboBox()
        self.series.setSizeAdjustPolicy(qt.QComboBox.AdjustToMinimumContentsLengthWithIcon)
        self.fields = {name: qt.QLineEdit() for name in labels if name != "series"}
        controls = {"series": self.series, **self.fields}
        self._rows = {
            name: row(plain_label(label, wrap=False), controls[name], stretch=controls[name])
            for name, label in labels.items()
        }
        self.retry_button = button(_("Read the PET"), controller.messages.guarded(self._read))
        self.widget = column(
            *self._rows.values(), row(self.retry_button, button(_("Cancel"), controller.messages.guarded(self.dismiss)))
        )
        self.dismiss()

    def load(self, path: Path, transform_id: str | None = None) -> None:
        """`transform_id` is that of the volume which the SUV volume stands in for."""
        self.dismiss()
        self._path, self._transform_id = path, transform_id
        self._read()

    def dismiss(self) -> None:
        """One patient's weight and dose must never wait in the fields for the next."""
        if self._job is not None and self._job.active:
            self._controller.job_bar.cancel()
        self.series.clear()
        for field in self.fields.values():
            field.clear()
        for each in (self.widget, *self._rows.values()):
            each.hide()

    def _read(self) -> None:
        controller = self._controller
        typed = {name: field.text.strip() or None for name, field in self.fields.items()}
        job = call(
            read_suv,
            self._path,
            self.series.currentData or None,
            weight_kg=_number(typed["weight_kg"]),
            dose_mbq=_number(typed["dose_mbq"]),
            injection_time=typed["injection_time"],
            height_cm=_number(typed["height_cm"]),
        )
        self._job = controller.job_bar.run(
            controller.worker, job, controller.for_this_case(self._add), _("Reading the PET")
        )
        refused = self._job.on_refusal
        self._job.on_refusal = lambda refusal: refused(self._ask(refusal))

    def _ask(self, refusal: InputError) -> InputError:
        needed: tuple[str, ...] = ()
        if isinstance(refusal, SeveralSeriesError):
            self.series.clear()
            for choice in refusal.choices:
                self.series.addItem(choice.label, choice.key)
            needed, refusal = ("series",), InputError(_("The folder holds several series. Choose the PET among them."))
        elif isinstance(refusal, MissingSuvInputError):
            needed = refusal.missing
        for name in needed:
            self._rows[name].show()
            self.widget.show()
        return refusal

    def _add(self, pet: Volume) -> None:
        session = self._controller.session
        self.dismiss()
        case_pet.refuse_other_patient(session, ScanIdentity.of(pet.facts))
        pet_node = add_pet(slicer.mrmlScene, pet, "PET SUVbw")
        pet_node.SetAndObserveTransformNodeID(self._transform_id)
        case_pet.choose_pet(session, pet_node)


def _number(text: str | None) -> float | None:
    try:
        return float(text.replace(",", ".")) if text else None
    except ValueError:
        raise InputError(_("'{text}' is not a number. Write it in digits, without a unit.").format(text=text)) from None
