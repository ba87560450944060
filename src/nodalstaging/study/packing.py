"""Packs out to the readers, and kept up to date without losing an answer."""

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.files.drafts import remove_leftover_drafts
from nodalstaging.core.files.names import file_stems
from nodalstaging.core.files.writing import check_free_space, whole_folder, write_text
from nodalstaging.core.notices import notify
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study.collecting import packs_in, returned_answers, take_answers
from nodalstaging.study.guide import reader_guide
from nodalstaging.study.journal import DamagedRecordError, Event, Journal, hold_alone
from nodalstaging.study.manifests import manifest_for, preview_manifest
from nodalstaging.study.pack import (
    ANSWERS,
    LOCK,
    MANIFEST,
    Manifest,
    Purpose,
    answer_files,
    journal_owner,
    read_manifest,
    scans_home,
)
from nodalstaging.study.pack_files import PackFiles, shared_home
from nodalstaging.study.record import Study

_INSTRUCTIONS = """In 3D Slicer, open the module ENEScreen.
On its Read tab, press "Open pack" and choose this folder.
Each answer is saved here as you give it, so you can stop at any time.
To return your answers, save them as one file from the Read tab, or send the file answers.sqlite.
"""


@dataclass(frozen=True)
class PackSize:
    pack_bytes: int  # to send to one reader
    total_bytes: int  # on one drive, where the readers share the scans

    def __str__(self) -> str:
        each = f"Each pack is {_size_text(self.pack_bytes)}."
        shared = f" In one folder they share their scans, and take {_size_text(self.total_bytes)} in all."
        return each + shared if self.total_bytes > self.pack_bytes else each


def pack_size(
    folder: Path, readers: Sequence[str] = (), purpose: Purpose = Purpose.READING, progress: Progress = no_progress
) -> PackSize:
    """Measure the packs before any is written. This prepares the scans as readers see them, which packing reuses."""
    study = Study(folder)
    manifests = [manifest_for(study, reader, purpose) for reader in _chosen(study, readers)]
    return _size(PackFiles(study, manifests[0], progress), manifests)


def pack_study(
    folder: Path,
    out: Path,
    readers: Sequence[str] = (),
    purpose: Purpose = Purpose.READING,
    progress: Progress = no_progress,
) -> list[Path]:
    """Write a folder in `out` for each reader named, or for all. It resumes from the answers collected so far.

    A reader's pack that is there already is collected and brought up to date.
    """
    study = Study(folder)
    if host := next((each for each in (out.resolve(), *out.resolve().parents) if _is_pack(each)), None):
        raise InputError(
            f"{host} is one reader's pack, and they would get the others' answers with it. "
            "Choose the folder that holds the packs."
        )
    stems = dict(zip(study.readers, file_stems(study.readers), strict=True))
    suffix = "-review" if purpose is Purpose.REVIEW else ""
    places = {out / f"{stems[reader]}{suffix}": reader for reader in _chosen(study, readers)}
    _write_packs(study, places, purpose, progress)
    return list(places)


def packs_folder(study_folder: Path, chosen: Path) -> Path:
    """Name the folder for a study's packs. People share it whole, so it must not hold the study with its truth."""
    study_folder = study_folder.resolve()
    holds_the_study = chosen.resolve() in study_folder.parents
    return chosen / f"{study_folder.name} packs" if holds_the_study and not packs_in(chosen) else chosen


def update_packs(folder: Path, sources: Sequence[Path], progress: Progress = no_progress) -> list[Path]:
    """Collect the reading packs in these folders, and bring them up to date. Returns them."""
    study, problems, places = Study(folder), Problems(), {}
    for source in sources:
        if not (packs := packs_in(source)):
            problems.add([f"{source} holds no pack. Choose a reader's folder, or the folder that holds them all."])
        for pack in packs:
            with problems.noted():
                reader, purpose = _whose(study, pack)
                if reader in study.withdrawn or purpose is Purpose.REVIEW:
                    notify(f"{pack.name} was left as it is: it is for a review, or its reader was withdrawn.")
                else:
                    places[pack] = reader
    problems.refuse_any()
    if places:
        _write_packs(study, places, Purpose.READING, progress)
    return list(places)


def preview_pack(folder: Path, out: Path, progress: Progress = no_progress, codes: Sequence[str] = ()) -> Path:
    """Write the new folder `out` as a pack of a few scans, for the coordinator to try. It is never collected."""
    study = Study(folder)
    manifest = preview_manifest(study, codes)
    files = PackFiles(study, manifest, progress)
    with whole_folder(out) as draft:
        files.place(draft, draft)
        _describe(draft, manifest)
        Journal.create(draft / ANSWERS, manifest.owner)
    return out


