"""The folder that a reader is given: what is in it, and holding it open."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from nodalstaging.core.cases.pathology import NodeTruth
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.records import load_record
from nodalstaging.core.imaging.codec import volume_from_text
from nodalstaging.core.imaging.volume import Node
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.study.answers import AnswerSheet
from nodalstaging.study.journal import FORMAT_VERSION, Event, Journal, check_version, hold_alone
from nodalstaging.study.plan import Step
from nodalstaging.study.protocol import Protocol, load_protocol
from nodalstaging.study.results import FrozenModel
from nodalstaging.study.scans_ahead import ScansAhead
from nodalstaging.study.seal import unseal

MANIFEST = "pack.json"
ANSWERS = "answers.sqlite"
ANSWERS_SUFFIX = ".answers"  # of the one file that a reader sends back
LOCK = "in-use.lock"
SHARED_SCANS = "Scans of all packs"
PREVIEW = "Preview"  # the study and the reader of a pack that the coordinator only tries
# Sync clients put their mark before the suffix or after it. SQLite's journal and a file set aside are no copies.
_ANSWER_FILE = re.compile(r"(?!.*(-journal$|\.damaged-))(answers.*\.sqlite.*|.+\.(answers|sqlite))", re.IGNORECASE)
_TELL_THE_COORDINATOR = "Keep it, and give the pack to the coordinator, who mends it by updating the pack."


class Purpose(StrEnum):
    READING = "reading"
    REVIEW = "review"  # of the contours, before any reading


@dataclass(frozen=True)
class PackedNode:
    id: str
    mask: str  # as `voxels.mask_text` writes it
    short_axis_mm: float | None = None  # in a pack, only if the protocol shows them
    long_axis_mm: float | None = None

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.mask.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Manifest:
    study: str  # its random id
    reader: str
    purpose: Purpose
    protocol: Protocol
    model: FrozenModel | None  # None in a review
    steps: tuple[Step, ...]
    nodes: Mapping[str, tuple[PackedNode, ...]]  # by case code, in anatomical order
    frozen_keys: Mapping[str, str]  # by case code: names its model and contours, and opens its sealed file
    contexts: Mapping[str, str] = field(default_factory=dict)  # by case code: a line of clinical context
    practice_truth: Mapping[str, Mapping[str, NodeTruth]] = field(default_factory=dict)  # by case code and node
    model_accuracy: str = ""
    released: bool = False  # from the washout, by the coordinator
    earlier_digests: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by earlier frozen key and node

    @property
    def owner(self) -> str:
        return journal_owner(self.study, self.reader)

    def digests_under(self, key: str) -> Mapping[str, str]:
        """Give the contours, by node, that a pack with this frozen key held."""
        code = next((code for code, its_key in self.frozen_keys.items() if its_key == key), None)
        return {node.id: node.digest for node in self.nodes[code]} if code else self.earlier_digests.get(key, {})

    def text(self) -> str:
        stored = {"format_version": FORMAT_VERSION, **asdict(self)}
        return json.dumps({**stored, "checksum": _checksum(stored)})


def read_manifest(folder: Path) -> Manifest:
    """Read and check what a pack says about itself."""
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        check_version(stored["format_version"], "This pack")
        if stored["format_version"] != 1 and stored.pop("checksum") != _checksum(stored):
            raise ValueError("wrong checksum")
        return replace(load_record(Manifest, stored), protocol=load_protocol(stored["protocol"]))
    except OSError as error:
        raise InputError(f"{folder} is not a reader's pack. Choose the folder that holds {MANIFEST}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{MANIFEST} in {folder} is damaged. Copy it again, and keep {ANSWERS}.") from error


def with_digests(events: Iterable[Event], digests_under: Callable[[str], Mapping[str, str]]) -> Iterator[Event]:
    """Give each lock of format 1 the contours that were read, which it named only through its frozen key."""
    for event in events:
        if event.kind == "lock" and "digests" not in event.data:
            yield replace(event, data={**event.data, "digests": digests_under(event.data["frozen_key"])})
        else:
            yield event


def answer_files(folder: Path) -> list[Path]:
    """List a folder's files of answers: a pack's own, those that were saved, and a sync client's conflict copies."""
    return sorted(path for path in folder.glob("[!.]*") if _ANSWER_FILE.fullmatch(path.name) and path.is_file())


def scans_home(pack: Path) -> Path:
    """Name the folder that holds a pack's `scans`: the pack itself, unless it shares them with those beside it."""
    shared = pack.absolute().parent / SHARED_SCANS
    return shared if shared.is_dir() and not (pack / "scans").is_dir() else pack


def journal_owner(study: str, reader: str) -> str:
    """Name the study and reader that an answers file belongs to."""
    return f"{study}/{reader}"


def sealed_path(folder: Path, code: str) -> Path:
    """Name the file of a scan's results in a pack."""
    return folder / "sealed" / f"{code}.sealed"


class OpenPack(ScansAhead):
    """A pack that no other window can open, with its answers and at most two scans in memory."""

    def __init__(self, folder: Path) -> None:
        super().__init__(scans_home(folder))
        self.folder = folder
        self.manifest = read_manifest(folder)
        self._journal = Journal(folder / ANSWERS, self.manifest.owner, _TELL_THE_COORDINATOR)
        self._lock = hold_alone(folder / LOCK)
        try:
            self._merge_conflict_copies()
            with self._journal.understood():
                self.sheet = AnswerSheet(with_digests(self._journal.unseen(), self.manifest.digests_under))
            self.record(self.event("opened", {}))  # finds a read-only folder before the reader has looked at a scan
        except InputError:
            self.close()
            raise

    def event(self, kind: str, data: Mapping[str, Any]) -> Event:
        model = self.manifest.model
        return Event(kind, self.manifest.reader, data, model.sha256 if model else "")

    def record(self, *events: Event) -> None:
        self._journal.append(*events)
        for event in events:
            self.sheet.add(event)

    def save_answers_file(self, path: Path) -> None:
        """Write every answer so far as one file, which the coordinator collects."""
        self._journal.save_as(path)

    def contours(self, code: str) -> dict[str, Node]:
        """By id, under neutral names."""
        numbered = enumerate(self.manifest.nodes[code], start=1)
        return {node.id: Node(f"Node {number}", volume_from_text(node.mask)) for number, node in numbered}

    def results(self, code: str) -> dict[str, NodeResult]:
        """Unseal a scan's results, by node. Only an aided step may ask."""
        try:
            return unseal(sealed_path(self.folder, code).read_bytes(), self.manifest.frozen_keys[code])
        except (OSError, ValueError):
            raise InputError(
                f"The model's results in sealed/{code}.sealed are missing or damaged. "
                "Reconnect the drive, or copy the folder 'sealed' again, and retry."
            ) from None

    def close(self) -> None:
        super().close()
        self._lock.close()

    def _merge_conflict_copies(self) -> None:
        """So that no scan is read twice. A copy that cannot be merged is left for the coordinator's collection."""
        for path in answer_files(self.folder):
            if path.name != ANSWERS:
                with suppress(InputError):
                    self._journal.merge(Journal(path, self.manifest.owner).unseen())


def _checksum(stored: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(stored).encode()).hexdigest()
