"""Packs out to the readers, and their answers back."""

import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import qt
from slicer.i18n import tr as _

from ENEScreenLib.study.open_study import OpenStudy
from ENEScreenLib.study.sample import remember, remembered
from nodalstaging.core.errors import InputError
from nodalstaging.core.ui.dialogs import ask, choose_file, choose_folder, confirm
from nodalstaging.core.ui.forms import ComboChoice, form, picture_of
from nodalstaging.core.ui.widgets import column, plain_label
from nodalstaging.core.worker.calls import call
from nodalstaging.study.collecting import collect
from nodalstaging.study.jobs import new_preview, packs_to_come
from nodalstaging.study.pack import Purpose
from nodalstaging.study.packing import pack_study, packs_folder, update_packs


class PackSteps:
    def __init__(self, study: OpenStudy, open_pack: Callable[[Path], object]) -> None:
        self._study, self._open_pack = study, open_pack
        self._last_out = f"ENEScreen/PacksOf/{zlib.crc32(bytes(study.folder))}"

    def pack(self, purpose: Purpose) -> None:
        study = self._study
        readers = [reader.name for reader in study.home.status.readers if not reader.withdrawn]
        if not readers:
            raise InputError(_("The study has no reader. Add one under Readers."))
        job = call(packs_to_come, study.folder, (), purpose)
        study.fetch(job, _("Removing the faces"), lambda found: self._ask_and_pack(purpose, readers, *found))

    def update(self) -> None:
        if source := choose_folder(_("A reader's pack, or a folder of packs")):
            done = _("Packs brought up to date: {count}.")
            job = call(update_packs, self._study.folder, [source])
            self._study.change(job, _("Packing"), lambda packs: done.format(count=len(packs)))

    def preview(self) -> None:
        study = self._study
        study.check_idle()
        question = _(
            "A short pack opens in the Read tab, just as a reader gets it. Your answers in it count for nothing. "
            "This tab locks, as it does for any pack."
        )
        if confirm(question, _("Preview")):
            study.fetch(call(new_preview, study.folder), _("Packing"), self._open_pack)

    def collect_folder(self) -> None:
        self._collect(
            choose_folder(_("A reader's pack, or a folder of packs or of answers files"), remembered(self._last_out))
        )

    def collect_file(self) -> None:
        self._collect(choose_file(_("The file that a reader sent"), "Answers (*.answers *.sqlite)"))

    def _collect(self, source: Path | None) -> None:
        if source:
            job = call(collect, self._study.folder, [source])
            self._study.change(job, _("Collecting"), lambda found: "\n".join(map(str, found)))

    def _ask_and_pack(self, purpose: Purpose, readers: Sequence[str], size: str, surface: bytes) -> None:
        whom = ComboChoice({(): _("Every reader"), **{(name,): name for name in readers}})
        picture = qt.QLabel()
        picture.setPixmap(picture_of(surface, 360))
        picture.setAlignment(qt.Qt.AlignCenter)
        caption = _("This is what can be rendered from the first scan. “Check the scans” shows each of them.")
        fields = column(picture, plain_label(caption), form([(_("Pack for"), whom.widget)]))
        if not ask(_("Before you send"), size, fields, _("Choose a folder…")):
            return
        if out := choose_folder(_("Folder for the readers' packs"), remembered(self._last_out)):
            out = packs_folder(self._study.folder, out)
            job = call(pack_study, self._study.folder, out, whom.value, purpose)
            self._study.change(job, _("Packing"), lambda packs: self._packed(out, packs))

    def _packed(self, out: Path, packs: Sequence[Path]) -> str:
        remember(self._last_out, out)
        words = _("Packed into {folder}: {names}. Give each reader their own folder, and no other.")
        return words.format(folder=out, names=", ".join(pack.name for pack in packs))