def _is_pack(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and (folder / ANSWERS).is_file()


def _chosen(study: Study, readers: Sequence[str]) -> list[str]:
    chosen = list(dict.fromkeys(map(study.reader_named, readers or study.active_readers)))
    if not chosen:
        raise InputError("The study has no reader. Add the readers first.")
    if withdrawn := [reader for reader in chosen if reader in study.withdrawn]:
        raise InputError(f"{', '.join(withdrawn)} has been withdrawn from the study. Choose another reader.")
    return chosen


def _write_packs(study: Study, places: dict[Path, str], purpose: Purpose, progress: Progress) -> None:
    for pack in places:
        remove_leftover_drafts(pack, deep=True)
    problems, new = Problems(), [pack for pack in places if not pack.is_dir() or not any(pack.iterdir())]
    for pack, reader in places.items():
        if pack.resolve().is_relative_to(study.folder.resolve()):
            problems.add(
                ["A pack inside the study folder would lead readers to the truth. Choose a folder outside it."]
            )
        with problems.noted():
            if pack not in new and _whose(study, pack) not in ((reader, purpose), (reader, None)):
                raise InputError(f"{pack} is another pack, and may hold answers. Pack into a new folder.")
    problems.refuse_any()
    manifests = {pack: manifest_for(study, reader, purpose) for pack, reader in places.items()}
    files = PackFiles(study, next(iter(manifests.values())), progress)
    notify(str(size := _size(files, list(manifests.values()))))
    out = next(iter(places)).parent
    check_free_space(out, size.total_bytes - files.bytes_in(out))
    shared = shared_home(out, len(new)) if new else None
    for done, (pack, manifest) in enumerate(manifests.items()):
        progress(done, len(places), "Writing packs")
        with problems.noted(f"{pack.name}: "):
            if pack in new:
                _create(study, pack, manifest, files, shared)
            else:
                _update(study, pack, manifest, files)
            order = [step.key for step in manifest.steps]
            about = {"reader": manifest.reader, "purpose": purpose, "practice": list(manifest.practice_truth)}
            study.refresh()
            study.record(Event("packed", study.coordinator, {**about, "order": order}))
    progress(len(places), len(places), "Writing packs")
    problems.refuse_any()


def _create(study: Study, pack: Path, manifest: Manifest, files: PackFiles, shared: Path | None) -> None:
    study.answers_of(manifest.reader)
    with whole_folder(pack) as draft:
        files.place(draft, shared or draft)
        _describe(draft, manifest)
        Journal.create(draft / ANSWERS, manifest.owner, study.answers_journal(manifest.reader).unseen())


def _update(study: Study, pack: Path, manifest: Manifest, files: PackFiles) -> None:
    """The manifest is replaced last, so an update that is cut short is finished by the next."""
    with closing(hold_alone(pack / LOCK)):
        answers, copies = Journal(pack / ANSWERS, manifest.owner), []
        for file in answer_files(pack):
            with suppress(InputError):  # collecting names a bad copy
                copies += [events for reader, events in [returned_answers(study, file)] if reader == manifest.reader]
        try:
            copies.append(answers.unseen())
        except DamagedRecordError:
            _rescue(study, answers, manifest.reader, copies)
        take_answers(study, manifest.reader, copies)
        answers.merge(study.answers_journal(manifest.reader).unseen())
        files.place(pack, scans_home(pack))
        _describe(pack, manifest)
        files.remove_others(pack, scans_home(pack))


def _rescue(study: Study, answers: Journal, reader: str, copies: list[list[Event]]) -> None:
    saved = answers.salvage()
    take_answers(study, reader, [*copies, list(saved.events.values())])
    events = study.answers_journal(reader).unseen()
    answers.rebuild(events)
    notify(f"The answers in {answers.path.parent.name} were damaged, and were rebuilt from all that could be saved.")
    if saved.count is None or len(events) < saved.count:
        change = f"The answers in the pack of reader {reader} were damaged"
        reason = "Any read that was lost is asked for again, perhaps after the model's result was seen."
        study.record(Event("deviation", study.coordinator, {"change": change, "reason": reason}))


def _whose(study: Study, pack: Path) -> tuple[str, Purpose | None]:
    """Where the manifest is damaged, the answers still name their reader."""
    try:
        manifest = read_manifest(pack)
        owner, purpose = manifest.owner, manifest.purpose
    except InputError:
        if not (pack / ANSWERS).is_file():
            raise InputError(f"{pack} exists, and is not a pack. Pack into a new folder.") from None
        owner, purpose = Journal.found_at(pack / ANSWERS, "Keep the pack, and pack into a new folder.").owner, None
    for reader in study.readers:
        if journal_owner(study.id, reader) == owner:
            return reader, purpose
    raise InputError(f"{pack} belongs to another study, and may hold answers. Choose another folder.")


def _describe(pack: Path, manifest: Manifest) -> None:
    write_text(pack / "README.txt", _INSTRUCTIONS)
    guide = reader_guide(manifest.protocol, manifest.purpose is Purpose.REVIEW, manifest.model_accuracy)
    write_text(pack / "Reader guide.html", guide)
    write_text(pack / MANIFEST, manifest.text())


def _size(files: PackFiles, manifests: Sequence[Manifest]) -> PackSize:
    own = files.sealed_bytes + len(manifests[0].text())
    return PackSize(files.scan_bytes + own, files.scan_bytes + own * len(manifests))


def _size_text(size_bytes: int) -> str:
    return f"{size_bytes / 1e9:.1f} GB" if size_bytes >= 1e9 else f"{max(size_bytes / 1e6, 0.1):.1f} MB"
