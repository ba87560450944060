"""The folder that a reader is given: what is in it, and holding it open."""

import hashlib
import json
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from nodalstaging.core.cases.pathology import NodeTruth
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.records import load_record
from nodalstaging.core.files.writing import whole_file
from nodalstaging.core.imaging.codec import volume_from_text
from nodalstaging.core.imaging.volume import Node, Volume
from nodalstaging.study.answers import AnswerSheet
from nodalstaging.study.journal import FORMAT_VERSION, Event, Journal, check_version, hold_alone
from nodalstaging.study.plan import Step
from nodalstaging.study.protocol import Protocol
from nodalstaging.study.results import FrozenModel
from nodalstaging.study.voxels import load_scan

MANIFEST = "pack.json"
ANSWERS = "answers.sqlite"


class Purpose(StrEnum):
    READING = "reading"
    REVIEW = "review"  # of the contours, before any reading


@dataclass(frozen=True)
class PackedNode:
    id: str
    mask: str  # as `voxels.mask_text` writes it
    short_axis_mm: float | None = field(default=None, kw_only=True)  # in a pack, only if the protocol shows them
    long_axis_mm: float | None = field(default=None, kw_only=True)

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

    def text(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})


def read_manifest(folder: Path) -> Manifest:
    """Read what a pack says about itself."""
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
        check_version(stored["format_version"], "This pack")
        return load_record(Manifest, stored)
    except OSError as error:
        raise InputError(f"{folder} is not a reader's pack. Choose the folder that holds {MANIFEST}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{MANIFEST} in {folder} is damaged. Copy it again, and keep {ANSWERS}.") from error


def journal_owner(study: str, reader: str) -> str:
    """Name the study and reader that an answers file belongs to."""
    return f"{study}/{reader}"


def sealed_path(folder: Path, code: str) -> Path:
    """Name the file of a scan's results in a pack."""
    return folder / "sealed" / f"{code}.sealed"


class OpenPack:
    """A pack that no other window can open, with its answers and at most two scans in memory."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        self._journal = Journal(folder / ANSWERS, journal_owner(self.manifest.study, self.manifest.reader))
        self._scans: dict[str, Future[Volume]] = {}
        self._loader = ThreadPoolExecutor(max_workers=1)
        self._lock = hold_alone(folder / "in-use.lock")
        try:
            self.sheet = AnswerSheet(self._journal.unseen())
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
        with whole_file(path, [self._journal.path]) as draft:
            Journal.create(draft, journal_owner(self.manifest.study, self.manifest.reader)).merge(
                Journal(self._journal.path, journal_owner(self.manifest.study, self.manifest.reader)).unseen()
            )

    def contours(self, code: str) -> dict[str, Node]:
        """By id, under neutral names."""
        numbered = enumerate(self.manifest.nodes[code], start=1)
        return {node.id: Node(f"Node {number}", volume_from_text(node.mask)) for number, node in numbered}

    def scan(self, code: str) -> Volume:
        loading = self._scans.pop(code, None)
        self._scans.clear()
        if loading is None or loading.exception():
            loading = Future()
            loading.set_result(load_scan(self.folder, code))
        self._scans[code] = loading
        return loading.result()

    def prefetch(self, code: str) -> None:
        if code not in self._scans:
            self._scans[code] = self._loader.submit(load_scan, self.folder, code)

    @property
    def prefetching(self) -> bool:
        return not all(loading.done() for loading in self._scans.values())

    def close(self) -> None:
        self._loader.shutdown(wait=False, cancel_futures=True)
        self._scans.clear()
        self._lock.close()
