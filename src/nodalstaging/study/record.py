"""The coordinator's study folder, as its journal's events add up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from nodalstaging.core.cases.pathology import NodeTruth, PatientEne
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.names import file_stems
from nodalstaging.core.files.records import load_record
from nodalstaging.core.files.text import plain
from nodalstaging.core.predictions.result import NodeResult
from nodalstaging.study.answers import AnswerSheet
from nodalstaging.study.journal import Event, Journal
from nodalstaging.study.pack import PackedNode, Purpose, journal_owner
from nodalstaging.study.plan import Step, plan_steps
from nodalstaging.study.protocol import Protocol
from nodalstaging.study.results import Deviation, FrozenModel

JOURNAL = "study.sqlite"
JOURNAL_OWNER = "study"
_FROZEN_FIELDS = ("p_ene", "p_ene_raw", "p_metastasis", "ene_call", "warnings")


@dataclass(frozen=True)
class Contour:
    id: str
    mask: str  # as `voxels.mask_text` writes it
    name: str
    short_axis_mm: float
    long_axis_mm: float
    volume_ml: float
    warnings: Sequence[str]

    @property
    def digest(self) -> str:
        return PackedNode(self.id, self.mask).digest


@dataclass(frozen=True)
class ContourVersion:
    at: str
    by: str
    contours: tuple[Contour, ...]  # in anatomical order


@dataclass(frozen=True)
class FrozenCase:
    key: str  # of the model and the contours that gave these results
    digests: Sequence[str]
    predictions: Mapping[str, NodeResult]

    def stored(self) -> dict[str, Any]:
        results = {
            node: {name: getattr(result, name) for name in _FROZEN_FIELDS} for node, result in self.predictions.items()
        }
        return {"key": self.key, "digests": self.digests, "predictions": results}


@dataclass
class Case:
    code: str  # random; the only name that a pack knows
    id: str
    patient: str
    practice: bool
    hpv: bool | None
    maker: str | None
    slice_thickness_mm: float
    pixel_mm: float
    scanner_model: str | None
    kvp: float | None
    contrast_agent: str | None
    fingerprint: str
    synthetic: bool
    warnings: Sequence[str]  # about the scan
    versions: list[ContourVersion] = field(default_factory=list)
    truth: dict[str, NodeTruth] = field(default_factory=dict)  # by node id
    exclusion: str = ""  # its reason
    frozen: FrozenCase | None = None

    @property
    def contours(self) -> tuple[Contour, ...]:
        return self.versions[-1].contours if self.versions else ()

    @property
    def digests(self) -> list[str]:
        return [f"{contour.id}:{contour.digest}" for contour in self.contours]

    @property
    def is_frozen(self) -> bool:
        """Whether the frozen results are those of today's contours."""
        return self.frozen is not None and list(self.frozen.digests) == self.digests

    def truth_of(self, contour: Contour) -> NodeTruth:
        return self.truth.get(contour.id, NodeTruth())


