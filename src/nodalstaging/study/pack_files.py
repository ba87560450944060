"""A pack's large files: checked before they leave the study, and stored once on each drive."""

import filecmp
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from nodalstaging.core.errors import InputError, Problems
from nodalstaging.core.files.writing import whole_file, whole_folder
from nodalstaging.core.notices import notify
from nodalstaging.core.progress import Progress
from nodalstaging.study.freezing import has_sealed_results
from nodalstaging.study.pack import SHARED_SCANS, Manifest, sealed_path
from nodalstaging.study.protocol import Design
from nodalstaging.study.record import Study, frozen_path
from nodalstaging.study.voxels import save_reader_scan, scan_path


class PackFiles:
    """The scans as readers see them, and their sealed results, by case code."""

    def __init__(self, study: Study, manifest: Manifest, progress: Progress) -> None:
        self._left_out = study.cases.keys() - manifest.nodes.keys()
        self._scans: dict[str, Path] = {}
        self._sealed: dict[str, Path] = {}
        problems = Problems()
        for done, code in enumerate(manifest.nodes):
            progress(done, len(manifest.nodes), "Removing faces")
            with problems.noted(f"Case {study.cases[code].id}: "):
                self._scans[code] = save_reader_scan(study.folder, code, study.cases[code].masks)
                if manifest.model and manifest.protocol.design is not Design.UNAIDED:
                    if not has_sealed_results(study, key := manifest.frozen_keys[code]):
                        raise InputError("its frozen results are missing or damaged. Freeze the study again.")
                    self._sealed[code] = frozen_path(study.folder, key)
        problems.refuse_any()
        self.scan_bytes, self.sealed_bytes = _total_bytes(self._scans.values()), _total_bytes(self._sealed.values())

    def bytes_in(self, out: Path) -> int:
        """Measure the scans that some pack in `out` holds already."""
        return _total_bytes(source for code, source in self._scans.items() if _beside(out, code))

    def place(self, pack: Path, home: Path) -> None:
        """Give a pack each file that it lacks or holds otherwise. Its scans go into `home`."""
        for code, source in self._scans.items():
            _place(source, scan_path(home, code), _beside(pack.parent, code))
        for code, source in self._sealed.items():
            _place(source, sealed_path(pack, code), ())

    def remove_others(self, pack: Path, home: Path) -> None:
        """Remove the files of cases that have been excluded."""
        for code in self._left_out:
            scan_path(home, code).unlink(missing_ok=True)
            sealed_path(pack, code).unlink(missing_ok=True)


def shared_home(out: Path, new_packs: int) -> Path | None:
    """Name one folder for the scans of all the packs in `out`, if its drive lacks hard links, as sticks do."""
    home = out / SHARED_SCANS
    if not home.exists() and (new_packs < 2 or _can_link(out)):
        return None
    notify(f"On this drive the packs share the folder '{SHARED_SCANS}'. Keep it beside any pack that you move.")
    return home


def _can_link(out: Path) -> bool:
    with whole_folder(probe := out / ".link-test") as draft, suppress(OSError):
        (draft / "file").touch()
        (draft / "link").hardlink_to(draft / "file")
    linked = (probe / "link").exists()
    shutil.rmtree(probe)
    return linked


def _beside(out: Path, code: str) -> list[Path]:
    return [path for folder in sorted(out.glob("[!.]*")) if (path := scan_path(folder, code)).is_file()]


def _place(source: Path, target: Path, others: Iterable[Path]) -> None:
    """Never a link to the study's own file, which a reader's folder must not be able to change."""
    if _same(source, target):
        return
    with whole_file(target) as draft:
        if twin := next((other for other in others if _same(source, other)), None):
            with suppress(OSError):
                draft.hardlink_to(twin)
        if not draft.exists():
            shutil.copyfile(source, draft)


def _same(one: Path, other: Path) -> bool:
    filecmp.clear_cache()  # it trusts sizes and times, which damage does not change
    return other.is_file() and filecmp.cmp(one, other, shallow=False)


def _total_bytes(files: Iterable[Path]) -> int:
    return sum(file.stat().st_size for file in files)
