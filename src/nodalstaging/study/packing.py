"""Packs out to the readers, and their answers back."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.files.names import file_stems
from nodalstaging.core.files.writing import whole_folder
from nodalstaging.core.progress import Progress, no_progress
from nodalstaging.study.journal import Event, Journal
from nodalstaging.study.pack import (
    ANSWERS,
    MANIFEST,
    Manifest,
    PackedNode,
    Purpose,
    journal_owner,
    read_manifest,
    sealed_path,
)
from nodalstaging.study.plan import Step, shuffled
from nodalstaging.study.protocol import Condition, Design
from nodalstaging.study.record import Study, frozen_path
from nodalstaging.study.voxels import scan_path

_INSTRUCTIONS = """In 3D Slicer, open the module ENEScreen.
On its Read tab, press "Open pack" and choose this folder.
Each answer is saved here as you give it, so you can stop at any time.
When you finish, return this folder to the coordinator. The files pack.json and answers.sqlite are enough.
"""


@dataclass(frozen=True)
class Collected:
    reader: str
    new_records: int

    def __str__(self) -> str:
        return f"{self.reader}: {f'{self.new_records} new records' if self.new_records else 'nothing new'}."


def pack_study(
    folder: Path,
    out: Path,
    readers: Sequence[str] = (),
    purpose: Purpose = Purpose.READING,
    progress: Progress = no_progress,
) -> list[Path]:
    """A new folder in `out` for each reader named, or for all. It resumes from the answers collected so far."""
    study, problems = Study(folder), Problems()
    suffix = "-review" if purpose is Purpose.REVIEW else ""
    places = {
        name: out / f"{stem}{suffix}" for name, stem in zip(study.readers, file_stems(study.readers), strict=True)
    }
    readers = list(dict.fromkeys(readers or study.readers))
    for reader in readers:
        if reader not in places:
            problems.add([f"{reader} is not a reader of this study. Choose from: {', '.join(study.readers)}."])
        elif places[reader].exists():
            problems.add([f"{places[reader]} exists, and may hold answers. Collect it, then pack into a new folder."])
    if out.resolve().is_relative_to(folder.resolve()):
        problems.add(["A pack inside the study folder would lead readers to the truth. Choose a folder outside it."])
    problems.refuse_any()
    manifests = [_manifest(study, reader, purpose) for reader in readers]
    done, total = 0, sum(len(manifest.nodes) for manifest in manifests)
    for manifest in manifests:
        with whole_folder(places[manifest.reader]) as draft:
            for _ in _copy_cases(study, manifest, draft):
                progress(done := done + 1, total, "Packing scans")
            (draft / MANIFEST).write_text(manifest.text(), encoding="utf-8")
            (draft / "README.txt").write_text(_INSTRUCTIONS, encoding="utf-8")
            answers = Journal.create(draft / ANSWERS, journal_owner(study.id, manifest.reader))
            answers.merge(study.answers_journal(manifest.reader).unseen())
        order = [step.key for step in manifest.steps]
        study.refresh()
        study.record(
            Event("packed", study.coordinator, {"reader": manifest.reader, "purpose": purpose, "order": order})
        )
    return [places[reader] for reader in readers]


def collect(folder: Path, sources: Sequence[Path]) -> list[Collected]:
    """Merge the answers of packs, or folders of packs. Any copy may be collected any number of times, in any order."""
    study, problems = Study(folder), Problems()
    found = []
    for source in sources:
        inside = source.parent if source.is_file() else source
        packs = [inside] if (inside / MANIFEST).exists() else sorted(p.parent for p in inside.glob(f"[!.]*/{MANIFEST}"))
        if not packs:
            problems.add([f"{source} holds no pack. Choose a reader's folder, or the folder that holds them all."])
        for pack in packs:
            with problems.noted(f"{pack.name}: "):
                manifest = read_manifest(pack)
                if manifest.study != study.id:
                    raise InputError("this pack belongs to another study. Collect it into that study.")
                found.append(
                    (manifest.reader, Journal(pack / ANSWERS, journal_owner(study.id, manifest.reader)).unseen())
                )
    problems.refuse_any()
    return [Collected(reader, study.answers_journal(reader).merge(events)) for reader, events in found]


def _manifest(study: Study, reader: str, purpose: Purpose) -> Manifest:
    # By code: the spreadsheet's order may follow the pathology.
    cases = sorted((case for case in study.included if case.contours), key=lambda case: case.code)
    nodes = {case.code: tuple(PackedNode(node.id, node.mask) for node in case.contours) for case in cases}
    if purpose is Purpose.READING:
        model, keys = study.frozen_model(), {case.code: case.frozen.key for case in cases if case.frozen}
        return Manifest(study.id, reader, purpose, study.protocol, model, tuple(study.steps_of(reader)), nodes, keys)
    if study.frozen_at:
        raise InputError("The contours are frozen, so the review round is over. Pack the study for reading.")
    if not cases:
        raise InputError("No case has a contour to review. Annotate the cases first.")
    steps = tuple(Step(code, Condition.UNAIDED) for code in shuffled(nodes, f"{study.seed}/{reader}/review"))
    return Manifest(study.id, reader, purpose, study.protocol, None, steps, nodes, {})


def _copy_cases(study: Study, manifest: Manifest, pack: Path) -> Iterator[None]:
    for code in manifest.nodes:
        files = {scan_path(study.folder, code): scan_path(pack, code)}
        if manifest.purpose is Purpose.READING and study.protocol.design is not Design.UNAIDED:
            files[frozen_path(study.folder, manifest.frozen_keys[code])] = sealed_path(pack, code)
        for source, target in files.items():
            if not source.is_file():
                raise InputError(f"{source} is missing from the study. Restore it from a backup of the study folder.")
            target.parent.mkdir(exist_ok=True)
            shutil.copyfile(source, target)
        yield
