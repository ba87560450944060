"""The coordinator's study folder, as its journal's events add up."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from nodalstaging.core.cases.pathology import NodeTruth, PatientEne
from nodalstaging.core.errors import InputError
from nodalstaging.core.files.drafts import remove_leftover_drafts
from nodalstaging.core.files.names import file_stems
from nodalstaging.core.files.records import load_record
from nodalstaging.core.files.text import plain
from nodalstaging.core.notices import notify
from nodalstaging.study.answers import AnswerSheet
from nodalstaging.study.case import Case, Contour, ContourVersion, FrozenCase, UnreadCase, load_case, load_row
from nodalstaging.study.journal import DamagedRecordError, Event, Journal
from nodalstaging.study.pack import Purpose, journal_owner, with_digests
from nodalstaging.study.plan import Step, StepKey, plan_steps
from nodalstaging.study.protocol import Condition, Design, load_protocol
from nodalstaging.study.results import Deviation, FrozenModel, Look

JOURNAL = "study.sqlite"
SPARE = "study-spare.sqlite"  # the same events, from which a damaged journal is mended
JOURNAL_OWNER = "study"
FINAL_KINDS = ("lock", "amendment", "survey", "verdict")  # a reader's events that the study analyses
FROM_A_BACKUP = (
    "Mend it from a backup of the study: press 'Repair a study from a copy' on the Study tab's first page, "
    "or run 'study verify --repair-from'."
)
_FROM_THE_PACK = "Collect that reader's pack again, which mends it."


@dataclass(frozen=True)
class Opening:
    """An entry in the log of who reached the truth."""

    at: str
    by: str
    what: str


class Study:
    def __init__(self, folder: Path) -> None:
        if not (folder / JOURNAL).is_file():
            raise InputError(f"{folder} is not a study. Choose the folder that holds {JOURNAL}.")
        self.folder = folder
        self._journal = Journal(folder / JOURNAL, JOURNAL_OWNER, FROM_A_BACKUP)
        self._spare = Journal(folder / SPARE, JOURNAL_OWNER)
        with self._journal.understood():
            created, *later = self._whole_journal()
            self.id: str = created.data["id"]
            self.seed: str = created.data["seed"]
            self.protocol = load_protocol(created.data["protocol"])
            self.readers: tuple[str, ...] = tuple(created.data["readers"])  # the withdrawn too
            self.model_path = _path(created.data["model_path"])  # None without a model, or with another's results
        self.coordinator, self.created_at, self.model_sha256 = created.who, created.at, created.model
        self.operating_point: str = created.data.get("operating_point", "")  # empty for the model file's own
        self.model: FrozenModel | None = None
        self.frozen_at = ""  # the first time
        self.closed_at = ""
        self.closings: list[Event] = []  # also those that a reopening undid
        self.cases: dict[str, Case] = {}
        self.unread_cases: dict[str, UnreadCase] = {}  # by ID
        self.patients: dict[str, PatientEne] = {}
        self.results: dict[str, FrozenCase] = {}  # by key: all that were ever computed
        self.aided_first: dict[str, bool] = {}  # by case code, for the first reader of a crossover
        self.swapped = {reader: place % 2 == 1 for place, reader in enumerate(self.readers)}  # has the other halves
        self.withdrawn: dict[str, str] = {}  # the reason, by reader
        self.released: set[str] = set()  # from the washout
        self.decisions: dict[str, bool] = {}  # by proposal: whether it was accepted
        self.deviations: list[Deviation] = []
        self.looks: list[Look] = []
        self.openings: list[Opening] = []
        self.saw_the_truth: set[str] = set()  # so none of them can become a reader
        self.passphrase_check: dict[str, str] = {}  # its salt and its hash
        self.packed: dict[tuple[str, Purpose], list[Event]] = {}
        self.collected_at: defaultdict[str, dict[str, str]] = defaultdict(dict)  # by reader and event, in that order
        self.up_to_date: set[str] = set()  # the readers whose last reading pack is as it would be made today
        self._numbers: dict[str, int] = {}  # by case code
        self._take_in(later)

    def refresh(self) -> None:
        """Take in what another window or process has recorded."""
        self._take_in(self._journal.unseen())

    def record(self, *events: Event) -> None:
        self._journal.append(*events)
        self._take_in(events)
        with suppress(InputError):  # the change itself is saved
            self._journal.copy_latest(self._spare, *events)

    def change(self, events: Sequence[Event], by: str, what: str, reason: str) -> None:
        """Record a change to the cases or readers. After the freeze it is a protocol deviation, and needs a reason."""
        if not events:
            return
        self.check_changeable(reason)
        if self.frozen_at:
            events = [*events, Event("deviation", by, {"change": what, "reason": reason.strip()})]
        self.record(*events)

    def check_open(self) -> None:
        if self.closed_at:
            raise InputError("The study is closed, so its data are fixed. Reopen it, with a reason, to change them.")

    def check_changeable(self, reason: str) -> None:
        self.check_open()
        if self.frozen_at and not reason.strip():
            raise InputError("The study is frozen, so this change is a protocol deviation. Give a reason for it.")

    @property
    def included(self) -> list[Case]:
        return [case for case in self.cases.values() if not case.exclusion]

    @property
    def active_readers(self) -> tuple[str, ...]:
        return tuple(reader for reader in self.readers if reader not in self.withdrawn)

    @property
    def has_passphrase(self) -> bool:
        return bool(self.passphrase_check)

    @property
    def is_frozen(self) -> bool:
        """Whether every case has results for today's contours."""
        return self.model is not None and all(case.is_frozen for case in self.included)

    def case_named(self, case_id: str) -> Case:
        for case in self.cases.values():
            if case.id == case_id:
                return case
        raise InputError(f"The study has no case '{case_id}'. Check its spelling and leading zeros.")

    def replaced_by(self, case: Case) -> list[Case]:
        """List the excluded scans whose place a case has taken, the latest first."""
        earlier = self.cases.get(case.replaces)
        return [earlier, *self.replaced_by(earlier)] if earlier else []

    def reader_named(self, name: str) -> str:
        for reader in self.readers:
            if plain(reader) == plain(name):
                return reader
        raise InputError(f"{name} is not a reader of this study. Choose from: {', '.join(self.readers)}.")

    def report_code(self, case: Case) -> str:
        """Number the cases as they were added, so that the code of a name never changes."""
        return f"C{self._numbers[case.code]:03}"

    def reader_code(self, reader: str) -> str:
        return f"R{self.readers.index(reader) + 1}"

    def frozen_model(self) -> FrozenModel:
        if self.model is None:
            raise InputError("The model's results are not frozen yet. Finish the contours, then freeze the study.")
        if new := [case.id for case in self.included if case.frozen is None]:
            raise InputError(f"These cases came after the freeze: {', '.join(new)}. Freeze the study again.")
        if stale := [case.id for case in self.included if not case.is_frozen]:
            raise InputError(f"The contours of {', '.join(stale)} changed after the freeze. Freeze the study again.")
        return self.model

    def steps_of(self, reader: str) -> list[Step]:
        """The order that the reader was last given stays. A scan that came later goes to the end of each pass."""
        design, swapped = self.protocol.design, self.swapped.get(reader, False)
        steps = plan_steps(
            design,
            [case.code for case in self.included if not case.practice],
            [case.code for case in self.included if case.practice],
            f"{self.seed}/{reader}",
            {code for code, aided in self.aided_first.items() if aided != swapped},
        )
        given = self.packed.get((reader, Purpose.READING))
        order = given[-1].data["order"] if given else ()
        places: dict[StepKey, int] = {(code, Condition(how)): place for place, (code, how) in enumerate(order)}

        def place(step: Step) -> tuple[int, ...]:
            second_block = design is Design.UNAIDED_FIRST and step.condition is Condition.AIDED
            return step.session, second_block, not step.practice, places.get(step.key, len(places))

        return sorted(steps, key=place)

    def answers_journal(self, reader: str) -> Journal:
        return Journal(answers_path(self.folder, self.readers, reader), journal_owner(self.id, reader), _FROM_THE_PACK)

    def answers_of(self, reader: str) -> AnswerSheet:
        """What has been collected so far. Of the scores before a lock, only the last is read, for its time."""
        journal = self.answers_journal(reader)
        events = journal.of_kinds(*FINAL_KINDS, "time", latest="answer")
        if self.collected_at[reader].keys() - {event.id for event in events}:
            raise DamagedRecordError(f"{journal.path.name} lacks answers that were collected. {_FROM_THE_PACK}")
        with journal.understood():
            return AnswerSheet(with_digests(events, self._digests_under))

    def _digests_under(self, key: str) -> Mapping[str, str]:
        return self.results[key].digest_by_node if key in self.results else {}

    def _whole_journal(self) -> list[Event]:
        try:
            return self._journal.unseen()
        except DamagedRecordError as damage:
            try:
                self._journal.mend_from(self._spare)
            except InputError:
                raise damage from None
        notify(f"{JOURNAL} was damaged, and was mended from its spare copy. Check the disk, and back the study up.")
        return self._journal.unseen()

    def _take_in(self, events: Sequence[Event]) -> None:
        with self._journal.understood():
            for event in events:
                self._add_about_cases(event)
                self._add_about_people(event)
                self._add_about_the_model(event)
                if self._reaches_packs(event):
                    self.up_to_date.clear()

    def _reaches_packs(self, event: Event) -> bool:
        if event.kind == "details":
            return not {"practice", "context"}.isdisjoint(event.data["details"])
        if event.kind == "truth":
            return self.cases[event.data["case"]].practice
        return event.kind in ("frozen", "exclusion")

    def _add_about_cases(self, event: Event) -> None:
        data = event.data
        match event.kind:
            case "case":
                self.cases[data["code"]] = load_case(data)
                self._numbers[data["code"]] = len(self.cases)
                if earlier := data.get("replaces"):  # the code goes with the name
                    self._numbers[data["code"]], self._numbers[earlier] = self._numbers[earlier], len(self.cases)
                self.unread_cases.pop(data["id"], None)
            case "unread":
                rows = [load_row(row) for row in data["rows"]]
                self.unread_cases[data["id"]] = UnreadCase(data["id"], tuple(data["problems"]), rows)
            case "skipped":
                del self.unread_cases[data["id"]]
            case "details":
                vars(self.cases[data["case"]]).update(data["details"])
            case "contours":
                contours = tuple(load_record(Contour, contour) for contour in data["contours"])
                self.cases[data["case"]].versions.append(ContourVersion(event.at, event.who, contours))
            case "truth":
                self.cases[data["case"]].truth[data["node"]] = load_record(NodeTruth, data["truth"])
            case "patient" if data["ene"] is None:
                del self.patients[data["patient"]]
            case "patient":
                self.patients[data["patient"]] = PatientEne(data["ene"])
            case "exclusion":
                self.cases[data["case"]].exclusion = data["reason"]
            case "decision":
                self.decisions[data["proposal"]] = data["accepted"]
            case "deviation":
                self.deviations.append(Deviation(event.at, event.who, data["change"], data["reason"]))
            case "closed":
                self.closed_at = event.at
                self.closings.append(event)
            case "reopened":
                self.closed_at = ""

    def _add_about_people(self, event: Event) -> None:
        data = event.data
        if event.kind in ("case", "truth", "patient", "access") and not data.get("refused"):
            self.saw_the_truth.add(event.who)
        match event.kind:
            case "reader" if data["reader"] in self.withdrawn:
                del self.withdrawn[data["reader"]]
            case "reader":
                self.readers += (data["reader"],)
                self.swapped[data["reader"]] = data["swapped"]
            case "withdrawal":
                self.withdrawn[data["reader"]] = data["reason"]
            case "release":
                self.released.add(data["reader"])
                self.up_to_date.discard(data["reader"])
            case "packed":
                self.packed.setdefault((data["reader"], Purpose(data["purpose"])), []).append(event)
                # A pack of format 1, which listed no practice cases, still shows the face.
                if data["purpose"] == Purpose.READING and "practice" in data:
                    self.up_to_date.add(data["reader"])
            case "collected":
                self.collected_at[data["reader"]].update(dict.fromkeys(data["events"], event.at))
            case "look":
                self.looks.append(Look(event.at, event.who, data["what"]))
            case "access":
                self.openings.append(Opening(event.at, event.who, data["what"]))
                self.passphrase_check = data.get("check", self.passphrase_check)

    def _add_about_the_model(self, event: Event) -> None:
        data = event.data
        match event.kind:
            case "scored":
                self.results.setdefault(data["key"], load_record(FrozenCase, data))
            case "frozen":
                self.model, self.frozen_at = load_record(FrozenModel, data["model"]), self.frozen_at or event.at
                self.model_path, self.model_sha256 = _path(data["model_path"]), event.model
                self.operating_point = data.get("operating_point", "")
                self.aided_first = dict(data["aided_first"])
                for case in self.cases.values():
                    case.frozen = None
                    if stored := data["cases"].get(case.code):
                        frozen = load_record(FrozenCase, stored)
                        results = {node: self.model.completed(result) for node, result in frozen.predictions.items()}
                        case.frozen = self.results[frozen.key] = replace(frozen, predictions=results)


def details_events(case: Case, by: str, **details: Any) -> list[Event]:
    """Say what must be recorded for the case's fields to have these values; nothing if they have them already."""
    changed = {name: value for name, value in details.items() if getattr(case, name) != value}
    return [Event("details", by, {"case": case.code, "details": changed})] if changed else []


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


def study_for(folder: Path, by: str) -> Study:
    """Open a study for someone who may change it."""
    study = Study(folder)
    refuse_reader_as_annotator(by, study.readers)
    remove_leftover_drafts(folder, deep=True)
    return study


def _path(stored: str) -> Path | None:
    return Path(stored) if stored else None