class Study:
    def __init__(self, folder: Path) -> None:
        if not (folder / JOURNAL).is_file():
            raise InputError(f"{folder} is not a study. Choose the folder that holds {JOURNAL}.")
        self.folder = folder
        self._journal = Journal(folder / JOURNAL, JOURNAL_OWNER)
        created, *later = self._journal.unseen()
        self.id: str = created.data["id"]
        self.seed: str = created.data["seed"]
        self.coordinator, self.created_at = created.who, created.at
        self.protocol = load_record(Protocol, created.data["protocol"])
        self.readers: tuple[str, ...] = tuple(created.data["readers"])
        self.model_path, self.model_sha256 = Path(created.data["model_path"]), created.model
        self.model: FrozenModel | None = None
        self.frozen_at = ""  # the first time
        self.cases: dict[str, Case] = {}
        self.patients: dict[str, PatientEne] = {}
        self.aided_first: dict[str, bool] = {}  # by case code, for the first reader of a crossover
        self.decisions: dict[str, bool] = {}  # by proposal: whether it was accepted
        self.deviations: list[Deviation] = []
        self.packed: set[tuple[str, Purpose]] = set()
        for event in later:
            self._add(event)

    def refresh(self) -> None:
        """Take in what another window or process has recorded."""
        for event in self._journal.unseen():
            self._add(event)

    def record(self, *events: Event) -> None:
        self._journal.append(*events)
        for event in events:
            self._add(event)

    def change(self, events: Sequence[Event], by: str, what: str, reason: str) -> None:
        """Record a change to the cases. After the freeze it is a protocol deviation, and needs a reason."""
        if events and self.frozen_at:
            if not reason.strip():
                raise InputError("The study is frozen, so this change is a protocol deviation. Give a reason for it.")
            events = [*events, Event("deviation", by, {"change": what, "reason": reason.strip()})]
        if events:
            self.record(*events)

    @property
    def included(self) -> list[Case]:
        return [case for case in self.cases.values() if not case.exclusion]

    def case_named(self, case_id: str) -> Case:
        for case in self.cases.values():
            if case.id == case_id:
                return case
        raise InputError(f"The study has no case '{case_id}'. Check its spelling and leading zeros.")

    def frozen_model(self) -> FrozenModel:
        if self.model is None:
            raise InputError("The model's results are not frozen yet. Finish the contours, then freeze the study.")
        if stale := [case.id for case in self.included if not case.is_frozen]:
            raise InputError(f"The contours of {', '.join(stale)} changed after the freeze. Freeze the study again.")
        return self.model

    def steps_of(self, reader: str) -> list[Step]:
        """Neighbouring readers meet each scan of a crossover in opposite orders."""
        swapped = self.readers.index(reader) % 2 == 1
        return plan_steps(
            self.protocol.design,
            [case.code for case in self.included if not case.practice],
            [case.code for case in self.included if case.practice],
            f"{self.seed}/{reader}",
            {code for code, aided in self.aided_first.items() if aided != swapped},
        )

    def answers_journal(self, reader: str) -> Journal:
        return Journal(answers_path(self.folder, self.readers, reader), journal_owner(self.id, reader))

    def answers_of(self, reader: str) -> AnswerSheet:
        """What has been collected so far. Of the scores before a lock, only the last is read, for its time."""
        journal = self.answers_journal(reader)
        return AnswerSheet(journal.latest("answer") + journal.of_kinds("lock", "amendment", "survey", "verdict"))

    def _add(self, event: Event) -> None:
        data = event.data
        match event.kind:
            case "case":
                self.cases[data["code"]] = load_record(Case, data)
            case "contours":
                contours = tuple(load_record(Contour, contour) for contour in data["contours"])
                self.cases[data["case"]].versions.append(ContourVersion(event.at, event.who, contours))
            case "truth":
                self.cases[data["case"]].truth[data["node"]] = load_record(NodeTruth, data["truth"])
            case "patient":
                self.patients[data["patient"]] = PatientEne(data["ene"])
            case "exclusion":
                self.cases[data["case"]].exclusion = data["reason"]
            case "decision":
                self.decisions[data["proposal"]] = data["accepted"]
            case "deviation":
                self.deviations.append(Deviation(event.at, event.who, data["change"], data["reason"]))
            case "packed":
                self.packed.add((data["reader"], Purpose(data["purpose"])))
            case "frozen":
                self._freeze(event)

    def _freeze(self, event: Event) -> None:
        self.model, self.frozen_at = load_record(FrozenModel, event.data["model"]), self.frozen_at or event.at
        self.model_path, self.model_sha256 = Path(event.data["model_path"]), event.model
        self.aided_first = dict(event.data["aided_first"])
        for case in self.cases.values():
            case.frozen = None
            if stored := event.data["cases"].get(case.code):
                frozen = load_record(FrozenCase, stored)
                results = {node: self.model.completed(result) for node, result in frozen.predictions.items()}
                case.frozen = replace(frozen, predictions=results)


def answers_path(folder: Path, readers: Sequence[str], reader: str) -> Path:
    """Name the file of a reader's collected answers."""
    return folder / "answers" / f"{file_stems(readers)[readers.index(reader)]}.sqlite"


def frozen_path(folder: Path, key: str) -> Path:
    """Name the file of a scan's frozen results."""
    return folder / "frozen" / f"{key}.sealed"


def refuse_reader_as_annotator(name: str, readers: Sequence[str]) -> None:
    """Refuse a reader, or no name, as the one who enters the truth."""
    if not plain(name):
        raise InputError("The study records who entered the truth. Give your name.")
    if plain(name) in map(plain, readers):
        raise InputError(f"{name} is a reader, and whoever sees or enters the truth cannot be one. Ask someone else.")
